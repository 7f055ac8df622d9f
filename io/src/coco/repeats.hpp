#pragma once

#include <metrikos/coco.hpp>

#include "io/src/coco/by_image.hpp"
#include "io/src/coco/catalog.hpp"

namespace metrikos::coco {

/// Settles the images that several result files hold. Equal copies count once; for others the
/// request decides. Returns how many images lost a copy that differed.
Index settle_repeats(ByImage& detections, Catalogs const& truth, CocoRequest const& request);

/// How many images of the batch have each of their detections more than once.
Index count_doubled_images(ImageBatch const& detections);

}  // namespace metrikos::coco
