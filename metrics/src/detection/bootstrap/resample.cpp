// A replicate gives each image a weight: how often it was drawn. A thread takes one class for a
// tile of replicates, which are its vectors' elements. It counts up to the end of the ranking, and
// then walks back, since interpolated precision is the best from a hit onward.

#include "metrics/src/detection/bootstrap/resample.hpp"

#include <chrono>

#include "comm/src/waiting.hpp"
#include "core/src/kernel.hpp"

namespace metrikos::detection {
namespace {

#ifdef METRIKOS_BACKEND_CUDA
constexpr int tile = 1;
#else
constexpr int tile = 32;
#endif

// No image is drawn 256 times: the odds are below one in 256 factorial.
using Weight = std::uint8_t;

struct DrawTiles {
  Draw draw;
  std::uint64_t seed;
  Index first_replicate;
  Index images;
  Weight* weights;  // [tile, image, replicate]

  KOKKOS_FUNCTION void operator()(Index task) const {
    Index const count = images;
    Weight* const own = weights + task * count * tile;
    for (Index i = 0; i < count * tile; ++i) own[i] = 0;
    for (int i = 0; i < tile; ++i) {
      Index const replicate = first_replicate + task * tile + i;
      if (draw == Draw::swaps) {
        for (Index image = 0; image < count / 2; ++image)
          own[(2 * image + side_drawn(seed, replicate, image)) * tile + i] = 1;
      } else {
        Draws const draws(seed, replicate, count);
        for (Index turn = 0; turn < count; ++turn) ++own[draws[turn] * tile + i];
      }
    }
  }
};

/// A count for each replicate of a tile.
struct Counts {
  std::int32_t of[tile];

  METRIKOS_INLINE void add(Weight const* weights, int sign) {
    METRIKOS_INDEPENDENT
    for (int i = 0; i < tile; ++i) of[i] += sign * weights[i];
  }
};

struct RecallPoints {
  Span<double const> values;
  double step;  // 0 unless point i is exactly i * step, and the last is 1

  /// How many of them each replicate reaches with its hits.
  METRIKOS_INLINE Counts reached(Counts const& hits, double const* truths) const {
    Counts counts;
    if (step > 0) {
      auto const last = double(values.size - 1);
      METRIKOS_INDEPENDENT
      for (int i = 0; i < tile; ++i) {
        double const recall = hits.of[i] / truths[i];
        double const beyond_half = recall * last + 0.5;
        double const nearest = std::int32_t(beyond_half);
        counts.of[i] = std::int32_t(nearest + (nearest * step <= recall ? 1.0 : 0.0));
      }
      return counts;
    }
    for (int i = 0; i < tile; ++i) {
      double const recall = hits.of[i] / truths[i];
      counts.of[i] = std::int32_t(
          partition_point(0, values.size, [&](Index point) { return values[point] <= recall; }));
    }
    return counts;
  }
};

struct Records {
  Member const* detections;
  Match const* matches;
  Member const* truths;
  ClassStart const* starts;
  Index classes;
  Index images;
  Span<int const> caps;
  RecallPoints points;
  Span<Term const> terms;
  Weight const* weights;
  Index stride;
  double* sums;
};

class ClassResampler {
 public:
  METRIKOS_INLINE ClassResampler(Records const& in, Index class_index, Index tile_index)
      : in_(in),
        begin_(in.starts[class_index]),
        end_(in.starts[class_index + 1]),
        weights_(in.weights + tile_index * in.images * tile),
        sums_(in.sums + class_index * in.terms.size * in.stride + tile_index * tile) {}

  METRIKOS_INLINE void run() {
    count_truths();
    for (int cap = 0; cap < in_.caps.size; ++cap) {
      count_matches(cap);
      write_terms(cap);
    }
    if (begin_.match < end_.match) trace();
    write_terms(Term::average_precision);
  }

 private:
  struct Lane {
    Counts hits;
    Counts correction;  // of the number judged, for the matches
    Counts points;      // the recall points that `hits` reaches
    double envelope[tile];
    double area[tile];  // the sum of the precisions at the later points
  };

  METRIKOS_INLINE Weight const* weights_of(std::uint32_t image) const {
    return weights_ + Index{image} * tile;
  }

  METRIKOS_INLINE static void add_to_ranges(Counts* counts, unsigned ranges, Weight const* weights,
                                            int sign) {
    for (; ranges != 0; ranges &= ranges - 1) counts[lowest_bit(ranges)].add(weights, sign);
  }

