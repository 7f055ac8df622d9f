"""COCO's evaluation, with the steps and attributes that frameworks rely on."""

import copy
import datetime
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from metrikos import _native
from metrikos._detection_results import DetectionResult
from metrikos._errors import Error, InputError

from . import _scoring, _summary, mask
from ._checks import check_results, check_truth
from ._ids import distinct, identity
from ._params import Params
from .coco import COCO, Record, box_area, extent_of

__all__ = ["COCOeval", "Params"]

_STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")
_DETAILS = ("_gts", "_dts", "ious", "evalImgs")


def _by_score(detections: list[Record], cap: int) -> list[Record]:
    return sorted(detections, key=lambda detection: -detection["score"])[:cap]


class COCOeval:
    """`evaluate` scores all images in C++ at once. `ious` and `evalImgs` are made when read.

    If a step is overridden, or `evalImgs` is read or assigned, the result comes from those instead.
    """

    cocoGt: Any
    cocoDt: Any
    _gts: defaultdict[tuple[Any, Any], list[Record]]
    _dts: defaultdict[tuple[Any, Any], list[Record]]
    ious: dict[tuple[Any, Any], Any]
    evalImgs: Any
    _evaluated: "COCOeval | None" = None
    _scored: _scoring.Scored | None = None

    def __init__(
        self, cocoGt: COCO | None = None, cocoDt: COCO | None = None, iouType: str = "segm"
    ) -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType)
        self._paramsEval: Any = {}
        self._gts, self._dts, self.ious, self.evalImgs = (
            defaultdict(list),
            defaultdict(list),
            {},
            [],
        )
        self.eval: dict[str, Any] = {}
        self.stats: Any = []
        if cocoGt is not None:
            self.params._cover(_ours(cocoGt))

    def __getattr__(self, name: str) -> Any:
        then = self._evaluated
        if name not in _DETAILS or then is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if "_gts" not in vars(then):
            then._prepare()
        if name in ("ious", "evalImgs") and "ious" not in vars(then):
            then.ious = then._all_similarities()
        if name == "evalImgs":
            then.evalImgs = then._all_matches()
        return vars(self).setdefault(name, vars(then)[name])

    def evaluate(self) -> None:
        self.params._normalise()
        self.eval, self._evaluated, self._scored = {}, None, None
        if any(map(self._overrides, _STEPS)):
            check_truth(_ours(self.cocoGt))
            check_results(_ours(self.cocoGt), _ours(self.cocoDt).imgToAnns)
            self._prepare()
            self.ious = self._all_similarities()
            self.evalImgs = self._all_matches()
        else:
            self._scored = _scoring.score(_ours(self.cocoGt), _ours(self.cocoDt), self.params)
            for name in _DETAILS:
                vars(self).pop(name, None)
            self._evaluated = copy.copy(self)
            self._evaluated.params = self.params._snapshot()
        self._paramsEval = self.params._snapshot()

    def accumulate(self, p: Params | None = None) -> None:
        params = self.params if p is None else p
        then, scored = self._evaluated, self._scored
        if "evalImgs" in vars(self) or then is None or scored is None:
            if not self._paramsEval:
                raise Error("call evaluate() before accumulate()")
            scored = _scoring.accumulate(self.evalImgs, self._paramsEval, params)
        elif not params._same_as(then.params):
            params._normalise()
            scored = _scoring.score(_ours(then.cocoGt), _ours(then.cocoDt), params)
        self._take(_scoring.result_of(scored), params)

    def summarize(self) -> None:
        if not self.eval:
            raise Error("call accumulate() before summarize()")
        lines = list(_summary.lines(self.params))
        self.stats = np.array([line.value(self.eval, self.params) for line in lines], float)
        for line, value in zip(lines, self.stats, strict=True):
            print(line.text(value, self.params))

    def _take(self, result: DetectionResult, params: Params) -> None:
        arrays: dict[str, Any] = {
            name: getattr(result, name) for name in ("precision", "recall", "scores")
        }
        places = np.unique(params.maxDets, return_inverse=True)[1]
        if places.tolist() != list(range(len(places))):
            arrays = {name: array[..., places] for name, array in arrays.items()}
        now = f"{datetime.datetime.now():%Y-%m-%d %H:%M:%S}"
        shape = list(arrays["precision"].shape)
        self.eval = {"params": params, "counts": shape, "date": now, **arrays}

    def _overrides(self, step: str) -> bool:
        return step in vars(self) or getattr(type(self), step) is not _OWN_STEPS[step]

    def _prepare(self) -> None:
        params = self.params
        self._gts, self._dts = defaultdict(list), defaultdict(list)
        truth = _ours(self.cocoGt)
        categories = {identity(category): category for category in params.catIds}
        for coco, groups in ((truth, self._gts), (_ours(self.cocoDt), self._dts)):
            for image in distinct(params.imgIds):
                for one in coco._annotations_of(image):
                    if (category := categories.get(identity(one["category_id"]))) is not None:
                        prepared = self._prepared(truth, one, is_truth=groups is self._gts)
                        groups[image, category].append(prepared)

    def _prepared(self, truth: COCO, annotation: Record, is_truth: bool) -> Record:
        """A copy with all that the steps read, as numbers."""
        one: Record = {"id": 0, "iscrowd": 0}
        one |= {key: value for key, value in annotation.items() if value is not None}
        for key in one.keys() & {"area", "iscrowd", "num_keypoints", "score"}:
            one[key] = float(one[key]) if isinstance(one[key], str) else one[key]
        for key in one.keys() & {"bbox", "keypoints"}:
            if any(isinstance(value, str) for value in one[key]):
                one[key] = [*map(float, one[key])]
        one["ignore"] = one["iscrowd"]
        kind = self.params.iouType
        if kind == "keypoints" and is_truth:
            labelled = one.get("num_keypoints", any(v > 0 for v in one["keypoints"][2::3]))
            one["ignore"] = not labelled or one["iscrowd"]
        if kind == "segm":
            one["segmentation"] = truth.annToRLE(one)
        elif is_truth and min(one["bbox"][2:]) < 0:
            raise InputError(f"annotation {one['id']} has a bbox of negative width or height")
        if "area" not in one and kind == "segm":
            one["area"] = mask.area(one["segmentation"])
        elif "area" not in one:
            is_figure = kind == "keypoints" and not is_truth
            one["area"] = box_area(extent_of(one["keypoints"]) if is_figure else one["bbox"])
        return one

    def _group(self, image: Any, category: Any) -> tuple[list[Record], list[Record]]:
        if self.params.useCats:
            return self._dts.get((image, category), []), self._gts.get((image, category), [])
        keys = [(image, each) for each in self.params.catIds]
        return (
            [one for key in keys for one in self._dts.get(key, ())],
            [one for key in keys for one in self._gts.get(key, ())],
        )

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        detections, truths = self._group(imgId, catId)
        if not (detections and truths):
            return []
        key = "segmentation" if self.params.iouType == "segm" else "bbox"
        return mask.iou(
            [one[key] for one in _by_score(detections, self.params.maxDets[-1])],
            [one[key] for one in truths],
            [one["iscrowd"] for one in truths],
        )

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        detections, truths = self._group(imgId, catId)
        if not (detections and truths):
            return []
        return _native.pose_similarities(
            _by_score(detections, self.params.maxDets[-1]),
            truths,
            np.ravel(self.params.kpt_oks_sigmas).tolist(),
        )

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        return self._matches(imgId, catId, [aRng], maxDet)[0]

    def _matches(self, image: Any, category: Any, ranges: Any, cap: int) -> Sequence[Record | None]:
        detections, truths = self._group(image, category)
        if not (detections or truths):
            return [None] * len(ranges)
        return _native.match_group(
            {"image_id": image, "category_id": category, "maxDet": cap},
            _by_score(detections, cap),
            truths,
            self.ious[image, category],
            self.params.iouThrs,
            ranges,
        )

    def _categories(self) -> Any:
        return self.params.catIds if self.params.useCats else [-1]

    def _all_similarities(self) -> dict[tuple[Any, Any], Any]:
        compute = self.computeOks if self.params.iouType == "keypoints" else self.computeIoU
        keys = (
            (image, category) for image in self.params.imgIds for category in self._categories()
        )
        return {key: compute(*key) for key in keys}

    def _all_matches(self) -> list[Record | None]:
        images, ranges, cap = self.params.imgIds, self.params.areaRng, self.params.maxDets[-1]
        entries: list[Record | None] = []
        for category in self._categories():
            if self._overrides("evaluateImg"):
                for ends in ranges:
                    entries += (self.evaluateImg(image, category, ends, cap) for image in images)
            else:
                by_image = [self._matches(image, category, ranges, cap) for image in images]
                entries += (entry for row in zip(*by_image, strict=True) for entry in row)
        return entries


# Some scripts replace a step on the class itself.
_OWN_STEPS = {step: getattr(COCOeval, step) for step in _STEPS}


def _ours(coco: Any) -> COCO:
    """Another package's COCO object is read through the attributes that they all have."""
    if isinstance(coco, COCO):
        return coco
    view = COCO()
    view.dataset, view.imgs, view.imgToAnns = coco.dataset, coco.imgs, coco.imgToAnns
    view.anns = coco.anns
    return view
