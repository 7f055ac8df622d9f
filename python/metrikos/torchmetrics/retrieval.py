"""Rankings of documents, by query. A query may span batches and ranks."""

import math
from typing import Any, Literal

from torch import Tensor

from metrikos._adapter import refuse_unless, widened
from metrikos.torchmetrics._base import TableMetric

__all__ = [
    "RetrievalMAP",
    "RetrievalMRR",
    "RetrievalNormalizedDCG",
    "RetrievalPrecision",
    "RetrievalRecall",
]

VALUE_OF_EMPTY_QUERY = {"neg": 0, "pos": 1, "skip": math.nan}


class _Retrieval(TableMetric):
    higher_is_better = True

    def __init__(
        self,
        empty_target_action: Literal["neg", "pos", "skip"] = "neg",
        ignore_index: int | None = None,
        top_k: int | None = None,
        aggregation: Literal["mean"] = "mean",
        **kwargs: Any,
    ) -> None:
        refuse_unless(aggregation == "mean", f"aggregation={aggregation!r}", 'Use "mean"')
        super().__init__({"k": top_k} | self._for_empty_queries(empty_target_action), **kwargs)
        self.ignore_index = ignore_index

    @staticmethod
    def _for_empty_queries(action: str) -> dict[str, Any]:
        known = action in VALUE_OF_EMPTY_QUERY
        refuse_unless(known, f"empty_target_action={action!r}", 'Use "neg", "pos" or "skip"')
        return {"zero_division": VALUE_OF_EMPTY_QUERY[action]}

    def update(self, preds: Tensor, target: Tensor, indexes: Tensor) -> None:  # type: ignore[override]
        mask = None if self.ignore_index is None else widened(target) != self.ignore_index
        self._metrics[0].update(preds, target, queries=indexes, mask=mask)
        self._count_update()


class RetrievalMAP(_Retrieval):
    _name = "map"


class RetrievalMRR(_Retrieval):
    _name = "mrr"


class RetrievalNormalizedDCG(_Retrieval):
    _name = "ndcg"


class RetrievalRecall(_Retrieval):
    _name = "recall_at_k"


class RetrievalPrecision(_Retrieval):
    _name = "precision_at_k"

    def __init__(
        self,
        empty_target_action: Literal["neg"] = "neg",
        ignore_index: int | None = None,
        top_k: int | None = None,
        adaptive_k: Literal[False] = False,
        aggregation: Literal["mean"] = "mean",
        **kwargs: Any,
    ) -> None:
        refuse_unless(not adaptive_k, "adaptive_k", "Precision is always over top_k")
        super().__init__(empty_target_action, ignore_index, top_k, aggregation, **kwargs)

    @staticmethod
    def _for_empty_queries(action: str) -> dict[str, Any]:
        refuse_unless(action == "neg", f"empty_target_action={action!r} for precision", 'Use "neg"')
        return {}
