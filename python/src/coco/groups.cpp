// The entries of pycocotools' `ious` and `evalImgs`, and the way back from those to the curves.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>
#include <nanobind/stl/vector.h>

#include <metrikos/error.hpp>

#include "core/src/reader.hpp"
#include "metrics/src/detection/by_group.hpp"
#include "metrics/src/detection/keypoints.hpp"
#include "metrics/src/detection/protocol.hpp"
#include "python/src/coco/annotation.hpp"
#include "python/src/detection.hpp"
#include "python/src/metric.hpp"

namespace metrikos::python {
namespace {

using namespace detection;

/// The values of an array of one or two axes, row by row.
std::vector<double> values_of(nb::handle given, char const* name) {
  Borrowed borrowed;
  Array const array = borrowed.array(given, {name});
  if (array.size() == 0) return {};
  if (array.rank() < 1 || array.rank() > 2 || array.memory() != Memory::host) {
    throw InputError(fmt::format("{} must be an array of one or two axes, on the host", name));
  }
  std::vector<double> values(array.size());
  Index const width = array.size() / array.extent(0);
  Reader const layout(array);
  for (Index i = 0; i < array.size(); ++i) {
    Index const place = i / width * layout.row_stride + i % width * layout.column_stride;
    values[i] = with_elements(array.type(), array.data(),
                              [&](auto const* data) { return double(data[place]); });
  }
  return values;
}

std::vector<double> numbers_of(nb::list const& annotations, Name const& name) {
  std::vector<double> numbers;
  numbers.reserve(annotations.size());
  for (nb::handle const one : annotations) numbers.push_back(Annotation(one).number(name));
  return numbers;
}

/// All x, then all y, then all visibilities.
std::vector<double> points_of(Annotation const& one, std::size_t count) {
  static Name const keypoints("keypoints");
  std::vector<double> given;
  if (one.append_numbers(keypoints, given) != 3 * count) {
    one.refuse(fmt::format("{} numbers in its keypoints, for {} sigmas", given.size(), count));
  }
  std::vector<double> points(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) points[i % 3 * count + i / 3] = given[i];
  return points;
}

nb::object pose_similarities(nb::list const& detections, nb::list const& truths,
                             std::vector<double> const& sigmas) {
  static Name const area("area");
  std::vector<double> const variances = variances_of(sigmas);
  std::vector<std::vector<double>> found;
  for (nb::handle const one : detections)
    found.push_back(points_of(Annotation(one), sigmas.size()));
  std::vector<double> all(found.size() * truths.size());
  for (std::size_t column = 0; column < truths.size(); ++column) {
    Annotation const truth(truths[column]);
    std::vector<double> const points = points_of(truth, sigmas.size());
    std::vector<double> box;
    truth.append_box(box);
    auto const labelled = std::ranges::count_if(std::span(points).last(sigmas.size()),
                                                [](double visible) { return visible > 0; });
    Pose const pose{points.data(),
                    {variances.data(), std::ssize(variances)},
                    double(labelled),
                    truth.number(area),
                    Box::from(box.data(), BoxFormat::xywh)};
    for (std::size_t i = 0; i < found.size(); ++i) {
      all[i * truths.size() + column] = pose.similarity(found[i].data(), 0);
    }
  }
  return array_of<double>(std::move(all), {found.size(), truths.size()});
}

struct EntryKeys {
  Name id{"id"}, area{"area"}, score{"score"}, iscrowd{"iscrowd"}, ignore{"ignore"};
  Name range{"aRng"}, detection_ids{"dtIds"}, truth_ids{"gtIds"}, scores{"dtScores"};
  Name detection_matches{"dtMatches"}, truth_matches{"gtMatches"};
  Name detections_ignored{"dtIgnore"}, truths_ignored{"gtIgnore"};
};

EntryKeys const& keys() {
  static EntryKeys const all;
  return all;
}

/// The arrays of matches hold ids, with 0 for no match. An id that is 0, or no number, is -0 there.
double match_id(nb::handle annotation) {
  double id = 0;
  return nb::try_cast(Annotation(annotation).get(keys().id), id) && id != 0 ? id : -0.0;
}

/// It lists the truths that count first.
void fill_entry(nb::dict& entry, nb::list const& detections, nb::list const& truths,
                GroupMatches matches, std::size_t thresholds) {
  std::vector<std::size_t> order(truths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t i) { return matches.counted[i] != 0; });
  std::vector<std::size_t> places(truths.size());
  std::vector<std::int64_t> ignored;
  nb::list truth_ids;
  for (std::size_t const i : order) {
    places[i] = ignored.size();
    ignored.push_back(std::int64_t(matches.counted[i] == 0));
    truth_ids.append(Annotation(truths[i]).get(keys().id));
  }
  nb::list ids;
  nb::list scores;
  std::vector<double> won(matches.truths.size());
  std::vector<double> winners(thresholds * truths.size());
  for (std::size_t i = 0; i < detections.size(); ++i) {
    Annotation const detection(detections[i]);
    ids.append(detection.get(keys().id));
    scores.append(detection.get(keys().score));
    for (std::size_t threshold = 0; threshold < thresholds; ++threshold) {
      std::int32_t const truth = matches.truths[threshold * detections.size() + i];
      if (truth == GroupMatches::unmatched) continue;
      won[threshold * detections.size() + i] = match_id(truths[truth]);
      winners[threshold * truths.size() + places[truth]] = match_id(detections[i]);
    }
  }
  entry[keys().detection_ids.key()] = ids;
  entry[keys().truth_ids.key()] = truth_ids;
  entry[keys().scores.key()] = scores;
  entry[keys().detection_matches.key()] =
      array_of<double>(std::move(won), {thresholds, ids.size()});
  entry[keys().truth_matches.key()] =
      array_of<double>(std::move(winners), {thresholds, truths.size()});
  entry[keys().truths_ignored.key()] = array_of<std::int64_t>(std::move(ignored), {truths.size()});
  entry[keys().detections_ignored.key()] =
      array_of<bool>(std::move(matches.ignored), {thresholds, ids.size()});
}

/// An entry for each area range, which starts as a copy of `head`.
nb::list match_entries(nb::dict const& head, nb::list const& detections, nb::list const& truths,
                       nb::handle similarities, nb::handle thresholds, nb::handle ranges) {
  DetectionOptions options{.iou_thresholds = values_of(thresholds, "iouThrs")};
  for (nb::handle const ends : ranges) {
    options.area_ranges.push_back({"", nb::cast<double>(ends[0]), nb::cast<double>(ends[1])});
  }
  std::vector<double> matrix;
  if (nb::len(similarities) > 0) matrix = values_of(similarities, "ious");
  std::size_t const pairs = detections.size() * truths.size();
  if (matrix.empty()) matrix.assign(pairs, -1);
  if (pairs > 0 && (matrix.size() < pairs || matrix.size() % truths.size() != 0)) {
    throw InputError(fmt::format("ious has {} values, for {} detections and {} truths",
                                 matrix.size(), detections.size(), truths.size()));
  }
  nb::list entries;
  for (GroupMatches& matches :
       match_group(options, {numbers_of(detections, keys().area), numbers_of(truths, keys().area),
                             numbers_of(truths, keys().iscrowd), numbers_of(truths, keys().ignore),
                             matrix.data()})) {
    auto entry = nb::steal<nb::dict>(PyDict_Copy(head.ptr()));
    entry[keys().range.key()] = ranges[entries.size()];
    fill_entry(entry, detections, truths, std::move(matches), options.iou_thresholds.size());
    entries.append(entry);
  }
  return entries;
}

class SharedMatches : public Shared<GivenMatches> {
 public:
  explicit SharedMatches(nb::dict const& options)
      : Shared(GivenMatches(detection_options(options))) {}

