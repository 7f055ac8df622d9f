#include "metrics/src/detection/bootstrap/replicates.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <metrikos/error.hpp>

#include "comm/src/collectives.hpp"

namespace metrikos {
namespace detection {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
constexpr Index most_replicates = 1'000'000;
constexpr Index most_values = Index{1} << 28;

Term term_of(Selection const& part, DetectionOptions const& options, Block const& block) {
  Term term{0, part.is_recall ? int(part.cap_in(options)) : Term::average_precision};
  Index const range = part.range - block.first_range;
  for (int i = 0; range >= 0 && range < block.range_count && i < block.threshold_count; ++i) {
    if (!part.has_threshold(options.iou_thresholds[block.first_threshold + i])) continue;
    term.lanes |= Lanes{1} << (range * block_thresholds + i);
  }
  return term;
}

/// Between the two nearest values, as NumPy's default.
double quantile(std::vector<double>& values, double level) {
  double const place = level * double(values.size() - 1);
  auto const below = values.begin() + Index(place);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  double const above = *std::min_element(below + 1, values.end());
  return *below + (above - *below) * (place - std::floor(place));
}

Interval percentiles_of(double value, std::vector<double> values, double confidence) {
  if (values.empty()) return {value, undefined, undefined, undefined, undefined};
  auto const count = double(values.size());
  double const mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (double const one : values) squares += (one - mean) * (one - mean);
  return {value, quantile(values, (1 - confidence) / 2), quantile(values, (1 + confidence) / 2),
          count > 1 ? std::sqrt(squares / (count - 1)) : undefined,
          double(std::ranges::count_if(values, [](double one) { return one > 0; })) / count};
}

/// Interpolation takes the best of the precisions, so the noise of resampling raises AP, by as much
/// as the interval's width. The replicates therefore give the spread, and the value the centre.
Interval centred(Interval interval, double median) {
  interval.low = std::max(interval.value + (interval.low - median), 0.0);
  interval.high = std::min(interval.value + (interval.high - median), 1.0);
  return interval;
}

/// Replicates know only the images at hand. A kind of image that is this common can still be absent
/// from all of them (Clopper and Pearson's bound), and might score 0 or 1.
Interval with_unseen_images(Interval interval, Index images, double confidence) {
  double const unseen = 1 - std::pow((1 - confidence) / 2, 1 / double(images));
  interval.low = std::min(interval.low, interval.value * (1 - unseen));
  interval.high = std::max(interval.high, 1 - (1 - interval.value) * (1 - unseen));
  return interval;
}

}  // namespace

ReplicateRows rows_of(Vector<double> values, Index replicates) {
  Index const width = values.size() / replicates;
  auto const storage = std::make_shared<Vector<double>>(std::move(values));
  return {{storage, storage->data()}, {replicates, width}, {width, 1}};
}

std::vector<double> row_of(DetectionResult const& result) {
  std::vector<double> values;
  for (DetectionFigure const& figure : result.summary) values.push_back(figure.value);
  for (ClassFigures const& own : result.classes) values.push_back(own.ap);
  return values;
}

std::vector<double> defined_in(ReplicateRows const& rows, Index column) {
  std::vector<double> values;
  for (Index i = 0; i < rows.shape[0]; ++i) {
    if (!std::isnan(rows(i, column))) values.push_back(rows(i, column));
  }
  return values;
}

Intervals intervals_of(BootstrapOptions const& options, std::vector<double> const& values,
                       Index figures, ReplicateRows const& rows,
                       std::function<Interval(Index, Interval)> const& interval_at) {
  Index const width = std::ssize(values);
  std::vector<Interval> intervals(width);
  run_on_host("metrikos::map::intervals", width, [&](Index column) {
    Interval const plain =
        percentiles_of(values[column], defined_in(rows, column), options.confidence);
    intervals[column] = std::isnan(plain.low) ? plain : interval_at(column, plain);
  });
  return {options,
          {intervals.begin(), intervals.begin() + figures},
          {intervals.begin() + figures, intervals.end()},
          {rows.data, {options.replicates, figures}, rows.strides},
          {{rows.data, rows.data.get() + figures},
           {options.replicates, width - figures},
           rows.strides}};
}

std::string checked_text(BootstrapOptions const& options) {
  if (options.replicates < 1 || options.replicates > most_replicates) {
    throw InputError(fmt::format("a bootstrap takes from 1 to {} replicates, and not {}",
                                 most_replicates, options.replicates));
  }
  if (!(options.confidence > 0 && options.confidence < 1)) {
    throw InputError(fmt::format("the confidence is {}, and must be between 0 and 1, such as 0.95",
                                 options.confidence));
  }
  return fmt::format("{} replicates, seed {}, confidence {}", options.replicates, options.seed,
                     options.confidence);
}

Replicates::Replicates(Communicator const& comm, DetectionOptions const& options,
                       BootstrapOptions const& bootstrap, std::vector<std::int64_t> labels,
                       Draw draw)
    : comm_(comm),
      options_(options),
      bootstrap_(bootstrap),
      labels_(std::move(labels)),
      draw_(draw),
      figures_(selections_of(options)),
      begin_(bootstrap.replicates * comm.rank() / comm.size()),
      end_(bootstrap.replicates * (comm.rank() + 1) / comm.size()),
      width_(std::ssize(figures_) + std::ssize(labels_)),
      images_(width_) {
  if (bootstrap.replicates * width_ > most_values) {
    throw InputError(fmt::format("a bootstrap of {} classes takes at most {} replicates",
                                 labels_.size(), most_values / width_));
  }
  sums_ = Vector<double>::zeros(Executor::host(), (end_ - begin_) * width_);
  counts_ = Vector<double>::zeros(Executor::host(), (end_ - begin_) * std::ssize(figures_));
}

void Replicates::count_images(Population const& population, std::vector<Term> const& terms) {
  std::vector<Index> last_counted_for(population.images, -1);
  auto const count = [&](Index column, Index class_index, Term const& term) {
    int const range = lowest_bit(term.lanes) / block_thresholds;
    Index const end = population.starts[class_index + 1].truth;
    Index found = 0;
    for (Index i = population.starts[class_index].truth; i < end; ++i) {
      Member const& truth = population.truths[i];
      if ((truth.ranges >> range & 1) == 0) continue;
      found += Index(std::exchange(last_counted_for[truth.image], column) != column);
    }
    return found;
  };
  Index const figures = std::ssize(figures_);
  for (Index column = 0; column < width_; ++column) {
    Term const& term = terms[column < figures ? column : 0];
    if (term.lanes == 0) continue;
    images_[column] = column < figures ? 0 : count(column, column - figures, term);
    for (Index index = 0; column < figures && index < std::ssize(labels_); ++index) {
      if (figures_[column].part.has_class(labels_[index]))
        images_[column] += count(column, index, term);
    }
  }
}

void Replicates::add(Executor executor, Population const& population, Block const& block) {
  std::vector<Term> terms;
  for (auto const& figure : figures_) terms.push_back(term_of(figure.part, options_, block));
  if (draw_ == Draw::with_replacement) count_images(population, terms);
  Index const figures = std::ssize(figures_);
  auto const add_figure = [&](Round const& round, Index figure) {
    if (terms[figure].lanes == 0) return;
    Index const first = round.first_replicate - begin_;
    std::vector<double> sums(round.replicates);
    std::vector<double> classes(round.replicates);
    for (Index index = 0; index < std::ssize(labels_); ++index) {
      if (!figures_[figure].part.has_class(labels_[index])) continue;
      double const* const own = round.sums + (index * figures + figure) * round.stride;
      for (Index i = 0; i < round.replicates; ++i) {
        sums[i] += std::isnan(own[i]) ? 0 : own[i];
        classes[i] += std::isnan(own[i]) ? 0 : 1;
      }
      // The first figure is the headline's AP, which is also each class's.
      for (Index i = 0; figure == 0 && i < round.replicates; ++i) {
        sums_[(first + i) * width_ + figures + index] += own[i];
      }
    }
    for (Index i = 0; i < round.replicates; ++i) {
      sums_[(first + i) * width_ + figure] += sums[i];
      counts_[(first + i) * figures + figure] += classes[i] * bit_count(terms[figure].lanes);
    }
  };
  resample(executor, population, options_, terms, draw_, bootstrap_.seed, begin_, end_,
           [&](Round const& round) {
             run_on_host("metrikos::map::add_replicates", figures,
                         [&](Index figure) { add_figure(round, figure); });
           });
}

ReplicateRows Replicates::rows() && {
  Index const figures = std::ssize(figures_);
  for (Index replicate = 0; replicate < end_ - begin_; ++replicate) {
    for (Index column = 0; column < width_; ++column) {
      double& value = sums_[replicate * width_ + column];
      value /= column < figures ? counts_[replicate * figures + column]
                                : double(options_.iou_thresholds.size());
      if (std::isnan(value)) value = undefined;  // whose sign is the same on every backend
    }
  }
  return rows_of(all_gather(comm_, std::move(sums_)).values, bootstrap_.replicates);
}

Intervals Replicates::intervals_around(DetectionResult const& result) && {
  std::vector<Index> const images = images_;
  BootstrapOptions const options = bootstrap_;
  ReplicateRows const all = std::move(*this).rows();
  return intervals_of(options, row_of(result), std::ssize(result.summary), all,
                      [&](Index column, Interval const& plain) {
                        std::vector<double> values = defined_in(all, column);
                        return with_unseen_images(centred(plain, quantile(values, 0.5)),
                                                  images[column], options.confidence);
                      });
}

}  // namespace detection

std::vector<int> times_drawn(std::int64_t images, std::uint64_t seed, std::int64_t replicate) {
  if (images < 0) throw InputError(fmt::format("there cannot be {} images", images));
  std::vector<int> times(images);
  detection::Draws const draws(seed, replicate, images);
  for (Index draw = 0; draw < images; ++draw) ++times[draws[draw]];
  return times;
}

}  // namespace metrikos
