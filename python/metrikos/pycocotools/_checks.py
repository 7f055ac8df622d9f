"""For COCO objects, what the reader of files refuses or warns of."""

import warnings
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from metrikos._errors import InputError

from ._ids import identity
from .coco import COCO, Record

_OF_IMAGE = ("file_name", "width", "height")


def check_truth(truth: COCO) -> None:
    """A script may score each batch apart, so only an index that is short leads to a search."""
    images, annotations = (truth.dataset.get(key, []) for key in ("images", "annotations"))
    for image in images if len(truth.imgs) < len(images) else ():
        last = truth.imgs.get(image["id"], image)
        if any(last.get(key) and image.get(key) and last[key] != image[key] for key in _OF_IMAGE):
            raise InputError(
                f"the id {image['id']!r} is of two images, whose annotations cannot be told apart. "
                "Give each image an id of its own"
            )
    if 0 in truth.anns:
        _warn(
            "an annotation with the id 0 counts here, but pycocotools takes its match for a miss, "
            "so its figures may be lower"
        )
    ids = (
        [one["id"] for one in annotations if "id" in one]
        if len(truth.anns) < len(annotations)
        else []
    )
    if repeats := len(ids) - len(set(ids)):
        _warn(
            f"{repeats} annotations repeat another's id. Each counts here, but pycocotools takes "
            "one for all with that id, so its figures differ"
        )


def check_results(truth: COCO, results: Mapping[Any, list[Record]]) -> None:
    _check_file_names(truth, results)
    if doubled := sum(map(_is_doubled, results.values())):
        _warn(
            f"{doubled} images have each of their detections more than once, as when a sampler "
            "repeats an image. As in pycocotools, the copies count as false positives"
        )


def _is_doubled(records: list[Record]) -> bool:
    def same(first: Record, second: Record) -> bool:
        return all(
            np.array_equal(first.get(key), second.get(key))  # type: ignore[arg-type]
            for key in ("category_id", "bbox", "keypoints")
        ) and str(first.get("segmentation")) == str(second.get("segmentation"))

    def are_twins(firsts: list[Record], seconds: list[Record]) -> bool:
        return all(
            first.get("score") == second.get("score") and same(first, second)
            for first, second in zip(firsts, seconds, strict=False)
        )

    # The copy follows the whole list or, once it is sorted, each record.
    half, odd = divmod(len(records), 2)
    if odd or half == 0:
        return False
    return are_twins(records, records[half:]) or are_twins(records[::2], records[1::2])


def _check_file_names(truth: COCO, results: Mapping[Any, list[Record]]) -> None:
    """An image's first detection speaks for all of them."""
    named = {
        identity(image): own[0]["file_name"]
        for image, own in results.items()
        if own and "file_name" in own[0]
    }
    if not named:
        return
    stems = {identity(key): _stem(own.get("file_name", "")) for key, own in truth.imgs.items()}
    known = set(stems.values()) - {""}
    for image, name in named.items():
        if _stem(name) != stems.get(image) and _stem(name) in known:
            return _warn(
                "detections are scored on the image of their image_id, but their file_name is "
                f"that of another, as with {name!r} and image_id {image!r}"
            )


def _stem(path: Any) -> str:
    return PureWindowsPath(str(path)).stem  # which takes both kinds of slash


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