  METRIKOS_INLINE void count_truths() {
    for (Index i = begin_.truth; i < end_.truth; ++i) {
      add_to_ranges(truths_, in_.truths[i].ranges, weights_of(in_.truths[i].image), 1);
    }
    for (int range = 0; range < block_ranges; ++range) {
      for (int i = 0; i < tile; ++i) divisors_[range][i] = greater(truths_[range].of[i], 1);
    }
  }

  METRIKOS_INLINE void correct_judged(Outcome const& outcome, Weight const* weights, int sign) {
    Lanes const own = lanes_of_ranges(outcome.ranges());
    for (Lanes lanes = outcome.misjudged(); lanes != 0; lanes &= lanes - 1) {
      int const lane = lowest_bit(lanes);
      lanes_[lane].correction.add(weights, (own >> lane & 1) != 0 ? -sign : sign);
    }
  }

  /// Adds the matches that this cap is the first to admit.
  METRIKOS_INLINE void count_matches(int cap) {
    int const lowest = cap == 0 ? 0 : in_.caps[cap - 1];
    for (Index i = begin_.match; i < end_.match; ++i) {
      Match const match = in_.matches[i];
      int const rank = int(match.outcome.rank());
      if (rank < lowest || rank >= in_.caps[cap]) continue;
      correct_judged(match.outcome, weights_of(match.image), 1);
      for (Lanes hits = match.outcome.hits(); hits != 0; hits &= hits - 1) {
        lanes_[lowest_bit(hits)].hits.add(weights_of(match.image), 1);
      }
    }
  }

  METRIKOS_INLINE void trace() {
    for (Index i = begin_.detection; i < end_.detection; ++i) {
      add_to_ranges(in_range_, in_.detections[i].ranges, weights_of(in_.detections[i].image), 1);
    }
    for (int lane = 0; lane < block_lanes; ++lane) {
      lanes_[lane].points =
          in_.points.reached(lanes_[lane].hits, divisors_[lane / block_thresholds]);
    }
    Index match_end = end_.match;
    for (Index end = end_.detection; match_end > begin_.match;) {
      Index begin = end - 1;
      Member const last = in_.detections[begin];
      Index matches = last.matched;
      while (begin > begin_.detection && in_.detections[begin - 1].tied_to_next) {
        matches += in_.detections[--begin].matched;
      }
      if (matches == 0 && begin + 1 == end) {
        add_to_ranges(in_range_, last.ranges, weights_of(last.image), -1);
      } else {
        retract_ties(begin, end, match_end, matches > 0 && begin + 1 < end);
      }
      match_end -= matches;
      end = begin;
    }
    for (Lane& lane : lanes_) {
      for (int i = 0; i < tile; ++i) lane.area[i] += lane.envelope[i] * lane.points.of[i];
    }
  }

  /// Equal scores rank by image, so the copies of an image follow each other whole. Where that
  /// order matters, they are taken back `one_by_one`.
  METRIKOS_INLINE void retract_ties(Index begin, Index end, Index match_end, bool one_by_one) {
    Weight const* const all = weights_of(in_.detections[begin].image);
    Weight copies = 1;
    for (int i = 0; one_by_one && i < tile; ++i) copies = greater(copies, all[i]);
    for (Weight copy = 0; copy < copies; ++copy) {
      Weight single[tile];
      for (int i = 0; i < tile; ++i) single[i] = all[i] > copy ? 1 : 0;
      Weight const* const weights = one_by_one ? single : all;
      for (Index i = end - 1, match = match_end; i >= begin; --i) {
        if (in_.detections[i].matched) retract_match(in_.matches[--match].outcome, weights);
        add_to_ranges(in_range_, in_.detections[i].ranges, weights, -1);
      }
    }
  }

  /// A replicate that did not draw the image needs no mask: its precision here is no better than at
  /// its hit before, and it passes no recall point.
  METRIKOS_INLINE void retract_match(Outcome const outcome, Weight const* weights) {
    for (Lanes hits = outcome.hits(); hits != 0; hits &= hits - 1) {
      int const range = lowest_bit(hits) / block_thresholds;
      Lane& lane = lanes_[lowest_bit(hits)];
      METRIKOS_INDEPENDENT
      for (int i = 0; i < tile; ++i) {
        lane.envelope[i] =
            greater(lane.envelope[i],
                    precision_of(lane.hits.of[i], in_range_[range].of[i] + lane.correction.of[i]));
      }
      lane.hits.add(weights, -1);
      Counts const points = in_.points.reached(lane.hits, divisors_[range]);
      METRIKOS_INDEPENDENT
      for (int i = 0; i < tile; ++i) {
        lane.area[i] += lane.envelope[i] * (lane.points.of[i] - points.of[i]);
        lane.points.of[i] = points.of[i];
      }
    }
    correct_judged(outcome, weights, -1);
  }

