#pragma once

#include <metrikos/coco.hpp>

#include "io/src/coco/catalog.hpp"
#include "io/src/coco/records.hpp"

// What a request means for the parser and for the metric.

namespace metrikos::coco {

/// Throws if the request cannot be right for any files.
Wanted wanted_by(CocoRequest const& request);

/// The metric's image ids and labels are places in the catalogs.
DetectionOptions options_for(CocoRequest const& request, Catalogs const& truth, IdTable& ids);

}  // namespace metrikos::coco
