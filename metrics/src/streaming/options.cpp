#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <fmt/ranges.h>

#include <metrikos/error.hpp>
#include <metrikos/options.hpp>

#include "core/src/floating_point.hpp"
#include "core/src/parse_number.hpp"

namespace metrikos {
namespace {

constexpr double largest = std::numeric_limits<double>::max();
constexpr double smallest = std::numeric_limits<double>::min();
constexpr double most_labels = std::numeric_limits<std::int32_t>::max();
constexpr double most_cells = 1 << 26;

struct Field {
  OptionInfo info;
  std::function<void(Options&, std::string_view)> set;
  std::function<std::string(Options const&)> get;
};

[[noreturn]] void refuse(std::string_view name, std::string_view text, std::string_view rule) {
  throw InputError(fmt::format("the option {} is \"{}\", and must be {}", name, text, rule));
}

template <class T>
T number_in(std::string_view name, std::string_view text, double low, double high) {
  DefaultFloatingPoint const mode;
  auto const value = parse_number<T>(text);
  if (value && double(*value) >= low && double(*value) <= high) return *value;
  if (std::is_integral_v<T>)
    refuse(name, text, fmt::format("a whole number from {} to {}", low, high));
  refuse(name, text,
         high < largest    ? fmt::format("a number from {} to {}", low, high)
         : low == smallest ? "a number above 0"
                           : "a finite number");
}

template <class T>
Field number(char const* name, std::optional<T> Options::* member, double low, double high,
             char const* help) {
  return {{name, std::is_integral_v<T> ? OptionType::integer : OptionType::real, {}, help},
          [=](Options& options, std::string_view text) {
            (options.*member).reset();
            if (!text.empty()) options.*member = number_in<T>(name, text, low, high);
          },
          [=](Options const& options) {
            return options.*member ? fmt::format("{}", *(options.*member)) : "";
          }};
}

Field or_nan(std::optional<double> Options::* member, Field field) {
  field.set = [member, set_number = field.set](Options& options, std::string_view text) {
    if (text != "nan" && text != "-nan") return set_number(options, text);
    options.*member = std::numeric_limits<double>::quiet_NaN();
  };
  return field;
}

template <class T>
Field choice(char const* name, std::optional<T> Options::* member,
             std::vector<std::string> const& words, char const* help) {
  return {{name, std::is_same_v<T, bool> ? OptionType::flag : OptionType::choice, words, help},
          [=](Options& options, std::string_view text) {
            (options.*member).reset();
            if (text.empty()) return;
            auto const word = std::ranges::find(words, text);
            if (word == words.end())
              refuse(name, text, fmt::format("one of {}", fmt::join(words, ", ")));
            options.*member = T(word - words.begin());
          },
          [=](Options const& options) {
            return options.*member ? words.at(std::size_t(*(options.*member))) : "";
          }};
}

Field flag(char const* name, std::optional<bool> Options::* member, char const* help) {
  return choice(name, member, {"false", "true"}, help);
}

Field numbers(char const* name, std::vector<std::int64_t> Options::* member, double low,
              double high, char const* help) {
  return {
      {name, OptionType::integers, {}, help},
      [=](Options& options, std::string_view text) {
        (options.*member).clear();
        while (!text.empty()) {
          std::string_view const first = text.substr(0, text.find(','));
          (options.*member).push_back(number_in<std::int64_t>(name, first, low, high));
          text.remove_prefix(std::min(first.size() + 1, text.size()));
        }
      },
      [=](Options const& options) { return fmt::format("{}", fmt::join(options.*member, ",")); }};
}

std::vector<Field> const& fields() {
  using O = Options;
  static std::vector<Field> const all{
      choice("accept", &O::accept, {"finite", "infinite", "nan"},
             "The values that count: finite ones, infinite ones too, or NaN as well"),
      flag("all_classes", &O::all_classes,
           "With the average micro or none, absent and ignored classes count too"),
      choice("average", &O::average, {"micro", "macro", "weighted", "none"},
             "How classes combine; by default macro, or class 1 alone in a binary task"),
      number("beta", &O::beta, smallest, largest,
             "How many times as much recall counts as precision"),
      number("bins", &O::bins, 1, most_cells, "The number of equal bins"),
      flag("centered", &O::centered, "Remove the mean of the anomalies"),
      number("class_axis", &O::class_axis, -8, 7, "The axis of preds with the classes or labels"),
      number("classes", &O::classes, 1, most_cells, "The number of classes, or of labels"),
      number("data_range", &O::data_range, smallest, largest, "The span of values, such as 255"),
      number("ddof", &O::ddof, 0, most_labels,
             "What is taken off the total weight; 1 for a sample"),
      flag("fair", &O::fair, "Correct for the size of the ensemble"),
      number("high", &O::high, -largest, largest, "The upper edge of the last bin"),
      number("ignore_index", &O::ignore_index, -most_labels, most_labels,
             "A target label whose samples are left out"),
      number("k", &O::k, 1, most_labels, "How many of the highest scores count"),
      numbers("keep_axes", &O::keep_axes, -8, 7, "Axes of the samples that the result keeps"),
      numbers("keep_shape", &O::keep_shape, 1, most_cells, "The extents of keep_axes"),
      flag("logits", &O::logits, "The scores are logits, not probabilities"),
      number("low", &O::low, -largest, largest, "The lower edge of the first bin"),
      number("member_axis", &O::member_axis, -8, 7,
             "The axis of preds with the ensemble's members"),
      number("members", &O::members, 1, 1 << 20, "The size of the ensemble"),
      choice("norm", &O::norm, {"l1", "l2", "max"}, "How the gaps of the bins combine"),
      flag("one_hot", &O::one_hot, "The target has the shape of the scores, with 1 for its class"),
      number("outputs", &O::outputs, 1, most_cells,
             "The extent of the last axis, over whose results to average; 1 pools all values"),
      choice("task", &O::task, {"binary", "multiclass", "multilabel"},
             "By default multiclass if classes is set, else binary"),
      number("threshold", &O::threshold, -largest, largest,
             "Probabilities above it are positive; values from it on are events"),
      number("thresholds", &O::thresholds, 2, most_cells,
             "Use this many, from 0 to 1, in fixed memory; by default the curve is exact"),
      choice("weighting", &O::weighting, {"none", "linear", "quadratic"},
             "How a disagreement grows with the distance between classes"),
      or_nan(&O::zero_division,
             number("zero_division", &O::zero_division, 0, 1,
                    "Stands for 0/0 of a class or query; nan leaves it out of means")),
  };
  return all;
}

Field const& field(std::string_view name) {
  for (Field const& field : fields()) {
    if (field.info.name == name) return field;
  }
  throw InputError(fmt::format("there is no option named \"{}\"", name));
}

}  // namespace

void Options::set(std::string_view name, std::string_view text) { field(name).set(*this, text); }

std::string Options::get(std::string_view name) const { return field(name).get(*this); }

std::vector<OptionInfo> const& option_table() {
  static std::vector<OptionInfo> const table = [] {
    std::vector<OptionInfo> infos;
    for (Field const& field : fields()) infos.push_back(field.info);
    return infos;
  }();
  return table;
}

}  // namespace metrikos
