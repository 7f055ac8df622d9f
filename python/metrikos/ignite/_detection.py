from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from metrikos._detection import MeanAveragePrecision
from metrikos._errors import InputError
from metrikos.ignite._base import Transform, _Base, _unchanged


class _Detection(_Base):
    """An image with an "image_id" in its target or prediction counts once. Copies must agree."""

    _options: Mapping[str, Any] = {}
    _kept_keys = ("scores", "labels", "iscrowd", "image_id")

    def _build(self, *layout: Any) -> list[MeanAveragePrecision]:
        return [
            MeanAveragePrecision(
                shared_ids=True, compute_on_cpu=self._compute_on_cpu, **self._options
            )
        ]

    def update(self, output: Sequence[Sequence[Mapping[str, Any]]]) -> None:
        detections, truths = (
            [
                {"boxes": own.get("bbox")} | {key: own.get(key) for key in self._kept_keys}
                for own in side
            ]
            for side in output
        )
        self._metrics[0].update(detections, truths)

    def _figures(self) -> dict[str, float]:
        return {name: float(np.nan_to_num(v, nan=-1)) for name, v in self._reduced()[0].items()}


class ObjectDetectionAvgPrecisionRecall(_Detection):
    """Classes are discovered, so `num_classes` is not needed."""

    def __init__(
        self,
        iou_thresholds: Sequence[float] | Tensor | None = None,
        rec_thresholds: Sequence[float] | Tensor | None = None,
        num_classes: int = 80,
        max_detections_per_image_per_class: int = 100,
        area_range: Literal["small", "medium", "large", "all"] = "all",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        def ascending(values: Sequence[float] | Tensor | None) -> list[float] | None:
            return None if values is None else sorted(map(float, values))

        if area_range not in ("small", "medium", "large", "all"):
            raise InputError(
                f"area_range is {area_range!r}, and must be small, medium, large or all"
            )
        cap = max_detections_per_image_per_class
        self._options = {
            "iou_thresholds": ascending(iou_thresholds),
            "recall_points": ascending(rec_thresholds),
            "max_detections": [cap],
        }
        whole = area_range == "all"
        self._keys = ("map", f"mar_{cap}") if whole else (f"map_{area_range}", f"mar_{area_range}")
        super().__init__(*args, **kwargs)

    def compute(self) -> tuple[float, float]:
        figures = self._figures()
        return figures[self._keys[0]], figures[self._keys[1]]


class CommonObjectDetectionMetrics(_Detection):
    """COCO's twelve figures. Classes are discovered, so `num_classes` is not needed."""

    _names: ClassVar[dict[str, str]] = {
        "AP@50..95": "map",
        "AR-100": "mar_100",
        "AP@50": "map_50",
        "AP@75": "map_75",
        "AP-S": "map_small",
        "AR-S": "mar_small",
        "AP-M": "map_medium",
        "AR-M": "mar_medium",
        "AP-L": "map_large",
        "AR-L": "mar_large",
        "AR-1": "mar_1",
        "AR-10": "mar_10",
    }

    def __init__(
        self,
        num_classes: int = 80,
        output_transform: Transform = _unchanged,
        device: str | torch.device = "cpu",
        skip_unrolling: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(output_transform, device, skip_unrolling, **kwargs)

    def compute(self) -> dict[str, float]:
        figures = self._figures()
        return {theirs: figures[ours] for theirs, ours in self._names.items()}
