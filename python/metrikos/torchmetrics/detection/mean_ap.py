"""Mean average precision of boxes and masks."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor

from metrikos import _detection
from metrikos._detection import BoxFormat
from metrikos._detection_results import DetectionResult
from metrikos._errors import InputError
from metrikos.torchmetrics._base import NativeMetric

__all__ = ["MeanAveragePrecision"]

IouType: TypeAlias = Literal["bbox", "segm"]
Images: TypeAlias = Sequence[Mapping[str, Any]]


def _with_areas_of_masks(target: Images) -> Images:
    """When both are scored, a truth's size is its mask's also for the boxes, as in COCO."""

    def completed(image: Mapping[str, Any]) -> Mapping[str, Any]:
        if not isinstance(image.get("masks"), Tensor) or image["masks"].ndim != 3:
            return image
        pixels = image["masks"].count_nonzero((1, 2))
        area = torch.as_tensor(image.get("area", 0), device=pixels.device)
        return {**image, "area": area.where(area > 0, pixels)}

    return [completed(image) for image in target]


class MeanAveragePrecision(NativeMetric):
    """An image with an "image_id" in its target or prediction counts once. Copies must agree."""

    higher_is_better = True
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    def __init__(
        self,
        box_format: BoxFormat = "xyxy",
        iou_type: IouType | tuple[IouType, ...] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: Literal["macro", "micro"] = "macro",
        backend: str = "pycocotools",
        **kwargs: Any,
    ) -> None:
        self.iou_type = (iou_type,) if isinstance(iou_type, str) else tuple(iou_type)
        if not self.iou_type or not {*self.iou_type} <= {"bbox", "segm"}:
            raise InputError(f"iou_type is {iou_type!r}, and must be bbox, segm or a tuple of them")
        if average not in ("macro", "micro"):
            raise InputError(f"average is {average!r}, and must be macro or micro")
        self.box_format = box_format
        self.iou_thresholds = iou_thresholds
        self.rec_thresholds = rec_thresholds
        self.max_detection_thresholds = sorted(max_detection_thresholds or [1, 10, 100])
        self.class_metrics = class_metrics
        self.extended_summary = extended_summary
        self.average = average
        super().__init__(**kwargs)

    def _build(self, *layout: Any) -> list[_detection.MeanAveragePrecision]:
        """For each IoU type, the summary's metric, and then the classes' if it differs."""
        return [
            _detection.MeanAveragePrecision(
                iou_type,
                box_format=self.box_format,
                iou_thresholds=self.iou_thresholds,
                recall_points=self.rec_thresholds,
                max_detections=self.max_detection_thresholds,
                class_agnostic=agnostic,
                shared_ids=True,
                curves=self.extended_summary and agnostic == (self.average == "micro"),
                compute_on_cpu=self.compute_on_cpu,
            )
            for iou_type in self.iou_type
            for agnostic in ((True, False) if self.average == "micro" else (False,))
        ]

    def update(self, preds: Images, target: Images) -> None:
        if len(self.iou_type) > 1:
            target = _with_areas_of_masks(target)
        if len(self._metrics) == 1:
            self._metrics[0]._native.update(preds, target, as_torchmetrics=True)
        else:
            self._update_all(lambda part: part._native.update(preds, target, as_torchmetrics=True))
        self._count_update()

    def compute(self) -> dict[str, Tensor]:
        results = self._reduced()
        each = len(results) // len(self.iou_type)
        values: dict[str, Tensor] = {}
        for index, iou_type in enumerate(self.iou_type):
            prefix = f"{iou_type}_" if len(self.iou_type) > 1 else ""
            figures = self._figures(results[index * each], results[(index + 1) * each - 1])
            values |= {prefix + name: value for name, value in figures.items()}
        labels = [figures.label for figures in results[-1].classes]
        return values | {"classes": self._tensor(labels, torch.int32)}

    def _figures(self, whole: DetectionResult, by_class: DetectionResult) -> dict[str, Tensor]:
        def tensor(values: Any) -> Tensor:
            return self._tensor(np.nan_to_num(values, nan=-1))

        figures = dict(zip(whole, tensor([*whole.values()]).unbind(), strict=True))
        if self.extended_summary:
            for name in ("precision", "recall", "scores"):
                figures[name] = torch.tensor(getattr(whole, name), device=self.device)
        for name, field in (("map", "ap"), (f"mar_{self.max_detection_thresholds[-1]}", "ar")):
            values = [getattr(own, field) for own in by_class.classes] if self.class_metrics else -1
            figures[f"{name}_per_class"] = tensor(values)
        return figures
