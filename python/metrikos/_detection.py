"""Mean average precision, from arrays and from COCO's files."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

from metrikos import _native
from metrikos._arrays import ArrayLike, FloatArray
from metrikos._detection_results import Comparison, DetectionResult
from metrikos._errors import InputError
from metrikos._metric import Metric, Path, encode_path
from metrikos._ranks import Ranks, resolve

IouType: TypeAlias = Literal["bbox", "segm", "keypoints"]
BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh"]
Objects: TypeAlias = Sequence[Mapping[str, Any]] | Mapping[str, Any]


class DetectionOptions(TypedDict, total=False):
    """What is left out, or None, is as in the COCO protocol."""

    box_format: BoxFormat | None
    truth_box_format: BoxFormat | None
    iou_thresholds: Sequence[float] | FloatArray | None
    recall_points: Sequence[float] | FloatArray | None
    area_ranges: Mapping[str, tuple[float, float]] | None
    max_detections: Sequence[int] | None
    class_groups: Mapping[str, Sequence[int]] | None
    sigmas: Sequence[float] | FloatArray | None
    lvis: bool
    class_agnostic: bool
    shared_ids: bool
    curves: bool
    compute_on_cpu: bool
    explain: bool | Mapping[str, float]
    """True, or any of "iou_threshold", "background_iou" and "min_score"."""


class MeanAveragePrecision(Metric[_native.MeanAveragePrecision]):
    """COCO's or LVIS's mean average precision of boxes, masks or keypoints.

    `image_ids` and `classes` choose subsets. By default all images count, and the classes are those
    that occur.
    """

    def __init__(
        self,
        iou_type: IouType = "bbox",
        *,
        image_ids: Sequence[int] | None = None,
        classes: Sequence[int] | None = None,
        communicator: Ranks = None,
        **options: Unpack[DetectionOptions],
    ) -> None:
        keywords = {"iou_type": iou_type, "image_ids": image_ids, "classes": classes, **options}
        super().__init__(_native.MeanAveragePrecision, (copy.deepcopy(keywords),), communicator)

    def update(
        self, detections: Objects, truths: Objects, image_ids: ArrayLike | None = None
    ) -> None:
        """Matches a batch of whole images. It counts whole or not at all, and never communicates.

        Each side has a dictionary for each image, with "labels" and its "boxes", "masks" or
        "keypoints". Detections have "scores"; truths may have "area" and "iscrowd". Or a side is
        one such dictionary for all images, with "offsets". An image with an "image_id", or an
        entry in `image_ids`, counts once however often it is given.
        """
        self._native.update(detections, truths, image_ids)

    def compute(self, communicator: Ranks = None, *, report: Path = "") -> DetectionResult:
        """Every rank calls it, and gets the same result. The state stays as it is.

        Rank 0 writes a page to `report`, which shows the most with the option `explain`.
        """
        fields = self._native.compute(self._ranks(communicator), None, encode_path(report))
        return DetectionResult._from_native(fields)

    def bootstrap(
        self,
        replicates: int = 1000,
        *,
        seed: int = 0,
        confidence: float = 0.95,
        communicator: Ranks = None,
        report: Path = "",
    ) -> DetectionResult:
        """As `compute`, with `intervals` from resampling the images."""
        ranks, resampling = self._ranks(communicator), (replicates, seed, confidence)
        return DetectionResult._from_native(
            self._native.compute(ranks, resampling, encode_path(report))
        )

    def compare(
        self,
        other: "MeanAveragePrecision",
        replicates: int = 1000,
        *,
        seed: int = 0,
        confidence: float = 0.95,
        communicator: Ranks = None,
        report: Path = "",
    ) -> Comparison:
        """Both on the same resampled images. They need the same options, image ids and truths."""
        ranks, resampling = self._ranks(communicator), (replicates, seed, confidence)
        return Comparison._from_native(
            *self._native.compare(other._native, ranks, resampling, encode_path(report))
        )


class FileOptions(DetectionOptions, total=False):
    image_ids: Iterable[int | str] | None
    classes: Iterable[int | str] | None
    """By id or by name"""
    repeated_images: Literal["refuse", "repeat", "split"]
    seed: int
    confidence: float
    report: Path
    """Where rank 0 writes a page"""


def score_coco(
    ground_truth: Path,
    results: Path | Iterable[Path],
    iou_type: IouType = "bbox",
    *,
    bootstrap: int | None = None,
    communicator: Ranks = None,
    **options: Unpack[FileOptions],
) -> DetectionResult:
    """Scores files as `metrikos coco` does. All ranks call it, and share the work.

    The results' boxes are xywh, unless `box_format` is given; the ground truth's always are.
    `class_groups` list category ids.
    """
    files = [results] if isinstance(results, str | os.PathLike) else results
    request = _request(ground_truth, files, bootstrap, {"iou_type": iou_type, **options})
    return DetectionResult._from_native(_native.score_coco(request, resolve(communicator)))


def compare_coco(
    ground_truth: Path,
    first: Path,
    second: Path,
    iou_type: IouType = "bbox",
    *,
    bootstrap: int = 1000,
    communicator: Ranks = None,
    **options: Unpack[FileOptions],
) -> Comparison:
    """Compares two result files as `metrikos compare` does."""
    request = _request(ground_truth, [first, second], bootstrap, {"iou_type": iou_type, **options})
    return Comparison._from_native(*_native.compare_coco(request, resolve(communicator)))


def _chosen(name: str, options: dict[str, Any]) -> list[str]:
    """The ids or names of a subset. An empty list stands for all."""
    given = options.pop(name, None)
    if given is None:
        return []
    listed = [] if isinstance(given, str | bytes) or not isinstance(given, Iterable) else [*given]
    if not listed:
        raise InputError(
            f"{name} is {given!r}, and must be a list of at least one, or None for all"
        )
    return [str(one.item() if hasattr(one, "item") else one) for one in listed]


def _request(
    truth: Path, results: Iterable[Path], replicates: int | None, options: dict[str, Any]
) -> dict[str, Any]:
    resampling = replicates, options.pop("seed", 0), options.pop("confidence", 0.95)
    return {
        "ground_truth": encode_path(truth),
        "results": [encode_path(file) for file in results],
        "image_ids": _chosen("image_ids", options),
        "classes": _chosen("classes", options),
        "repeated_images": options.pop("repeated_images", "refuse"),
        "bootstrap": None if replicates is None else resampling,
        "report": encode_path(options.pop("report", "")),
        "options": options,
    }
