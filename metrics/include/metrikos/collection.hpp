#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <metrikos/array.hpp>
#include <metrikos/error.hpp>
#include <metrikos/metric.hpp>
#include <metrikos/table.hpp>

namespace metrikos {

/// One batch. The arrays may be anywhere, of any numeric type, and strided. The samples have the
/// shape of `preds`, less its axis of classes or members if it has one.
struct Inputs {
  Array preds{};
  Array target{};
  // These broadcast to the samples as in NumPy, except that a vector runs along the first axis.
  Array weights{};      // 0 leaves a sample out, as a mask does
  Array mask{};         // 0 where a sample is left out, whatever it holds
  Array queries{};      // for retrieval: the id of each document's query
  Array climatology{};  // for anomaly correlation

  /// Broadcasting lines up the first axes, as suits Fortran's arrays, and not the last.
  bool broadcast_from_first_axis = false;
  /// Where the caller knows it, as from the axes' names: the axis of `preds` that can hold classes
  /// or members. The metrics' options must agree.
  std::optional<int> class_axis{};

  static constexpr int count = 6;
  static constexpr std::array<std::string_view, count> names{"preds", "target",  "weights",
                                                             "mask",  "queries", "climatology"};
  Array& operator[](int input);
  Array const& operator[](int input) const;
};

/// A value that a batch must not hold.
class BadValue : public InputError {
 public:
  BadValue(int input, std::vector<std::int64_t> position, std::string complaint);

  int input;  // an index of Inputs
  std::vector<std::int64_t> position;
  std::string complaint;  // such as "is NaN, and must be a finite number"
};

/// A result in row-major order. A single number has no axes.
struct Values {
  std::vector<double> data;
  std::vector<std::int64_t> shape{};
};

struct Results {
  struct Entry {
    std::string metric;  // its label
    std::string part;    // empty if the metric has one result
    Values values;

    /// Such as "f1" or "roc.fpr".
    std::string name() const { return part.empty() ? metric : metric + '.' + part; }
  };

  std::vector<Entry> entries;
  Coverage coverage;  // the samples are those that the first metric counted
  /// Why a result is undefined or infinite, and what a mean has left out or counted as 0.
  std::vector<std::string> warnings{};

  /// A result that is one number. It is NaN if it is undefined.
  double operator[](std::string_view name) const;
  Values const& array(std::string_view name) const;
};

/// A metric with options of its own, and the label of its results, which by default is its name.
struct Request {
  Request(char const* name) : Request(std::string_view(name)) {}
  Request(std::string const& name) : Request(std::string_view(name)) {}
  Request(std::string_view name, Options options = {}, std::string label = {})
      : Request(find_metric(name), std::move(options), std::move(label)) {}
  Request(MetricInfo metric, Options options = {}, std::string label = {});

  MetricInfo metric;
  Options options;
  std::string label;
};

/// An axis of `preds`, for callers that cut large inputs into batches.
struct BatchAxis {
  bool divisible;
  std::array<int, Inputs::count> of_input;  // the axis that is cut with it, or -1
  bool holds_classes = false;               // or members, and so is no axis of the samples
};

/// Metrics that take the same batches. Those that need the same statistic share one pass over the
/// data, and all are reduced together.
class Collection : public Metric {
 public:
  /// An option of `shared` goes to each metric that takes it and has not set it.
  explicit Collection(std::vector<Request> const& requests, Options const& shared = {});

  /// The batch counts whole or not at all. It never communicates, and never waits for a GPU: there,
  /// a bad value is reported by the next `compute`. A shape that has two readings is refused,
  /// unless an option or an earlier batch has settled which is meant.
  void update(Executor executor, Inputs const& inputs);
  void update(Inputs const& inputs) { update(Executor(), inputs); }
  void update(Array const& preds, Array const& target) { update(Executor(), {preds, target}); }

  /// As `merge`, from other metrics that keep the same statistics, such as precision and recall.
  void merge_statistics(Collection const& other);

  /// Every rank of the communicator calls it, and gets the same results. The state stays as it is.
  Results compute(std::optional<Communicator> const& communicator = {}) const;

  /// Checks the shapes of the inputs, whose data it does not read. They settle how their parts are
  /// read, as an earlier batch would.
  std::vector<BatchAxis> batch_axes(Inputs const& inputs);

 private:
  struct Plan;
  Collection(Options const& shared, std::shared_ptr<Plan const> plan);

  std::shared_ptr<Plan const> plan_;
  std::vector<unsigned> open_questions_;  // for each statistic: what no shape has settled yet
};

}  // namespace metrikos
