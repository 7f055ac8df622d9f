#pragma once

#include "core/src/faults.hpp"
#include "core/src/serial_sort.hpp"
#include "metrics/src/detection/explain/blame.hpp"
#include "metrics/src/detection/matching.hpp"
#include "metrics/src/detection/workspace.hpp"

namespace metrikos::detection {

// These two are rare. They take copies, so that the matcher's own can stay in registers.

template <class Similarity>
METRIKOS_OUT_OF_LINE void plant_tree(Similarity const similarity, Workspace const work,
                                     Index first_truth, Index first, Index count) {
  auto const extent_of = [&](Index place) {
    return similarity.extent_of(first_truth, place, work);
  };
  work.neighbours(first, count).build(extent_of, work.within_reach, work.spare);
}

/// Lists the truths that reach the threshold, in the order of their places.
template <class Similarity>
METRIKOS_OUT_OF_LINE Index list_neighbours(Similarity const similarity, Workspace const work,
                                           Comparison pairs) {
  Extent const own = similarity.extent_of(pairs);
  Index count = 0;
  work.neighbours(pairs.begin, pairs.end - pairs.begin).near(own, [&](std::int32_t place) {
    if (!own.meets(similarity.extent_of(pairs.first_truth, place, work))) return;
    pairs.begin = place;
    pairs.end = place + 1;
    similarity(pairs, work);
    if (work.similarities[place] >= pairs.threshold) work.candidates[count++] = place;
  });
  merge_sort(work.candidates, work.spare, count,
             [](std::int32_t a, std::int32_t b) { return a < b; });
  return count;
}

/// Matches one image by the COCO protocol, in all lanes of a block at once.
template <class Similarity>
class ImageMatcher {
 public:
  METRIKOS_INLINE ImageMatcher(Matching const& matching, Similarity const& similarity, Index image,
                               std::uint64_t* memory)
      : in_(matching),
        similarity_(similarity),
        image_(image),
        first_detection_(matching.detections.offsets[image]),
        detections_(matching.detections.offsets[image + 1] - first_detection_),
        first_truth_(matching.truths.offsets[image]),
        truths_(matching.truths.offsets[image + 1] - first_truth_),
        listed_(matching.absent.size(image) + matching.incomplete.size(image)),
        work_(memory, detections_, truths_, listed_),
        groups_(work_.groups, detections_ + truths_ + listed_) {}

  METRIKOS_INLINE void run() {
    read_truths();
    Index const placed = group_truths();
    read_detections();
    measure_detections();
    if (in_.federated) apply_federation();
    Index const contenders = rank_detections();
    bool const crowded = plant_trees(placed, contenders);
    for (Index i = 0; i < contenders; ++i) match(work_.contenders[i], crowded);
    record_image();
    if (in_.blame_rules.block != in_.block.index) return;
    blame_image(in_, similarity_, work_,
                {first_detection_, detections_, contenders, first_truth_, truths_, placed});
  }

 private:
  static constexpr std::uint64_t dropped = 1 << block_ranges;  // in place of area ranges

  METRIKOS_INLINE std::int32_t group_label(std::int64_t label) const {
    return in_.class_agnostic ? agnostic_label : std::int32_t(label);
  }

  METRIKOS_INLINE static void read(Objects const& side, Index first, Index count, double* boxes,
                                   std::int64_t* labels, double* areas) {
    side.labels.read(first, count, labels);
    if (side.areas.given()) side.areas.read(first, count, areas);
    if (side.boxes.given()) return side.boxes.read<4>(first, count, boxes);
    for (Index i = 0; i < 4 * count; ++i) boxes[i] = 0;
  }

  METRIKOS_INLINE static double area_of(Objects const& side, double given, Box const& box) {
    return side.areas.given() && !is_nan(given) ? given : box.area();
  }

  METRIKOS_INLINE Box truth_box(Index truth) const {
    return Box::from(work_.truth_boxes + 4 * truth, in_.truths.box_format);
  }

