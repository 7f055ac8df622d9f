#include "io/src/coco/report_json.hpp"

#include <functional>
#include <ranges>

#include "io/src/json/writer.hpp"

namespace metrikos {
namespace coco {
namespace {

using json::Members;

std::string id_of(CocoClass const& entry, Ids ids) {
  return ids == Ids::as_text && entry.id != "null" && !entry.id.starts_with('"')
             ? json::quoted(entry.id)
             : entry.id;
}

auto places_in(auto const& values) { return std::views::iota(std::size_t{0}, values.size()); }

Members class_members(CocoReport const& report, std::size_t index, Ids ids) {
  Members members;
  members.raw("id", id_of(report.classes[index], ids))
      .text("name", report.classes[index].name)
      .count("truths", report.result.classes[index].truths);
  return members;
}

Members& add_spread(Members& members, Interval const& interval) {
  return members.number("low", interval.low)
      .number("high", interval.high)
      .number("standard_error", interval.standard_error);
}

std::string spread_of(Interval const& interval) {
  Members members;
  return add_spread(members, interval).object();
}

std::string difference_of(Members members, Interval const& interval) {
  return add_spread(members.number("value", interval.value), interval)
      .number("above_zero", interval.above_zero)
      .number("p_value", interval.p_value)
      .object();
}

std::string settings_of(BootstrapOptions const& options) {
  return Members()
      .count("replicates", options.replicates)
      .raw("seed", std::to_string(options.seed))
      .number("confidence", options.confidence)
      .object();
}

std::string errors_of(Members members, ErrorBreakdown const& errors) {
  for (std::size_t const kind : places_in(errors)) {
    members.raw(error_names[kind], Members()
                                       .count("count", errors[kind].count)
                                       .number("ap_lost", errors[kind].ap_lost)
                                       .object());
  }
  return members.object();
}

std::string class_object(CocoReport const& report, std::size_t index, Ids ids) {
  DetectionResult const& result = report.result;
  ClassFigures const& figures = result.classes[index];
  Members members = class_members(report, index, ids);
  members.number("ap", figures.ap)
      .number("ap_50", figures.ap_50)
      .number("ap_75", figures.ap_75)
      .number("ar", figures.ar);
  if (result.intervals) members.raw("ap_interval", spread_of(result.intervals->classes[index]));
  if (result.explanation) {
    BestF1 const& best = result.explanation->best_f1[index];
    members.raw("best_f1", Members()
                               .number("score", best.score)
                               .number("f1", best.f1)
                               .number("precision", best.precision)
                               .number("recall", best.recall)
                               .object());
    members.raw("errors", errors_of({}, result.explanation->class_errors[index]));
  }
  return members.object();
}

void add_explanation(Members& members, CocoReport const& report, Explanation const& explanation,
                     Ids ids) {
  ExplainOptions const& options = report.options.explain.value();
  members.raw("errors", errors_of(Members()
                                      .number("iou_threshold", options.iou_threshold.value())
                                      .number("background_iou", options.background_iou)
                                      .number("ap", explanation.ap),
                                  explanation.errors));
  members.number("min_score", options.min_score);
  auto const class_id = [&](std::int64_t index) {
    return index < 0 ? "null" : id_of(report.classes[index], ids);
  };
  members.raw("confusion", json::list(explanation.confusion, [&](ConfusionCell const& cell) {
                return Members()
                    .raw("truth", class_id(cell.truth))
                    .raw("detected", class_id(cell.detected))
                    .count("count", cell.count)
                    .object();
              }));
  members.raw("worst_images", json::list(places_in(report.worst_images), [&](std::size_t index) {
                ImageErrors const& image = explanation.worst_images[index];
                return Members()
                    .raw("id", id_of(report.worst_images[index], ids))
                    .text("file_name", report.worst_images[index].name)
                    .count("found", image.found)
                    .count("confused", image.confused)
                    .count("missed", image.missed)
                    .count("spurious", image.spurious)
                    .object();
              }));
}

/// One is one object. Several are its members, named by their IoU types.
template <class Item>
std::string by_iou_type(std::vector<Item> const& items, auto const& report_in) {
  if (items.size() == 1) return json_object(items[0], Ids::as_given) + '\n';
  Members members(",\n");
  for (Item const& item : items) {
    members.raw(name_of(std::invoke(report_in, item).options.iou_type),
                json_object(item, Ids::as_given));
  }
  return members.object() + '\n';
}

}  // namespace

std::string json_object(CocoReport const& report, Ids ids) {
  DetectionResult const& result = report.result;
  Members members(",\n ");
  members.raw("stats", json::list(result.stats, json::number));
  for (auto const& figure : result.summary) members.number(figure.name, figure.value);
  members.count("images", result.coverage.samples);
  members.raw("warnings", json::list(result.warnings, json::quoted));
  members.raw("per_class", json::list(places_in(result.classes), [&](std::size_t index) {
                return class_object(report, index, ids);
              }));
  if (result.intervals) {
    Members spreads;
    for (std::size_t const index : places_in(result.summary)) {
      spreads.raw(result.summary[index].name, spread_of(result.intervals->summary[index]));
    }
    members.raw("bootstrap", settings_of(result.intervals->options));
    members.raw("intervals", spreads.object());
  }
  if (result.explanation) add_explanation(members, report, *result.explanation, ids);
  if (report.options.curves && ids == Ids::as_given) {
    members.grid("precision", result.precision)
        .grid("recall", result.recall)
        .grid("scores", result.scores);
  }
  return members.object();
}

std::string json_object(CocoComparison const& comparison, Ids ids) {
  auto const& [first, second, difference] = comparison;
  Members differences;
  for (std::size_t const index : places_in(difference.summary)) {
    differences.raw(first.result.summary[index].name, difference_of({}, difference.summary[index]));
  }
  differences.raw("per_class", json::list(places_in(difference.classes), [&](std::size_t index) {
                    return difference_of(class_members(comparison.first, index, ids),
                                         comparison.difference.classes[index]);
                  }));
  return Members(",\n ")
      .raw("difference", differences.object())
      .raw("bootstrap", settings_of(difference.options))
      .raw("first", json_object(first, ids))
      .raw("second", json_object(second, ids))
      .object();
}

}  // namespace coco

std::string json_text(std::vector<CocoReport> const& reports) {
  return coco::by_iou_type(reports, std::identity());
}

std::string json_text(std::vector<CocoComparison> const& comparisons) {
  return coco::by_iou_type(comparisons, &CocoComparison::first);
}

}  // namespace metrikos
