from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import ignite.metrics
import torch
from torch import Tensor

from metrikos._adapter import refuse_unless, widened
from metrikos._collection import Collection
from metrikos._errors import InputError
from metrikos.ignite._base import Transform, _Base, _row_counter, _unchanged


class _Classifier(_Base):
    """As in ignite, the shapes tell the task: scores have one more axis than their targets."""

    _known_layout = None
    _is_multilabel = False

    def _layout_of(self, y_pred: Tensor, y: Tensor) -> tuple[str, int]:
        if self._is_multilabel:
            if y_pred.ndim < 2 or y_pred.shape != y.shape:
                raise InputError("y_pred and y must have one shape, [batch, labels, ...]")
            return "multilabel", y_pred.shape[1]
        has_scores = y_pred.ndim > max(y.ndim, 1) and y_pred.shape[1] > 1
        return ("multiclass", y_pred.shape[1]) if has_scores else ("binary", 2)

    def update(self, output: Sequence[Tensor]) -> None:
        y_pred, y = output[0], output[1]
        layout = self._layout_of(y_pred, y)
        if layout[0] == "binary" and y_pred.ndim > max(y.ndim, 1):
            y_pred = y_pred[:, 0]
        self._metrics_for(layout)[0]._native.update(y_pred, y)


class Accuracy(_Classifier):
    def __init__(
        self,
        output_transform: Transform = _unchanged,
        is_multilabel: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._is_multilabel = is_multilabel
        super().__init__(output_transform, *args, **kwargs)

    def _build(self, *layout: Any) -> list[Collection]:
        if self._is_multilabel:
            return [self._collection("mean")]
        return [self._collection("accuracy", task=layout[0], classes=layout[1])]

    def update(self, output: Sequence[Tensor]) -> None:
        if not self._is_multilabel:
            return super().update(output)
        y_pred, y = output[0], output[1]
        metric = self._metrics_for(self._layout_of(y_pred, y))[0]
        if any(((labels != 0) & (labels != 1)).any() for labels in (y_pred, y)):
            raise InputError("with is_multilabel, y_pred and y must hold only 0 and 1")
        metric.update((y_pred == y).all(1))


class _OverClasses(_Classifier):
    _name: ClassVar[str]
    _beta: float | None = None

    def __init__(
        self,
        output_transform: Transform = _unchanged,
        average: bool | Literal["macro", "micro", "weighted"] | None = False,
        is_multilabel: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        refuse_unless(
            average in (None, False, True, "macro", "micro", "weighted"),
            f"average={average!r}",
            "Use macro, micro, weighted, True, False or None",
        )
        self._average = "macro" if average is True else average
        self._is_multilabel = is_multilabel
        super().__init__(output_transform, *args, **kwargs)

    def _build(self, *layout: Any) -> list[Collection]:
        task, classes = layout
        of_class_1 = task == "binary" and self._average is False
        options: dict[str, Any] = {
            "average": None if of_class_1 else self._average or "none",
            "beta": self._beta,
        }
        options["all_classes"] = options["average"] == "none"
        return [
            self._collection(self._name, task=task, classes=classes, zero_division=0, **options)
        ]

    def compute(self) -> Any:
        value = super().compute()
        return value if self._average else torch.as_tensor(value, dtype=torch.float64).nan_to_num(0)


class Precision(_OverClasses):
    _name = "precision"


class Recall(_OverClasses):
    _name = "recall"


class Fbeta(_OverClasses):
    """`precision` and `recall` only lend their output transform and `is_multilabel`."""

    _name = "fbeta"

    def __init__(
        self,
        beta: float,
        average: bool = True,
        precision: Precision | None = None,
        recall: Recall | None = None,
        output_transform: Transform | None = None,
        device: str | torch.device | None = None,
        **kwargs: Any,
    ) -> None:
        self._beta = beta
        model = precision if precision is not None else recall
        if model is not None:
            output_transform, kwargs["is_multilabel"] = (
                model._output_transform,
                model._is_multilabel,
            )
        super().__init__(output_transform or _unchanged, average, device=device or "cpu", **kwargs)

    def _build(self, *layout: Any) -> list[Collection]:
        if layout[0] == "binary":  # of class 1, whatever the average
            return [self._collection("fbeta", task="binary", beta=self._beta, zero_division=0)]
        return super()._build(*layout)


class TopKCategoricalAccuracy(_Classifier):
    def __init__(self, k: int = 5, *args: Any, **kwargs: Any) -> None:
        self._k = k
        super().__init__(*args, **kwargs)

    def _build(self, *layout: Any) -> list[Collection]:
        return [self._collection("top_k", classes=layout[1], k=self._k)]

    def update(self, output: Sequence[Tensor]) -> None:
        y_pred, y = output[0], output[1]
        super().update((y_pred, y.squeeze(1) if y.ndim == y_pred.ndim > 1 else y))


class ConfusionMatrix(_Base, ignite.metrics.ConfusionMatrix):
    """ignite's IoU, mIoU and DiceCoefficient take it. Targets that are no class are left out."""

    def __init__(
        self,
        num_classes: int,
        average: Literal["samples", "recall", "precision"] | None = None,
        output_transform: Transform = _unchanged,
        device: str | torch.device = "cpu",
        skip_unrolling: bool = True,
        **kwargs: Any,
    ) -> None:
        if average not in (None, "samples", "recall", "precision"):
            raise InputError(f"average is {average!r}, and must be samples, recall or precision")
        self.num_classes, self.average = num_classes, average
        super().__init__(output_transform, device, skip_unrolling, **kwargs)

    def _build(self, *layout: Any) -> list[Collection]:
        return [self._collection("confusion_matrix", classes=self.num_classes), _row_counter()]

    def reset(self) -> None:
        vars(self)["_layout"] = None  # as in ignite, num_classes may have been assigned since
        super().reset()

    def update(self, output: Sequence[Tensor]) -> None:
        y_pred, y = output[0], output[1]
        labels = widened(y)
        self._metrics[0].update(y_pred, y, mask=(labels >= 0) & (labels < self.num_classes))
        self._metrics[1].update(len(y))

    def compute(self) -> Tensor:
        counts, rows = self._reduced()
        matrix = torch.from_numpy(counts["confusion_matrix"])
        if self.average == "samples":
            return (matrix / float(rows["sum"])).float()
        return self.normalize(matrix, self.average).float() if self.average else matrix.long()


class _OfScores(_Classifier):
    _name: ClassVar[str]

    def __init__(
        self,
        output_transform: Transform = _unchanged,
        check_compute_fn: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(output_transform, *args, **kwargs)

    def _layout_of(self, y_pred: Tensor, y: Tensor) -> tuple[str, int]:
        has_labels = y.ndim == 2 and y.shape[1] > 1
        return ("multilabel", y.shape[1]) if has_labels else super()._layout_of(y_pred, y)

    def _build(self, *layout: Any) -> list[Collection]:
        return [self._collection(self._name, task=layout[0], classes=layout[1])]


class ROC_AUC(_OfScores):
    _name = "auroc"


class AveragePrecision(_OfScores):
    _name = "average_precision"


class _OfLabels(_Classifier):
    _name: ClassVar[str]
    _options: Mapping[str, Any] = {}

    def __init__(
        self,
        output_transform: Transform = _unchanged,
        check_compute_fn: bool = False,
        *args: Any,
        num_classes: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Labels other than 0 and 1 need `num_classes`."""
        self._num_classes = num_classes
        super().__init__(output_transform, *args, **kwargs)

    def _layout_of(self, y_pred: Tensor, y: Tensor) -> tuple[str, int]:
        if self._num_classes is not None:
            return "multiclass", self._num_classes
        return super()._layout_of(y_pred, y)

    def _build(self, *layout: Any) -> list[Collection]:
        return [self._collection(self._name, task=layout[0], classes=layout[1], **self._options)]


class MatthewsCorrCoef(_OfLabels):
    _name = "mcc"


class CohenKappa(_OfLabels):
    _name = "kappa"

    def __init__(
        self,
        output_transform: Transform = _unchanged,
        weights: Literal["linear", "quadratic"] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._options = {"weighting": weights}
        super().__init__(output_transform, *args, **kwargs)
