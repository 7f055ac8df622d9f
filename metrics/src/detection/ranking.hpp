#pragma once

#include <array>
#include <vector>

#include "comm/src/key_order.hpp"
#include "metrics/src/detection/protocol.hpp"

namespace metrikos::detection {

/// The detections of one class among a rank's.
struct ClassRun {
  Index class_index;
  Index begin;
  Index end;
};

/// The detections of all ranks in one order, of which each rank holds a part, for one block.
struct Ranking {
  Vector<Ranked> detections;
  std::vector<ClassRun> runs;
  // These cover all ranks.
  std::vector<std::int64_t> labels;
  std::vector<std::array<Index, block_ranges>> truths;
  std::vector<Index> detection_counts;
};

Ranking rank_detections(Executor executor, Communicator const& comm, State const& state,
                        DetectionOptions const& options, KeyOrdinals const& images, int block);
/// The same classes, with the oracles of explain/oracles.hpp for lanes.
Ranking rank_for_oracles(Executor executor, Communicator const& comm, State const& state,
                         DetectionOptions const& options, KeyOrdinals const& images);

/// The detection after this rank's part, which must be on the host. After the last, it has no
/// label.
Ranked first_of_later_ranks(Communicator const& comm, Ranking const& ranking);

/// Among the ascending labels of a Ranking.
Index place_of(std::int64_t label, std::vector<std::int64_t> const& labels);

}  // namespace metrikos::detection
