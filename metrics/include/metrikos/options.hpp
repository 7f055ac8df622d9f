#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace metrikos {

enum class Task : std::uint8_t { binary, multiclass, multilabel };
enum class Accept : std::uint8_t { finite, infinite, nan };
enum class Average : std::uint8_t { micro, macro, weighted, none };
enum class Norm : std::uint8_t { l1, l2, max };
enum class Weighting : std::uint8_t { none, linear, quadratic };

/// The options of the metrics in `metric_table()`, which says which of them each takes and what its
/// defaults are. `option_table()` says what they mean. They are in alphabetical order, which
/// designated initialisers must keep.
struct Options {
  std::optional<Accept> accept{};
  std::optional<bool> all_classes{};
  std::optional<Average> average{};
  std::optional<double> beta{};
  std::optional<std::int64_t> bins{};
  std::optional<bool> centered{};
  std::optional<std::int64_t> class_axis{};
  std::optional<std::int64_t> classes{};
  /// In a CUDA build, keep a collection's state and run its kernels on the host.
  bool compute_on_cpu = false;
  std::optional<double> data_range{};
  std::optional<std::int64_t> ddof{};
  std::optional<bool> fair{};
  std::optional<double> high{};
  std::optional<std::int64_t> ignore_index{};
  std::optional<std::int64_t> k{};
  std::vector<std::int64_t> keep_axes{};
  std::vector<std::int64_t> keep_shape{};
  std::optional<bool> logits{};
  std::optional<double> low{};
  std::optional<std::int64_t> member_axis{};
  std::optional<std::int64_t> members{};
  std::optional<Norm> norm{};
  std::optional<bool> one_hot{};
  std::optional<std::int64_t> outputs{};
  std::optional<Task> task{};
  std::optional<double> threshold{};
  std::optional<std::int64_t> thresholds{};
  std::optional<Weighting> weighting{};
  std::optional<double> zero_division{};

  /// By name and as text, for front ends: "true", "macro", "0.5" or "1,2". Empty text is unset.
  void set(std::string_view name, std::string_view text);
  std::string get(std::string_view name) const;
};

enum class OptionType : std::uint8_t { flag, integer, real, choice, integers };

struct OptionInfo {
  std::string name;
  OptionType type;
  std::vector<std::string> choices;
  std::string help;
};

std::vector<OptionInfo> const& option_table();

}  // namespace metrikos