  /// LVIS drops objects without area, on both sides.
  METRIKOS_INLINE bool is_scored(Index truth) const {
    std::int64_t const label = work_.truth_labels[truth];
    return is_label(label) && in_.scored_classes.contains(label) &&
           (!in_.federated || area_of(in_.truths, work_.truth_areas[truth], truth_box(truth)) > 0);
  }

  METRIKOS_INLINE void read_truths() const {
    read(in_.truths, first_truth_, truths_, work_.truth_boxes, work_.truth_labels,
         work_.truth_areas);
    if (in_.ignored.given()) in_.ignored.read(first_truth_, truths_, work_.truth_ignored);
    if (in_.crowds.given()) in_.crowds.read(first_truth_, truths_, work_.truth_crowds);
    for (Index i = 0; i < truths_; ++i) work_.order[i] = std::int32_t(i);
    if (!in_.class_agnostic) return;
    // Among equal overlaps the last truth wins, and the protocol lists them by class.
    std::int64_t const* labels = work_.truth_labels;
    merge_sort(work_.order, work_.spare, truths_,
               [labels](std::int32_t a, std::int32_t b) { return labels[a] < labels[b]; });
  }

  /// Returns how many it places.
  METRIKOS_INLINE Index group_truths() {
    for (Index i = 0; i < truths_; ++i) {
      if (is_scored(i)) ++groups_[group_label(work_.truth_labels[i])].first_truth;
    }
    std::uint32_t placed = 0;
    for (Index i = 0; i < truths_; ++i) {
      Index const truth = work_.order[i];
      std::int64_t const label = work_.truth_labels[truth];
      Box const box = truth_box(truth);
      bool const crowd = in_.crowds.given() && work_.truth_crowds[truth] != 0;
      bool const ignored = in_.ignored.given() && work_.truth_ignored[truth] != 0;
      double const area = area_of(in_.truths, work_.truth_areas[truth], box);
      check_truth(first_truth_ + truth, label, box, area);
      if (in_.image_ids.given()) truth_hash_ += hash_of_truth(truth, label, box, crowd);

      bool const scored = is_scored(truth);
      unsigned const ranges =
          scored && !crowd && !ignored ? unsigned(in_.block.ranges_of(area)) : 0;
      record_truth(truth, group_label(label), ranges);
      if (!scored) continue;
      Group& group = groups_[group_label(label)];
      if (group.truths == 0) {  // until now `first_truth` held the group's size
        std::uint32_t const size = group.first_truth;
        group.first_truth = placed;
        placed += size;
      }
      Index const place = group.first_truth + group.truths++;
      work_.placed.set(place, box, crowd);
      work_.uncounted[place] = all_lanes & ~lanes_of_ranges(ranges);
      work_.taken[place] = 0;
      work_.sources[place] = std::int32_t(truth);
    }
    for (Index i = 0; i < Workspace::overrun; ++i) work_.placed.set(placed + i, {}, false);
    return placed;
  }

  METRIKOS_INLINE std::uint64_t hash_of_truth(Index truth, std::int64_t label, Box const& box,
                                              bool crowd) const {
    std::uint64_t const place = hash_with(ordered(box.x), ordered(box.y));
    std::uint64_t const size = hash_with(ordered(box.width), ordered(box.height));
    std::uint64_t hash = hash_with(hash_with(place, size), 2 * std::uint64_t(label) + crowd);
    if constexpr (requires { &Similarity::hash_of_truth; })
      hash = hash_with(hash, similarity_.hash_of_truth(first_truth_ + truth));
    return scramble(hash);
  }

  METRIKOS_INLINE void check_truth(Index row, std::int64_t label, Box const& box,
                                   double area) const {
    if (!box.finite()) report(in_.faults, Cause::truth_box, row);
    if (box.inverted()) report(in_.faults, Cause::truth_size, row);
    if (!is_label(label)) report(in_.faults, Cause::truth_label, row);
    if (area < 0) report(in_.faults, Cause::truth_area, row);
  }

