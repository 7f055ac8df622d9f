#include "metrics/src/detection/compute.hpp"

#include <fmt/format.h>

#include "comm/src/collectives.hpp"
#include "metrics/src/detection/bootstrap/replicates.hpp"
#include "metrics/src/detection/curves.hpp"
#include "metrics/src/detection/explain/explain.hpp"
#include "metrics/src/detection/warnings.hpp"

namespace metrikos::detection {
namespace {

/// For the curves of the first area range and the largest cap alone.
DetectionOptions headline_options(DetectionOptions const& options) {
  return {.iou_thresholds = options.iou_thresholds,
          .recall_points = options.recall_points,
          .area_ranges = {options.area_ranges.front()},
          .max_detections = {options.max_detections.back()},
          .curves = true};
}

Grid<3> headline_precision(DetectionOptions const& headline, Vector<double> rows, Index classes) {
  DetectionResult arrays;
  attach_arrays(arrays, headline, std::move(rows), classes);
  auto const& [data, shape, strides] = arrays.precision;
  return {data, {shape[0], shape[1], shape[2]}, {strides[0], strides[1], strides[2]}};
}

ImageDigest digest_of(Executor executor, Communicator const& comm, State const& state,
                      KeyOrdinals const& images) {
  auto const keys = download(executor, state.keys().data, state.keys().size);
  auto const ordinals = download(executor, images.of_key.data(), images.of_key.size());
  ImageDigest own;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (ordinals[i] == KeyOrdinals::dropped) continue;
    own.anonymous += Index(keys[i].kind == Key::anonymous);
    own.ids += scramble(hash_with(0, std::uint64_t(keys[i].id)));
  }
  ImageDigest all;
  for (auto const parts = all_gather(comm, std::array{own}); auto const& part : parts.values) {
    all = {all.anonymous + part.anonymous, all.ids + part.ids};
  }
  return all;
}

}  // namespace

Computed compute_result(Executor executor, Communicator const& comm, State const& state,
                        DetectionOptions const& options, Resampling const* resampling) {
  Region const region("metrikos::map::compute");
  KeyOrdinals const images = order_keys(
      executor, comm, state, options.shared_ids ? SharedIds::distinct : SharedIds::repeats);
  if (auto const [count, lowest] = images.other_truths; count > 0) {
    return {.result = {},
            .refusal =
                fmt::format("the image id {} was given with different truths{}, so it names more "
                            "than one image. Give each image an id of its own, or leave the ids "
                            "out, or set shared_ids",
                            lowest, count > 1 ? fmt::format(", as were {} more", count - 1) : "")};
  }
  DetectionOptions const headline = headline_options(options);
  int const blocks = block_count(options);
  Vector<double> rows(executor, 0);
  Vector<double> headline_rows(executor, 0);
  std::optional<Replicates> replicates;
  std::vector<std::int64_t> labels;
  std::vector<Index> truths;
  std::vector<Index> detections;
  std::vector<Population> populations;
  for (int block = 0; block < blocks; ++block) {
    Ranking ranking = rank_detections(executor, comm, state, options, images, block);
    if (block == 0) {
      labels = ranking.labels;
      for (auto const& by_range : ranking.truths) truths.push_back(by_range[0]);
      detections = ranking.detection_counts;
      if (resampling != nullptr)
        replicates.emplace(comm, options, resampling->options, labels, Draw::with_replacement);
    }
    trace_curves(executor, comm, options, block_of(options, block), ranking, rows);
    if (options.explain && block < block_count(headline)) {
      trace_curves(executor, comm, headline, block_of(headline, block), ranking, headline_rows);
    }
    if (!replicates) continue;
    ranking.detections = std::move(ranking.detections).in(executor, Memory::host);
    Population population =
        gather_population(executor, comm, state, images, ranking, block, blocks);
    replicates->add(executor, population, block_of(options, block));
    if (resampling->for_comparison) populations.push_back(std::move(population));
  }
  auto const gathered = [&](Vector<double>& own) {
    return all_gather(comm, std::move(own).in(executor, Memory::host)).values;
  };

  Computed computed{summarise(options, gathered(rows), labels, truths)};
  DetectionResult& result = computed.result;
  result.coverage = {comm.size(), images.counted};
  for (std::size_t i = 0; i < labels.size(); ++i) result.classes[i].detections = detections[i];
  if (auto reason = why_no_score(result, [](std::int64_t label) { return std::to_string(label); }))
    result.warnings.push_back(std::move(*reason));
  if (images.other_content.count > 0) {
    result.warnings.push_back(
        fmt::format("{} image ids, such as {}, were given more than once with different "
                    "detections; one copy of each was counted",
                    images.other_content.count, images.other_content.lowest));
  }
  if (options.explain) {
    Explanation& out = result.explanation.emplace();
    out.precision = headline_precision(headline, gathered(headline_rows), std::ssize(labels));
    add_errors(executor, comm, state, options, images, out);
    add_confusion(executor, comm, state, options, images, labels, out);
  }
  if (replicates) result.intervals = std::move(*replicates).intervals_around(result);
  if (resampling != nullptr && resampling->for_comparison) {
    computed.images = digest_of(executor, comm, state, images);
    computed.populations = std::move(populations);
  }
  return computed;
}

}  // namespace metrikos::detection
