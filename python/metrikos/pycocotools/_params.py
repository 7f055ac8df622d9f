import copy
from typing import Any, Self

import numpy as np

from metrikos._detection import DetectionOptions
from metrikos._errors import InputError
from metrikos._native import default_protocol

from ._ids import ascending, distinct
from .coco import COCO


class Params:
    """The protocol, under pycocotools' names."""

    imgIds: Any
    catIds: Any

    def __init__(self, iouType: str = "segm") -> None:
        if iouType not in ("bbox", "segm", "keypoints"):
            raise InputError(f"iouType is {iouType!r}, and must be bbox, segm or keypoints")
        self.iouType: Any = iouType
        self.useSegm: int | None = None
        self._truth: COCO | None = None
        self._set_defaults(iouType)

    def setDetParams(self) -> None:
        self._set_defaults("bbox")

    def setKpParams(self) -> None:
        self._set_defaults("keypoints")

    def _set_defaults(self, iou_type: str) -> None:
        thresholds, recall_points, ranges, caps, sigmas = default_protocol(iou_type)
        self.imgIds, self.catIds = [], []
        self.iouThrs: Any = np.array(thresholds)
        self.recThrs: Any = np.array(recall_points)
        self.areaRngLbl = list(ranges)
        self.areaRng = list(ranges.values())
        self.maxDets = caps
        self.useCats = 1
        if sigmas:
            self.kpt_oks_sigmas: Any = np.array(sigmas)

    def _cover(self, truth: COCO) -> None:
        """Chooses all images and categories. Listing those of a file takes a pass over it."""
        self._truth = truth
        del self.imgIds, self.catIds
        if not truth._is_unread():
            self._list_ids()
        elif "imgs" in vars(truth):  # some may have been removed from it
            self.imgIds = self.imgIds

    def _list_ids(self) -> None:
        self.imgIds, self.catIds, self._truth = self.imgIds, self.catIds, None

    def __getattr__(self, name: str) -> Any:
        if name not in ("imgIds", "catIds") or self._truth is None:
            raise AttributeError(f"'Params' object has no attribute {name!r}")
        ids = self._truth.getImgIds() if name == "imgIds" else self._truth.getCatIds()
        return vars(self).setdefault(name, ascending(ids))

    def __getstate__(self) -> dict[str, Any]:
        self._list_ids()
        return vars(self)

    def _snapshot(self) -> Self:
        twin = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(twin, name, value if name == "_truth" else copy.copy(value))
        twin.areaRng = copy.deepcopy(self.areaRng)
        return twin

    def _chosen(self, name: str) -> Any:
        """The ids, or None if they are all and have not been listed."""
        return vars(self).get(name)

    def _normalise(self) -> None:
        if self.useSegm is not None:
            self.iouType = "segm" if self.useSegm else "bbox"
        for name in ("imgIds", "catIds"):
            if self._chosen(name) is not None:
                ids = self._chosen(name)
                # Where classes are pooled, their order settles ties.
                setattr(
                    self,
                    name,
                    ascending(ids) if name == "imgIds" or self.useCats else distinct(ids),
                )
        self.maxDets = sorted(self.maxDets)

    def _same_as(self, other: "Params") -> bool:
        listed = (name for name in ("imgIds", "catIds") if self._chosen(name) is not None)
        return (self.iouType, self._options()) == (other.iouType, other._options()) and all(
            list(getattr(self, name)) == list(getattr(other, name)) for name in listed
        )

    def _options(self) -> DetectionOptions:
        sigmas = self.kpt_oks_sigmas if self.iouType == "keypoints" else None
        return {
            "iou_thresholds": np.ravel(self.iouThrs).tolist(),
            "recall_points": np.ravel(self.recThrs).tolist(),
            "area_ranges": {str(i): (float(a), float(b)) for i, (a, b) in enumerate(self.areaRng)},
            "max_detections": [int(cap) for cap in self.maxDets],
            "sigmas": None if sigmas is None else np.ravel(sigmas).tolist(),
            "class_agnostic": not self.useCats,
            "curves": True,
        }