  void add(std::int32_t label, int range, nb::list const& entries) {
    std::vector<std::pair<std::vector<double>, GroupMatches>> groups;
    for (nb::handle const fields : entries) {
      if (fields.is_none()) continue;
      Annotation const entry(fields);
      auto& [scores, matches] = groups.emplace_back();
      entry.append_numbers(keys().scores, scores);
      matches = matches_of(entry, scores.size());
    }
    in_turn([&] {
      for (auto const& [scores, matches] : groups) metric().add(label, range, scores, matches);
    });
  }

  nb::dict compute() {
    return fields_of(in_turn([&] { return metric().compute(Communicator::none()); }),
                     metric().options());
  }

 private:
  GroupMatches matches_of(Annotation const& entry, std::size_t detections) {
    auto const values = [&](Name const& name) { return values_of(entry.get(name), name.text()); };
    GroupMatches matches;
    for (double const flag : values(keys().truths_ignored))
      matches.counted.push_back(char(flag == 0));
    if (detections == 0) return matches;
    for (double const flag : values(keys().detections_ignored))
      matches.ignored.push_back(char(flag != 0));
    for (double const id : values(keys().detection_matches)) {
      matches.truths.push_back(id != 0 || std::signbit(id) ? 0 : GroupMatches::unmatched);
    }
    std::size_t const size = metric().options().iou_thresholds.size() * detections;
    if (matches.truths.size() != size || matches.ignored.size() != size) {
      entry.refuse("a dtMatches or dtIgnore that does not fit iouThrs and its dtScores");
    }
    return matches;
  }
};

nb::tuple default_protocol(nb::handle iou_type) {
  nb::dict keywords;
  keywords["iou_type"] = iou_type;
  DetectionOptions const usual = completed(detection_options(keywords));
  nb::dict ranges;
  for (auto const& [name, low, high] : usual.area_ranges)
    ranges[name.c_str()] = std::vector{low, high};
  return nb::make_tuple(usual.iou_thresholds, usual.recall_points, ranges, usual.max_detections,
                        usual.sigmas);
}

}  // namespace

void bind_groups(nb::module_& module) {
  nb::class_<SharedMatches, SharedMetric>(module, "GivenMatches")
      .def(nb::init<nb::dict const&>())
      .def("add", &SharedMatches::add)
      .def("compute", &SharedMatches::compute);
  module.def("default_protocol", default_protocol);
  module.def("match_group", match_entries);
  module.def("pose_similarities", pose_similarities);
}

}  // namespace metrikos::python
