#include <algorithm>

#include <fmt/format.h>

#include <metrikos/error.hpp>
#include <metrikos/mean_average_precision.hpp>

#include "metrics/src/detection/bootstrap/comparison.hpp"
#include "metrics/src/detection/bootstrap/replicates.hpp"
#include "metrics/src/detection/compute.hpp"
#include "metrics/src/detection/match.hpp"

namespace metrikos {

using namespace detection;

namespace {

/// The signature, without what only adds to a result.
std::string protocol_of(DetectionOptions options) {
  options.curves = false;
  options.explain.reset();
  return layout_of(options).signature;
}

void check_paired(Computed const& first, Computed const& second) {
  if (first.images.anonymous + second.images.anonymous > 0) {
    throw InputError("compare() pairs the images by id, so update() needs their ids");
  }
  if (first.images.ids != second.images.ids) {
    throw InputError(fmt::format(
        "compare() needs the same images on both sides, and the ids of the {} and the {} differ",
        first.result.coverage.samples, second.result.coverage.samples));
  }
  for (auto const& [own, other] : {std::pair{&first, &second}, {&second, &first}}) {
    for (ClassFigures const& figures : own->result.classes) {
      Index const place = place_of_class(other->result, figures.label);
      if (figures.truths == (place < 0 ? 0 : other->result.classes[place].truths)) continue;
      throw InputError(
          fmt::format("compare() needs the same truths on both sides, and those of class {} differ",
                      figures.label));
    }
  }
}

}  // namespace

std::string_view name_of(IouType type) {
  return type == IouType::bbox ? "bbox" : type == IouType::segm ? "segm" : "keypoints";
}

double DetectionResult::operator[](std::string_view name) const {
  for (DetectionFigure const& figure : summary) {
    if (figure.name == name) return figure.value;
  }
  throw InputError(fmt::format("the summary has no figure named \"{}\"", name));
}

MeanAveragePrecision::MeanAveragePrecision(DetectionOptions const& options)
    : Metric(layout_of(completed(options)), options.compute_on_cpu), options_(completed(options)) {}

void MeanAveragePrecision::update(Executor executor, Detections const& detections,
                                  Truths const& truths, Array const& image_ids) {
  add_matches(executor, state(), options_, detections, truths, image_ids);
}

void MeanAveragePrecision::reserve(std::int64_t detections) {
  state().reserve_keyed_rows(detection_table, std::clamp<Index>(detections, 0, Index{1} << 40));
}

Computed MeanAveragePrecision::computed(Resampling const* resampling,
                                        std::optional<Communicator> const& communicator) const {
  Computed outcome;
  auto const reduction = [&](Executor executor, Communicator const& comm) {
    outcome = compute_result(executor, comm, state(), options_, resampling);
  };
  reduce(communicator, reduction,
         resampling == nullptr ? "compute()"
                               : fmt::format("bootstrap({})", checked_text(resampling->options)));
  if (outcome.refusal) throw InputError(*outcome.refusal);
  return outcome;
}

DetectionResult MeanAveragePrecision::compute(
    std::optional<Communicator> const& communicator) const {
  return computed(nullptr, communicator).result;
}

DetectionResult MeanAveragePrecision::bootstrap(
    BootstrapOptions const& options, std::optional<Communicator> const& communicator) const {
  Resampling const resampling{options};
  return computed(&resampling, communicator).result;
}

DetectionComparison MeanAveragePrecision::compare(
    MeanAveragePrecision const& other, BootstrapOptions const& options,
    std::optional<Communicator> const& communicator) const {
  if (protocol_of(options_) != protocol_of(other.options_)) {
    throw InputError(fmt::format("cannot compare {} with {}", protocol_of(options_),
                                 protocol_of(other.options_)));
  }
  Resampling const resampling{options, true};
  Computed first = computed(&resampling, communicator);
  Computed second = other.computed(&resampling, communicator);
  check_paired(first, second);
  Intervals difference;
  auto const reduction = [&](Executor executor, Communicator const& comm) {
    difference = compare_results(executor, comm, options_, first, second);
  };
  reduce(communicator, reduction, "compare()");
  return {std::move(first.result), std::move(second.result), std::move(difference)};
}

}  // namespace metrikos
