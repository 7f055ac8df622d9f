"""The `CocoEvaluator` of torchvision's and DETR's training scripts."""

from collections.abc import Mapping, Sequence
from typing import Any

from metrikos import _native
from metrikos._detection import MeanAveragePrecision
from metrikos._detection_results import DetectionResult
from metrikos._errors import InputError
from metrikos._ranks import Ranks, alone
from metrikos.pycocotools import COCO, COCOeval
from metrikos.pycocotools._checks import check_truth
from metrikos.pycocotools._ids import ascending, identity, places_of, plain_id
from metrikos.pycocotools._params import Params
from metrikos.pycocotools._scoring import columns
from metrikos.pycocotools.cocoeval import _ours


class CocoEvaluator:
    """Matches each batch where its tensors are. An image that is given again counts once.

    `coco_eval[iou_type]` has the `params`, which may be changed before the first update, and at the
    end the `eval` and `stats`.
    """

    def __init__(self, coco_gt: COCO, iou_types: Sequence[str], communicator: Ranks = None) -> None:
        self.coco_gt = coco_gt
        self.iou_types = [iou_types] if isinstance(iou_types, str) else list(iou_types)
        self.communicator = communicator
        self.coco_eval = {kind: COCOeval(coco_gt, iouType=kind) for kind in self.iou_types}
        self.img_ids: list[Any] = []
        self._truth = _ours(coco_gt)
        check_truth(self._truth)
        self._places = places_of(ascending(self._truth.imgs))
        self._metrics: dict[str, MeanAveragePrecision] = {}
        self._params: dict[str, Params] = {}
        self._results: dict[str, DetectionResult] = {}

    def update(self, predictions: Mapping[Any, Mapping[str, Any]]) -> None:
        """By image id: "scores", "labels", and xyxy "boxes", "masks" or "keypoints"."""
        images = list(map(plain_id, predictions))
        for image in set(images) - self._places.keys():
            raise InputError(f"there are predictions for image {image!r}, which is not in coco_gt")
        places = [self._places[image] for image in images]
        # No type may keep a batch that another rejects.
        apart = len(self.iou_types) > 1
        parts = {k: self._metric(k).empty_copy() for k in self.iou_types} if apart else {}
        for kind in self.iou_types:
            truths = _native.Annotations("truths", kind, None)
            parts.get(kind, self._metric(kind)).update(
                [_detections(prediction, kind) for prediction in predictions.values()],
                columns(self._truth, self._truth._annotations_of, images, truths),
                places,
            )
        for part in parts.values():
            part.wait()
        for kind, part in parts.items():
            self._metric(kind).merge(part)
        self.img_ids += images
        self._results.clear()

    def synchronize_between_processes(self) -> None:
        """Every rank calls it. Without it, `accumulate` covers this rank alone."""
        self._compute(self.communicator)

    def accumulate(self) -> None:
        if not self._results:
            self._compute(alone())
        for kind, evaluation in self.coco_eval.items():
            evaluation._take(self._results[kind], evaluation.params)

    def summarize(self) -> None:
        for kind, evaluation in self.coco_eval.items():
            print(f"IoU metric: {kind}")
            evaluation.summarize()

    def _compute(self, ranks: Ranks) -> None:
        for kind, used in self._params.items():
            if not used._same_as(self.coco_eval[kind].params):
                raise InputError(f"the params of {kind} were changed after the first update")
        self._results = {kind: self._metric(kind).compute(ranks) for kind in self.iou_types}

    def _metric(self, kind: str) -> MeanAveragePrecision:
        if kind not in self._metrics:
            params = self.coco_eval[kind].params
            params._normalise()
            params.catIds = sorted(params.catIds, key=identity)  # as the results' classes are
            self._params[kind] = params._snapshot()
            self._metrics[kind] = MeanAveragePrecision(
                params.iouType,
                classes=[int(category) for category in params.catIds],
                **params._options() | {"truth_box_format": "xywh"},
            )
        return self._metrics[kind]


def _detections(prediction: Mapping[str, Any], kind: str) -> dict[str, Any]:
    key = {"bbox": "boxes", "segm": "masks"}.get(kind, kind)
    if len(prediction) == 0:
        return {"scores": [], "labels": [], key: []}
    shapes = prediction.get(key)
    if kind == "segm" and shapes is not None:
        shapes = shapes[:, 0] if shapes.ndim == 4 else shapes
        shapes = shapes if "bool" in str(shapes.dtype) else shapes > 0.5
    return {"scores": prediction.get("scores"), "labels": prediction.get("labels"), key: shapes}
