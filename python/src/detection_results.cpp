#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/src/arrays.hpp"
#include "python/src/detection.hpp"

namespace metrikos::python {
namespace {

template <class Items, class Convert>
nb::list list_of(Items const& items, Convert const& convert) {
  nb::list list;
  for (auto const& item : items) list.append(convert(item));
  return list;
}

nb::dict errors_by_name(ErrorBreakdown const& errors) {
  nb::dict named;
  for (std::size_t kind = 0; kind < errors.size(); ++kind) {
    named[to_text(error_names[kind])] = nb::make_tuple(errors[kind].count, errors[kind].ap_lost);
  }
  return named;
}

nb::dict fields_of(Explanation const& explanation) {
  nb::dict fields;
  fields["ap"] = explanation.ap;
  fields["errors"] = errors_by_name(explanation.errors);
  fields["class_errors"] = list_of(explanation.class_errors, errors_by_name);
  fields["best_f1"] = list_of(explanation.best_f1, [](BestF1 const& best) {
    return nb::make_tuple(best.score, best.f1, best.precision, best.recall);
  });
  fields["precision"] = to_numpy(explanation.precision);
  fields["confusion"] = list_of(explanation.confusion, [](ConfusionCell const& cell) {
    return nb::make_tuple(cell.truth, cell.detected, cell.count);
  });
  fields["worst_images"] = list_of(explanation.worst_images, [](ImageErrors const& image) {
    return nb::make_tuple(image.id, image.found, image.confused, image.missed, image.spurious);
  });
  return fields;
}

}  // namespace

nb::dict fields_of(Intervals const& intervals) {
  auto const as_tuple = [](Interval const& one) {
    return nb::make_tuple(one.value, one.low, one.high, one.standard_error, one.above_zero,
                          one.p_value);
  };
  nb::dict fields;
  fields["confidence"] = intervals.options.confidence;
  fields["summary"] = list_of(intervals.summary, as_tuple);
  fields["classes"] = list_of(intervals.classes, as_tuple);
  fields["summary_replicates"] = to_numpy(intervals.summary_replicates);
  fields["class_replicates"] = to_numpy(intervals.class_replicates);
  return fields;
}

nb::dict fields_of(DetectionResult const& result, DetectionOptions const& options) {
  nb::dict summary;
  for (DetectionFigure const& figure : result.summary) summary[to_text(figure.name)] = figure.value;
  nb::list classes;
  for (ClassFigures const& own : result.classes) {
    classes.append(nb::make_tuple(own.label, own.truths, own.ap, own.ap_50, own.ap_75, own.ar));
  }
  CocoReport report{{}, options, {}};
  report.result.summary = result.summary;
  report.result.intervals = result.intervals;

  nb::dict fields;
  fields["summary"] = summary;
  fields["text"] = to_text(summary_text(report));
  fields["stats"] = result.stats;
  fields["classes"] = classes;
  fields["iou_thresholds"] = options.iou_thresholds;
  fields["recall_points"] = options.recall_points;
  fields["average_precision"] = to_numpy(result.average_precision);
  fields["recall"] = to_numpy(result.recall);
  fields["precision"] = to_numpy(result.precision);
  fields["scores"] = to_numpy(result.scores);
  fields["ranks"] = result.coverage.ranks;
  fields["images"] = result.coverage.samples;
  fields["warnings"] = list_of(result.warnings, to_text);
  if (result.explanation) fields["explanation"] = fields_of(*result.explanation);
  if (result.intervals) fields["intervals"] = fields_of(*result.intervals);
  return fields;
}

nb::dict fields_of(CocoReport const& report) {
  auto const as_tuple = [](CocoClass const& one) {
    return nb::make_tuple(to_text(one.id), to_text(one.name));
  };
  nb::dict fields = fields_of(report.result, report.options);
  fields["class_names"] = list_of(report.classes, as_tuple);
  fields["has_quoted_ids"] = report.has_quoted_ids;
  fields["image_names"] = list_of(report.worst_images, as_tuple);
  return fields;
}

}  // namespace metrikos::python
