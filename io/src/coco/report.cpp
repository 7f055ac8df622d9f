#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <metrikos/coco.hpp>

namespace metrikos {
namespace {

double or_minus_one(double value) { return std::isnan(value) ? -1 : value; }

std::string shown(double value) { return std::isnan(value) ? "-" : fmt::format("{:.3f}", value); }

std::string shown_change(double value) {
  return std::isnan(value) ? "-" : fmt::format("{:+.4f}", value);
}

std::string span_of(Interval const& interval, std::string (*show)(double)) {
  return std::isnan(interval.low)
             ? "-"
             : fmt::format("[{}, {}]", show(interval.low), show(interval.high));
}

/// A name must not be able to steer the terminal.
std::string printable(std::string name) {
  std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, '?');
  return name;
}

std::string class_columns(CocoReport const& report, std::size_t index) {
  return fmt::format(" {:>8} {:>6}  {}\n", report.result.classes[index].truths,
                     report.classes[index].id, printable(report.classes[index].name));
}

constexpr std::string_view class_headings = "   truths     id  class\n";

std::string method_of(BootstrapOptions const& options) {
  return fmt::format(" {:g}% intervals from {} resamplings of the images, with seed {}\n",
                     100 * options.confidence, options.replicates, options.seed);
}

constexpr std::string_view comparison_row = " {:>7} {:>7} {:>8} {:>19} {:1} {:>6}";
std::string comparison_headings() {
  return fmt::format(comparison_row, "A", "B", "B - A", "interval", "", "p");
}

std::string comparison_columns(double first, Interval const& difference) {
  bool const clear = difference.low > 0 || difference.high < 0;
  return fmt::format(comparison_row, shown(first), shown(first + difference.value),
                     shown_change(difference.value), span_of(difference, shown_change),
                     clear ? "*" : "", shown(difference.p_value));
}

}  // namespace

CocoReport report_of(DetectionResult result, DetectionOptions options) {
  CocoReport report{std::move(result), std::move(options), {}};
  for (ClassFigures const& figures : report.result.classes) {
    std::string const label = std::to_string(figures.label);
    report.classes.push_back({label, report.options.class_agnostic ? "all" : label});
  }
  if (!report.result.explanation) return report;
  for (ImageErrors const& image : report.result.explanation->worst_images) {
    report.worst_images.push_back({image.id ? std::to_string(*image.id) : "null", ""});
  }
  return report;
}

std::string summary_text(CocoReport const& report) {
  auto const [lowest, highest] = std::ranges::minmax(report.options.iou_thresholds);
  auto const& intervals = report.result.intervals;
  std::string text;
  for (std::size_t index = 0; DetectionFigure const& figure : report.result.summary) {
    std::string const thresholds = figure.iou_threshold
                                       ? fmt::format("{:.2f}", *figure.iou_threshold)
                                       : fmt::format("{:.2f}:{:.2f}", lowest, highest);
    std::string const classes =
        report.options.lvis
            ? fmt::format("catIds={:>3}",
                          figure.class_group.empty() ? "all" : figure.class_group.substr(0, 1))
            : "";
    text += fmt::format(" {} @[ IoU={:<9} | area={:>6} | maxDets={:>3} {}] = {:.3f}{}\n",
                        figure.is_recall ? "Average Recall     (AR)" : "Average Precision  (AP)",
                        thresholds, figure.area_range, figure.max_detections, classes,
                        or_minus_one(figure.value),
                        intervals ? "  " + span_of(intervals->summary[index++], shown) : "");
  }
  return intervals ? text + method_of(intervals->options) : text;
}

std::string errors_text(CocoReport const& report) {
  if (!report.result.explanation) return {};
  Explanation const& explanation = *report.result.explanation;
  constexpr std::string_view row = " {:>7} {:>10}  {}\n";
  std::string text =
      fmt::format(" Errors at IoU={:.2f}, where the AP is {}\n",
                  report.options.explain.value().iou_threshold.value(), shown(explanation.ap)) +
      fmt::format(row, "AP lost", "count", "error");
  for (std::size_t kind = 0; auto const& [count, ap_lost] : explanation.errors) {
    std::string name(error_names[kind++]);
    std::ranges::replace(name, '_', ' ');
    text += fmt::format(row, shown(ap_lost), count, name);
  }
  return text;
}

std::string class_table_text(CocoReport const& report) {
  DetectionResult const& result = report.result;
  constexpr std::string_view figures = " {:>6} {:>6} {:>6} {:>6}";
  constexpr std::string_view interval = " {:>15}";
  constexpr std::string_view best = " {:>7} {:>8}";
  std::string text = fmt::format(figures, "AP", "AP50", "AP75", "AR");
  if (result.intervals) text += fmt::format(interval, "interval of AP");
  if (result.explanation) text += fmt::format(best, "best F1", "at score");
  text += class_headings;
  for (std::size_t index = 0; index < result.classes.size(); ++index) {
    ClassFigures const& own = result.classes[index];
    text += fmt::format(figures, shown(own.ap), shown(own.ap_50), shown(own.ap_75), shown(own.ar));
    if (result.intervals) {
      text += fmt::format(interval, span_of(result.intervals->classes[index], shown));
    }
    if (result.explanation) {
      BestF1 const& point = result.explanation->best_f1[index];
      text += fmt::format(best, shown(point.f1), shown(point.score));
    }
    text += class_columns(report, index);
  }
  return text;
}

std::string summary_text(CocoComparison const& comparison) {
  auto const& [first, second, difference] = comparison;
  std::string text = fmt::format(" A: {}\n B: {}\n{}  figure\n", printable(first.source),
                                 printable(second.source), comparison_headings());
  for (std::size_t index = 0; DetectionFigure const& figure : first.result.summary) {
    text += fmt::format("{}  {}\n", comparison_columns(figure.value, difference.summary[index++]),
                        figure.name);
  }
  return text + method_of(difference.options) +
         " * marks an interval that leaves out 0. Among many figures, some do so by chance\n";
}

std::string class_table_text(CocoComparison const& comparison) {
  std::string text = comparison_headings().append(class_headings);
  for (std::size_t index = 0; index < comparison.difference.classes.size(); ++index) {
    text += comparison_columns(comparison.first.result.classes[index].ap,
                               comparison.difference.classes[index]) +
            class_columns(comparison.first, index);
  }
  return text;
}

}  // namespace metrikos