  METRIKOS_INLINE void record_truth(Index truth, std::int32_t label, unsigned ranges) {
    Index const row = in_.truths.first_row + first_truth_ + truth;
    in_.truth_rows.images[row] = std::uint32_t(in_.first_key + image_);
    in_.truth_rows.labels[row] = label;
    in_.truth_rows.ranges[row * in_.block_count + in_.block.index] = std::uint8_t(ranges);
    content_hash_ += scramble(std::uint64_t{label_key(label)} << 8 | ranges);
  }

  METRIKOS_INLINE void read_detections() const {
    read(in_.detections, first_detection_, detections_, work_.boxes, work_.labels, work_.areas);
    in_.scores.read(first_detection_, detections_, work_.scores);
    for (Index i = 0; i < detections_; ++i) work_.order[i] = std::int32_t(i);
    double const* scores = work_.scores;
    std::int64_t const* labels = work_.labels;
    Index rises = 0;  // detectors mostly give their best first
    for (Index i = 1; i < detections_; ++i) rises += scores[i] > scores[i - 1] ? 1 : 0;
    if (in_.class_agnostic) {
      merge_sort(work_.order, work_.spare, detections_, [=](std::int32_t a, std::int32_t b) {
        return scores[a] > scores[b] || (scores[a] == scores[b] && labels[a] < labels[b]);
      });
    } else if (rises > 0) {
      merge_sort(work_.order, work_.spare, detections_,
                 [=](std::int32_t a, std::int32_t b) { return scores[a] > scores[b]; });
    }
  }

  METRIKOS_INLINE Box box_of(Index detection) const {
    return Box::from(work_.boxes + 4 * detection, in_.detections.box_format);
  }

  METRIKOS_INLINE Outcome& outcome_of(Index detection) const {
    Index const row = in_.detections.first_row + first_detection_ + detection;
    return in_.detection_rows.outcomes[row * in_.block_count + in_.block.index];
  }

  /// All that does not depend on other objects, in loops without branches.
  METRIKOS_INLINE void measure_detections() const {
    std::uint64_t faulty = 0;
    METRIKOS_INDEPENDENT
    for (Index i = 0; i < detections_; ++i) {
      Box const box = box_of(i);
      double const area = work_.areas[i] = area_of(in_.detections, work_.areas[i], box.clamped());
      work_.ranges[i] = in_.block.ranges_of(area);
      faulty |= (!box.finite() | (area < 0) | is_nan(work_.scores[i]) | !is_label(work_.labels[i]))
                    ? 1
                    : 0;
    }
    for (Index i = 0; faulty != 0 && i < detections_; ++i) {
      Index const position = first_detection_ + i;
      if (is_nan(work_.scores[i])) report(in_.faults, Cause::score, position);
      if (!box_of(i).finite()) report(in_.faults, Cause::detection_box, position);
      if (work_.areas[i] < 0) report(in_.faults, Cause::detection_area, position);
      if (!is_label(work_.labels[i])) report(in_.faults, Cause::detection_label, position);
    }
    Index const first_row = in_.detections.first_row + first_detection_;
    METRIKOS_INDEPENDENT
    for (Index i = 0; i < detections_; ++i) {
      in_.detection_rows.images[first_row + i] = std::uint32_t(in_.first_key + image_);
      in_.detection_rows.labels[first_row + i] = group_label(work_.labels[i]);
      in_.detection_rows.scores[first_row + i] = work_.scores[i];
    }
  }

