#pragma once

#include "metrics/src/streaming/feed.hpp"

// Some shapes can be read in two ways, as when two axes have the length of the classes. Such a
// batch is refused while the question is open. An option closes it, and so does a batch that can be
// read in one way only; a short last batch therefore never ends a run.

namespace metrikos::streaming {

/// One bit for each question.
using Questions = unsigned;

/// Those that the user's own options, without the defaults, leave open.
Questions open_questions(MetricInfo const& metric, Options const& stated);

/// Returns the questions that are still open after this batch. Throws an InputError that gives
/// both readings if the batch raises one.
Questions settle(Questions open, Reading const& reading, Alignment const& samples,
                 Inputs const& inputs);

}  // namespace metrikos::streaming
