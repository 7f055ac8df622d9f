"""Overlap of label maps, image by image. JaccardIndex and F1Score pool the pixels instead."""

from typing import Any, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor

from metrikos._collection import Collection
from metrikos._errors import InputError
from metrikos._ranks import alone
from metrikos.torchmetrics._base import NativeMetric
from metrikos.torchmetrics._sharing import Batches

__all__ = ["DiceScore", "MeanIoU"]

InputFormat: TypeAlias = Literal["one-hot", "index", "mixed"]
Average: TypeAlias = Literal["micro", "macro", "weighted", "none"]


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}, and must be one of {', '.join(choices)}")


def _decided(scores: Tensor) -> Tensor:
    """The best class of each pixel, as in torchmetrics, unless its scores are 0 or 1 already."""
    if not scores.is_floating_point() or scores.shape[1] == 1:
        return scores
    best = torch.zeros_like(scores).scatter_(1, scores.argmax(1, keepdim=True), 1)
    is_mask = ((scores == 0) | (scores == 1)).all(1, keepdim=True)
    return scores.where(is_mask | scores.isnan(), best)


class _Overlap(NativeMetric):
    """The mean over the images of a metric of each, or that metric of all pixels if `pooled`."""

    higher_is_better = True
    _known_layout = None

    def __init__(
        self,
        row: str,
        num_classes: int | None,
        include_background: bool,
        input_format: InputFormat,
        average: Average,
        *,
        per_class: bool,
        pooled: bool = False,
        **kwargs: Any,
    ) -> None:
        _check_choice("input_format", input_format, ("one-hot", "index", "mixed"))
        _check_choice("average", average, ("micro", "macro", "weighted", "none"))
        if input_format == "index" and num_classes is None:
            raise InputError('input_format="index" needs num_classes')
        super().__init__(**kwargs)
        self._row, self._average, self._per_class, self._pooled = row, average, per_class, pooled
        self.num_classes = num_classes
        self.include_background = include_background
        self.input_format = input_format

    def _overlap(
        self, task: Any, classes: int, images: int | None = None, average: Average | None = None
    ) -> Collection:
        return Collection(
            self._row,
            task=task,
            classes=classes,
            class_axis=1,
            one_hot=False,
            average=average or self._average,
            keep_axes=None if images is None else [0],
            keep_shape=None if images is None else [images],
            compute_on_cpu=self.compute_on_cpu,
        )

    def _build(self, *layout: Any) -> list[Collection]:
        if self._pooled:
            return [self._overlap(*layout)]
        if self._per_class:
            return [Collection("mean", keep_axes=[1], keep_shape=[layout[1]], compute_on_cpu=True)]
        return [Collection("mean", compute_on_cpu=True)]

    def _without_background(self, preds: Tensor, target: Tensor) -> tuple[Any, ...]:
        """The task, the classes and the inputs. Label maps keep class 0 if it can go later."""
        classes = self.num_classes
        if self.input_format != "one-hot":
            if preds.ndim > target.ndim:
                classes, preds = preds.shape[1], preds.argmax(1)
            elif target.ndim > preds.ndim:
                classes, target = target.shape[1], target.argmax(1)
            elif self.input_format == "mixed":
                raise InputError(
                    'with input_format="mixed", one input must have an axis of classes'
                )
            if classes is None:
                raise InputError("label maps need num_classes")
            if self.include_background or self._average == "none":
                return "multiclass", classes, preds, target
            preds, target = (
                torch.nn.functional.one_hot(labels.long(), classes).movedim(-1, 1)
                for labels in (preds, target)
            )
        elif preds.ndim < 3 or classes not in (None, preds.shape[1]):
            raise InputError(
                f"preds has the shape {[*preds.shape]}, and one-hot inputs must have the shape "
                f'[images, {classes or "classes"}, ...]. For label maps, set input_format="index"'
            )
        else:
            preds = _decided(preds)
        first = 0 if self.include_background or preds.shape[1] == 1 else 1
        return "multilabel", preds.shape[1] - first, preds[:, first:], target[:, first:]

    def _has_background_to_drop(self, task: str) -> bool:
        return task == "multiclass" and not self.include_background

    def _by_image(self, task: str, classes: int, preds: Tensor, target: Tensor) -> Any:
        def scored(metric: Collection) -> Any:
            """Without warnings, since most images lack some class."""
            return metric._native.compute(alone())[0][self._row]

        own = self._overlap(task, classes, len(preds))
        own.update(preds, target)
        values = scored(own)
        if self._average == "weighted":
            # An image without truths has no weights, but scores 0 if anything is predicted in it.
            pooled = self._overlap(task, classes, len(preds), "micro")
            pooled.merge_statistics(own)
            values = np.where(np.isnan(values), scored(pooled), values)
        return values

    def _adopt(self, batches: Batches) -> None:
        raise InputError(f"{type(self).__name__} cannot take the batches of another metric")

    def update(self, preds: Tensor, target: Tensor) -> None:
        task, classes, preds, target = self._without_background(preds, target)
        metric = self._metrics_for((task, classes))[0]
        if self._pooled:
            metric.update(preds, target)
        elif len(preds) > 0:
            values = self._by_image(task, classes, preds, target)
            if self._has_background_to_drop(task):
                values[:, 0] = np.nan
            metric.update(values, mask=~np.isnan(values))
        self._count_update()

    def _value(self) -> Any:
        results = self._reduced()
        if not results:
            return np.nan
        (value,) = results[0].values()
        has_class_0 = self.input_format != "one-hot" and self._per_class
        return value[1:] if has_class_0 and not self.include_background else value


class MeanIoU(_Overlap):
    def __init__(
        self,
        num_classes: int | None = None,
        include_background: bool = True,
        per_class: bool = False,
        input_format: InputFormat = "one-hot",
        **kwargs: Any,
    ) -> None:
        arguments = num_classes, include_background, input_format
        super().__init__("jaccard", *arguments, "none", per_class=per_class, **kwargs)

    def update(self, preds: Tensor, target: Tensor) -> None:
        if self.input_format == "index" and preds.ndim == target.ndim < 3:  # one image
            preds, target = preds[None], target[None]
        super().update(preds, target)

    def compute(self) -> Tensor:
        value = self._tensor(self._value())
        return value.nan_to_num(-1) if self._per_class else value


class DiceScore(_Overlap):
    def __init__(
        self,
        num_classes: int,
        include_background: bool = True,
        average: Average | None = "macro",
        aggregation_level: Literal["samplewise", "global"] = "samplewise",
        input_format: InputFormat = "one-hot",
        **kwargs: Any,
    ) -> None:
        _check_choice("aggregation_level", aggregation_level, ("samplewise", "global"))
        super().__init__(
            "dice",
            num_classes,
            include_background,
            input_format,
            average or "none",
            per_class=average in (None, "none"),
            pooled=aggregation_level == "global",
            **kwargs,
        )

    def compute(self) -> Tensor:
        return self._tensor(self._value())