  /// In LVIS the cap is on the whole image, and a class is scored only where it was looked for.
  /// Where not all of its objects were labelled, an unmatched detection is no false positive.
  METRIKOS_INLINE void apply_federation() const {
    // No detection has been counted yet, so the groups' counters can hold these for a moment.
    constexpr std::uint32_t absent = 1;
    constexpr std::uint32_t incomplete = 2;
    auto const mark = [&](LabelLists const& lists, std::uint32_t keep, std::uint32_t set) {
      for (Index i = 0; i < lists.size(image_); ++i) {
        std::int64_t const label = lists.at(image_, i);
        if (!is_label(label)) report(in_.faults, Cause::listed_label, image_);
        std::uint32_t& marks = groups_[std::int32_t(label)].detections;
        marks = (marks & keep) | set;
      }
    };
    mark(in_.absent, 0, absent);
    mark(in_.incomplete, absent, incomplete);
    for (Index i = 0; i < detections_; ++i) {
      Index const detection = work_.order[i];
      Group const& group = groups_[std::int32_t(work_.labels[detection])];
      if ((group.detections & incomplete) != 0) work_.ranges[detection] = 0;
      bool const looked_for = (group.truths | (group.detections & absent)) != 0;
      if (!looked_for || i >= in_.cap || work_.areas[detection] == 0)
        work_.ranges[detection] = dropped;
    }
    mark(in_.absent, 0, 0);
    mark(in_.incomplete, 0, 0);
  }

  /// Returns the number of contenders, which it lists by falling score.
  METRIKOS_INLINE Index rank_detections() const {
    for (Index i = 0; i < detections_; ++i) {
      work_.spare[i] = std::int32_t(groups_.first_slot(group_label(work_.labels[work_.order[i]])));
    }
    Index contenders = 0;
    for (Index i = 0; i < detections_; ++i) {
      std::int32_t const detection = work_.order[i];
      std::int64_t const label = work_.labels[detection];
      Group& group = groups_.find(group_label(label), work_.spare[i]);
      if (work_.ranges[detection] == dropped || group.detections >= in_.cap ||
          !in_.scored_classes.contains(label)) {
        outcome_of(detection) = {Outcome::unscored, 0};
        continue;
      }
      outcome_of(detection) = {group.detections++, work_.ranges[detection]};
      work_.contenders[contenders] = {detection, group.first_truth, group.truths};
      contenders += Index(group.truths > 0);
    }
    return contenders;
  }

  static constexpr bool has_extents =
      requires(Similarity similarity, Comparison pairs) { similarity.extent_of(pairs); };

  /// Tells whether the large groups now have trees.
  METRIKOS_INLINE bool plant_trees(Index placed, Index contenders) const {
    if constexpr (has_extents) {
      if (lesser(placed, contenders) < Neighbours::fewest || in_.block.thresholds[0] <= 0)
        return false;
      for (Index first = 0, count = 0; first < placed; first += count) {
        count = groups_[group_label(work_.truth_labels[work_.sources[first]])].truths;
        if (count >= Neighbours::fewest) plant_tree(similarity_, work_, first_truth_, first, count);
      }
    }
    return has_extents;
  }

  METRIKOS_INLINE Index compare(Comparison const& pairs, bool crowded) const {
    if constexpr (has_extents) {
      if (crowded && pairs.end - pairs.begin >= Neighbours::fewest)
        return list_neighbours(similarity_, work_, pairs);
    }
    similarity_(pairs, work_);
    return list_candidates(pairs.begin, pairs.end);
  }

  /// Lists the truths that reach the lowest threshold, which are few.
  METRIKOS_INLINE Index list_candidates(Index begin, Index end) const {
    Index count = 0;
    for (Index first = begin; first < end; first += 64) {
      Index const length = lesser<Index>(64, end - first);
      Index const padded = (length + Workspace::overrun - 1) & -Workspace::overrun;
      std::uint64_t reached = 0;
      METRIKOS_INDEPENDENT
      for (Index i = 0; i < padded; ++i) {
        reached |= std::uint64_t(work_.similarities[first + i] >= in_.block.thresholds[0]) << i;
      }
      for (reached &= ~std::uint64_t{0} >> (64 - length); reached != 0; reached &= reached - 1) {
        work_.candidates[count++] = std::int32_t(first + lowest_bit(reached));
      }
    }
    return count;
  }

