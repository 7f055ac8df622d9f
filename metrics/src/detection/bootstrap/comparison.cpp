// A bootstrap takes the images at hand for the whole population, so it trusts a difference that
// only a few of them make. A randomisation test does not: if neither side is better, swapping an
// image's two sets of detections gives a difference that was just as likely. An interval covers the
// ranges of both, and so leaves out 0 only where the test agrees.

#include "metrics/src/detection/bootstrap/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "core/src/reader.hpp"
#include "metrics/src/detection/bootstrap/replicates.hpp"

namespace metrikos::detection {
namespace {

/// The objects of one class on one side, with their images numbered as Draw::swaps has them.
class Side {
 public:
  Side(Population const& population, Index class_index, std::uint32_t side)
      : population_(population), side_(side) {
    if (class_index < 0) return;
    next_ = population.starts[class_index];
    end_ = population.starts[class_index + 1];
  }

  /// Tells whether there was one more.
  bool take_detection(Population& both) {
    if (next_.detection == end_.detection) return false;
    Member const& own = population_.detections[next_.detection++];
    both.detections.push_back({image_of(own), own.ranges, own.matched, false});
    if (own.matched)
      both.matches.push_back({population_.matches[next_.match++].outcome, image_of(own)});
    return true;
  }

  void take_truths(Population& both) {
    for (; next_.truth < end_.truth; ++next_.truth) {
      Member const& own = population_.truths[next_.truth];
      both.truths.push_back({image_of(own), own.ranges, false, false});
    }
  }

 private:
  std::uint32_t image_of(Member const& own) const { return 2 * own.image + side_; }

  Population const& population_;
  std::uint32_t side_;
  ClassStart next_{};
  ClassStart end_{};
};

/// The two rankings of each class are merged by place, since two detectors' scores need not be on
/// one scale. `partners` has the place of each class of `first` in `second`, or -1.
Population interleaved(Population const& first, Population const& second,
                       std::vector<Index> const& partners) {
  Population both{2 * first.images, {}, {}, {}, {}};
  both.starts.push_back({});
  for (Index index = 0; index < std::ssize(partners); ++index) {
    std::array sides{Side(first, index, 0), Side(second, partners[index], 1)};
    for (bool more = true; more;) {
      more = sides[0].take_detection(both);
      more |= sides[1].take_detection(both);
    }
    for (Side& side : sides) side.take_truths(both);
    both.starts.push_back({both.detections.size(), both.matches.size(), both.truths.size()});
  }
  return both;
}

/// The differences that random swaps give, one row for each.
ReplicateRows swapped_differences(Executor executor, Communicator const& comm,
                                  DetectionOptions const& options, Computed const& first,
                                  Computed const& second, std::vector<Index> const& partners) {
  // Each takes two replicates. The test is valid with any number, but with fewer it loses power.
  constexpr Index fewest_swaps = 199;
  BootstrapOptions test = first.result.intervals.value().options;
  Index const swaps = std::max(test.replicates / 2, fewest_swaps);
  test.replicates = 2 * swaps;
  std::vector<std::int64_t> labels;
  for (ClassFigures const& own : first.result.classes) labels.push_back(own.label);
  Replicates replicates(comm, options, test, labels, Draw::swaps);
  for (int block = 0; block < std::ssize(first.populations); ++block) {
    replicates.add(executor,
                   interleaved(first.populations[block], second.populations[block], partners),
                   block_of(options, block));
  }
  ReplicateRows const sides = std::move(replicates).rows();
  Vector<double> differences;
  for (Index swap = 0; swap < swaps; ++swap) {
    for (Index column = 0; column < sides.shape[1]; ++column)
      differences.push_back(sides(2 * swap + 1, column) - sides(2 * swap, column));
  }
  return rows_of(std::move(differences), swaps);
}

/// Adds the p-value, and widens the interval to the differences that chance would give.
Interval with_test(Interval interval, std::vector<double> by_chance, double confidence) {
  constexpr double rounding = 1e-12;  // far above what separates a replicate from a plain result
  double const observed = std::abs(interval.value);
  for (double& size : by_chance)
    size = std::abs(std::abs(size) - observed) < rounding ? observed : std::abs(size);
  std::ranges::sort(by_chance, std::greater{});
  // The observed difference is one of the possible ones.
  auto const outcomes = double(by_chance.size() + 1);
  auto const as_large =
      std::ranges::count_if(by_chance, [&](double size) { return size >= observed; });
  interval.p_value = double(as_large + 1) / outcomes;
  auto const beyond =
      std::min(std::size_t((1 - confidence) * outcomes + rounding), by_chance.size());
  double const reach = beyond == 0 ? 2 : by_chance[beyond - 1];
  interval.low = std::min(interval.low, interval.value - reach);
  interval.high = std::max(interval.high, interval.value + reach);
  return interval;
}

/// Neither side can leave the range from 0 to 1.
Interval within_reach(Interval difference, Interval const& first, Interval const& second) {
  difference.low = std::max({difference.low, -first.high, second.low - 1});
  difference.high = std::min({difference.high, 1 - first.low, second.high});
  return difference;
}

/// The columns of a result's intervals, in the order of the first result.
struct Columns {
  Intervals const& intervals;
  std::vector<Index> const* places;  // of the classes, where they differ

  Index class_at(Index column) const {
    Index const index = column - std::ssize(intervals.summary);
    return places != nullptr ? (*places)[index] : index;
  }
  Interval interval(Index column) const {
    if (column < std::ssize(intervals.summary)) return intervals.summary[column];
    return class_at(column) < 0 ? Interval{not_a_number, {}, {}, {}, {}}
                                : intervals.classes[class_at(column)];
  }
  double replicate(Index row, Index column) const {
    if (column < std::ssize(intervals.summary)) return intervals.summary_replicates(row, column);
    return class_at(column) < 0 ? not_a_number : intervals.class_replicates(row, class_at(column));
  }
};

}  // namespace

Intervals compare_results(Executor executor, Communicator const& comm,
                          DetectionOptions const& options, Computed const& first,
                          Computed const& second) {
  Region const region("metrikos::map::compare");
  std::vector<Index> partners;
  for (ClassFigures const& own : first.result.classes)
    partners.push_back(place_of_class(second.result, own.label));
  Columns const before{first.result.intervals.value(), nullptr};
  Columns const after{second.result.intervals.value(), &partners};
  BootstrapOptions const& bootstrap = before.intervals.options;

  std::vector<double> values = row_of(first.result);
  for (Index column = 0; column < std::ssize(values); ++column)
    values[column] = after.interval(column).value - values[column];
  Vector<double> resampled;
  for (Index row = 0; row < bootstrap.replicates; ++row) {
    for (Index column = 0; column < std::ssize(values); ++column)
      resampled.push_back(after.replicate(row, column) - before.replicate(row, column));
  }
  ReplicateRows const swapped =
      swapped_differences(executor, comm, options, first, second, partners);
  return intervals_of(bootstrap, values, std::ssize(first.result.summary),
                      rows_of(std::move(resampled), bootstrap.replicates),
                      [&](Index column, Interval const& plain) {
                        return within_reach(
                            with_test(plain, defined_in(swapped, column), bootstrap.confidence),
                            before.interval(column), after.interval(column));
                      });
}

}  // namespace metrikos::detection
