#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <metrikos/mean_average_precision.hpp>

namespace metrikos {

/// What it means when two result files hold different detections for one image.
enum class RepeatedImages : std::uint8_t {
  refuse,
  repeat,  // the image was inferred twice, and one copy counts
  split,   // each file has a part of its detections
};

struct CocoRequest {
  std::string ground_truth;
  /// Lists, JSON Lines or COCO objects. "-" is standard input.
  std::vector<std::string> results;
  /// `box_format` describes the results. The IoU types and subsets are chosen below.
  DetectionOptions options{.box_format = BoxFormat::xywh};
  std::vector<IouType> iou_types{IouType::bbox};
  std::vector<std::string> image_ids{};
  std::vector<std::string> classes{};  // ids or names
  RepeatedImages repeated_images = RepeatedImages::refuse;
  /// Called as this rank reads, with the file and the fraction of its share that is done.
  std::function<void(std::string const&, double)> progress{};
  /// Adds confidence intervals. A comparison always has them.
  std::optional<BootstrapOptions> bootstrap{};
  /// Where rank 0 writes a page. For `score_coco` it turns on `options.explain`.
  std::string report{};
};

struct CocoClass {
  std::string id;  // as JSON: a number, or quoted text
  std::string name;
};

/// Its name is its file's.
using CocoImage = CocoClass;

struct CocoReport {
  DetectionResult result;
  DetectionOptions options;
  std::vector<CocoClass> classes;         // one for each of result.classes
  std::vector<CocoImage> worst_images{};  // one for each of the explanation's
  std::string source{};                   // the result files
  /// The ground truth lists ids such as "7". They rank as numbers here, and as text in pycocotools.
  bool has_quoted_ids = false;
};

struct CocoComparison {
  CocoReport first;
  CocoReport second;
  Intervals difference;  // the second less the first
};

/// For a result that came from no file. Its classes are named by their labels.
CocoReport report_of(DetectionResult result, DetectionOptions options);

/// Scores COCO files, with one report for each IoU type. All ranks call it; they share the parsing
/// and the scoring, and get the same reports or the same InputError.
std::vector<CocoReport> score_coco(CocoRequest const& request,
                                   Communicator const& comm = Communicator::current());

/// The same for two result files, each scored alone on the same resampled images.
std::vector<CocoComparison> compare_coco(CocoRequest const& request,
                                         Communicator const& comm = Communicator::current());

/// The summary in pycocotools' layout.
std::string summary_text(CocoReport const& report);
std::string class_table_text(CocoReport const& report);
/// Empty without an explanation.
std::string errors_text(CocoReport const& report);
/// One report is one object. Several are its members, named by their IoU types.
std::string json_text(std::vector<CocoReport> const& reports);
/// A page that needs no other file, with a tab for each report.
std::string html_text(std::vector<CocoReport> const& reports, std::string const& title);

std::string summary_text(CocoComparison const& comparison);
std::string class_table_text(CocoComparison const& comparison);
std::string json_text(std::vector<CocoComparison> const& comparisons);
std::string html_text(std::vector<CocoComparison> const& comparisons, std::string const& title);

}  // namespace metrikos