  /// For a Similarity that asks which truth a detection has won, in which lanes.
  METRIKOS_INLINE void tell(Index detection, Index place, Lanes lanes) const {
    if constexpr (requires { &Similarity::won; }) {
      similarity_.won(detection, work_.sources[place], lanes);
    }
  }

  /// In each lane the most similar free truth wins, and one that counts wins over any that does
  /// not.
  METRIKOS_INLINE void match(Contender const contender, bool crowded) {
    double const* similarities = work_.similarities;
    std::int32_t* const candidates = work_.candidates;
    Index const first = contender.first_truth;
    Index const count =
        compare({first_detection_ + contender.detection, box_of(contender.detection).clamped(),
                 first_truth_, first, first + contender.truths, in_.block.thresholds[0]},
                crowded);
    if (count == 0) return;
    merge_sort(candidates, work_.spare, count,
               [=](std::int32_t a, std::int32_t b) { return similarities[a] < similarities[b]; });

    Lanes hits = 0;
    for (Index i = count - 1; i >= 0; --i) {
      Index const truth = candidates[i];
      work_.within_reach[truth] =
          in_.block.lanes_reached_by(similarities[truth]) & ~work_.taken[truth];
      Lanes const won = work_.within_reach[truth] & ~work_.uncounted[truth] & ~hits;
      work_.taken[truth] |= won;
      hits |= won;
      tell(contender.detection, truth, won);
    }
    Lanes ignored = 0;
    for (Index i = count - 1; i >= 0; --i) {
      Index const truth = candidates[i];
      Lanes const won = work_.within_reach[truth] & ~(hits | ignored);
      work_.taken[truth] |= work_.placed.is_crowd(truth) ? 0 : won;
      ignored |= won;
      tell(contender.detection, truth, won);
    }
    outcome_of(contender.detection).add_match(hits, ignored);
    content_hash_ +=
        scramble(hash_with(std::uint64_t(contender.detection) << block_lanes | hits, ignored));
  }

  METRIKOS_INLINE void record_image() {
    // With the matches and the truths, which are in the hash already, this fixes every record.
    std::uint64_t hash = 0;
    for (Index i = 0; i < detections_; ++i) {
      auto const rest =
          std::uint64_t(work_.labels[i]) << 32 | std::uint64_t(i) << 8 | work_.ranges[i];
      hash += scramble(bits_as<std::uint64_t>(work_.scores[i]) + rest * 0x9e3779b97f4a7c15);
    }
    content_hash_ += hash;
    Key& key = in_.keys[in_.first_key + image_];
    if (in_.block.index == 0) key = {Key::anonymous, 0, 0, 0};
    key.content_hash = hash_with(key.content_hash, content_hash_);
    if (!in_.image_ids.given()) return;
    key.truth_hash = std::uint32_t(truth_hash_) | 1;
    key.id = in_.image_ids.template at<std::int64_t>(image_);
    key.kind = in_.scored_images.contains(key.id) ? Key::identified : Key::left_out;
    if (key.id == not_an_integer) report(in_.faults, Cause::image_id, image_);
  }

  Matching const& in_;
  Similarity const& similarity_;
  Index image_;
  Index first_detection_;
  Index detections_;
  Index first_truth_;
  Index truths_;
  Index listed_;
  Workspace work_;
  Groups groups_;
  std::uint64_t content_hash_ = 0;
  std::uint64_t truth_hash_ = 0;
};

/// The arguments are copies, which the records cannot alias and so need not be read again.
template <class Similarity>
METRIKOS_INLINE void match_images(Matching const matching, Similarity const similarity,
                                  Index task) {
  MatchTask const own = matching.tasks[task];
  for (Index image = own.first_image; image < matching.tasks[task + 1].first_image; ++image) {
    ImageMatcher<Similarity>(matching, similarity, image, matching.workspaces + own.workspace)
        .run();
  }
}

}  // namespace metrikos::detection