  METRIKOS_INLINE void write_terms(int cap) const {
    auto const points = double(in_.points.values.size);
    for (Index index = 0; index < in_.terms.size; ++index) {
      Term const term = in_.terms[index];
      if (term.cap != cap || term.lanes == 0) continue;
      int const range = lowest_bit(term.lanes) / block_thresholds;
      double sums[tile] = {};
      for (Lanes lanes = term.lanes; lanes != 0; lanes &= lanes - 1) {
        Lane const& lane = lanes_[lowest_bit(lanes)];
        for (int i = 0; i < tile; ++i) {
          sums[i] += cap == Term::average_precision ? lane.area[i] : lane.hits.of[i];
        }
      }
      for (int i = 0; i < tile; ++i) {
        // Without truths there are no hits, and 0 / 0 marks the class as undefined.
        double const truths = truths_[range].of[i];
        sums_[index * in_.stride + i] =
            sums[i] / (cap == Term::average_precision && truths > 0 ? points : truths);
      }
    }
  }

  Records const& in_;
  ClassStart begin_;
  ClassStart end_;
  Weight const* weights_;
  double* sums_;
  Counts truths_[block_ranges] = {};
  double divisors_[block_ranges][tile];
  Counts in_range_[block_ranges] = {};
  Lane lanes_[block_lanes] = {};
};

METRIKOS_VECTORISED void resample_class(Records const in, Index task) {
  ClassResampler(in, task % in.classes, task / in.classes).run();
}

struct ResampleClasses {
  Records records;

  KOKKOS_FUNCTION void operator()(Index task) const { resample_class(records, task); }
};

double step_of(std::vector<double> const& points) {
  if (points.size() < 2) return 0;
  double const step = 1 / double(points.size() - 1);
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (points[i] != double(i) * step) return 0;
  }
  return step;
}

}  // namespace

void resample(Executor executor, Population const& population, DetectionOptions const& options,
              std::vector<Term> const& terms, Draw draw, std::uint64_t seed, Index begin, Index end,
              std::function<void(Round const&)> const& take) {
  Region const region("metrikos::map::resample");
  Index const classes = population.starts.size() - 1;
  if (classes == 0 || begin == end) return;
  Index const cells = classes * std::ssize(terms);
  Index const tile_bytes = tile * (population.images + cells * Index{sizeof(double)});
  constexpr Index ample_bytes = Index{1} << 22;
  Index const busy_tiles = divide_up(task_count(executor), classes);
  Index const most_tiles =
      lesser(divide_up(end - begin, tile), greater(ample_bytes / tile_bytes, busy_tiles));
  Staging staging;
  staging.restart(executor, executor);
  auto const near = [&](auto const& values) { return staging.reachable(values).data; };
  Member const* const detections = near(population.detections);
  Match const* const matches = near(population.matches);
  Member const* const truths = near(population.truths);
  ClassStart const* const starts = near(population.starts);

  Vector<int> const caps(executor, options.max_detections);
  Vector<double> const points(executor, options.recall_points);
  Vector<Term> const own_terms(executor, terms);
  Vector<Weight> const weights(executor, most_tiles * population.images * tile);
  Vector<double> sums(executor, cells * most_tiles * tile);
  Index round_tiles = lesser(busy_tiles, most_tiles);
  for (Index first = begin; first < end;) {
    if (check_interruption != nullptr) check_interruption();
    auto const start = std::chrono::steady_clock::now();
    Index const replicates = lesser(round_tiles * tile, end - first);
    Index const tiles = divide_up(replicates, tile);
    launch("metrikos::map::draw", executor, tiles,
           DrawTiles{draw, seed, first, population.images, weights.data()});
    sums = std::move(sums).in(executor, executor.memory());
    launch("metrikos::map::resample", executor, tiles * classes,
           ResampleClasses{{detections,
                            matches,
                            truths,
                            starts,
                            classes,
                            population.images,
                            caps.span(),
                            {points.span(), step_of(options.recall_points)},
                            own_terms.span(),
                            weights.data(),
                            tiles * tile,
                            sums.data()}});
    sums = std::move(sums).in(executor, Memory::host);
    take({first, replicates, tiles * tile, sums.data()});
    first += replicates;
    // Longer rounds balance better, but an interruption waits for one. No result depends on them.
    if (std::chrono::steady_clock::now() - start < std::chrono::milliseconds(100))
      round_tiles = lesser(2 * round_tiles, most_tiles);
  }
}

}  // namespace metrikos::detection
