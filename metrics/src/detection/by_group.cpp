#include "metrics/src/detection/by_group.hpp"

#include <algorithm>

#include <metrikos/error.hpp>

#include "metrics/src/detection/matcher.hpp"

namespace metrikos::detection {
namespace {

/// Calls `visit(range, threshold, lane)` for each lane of a block that is in use.
template <class Visit>
void for_each_lane(Block const& block, Visit const& visit) {
  for (int range = 0; range < block.range_count; ++range) {
    for (int threshold = 0; threshold < block.threshold_count; ++threshold) {
      visit(block.first_range + range, block.first_threshold + threshold,
            Lanes{1} << (range * block_thresholds + threshold));
    }
  }
}

struct Win {
  Index detection;
  std::int32_t truth;
  Lanes lanes;
};

struct GivenSimilarity {
  double const* matrix;
  Index truths;
  Win* wins;
  Index* win_count;

  METRIKOS_INLINE void operator()(Comparison const& pairs, Workspace const& work) const {
    for (Index place = pairs.begin; place < pairs.end; ++place) {
      work.similarities[place] = matrix[pairs.detection * truths + work.sources[place]];
    }
  }
  METRIKOS_INLINE void won(Index detection, std::int32_t truth, Lanes lanes) const {
    if (lanes != 0) wins[(*win_count)++] = {detection, truth, lanes};
  }
};

Reader zeros() {
  static constexpr double zero = 0;
  Reader reader;
  reader.data = &zero;
  return reader;
}

/// A batch of one image, with room for its records.
class LoneImage {
 public:
  explicit LoneImage(GroupInput const& group)
      : detections_{0, std::ssize(group.detection_areas)},
        truths_{0, std::ssize(group.truth_areas)},
        outcomes_(detections_[1]),
        ranges_(truths_[1]),
        scores_(detections_[1]),
        images_(greater(detections_[1], truths_[1])),
        labels_(images_.size()),
        workspace_(Workspace(nullptr, detections_[1], truths_[1], 0).words),
        wins_(block_lanes * detections_[1]),
        similarity_{group.similarities, truths_[1], wins_.data(), &win_count_} {
    matching_.detections = {detections_.data(), 0, {}, zeros(), Reader(group.detection_areas), {}};
    matching_.truths = {truths_.data(), 0, {}, zeros(), Reader(group.truth_areas), {}};
    matching_.scores = zeros();
    matching_.crowds = Reader(group.crowds);
    matching_.ignored = Reader(group.ignored);
    matching_.block_count = 1;
    matching_.cap = Outcome::unscored;
    matching_.keys = &key_;
    matching_.detection_rows = {images_.data(), labels_.data(), scores_.data(), outcomes_.data()};
    matching_.truth_rows = {images_.data(), labels_.data(), ranges_.data()};
    matching_.faults = {&fault_};
  }

  void match(Block const& block, std::vector<GroupMatches>& all) {
    matching_.block = block;
    matching_.block.index = 0;
    win_count_ = 0;
    ImageMatcher<GivenSimilarity>(matching_, similarity_, 0, workspace_.data()).run();
    if (fault_ != 0) throw InputError("an object has a negative area");
    for_each_lane(block, [&](int range, int threshold, Lanes lane) {
      GroupMatches& matches = all[range];
      Index const first = threshold * detections_[1];
      for (Win const& win : std::span(wins_).first(win_count_)) {
        if ((win.lanes & lane) != 0) matches.truths[first + win.detection] = win.truth;
      }
      for (Index i = 0; i < detections_[1]; ++i) {
        Outcome const own = outcomes_[i];
        Lanes const counted = own.hits() | (lanes_of_ranges(own.ranges()) & ~own.ignored());
        matches.ignored[first + i] = char((counted & lane) == 0);
      }
      for (Index i = 0; i < truths_[1]; ++i) {
        matches.counted[i] = char((lanes_of_ranges(ranges_[i]) & lane) != 0);
      }
    });
  }

 private:
  std::array<Index, 2> detections_;
  std::array<Index, 2> truths_;
  std::vector<Outcome> outcomes_;
  std::vector<std::uint8_t> ranges_;
  std::vector<double> scores_;
  std::vector<std::uint32_t> images_;
  std::vector<std::int32_t> labels_;
  std::vector<std::uint64_t> workspace_;
  std::vector<Win> wins_;
  Index win_count_ = 0;
  GivenSimilarity similarity_;
  Key key_{};
  std::uint64_t fault_ = 0;
  Matching matching_{};
};

void check_size(std::size_t objects) {
  if (objects <= most_objects_per_image) return;
  throw InputError("an image has more than 16,777,215 objects");
}

DetectionOptions on_host(DetectionOptions options) {
  options.compute_on_cpu = true;
  return options;
}

}  // namespace

std::vector<GroupMatches> match_group(DetectionOptions const& options, GroupInput const& group) {
  check_size(std::max(group.detection_areas.size(), group.truth_areas.size()));
  std::size_t const size = options.iou_thresholds.size() * group.detection_areas.size();
  std::vector<GroupMatches> all(
      options.area_ranges.size(),
      {std::vector(size, GroupMatches::unmatched), std::vector<char>(size),
       std::vector<char>(group.truth_areas.size())});
  LoneImage image(group);
  for (int block = 0; block < block_count(options); ++block) {
    image.match(block_of(options, block), all);
  }
  return all;
}

GivenMatches::GivenMatches(DetectionOptions options)
    : MeanAveragePrecision(on_host(std::move(options))) {}

void GivenMatches::add(std::int32_t label, int range, std::span<double const> scores,
                       GroupMatches const& matches) {
  check_size(scores.size());
  if (std::ranges::any_of(scores, [](double score) { return is_nan(score); })) {
    throw InputError("a detection has a NaN score");
  }
  Index const detections = std::ssize(scores);
  Index const truths = std::ranges::count(matches.counted, 1);
  state().update(Executor::host(), [&](State::Batch& batch) {
    Index const key = batch.add_keys(1);
    state().keys()[key] = {Key::identified, 0, key, 0};
    Index const first = batch.add_keyed_rows(detection_table, detections);
    Index const first_truth = batch.add_keyed_rows(truth_table, truths);
    DetectionRows const rows = detection_rows(state());
    TruthRows const known = truth_rows(state());
    std::fill_n(rows.images + first, detections, key);
    std::fill_n(rows.labels + first, detections, label);
    std::ranges::copy(scores, rows.scores + first);
    std::fill_n(known.images + first_truth, truths, key);
    std::fill_n(known.labels + first_truth, truths, label);

    for (int index = 0, blocks = block_count(options()); index < blocks; ++index) {
      Block const block = block_of(options(), index);
      int const own = range - block.first_range;
      unsigned const ranges = own >= 0 && own < block_ranges ? 1U << own : 0;
      for (Index i = 0; i < truths; ++i) known.ranges[(first_truth + i) * blocks + index] = ranges;
      for (Index i = 0; i < detections; ++i) {
        bool const capped = i >= options().max_detections.back();
        Outcome& outcome = rows.outcomes[(first + i) * blocks + index];
        outcome = Outcome(capped ? Outcome::unscored : i, ranges);
        for_each_lane(block, [&](int lane_range, int threshold, Lanes lane) {
          if (lane_range != range) return;
          if (matches.ignored[threshold * detections + i] != 0) return outcome.add_match(0, lane);
          if (matches.truths[threshold * detections + i] >= 0) outcome.add_match(lane, 0);
        });
      }
    }
  });
}

}  // namespace metrikos::detection
