#pragma once

#include <vector>

#include "metrics/src/detection/ranking.hpp"

namespace metrikos::detection {

/// A detection or a truth, as far as its image's weight matters.
struct Member {
  std::uint32_t image;
  std::uint8_t ranges;
  bool matched;       // then it has a Match
  bool tied_to_next;  // which has the same class, score and image
};

struct Match {
  Outcome outcome;
  std::uint32_t image;
};

/// Where the members of a class start.
struct ClassStart {
  Index detection;
  Index match;
  Index truth;
};

/// The records of all ranks for one block, by class and in the order of the ranking.
struct Population {
  Index images;
  Vector<Member> detections;
  Vector<Match> matches;
  Vector<Member> truths;
  Vector<ClassStart> starts;  // one more than there are classes
};

/// Every rank gets the whole, on the host, where `ranking` is too.
Population gather_population(Executor executor, Communicator const& comm, State const& state,
                             KeyOrdinals const& images, Ranking const& ranking, int block,
                             int block_count);

}  // namespace metrikos::detection
