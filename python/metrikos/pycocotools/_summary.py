"""pycocotools' table. It is read off `COCOeval.eval`, which callers may edit or replace."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._params import Params


class Line(NamedTuple):
    array: str
    cap: int
    area: str = "all"
    threshold: float | None = None

    def value(self, arrays: dict[str, Any], params: Params) -> float:
        if self.area not in params.areaRngLbl or self.cap not in params.maxDets:
            return -1
        area, cap = params.areaRngLbl.index(self.area), list(params.maxDets).index(self.cap)
        values = arrays[self.array][..., area, cap]
        if self.threshold is not None:
            values = values[np.isclose(params.iouThrs, self.threshold, rtol=0, atol=1e-9)]
        # A class's values lie together, and pycocotools' order of summing jumps between classes.
        ordered = np.empty(values.shape, values.dtype)
        for first in range(0, values.shape[-1], 128):
            ordered[..., first : first + 128] = values[..., first : first + 128]
        defined = ordered[ordered > -1]
        return float(defined.mean()) if defined.size > 0 else -1

    def text(self, value: float, params: Params) -> str:
        title = "Precision  (AP)" if self.array == "precision" else "Recall     (AR)"
        ends = (
            [params.iouThrs[0], params.iouThrs[-1]] if self.threshold is None else [self.threshold]
        )
        iou = ":".join(f"{end:.2f}" for end in ends)
        where = f"IoU={iou:<9} | area={self.area:>6} | maxDets={self.cap:>3}"
        return f" Average {title} @[ {where} ] = {value:.3f}"


def lines(params: Params) -> Iterator[Line]:
    caps = list(params.maxDets)
    if params.iouType == "keypoints":
        cap = 20 if 20 in caps else caps[-1]
        for array in ("precision", "recall"):
            yield from (Line(array, cap, threshold=iou) for iou in (None, 0.5, 0.75))
            yield from (Line(array, cap, area) for area in ("medium", "large"))
        return
    cap = caps[:3][-1]
    sizes = ("small", "medium", "large")
    yield Line("precision", 100 if 100 in caps else cap)
    yield from (Line("precision", cap, threshold=iou) for iou in (0.5, 0.75))
    yield from (Line("precision", cap, area) for area in sizes)
    yield from (Line("recall", each) for each in [*caps[:3][:-1], 0, 0][:2])
    yield Line("recall", cap)
    yield from (Line("recall", cap, area) for area in sizes)
