target_sources(metrikos_host PRIVATE
  src/detection/bootstrap/comparison.cpp
  src/detection/bootstrap/population.cpp
  src/detection/bootstrap/replicates.cpp
  src/detection/compute.cpp
  src/detection/explain/best_f1.cpp
  src/detection/explain/confusion.cpp
  src/detection/explain/errors.cpp
  src/detection/mean_average_precision.cpp
  src/detection/mask/mask.cpp
  src/detection/mask/text.cpp
  src/detection/protocol.cpp
  src/detection/summary.cpp
  src/detection/warnings.cpp
  src/metric.cpp
)
target_sources(metrikos_kernels PRIVATE
  src/detection/by_group.cpp
  src/detection/bootstrap/resample.cpp
  src/detection/curves.cpp
  src/detection/match.cpp
  src/detection/match_boxes.cpp
  src/detection/match_keypoints.cpp
  src/detection/match_masks.cpp
  src/detection/ranking.cpp
  src/detection/tally.cpp
)

target_sources(metrikos_host PRIVATE
  src/classification/formulas.cpp
  src/classification/tasks.cpp
  src/curves/formulas.cpp
  src/streaming/alignment.cpp
  src/streaming/ambiguity.cpp
  src/streaming/collection.cpp
  src/streaming/feed.cpp
  src/streaming/options.cpp
  src/streaming/running_sum.cpp
  src/streaming/statistic.cpp
  src/streaming/table.cpp
  src/values/formulas.cpp
)
target_sources(metrikos_kernels PRIVATE
  src/classification/confusion.cpp
  src/classification/probability.cpp
  src/curves/record.cpp
  src/curves/scan.cpp
  src/forecast/ensemble.cpp
  src/retrieval/retrieval.cpp
  src/values/ranks.cpp
  src/values/sums.cpp
)
