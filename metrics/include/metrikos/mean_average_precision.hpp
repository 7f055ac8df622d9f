#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <metrikos/array.hpp>
#include <metrikos/bootstrap.hpp>
#include <metrikos/encoded_mask.hpp>
#include <metrikos/explanation.hpp>
#include <metrikos/grid.hpp>
#include <metrikos/metric.hpp>

namespace metrikos {

namespace detection {
struct Computed;
struct Resampling;
}  // namespace detection

enum class BoxFormat : std::uint8_t { xyxy, xywh, cxcywh };

/// What is compared: boxes or masks by their IoU, or keypoints by their similarity (OKS).
enum class IouType : std::uint8_t { bbox, segm, keypoints };
std::string_view name_of(IouType type);

/// Classes whose mean AP the summary gives as "map_" and the name.
struct ClassGroup {
  std::string name;
  std::vector<std::int64_t> labels;
};

/// Both ends belong to the range.
struct AreaRange {
  std::string name;
  double low;
  double high;
};

/// An empty list stands for the COCO protocol's.
struct DetectionOptions {
  IouType iou_type = IouType::bbox;
  BoxFormat box_format = BoxFormat::xyxy;
  /// Where the truths' boxes have another format than the detections'.
  std::optional<BoxFormat> truth_box_format{};
  std::vector<double> iou_thresholds{};
  std::vector<double> recall_points{};
  /// The first is the headline's.
  std::vector<AreaRange> area_ranges{};
  /// Caps on the detections of one image and class. The largest is the headline's.
  std::vector<int> max_detections{};
  /// Score only these. By default all images count, and the classes are those that occur.
  std::optional<std::vector<std::int64_t>> image_ids{};
  std::optional<std::vector<std::int64_t>> classes{};
  std::vector<ClassGroup> class_groups{};
  /// One for each keypoint of the skeleton.
  std::vector<double> sigmas{};
  /// LVIS's federated protocol. Its cap is on all classes of an image together.
  bool lvis = false;
  /// Score all classes as one, whose label is -1.
  bool class_agnostic = false;
  /// Also return the precision and score arrays, which take 190 KB for each class.
  bool curves = false;
  /// In a CUDA build, keep the state and run the kernels on the host.
  bool compute_on_cpu = false;
  /// Also find out why each detection fails, for DetectionResult::explanation.
  std::optional<ExplainOptions> explain{};
  /// Different images may share an id, as those of several data sets do. Only exact copies then
  /// count once. Otherwise an id with two sets of truths is an error.
  bool shared_ids = false;
};

/// The objects of image i are the rows from `offsets[i]` to `offsets[i + 1]`. The offsets are host
/// data; the other arrays may be anywhere, of any numeric type, and strided.
/// Only the shapes that the IoU type compares are needed.
struct Detections {
  Array offsets{};
  Array boxes{};  // [rows, 4]
  Array scores{};
  Array labels{};
  Array areas{};  // optional; where it or a NaN in it leaves an area out, the shape's is used
  /// Bool or uint8 [rows, height, width], in as many pieces as the images have sizes.
  std::vector<Array> masks{};
  std::span<EncodedMask const> encoded_masks{};  // in place of `masks`
  Array keypoints{};                             // [rows, keypoints, 2 or 3]
};

struct ImageLabels {
  Array offsets{};
  Array labels{};
};

struct Truths {
  Array offsets{};
  Array boxes{};  // keypoints need them too
  Array labels{};
  Array areas{};
  Array crowds{};  // optional; not 0 for a crowd region
  /// Optional; not 0 for a truth that may be matched once, but never counts. By default these are
  /// the figures without a labelled keypoint, and for keypoints NaN asks for the default.
  Array ignored{};
  std::vector<Array> masks{};
  std::span<EncodedMask const> encoded_masks{};
  Array keypoints{};  // [rows, keypoints, 3]; the third is above 0 for one that is labelled
  // For `lvis`: the classes that an image is known not to show, and those not all labelled in it.
  ImageLabels absent{};
  ImageLabels incomplete{};
};

/// One line of the summary.
struct DetectionFigure {
  std::string name;  // as in torchmetrics, such as "map_50"
  double value;      // NaN where it is undefined
  bool is_recall;
  std::optional<double> iou_threshold;  // none for the mean over all
  std::string area_range;
  std::string class_group;  // empty for all classes
  int max_detections;
};

/// Over the first area range and the largest cap. The figures are NaN for a class without truths.
struct ClassFigures {
  std::int64_t label;
  std::int64_t truths;
  double ap;
  double ap_50;
  double ap_75;
  double ar;
  std::int64_t detections = 0;
};

struct DetectionResult {
  /// pycocotools' `stats`, with -1 where one is undefined: 12 figures, or 10 for keypoints. With
  /// `lvis`, it is the whole summary.
  std::vector<double> stats;
  std::vector<DetectionFigure> summary;
  /// By ascending label, which is also the order of the arrays' class axis.
  std::vector<ClassFigures> classes;

  // As in pycocotools, -1 marks a class without truths in an area range.
  Grid<3> average_precision;  // [threshold, class, area range], at the largest cap
  Grid<4> recall;             // [threshold, class, area range, cap]
  Grid<5> precision;          // [threshold, recall point, class, area range, cap], with `curves`
  Grid<5> scores;             // likewise

  Coverage coverage;  // the samples are images
  std::vector<std::string> warnings;

  std::optional<Explanation> explanation;  // with the option `explain`
  std::optional<Intervals> intervals;      // from `bootstrap` and `compare`

  /// A figure of the summary, by name.
  double operator[](std::string_view name) const;
};

/// Two results on the same resampled images.
struct DetectionComparison {
  DetectionResult first;
  DetectionResult second;
  Intervals difference;  // the second less the first, for the summary and classes of the first
};

class MeanAveragePrecision : public Metric {
 public:
  explicit MeanAveragePrecision(DetectionOptions const& options = {});

  /// Matches a batch of whole images. It counts whole or not at all, and never communicates. With
  /// `image_ids`, an image that is given more than once, on any rank, counts once.
  void update(Executor executor, Detections const& detections, Truths const& truths,
              Array const& image_ids = {});
  void update(Detections const& detections, Truths const& truths, Array const& image_ids = {}) {
    update(Executor(), detections, truths, image_ids);
  }

  /// Makes room for this many detections in all, so that `update` need not.
  void reserve(std::int64_t detections);

  /// Every rank of the communicator calls it, and gets the same result. The state stays as it is.
  DetectionResult compute(std::optional<Communicator> const& communicator = {}) const;

  /// As `compute`, with confidence intervals from resampling the images.
  DetectionResult bootstrap(BootstrapOptions const& options = {},
                            std::optional<Communicator> const& communicator = {}) const;
  /// `other` has the same protocol, image ids and truths, and is the second of the two.
  DetectionComparison compare(MeanAveragePrecision const& other,
                              BootstrapOptions const& options = {},
                              std::optional<Communicator> const& communicator = {}) const;

  /// With the defaults filled in.
  DetectionOptions const& options() const { return options_; }

 private:
  detection::Computed computed(detection::Resampling const* resampling,
                               std::optional<Communicator> const& communicator) const;

  DetectionOptions options_;
};

}  // namespace metrikos
