"""What the classification metrics share: their tasks, and the constructors of several."""

import inspect
import sys
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from metrikos._adapter import refuse_unless
from metrikos._errors import InputError
from metrikos.torchmetrics._base import TableMetric

Average: TypeAlias = Literal["micro", "macro", "weighted", "none"] | None
TASKS = ("binary", "multiclass", "multilabel")


class Classifier(TableMetric):
    """`logits=True` declares that the scores are logits. It is never guessed."""

    _task: ClassVar[str]

    def __init__(
        self,
        options: dict[str, Any],
        classes: int | None,
        ignore_index: int | None,
        name: str | None = None,
        *,
        logits: bool = False,
        **kwargs: Any,
    ) -> None:
        if self._task != "binary" and not isinstance(classes, int):
            count = "num_classes" if self._task == "multiclass" else "num_labels"
            raise InputError(f"{count} is {classes!r}, and must be an integer")
        options = options | {"classes": classes, "ignore_index": ignore_index}
        options |= {"class_axis": 1, "one_hot": False}  # in torchmetrics they always are
        if "k" not in options:
            options |= {"task": self._task, "logits": logits}
        super().__init__(options, name, **kwargs)
        self.ignore_index = ignore_index
        if self._task != "binary":
            setattr(self, "num_classes" if self._task == "multiclass" else "num_labels", classes)


class OutcomeScore(Classifier):
    """A formula of true and false positives and negatives."""

    higher_is_better = True

    def _set_up(
        self,
        options: dict[str, Any],
        classes: int | None,
        multidim_average: str,
        ignore_index: int | None,
        zero_division: float,
        kwargs: dict[str, Any],
        name: str | None = None,
    ) -> None:
        refuse_unless(
            multidim_average == "global",
            f"multidim_average={multidim_average!r}",
            "metrikos.Collection's keep_axes gives a result for each index along an axis",
        )
        if "k" not in options:
            options["zero_division"] = zero_division
        if "beta" in kwargs:
            options["beta"] = kwargs.pop("beta")
        Classifier.__init__(self, options, classes, ignore_index, name, **kwargs)
        self.zero_division = zero_division

    def compute(self) -> Any:
        value = self._value()
        if np.ndim(value) > 0:  # the classes that are left out of a mean
            value[np.isnan(value)] = self.zero_division
        return self._tensor(value)


class BinaryScore(OutcomeScore):
    _task = "binary"

    def __init__(
        self,
        threshold: float = 0.5,
        multidim_average: Literal["global"] = "global",
        ignore_index: int | None = None,
        validate_args: bool = True,
        zero_division: float = 0,
        **kwargs: Any,
    ) -> None:
        options = {"threshold": threshold}
        self._set_up(options, None, multidim_average, ignore_index, zero_division, kwargs)


class MulticlassScore(OutcomeScore):
    _task = "multiclass"

    def __init__(
        self,
        num_classes: int,
        top_k: int = 1,
        average: Average = "macro",
        multidim_average: Literal["global"] = "global",
        ignore_index: int | None = None,
        validate_args: bool = True,
        zero_division: float = 0,
        **kwargs: Any,
    ) -> None:
        options: dict[str, Any] = {"average": average or "none"}
        name = None
        if top_k in (1, None):
            pools_all = average == "micro" and self._name != "jaccard"
            options["all_classes"] = pools_all or average in (None, "none")
        else:
            refuse_unless(
                self._name == "recall", f"top_k in {type(self).__name__}", "Accuracy and Recall do"
            )
            name, options["k"] = "top_k_recall", top_k
        rest = multidim_average, ignore_index, zero_division, kwargs, name
        self._set_up(options, num_classes, *rest)


class MultilabelScore(OutcomeScore):
    _task = "multilabel"

    def __init__(
        self,
        num_labels: int,
        threshold: float = 0.5,
        average: Average = "macro",
        multidim_average: Literal["global"] = "global",
        ignore_index: int | None = None,
        validate_args: bool = True,
        zero_division: float = 0,
        **kwargs: Any,
    ) -> None:
        options = {"threshold": threshold, "average": average or "none"}
        self._set_up(options, num_labels, multidim_average, ignore_index, zero_division, kwargs)


class ByTask(Classifier):
    """`Name(task, ...)` makes a `BinaryName`, a `MulticlassName` or a `MultilabelName`."""

    _positional: ClassVar[str]
    """The names of those after the task, in torchmetrics' order. Each goes where it is taken."""
    _own_defaults: ClassVar[dict[str, Any]] = {}

    def __new__(
        cls, task: Literal["binary", "multiclass", "multilabel"], *args: Any, **kwargs: Any
    ) -> Any:
        family = next(base for base in cls.__mro__ if base.__module__.startswith("metrikos."))
        kind = getattr(sys.modules[family.__module__], str(task).title() + family.__name__, None)
        if task not in TASKS or kind is None:
            raise InputError(f"{family.__name__} has no task {task!r}")
        names = cls._positional.split()
        if len(args) > len(names):
            raise TypeError(
                f"{family.__name__} takes at most {len(names) + 1} positional arguments"
            )
        given = cls._own_defaults | dict(**dict(zip(names, args, strict=False)), **kwargs)
        taken = {
            name
            for base in kind.__mro__
            if issubclass(base, Classifier)
            for name in inspect.signature(base.__init__).parameters
        }
        missing = {count: None for count in ("num_classes", "num_labels") if count in taken}
        return kind(**missing | {k: v for k, v in given.items() if k in taken or k not in names})
