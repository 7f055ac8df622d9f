"""The ways from COCO objects to the arrays of `COCOeval.eval`."""

import contextlib
import json
import os
import warnings
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from metrikos import _native
from metrikos._detection import MeanAveragePrecision, _request
from metrikos._detection_results import DetectionResult
from metrikos._errors import InputError
from metrikos._ranks import alone

from ._checks import check_results, check_truth
from ._ids import identity, places_of
from ._params import Params
from .coco import COCO, Record

Scored = DetectionResult | MeanAveragePrecision
RecordsOf = Callable[[Any], list[Record]]
"""Of an image"""

_IMAGES_PER_UPDATE = 128


def columns(
    truth: COCO,
    records_of: RecordsOf,
    images: Sequence[Any],
    kind: _native.Annotations,
) -> dict[str, Any]:
    """Some images' annotations, as `MeanAveragePrecision.update` takes them."""
    groups = [records_of(image) for image in images]
    arrays = kind.columns(groups)
    if kind.iou_type == "segm":
        arrays["masks"] = [truth._mask_of(one) for group in groups for one in group]
    return arrays


class _TruthObjects:
    def __init__(self, truth: COCO, params: Params) -> None:
        check_truth(truth)
        self.categories = params.catIds
        self._truth = truth
        self._kind = _native.Annotations("truths", params.iouType, places_of(self.categories))

    def columns(self, images: Sequence[Any]) -> dict[str, Any]:
        return columns(self._truth, self._truth._annotations_of, images, self._kind)


class _TruthBoxes:
    """A file's boxes, without an object for each."""

    def __init__(self, path: str, params: Params, all_classes: bool) -> None:
        image_ids, category_ids, rows, has_quoted_ids, remarks = _native.truth_boxes(
            os.fsencode(path)
        )
        for remark in remarks:
            warnings.warn(remark, stacklevel=6)
        images, listed = json.loads(image_ids), json.loads(category_ids)
        is_whole_list = all_classes and params._chosen("catIds") is None and not has_quoted_ids
        self.categories = listed if is_whole_list else params.catIds
        places = places_of(self.categories)
        labels = np.array([places.get(category, -1) for category in listed], int)
        rows[:, 1] = labels[rows[:, 1].astype(int)]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        ends = np.searchsorted(rows[:, 0], np.arange(len(images) + 1)).tolist()
        self._none = rows[:0]
        self._rows = {
            image: rows[a:b] for image, (a, b) in zip(images, pairwise(ends), strict=True)
        }

    def columns(self, images: Sequence[Any]) -> dict[str, Any]:
        groups = [self._rows.get(identity(image), self._none) for image in images]
        rows = np.concatenate(groups)
        return {
            "offsets": np.cumsum([0, *map(len, groups)]),
            "labels": rows[:, 1],
            "boxes": rows[:, 2:6],
            "area": rows[:, 6],
            "iscrowd": rows[:, 7],
        }


def result_of(scored: Scored) -> DetectionResult:
    return scored if isinstance(scored, DetectionResult) else scored.compute(alone())


def score(truth: COCO, results: COCO, params: Params) -> Scored:
    """The objects decide. Files and bare results are short cuts, taken where they give the same.

    Those refuse some records that the objects take, such as a result whose box `loadRes` derives
    from its mask. If the objects are refused too, the first error stands, which names the file.
    """
    errors: list[InputError] = []
    for route in (_from_files, _from_bare_results, _from_objects):
        try:
            if (scored := route(truth, results, params)) is not None:
                return scored
        except InputError as error:
            errors.append(error)
        except (KeyError, TypeError, ValueError):
            if not errors:
                raise
    raise errors[0]


def _from_files(truth: COCO, results: COCO, params: Params) -> Scored | None:
    if truth._file is None or results._file is None or results._truth is not truth:
        return None
    if params._truth is not truth or not (truth._is_unread() and results._is_unread()):
        return None
    images, categories = params._chosen("imgIds"), params._chosen("catIds")
    if images is not None and not (images and truth.imgs.keys() >= set(images)):
        return None
    if categories is not None and not (
        params.useCats and categories and truth.cats.keys() >= set(categories)
    ):
        return None
    if not (results._file.holds_list() and truth._file.is_at_its_path()):
        return None
    if not results._file.is_at_its_path():
        return None
    options = {"iou_type": params.iouType, "image_ids": images, "classes": categories}
    request = _request(truth._file.path, [results._file.path], None, options | params._options())
    fields = _native.score_coco(request, alone())
    return None if fields["has_quoted_ids"] else DetectionResult._from_native(fields)


def _from_bare_results(truth: COCO, results: COCO, params: Params) -> Scored | None:
    found = results._bare_results()
    if found is None:
        return None
    shape = {"segm": "segmentation"}.get(params.iouType, params.iouType)
    if next(chain.from_iterable(found.values()), {shape: ()}).get(shape) is None:
        return None
    check_results(truth, found)
    return _matched(truth, lambda image: found.get(identity(image), []), "results", params)


def _from_objects(truth: COCO, results: COCO, params: Params) -> Scored:
    check_results(truth, results.imgToAnns)
    return _matched(truth, results._annotations_of, "detections", params)


def _matched(truth: COCO, found: RecordsOf, side: str, params: Params) -> Scored:
    truths = _truths_for(truth, params)
    metric = MeanAveragePrecision(
        params.iouType,
        classes=list(range(len(truths.categories))),
        **params._options() | {"box_format": "xywh"},
    )
    detections = _native.Annotations(side, params.iouType, places_of(truths.categories))
    for first in range(0, len(params.imgIds), _IMAGES_PER_UPDATE):
        images = params.imgIds[first : first + _IMAGES_PER_UPDATE]
        metric.update(
            columns(truth, found, images, detections),
            truths.columns(images),
            list(range(first, first + len(images))),
        )
    return metric


def _truths_for(truth: COCO, params: Params) -> _TruthObjects | _TruthBoxes:
    file = truth._file if truth._is_unread() and truth._truth is None else None
    if params.iouType == "bbox" and file is not None and file.is_at_its_path():
        # The reader also refuses records that are not scored.
        with contextlib.suppress(InputError):
            return _TruthBoxes(file.path, params, all_classes=params._truth is truth)
    return _TruthObjects(truth, params)


def accumulate(entries: Sequence[Record | None], layout: Params, params: Params) -> DetectionResult:
    """From an `evalImgs` that was made under `layout`, for the part that `params` chooses."""
    categories = list(layout.catIds) if layout.useCats else [-1]
    chosen = list(params.catIds) if layout.useCats else [-1]
    ranges = [tuple(ends) for ends in layout.areaRng]
    wanted = set(params.imgIds)
    images = [place for place, image in enumerate(layout.imgIds) if image in wanted]
    metric = _native.GivenMatches(
        {**params._options(), "class_agnostic": False, "classes": list(range(len(chosen)))}
    )
    for label, category in enumerate(chosen):
        for index, ends in enumerate(map(tuple, params.areaRng)):
            if category in categories and ends in ranges:
                row = categories.index(category) * len(ranges) + ranges.index(ends)
                first = row * len(layout.imgIds)
                metric.add(label, index, [entries[first + image] for image in images])
    return DetectionResult._from_native(metric.compute())
