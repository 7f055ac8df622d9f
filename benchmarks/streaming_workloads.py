"""Made-up data for every streaming metric, and the same metric in other libraries.

The peers have their input checks turned off where they can be. Where none of torchmetrics,
torcheval and scikit-learn has a metric, a line of plain torch stands in.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

torch.jit.script = lambda function: function  # torcheval 0.0.7 does not import without this

import torchmetrics as tm  # noqa: E402
from sklearn import metrics as sk  # noqa: E402
from torcheval import metrics as te  # noqa: E402
from torcheval.metrics import functional as tef  # noqa: E402
from torchmetrics import functional as tmf  # noqa: E402

Call = Callable[..., Any]
Batch = dict[str, Any]


class Peer(NamedTuple):
    library: str
    once: Call
    """From the arrays of a batch to the result."""
    stream: partial[Any] | None = None
    """Makes an object that takes many batches."""


class Workload(NamedTuple):
    metric: str
    options: dict[str, Any]
    make: Callable[[int], Batch]
    """Inputs with about so many values in `preds`."""
    peers: Sequence[Peer]
    remark: str = ""
    comparable: bool = True
    """Whether the peers give the same number."""


def values(size: int) -> Batch:
    return {"preds": torch.randn(size)}


def pairs(size: int, *shape: int, dtype: Any = torch.float32) -> Batch:
    target = torch.randn(max(1, size // torch.Size(shape).numel()), *shape, dtype=dtype) + 10
    return {"preds": target + 0.1 + torch.randn_like(target) / 2, "target": target}


def fields(size: int, extra: str) -> Batch:
    batch = pairs(size, 32, 80)
    if extra == "mask":
        return batch | {"mask": labels((32, 80), 3, run=50) > 0}
    return batch | {extra: torch.rand(32, 1 if extra == "weights" else 80)}


def labels(shape: Sequence[int], classes: int, run: int = 1, dtype: Any = torch.int64) -> Any:
    count = torch.Size(shape).numel()
    runs = torch.randint(classes, (count // run + 1,), dtype=dtype)
    return runs.repeat_interleave(run)[:count].reshape(*shape)


def label_pairs(size: int, classes: int, **kind: Any) -> Batch:
    return {name: labels((size,), classes, **kind) for name in ("preds", "target")}


def binary(size: int, *shape: int, dtype: Any = torch.int64) -> Batch:
    preds = torch.randn(size // torch.Size(shape).numel(), *shape).sigmoid()
    return {"preds": preds, "target": (torch.rand_like(preds) < preds).to(dtype)}


def scores(size: int, classes: int, *pixels: int, logits: bool = False) -> Batch:
    samples = max(2, size // classes // torch.Size(pixels).numel())
    target = labels((samples, *pixels), classes, run=50 if pixels else 1)
    preds = torch.randn(samples, classes, *pixels).scatter_(1, target[:, None], 1.7, reduce="add")
    return {"preds": preds if logits else preds.softmax(1), "target": target}


def ensembles(size: int) -> Batch:
    return {"preds": torch.randn(size // 20, 20), "target": torch.randn(size // 20)}


def rankings(size: int, documents: int = 256) -> Batch:
    preds = torch.randn(size // documents, documents).sigmoid()
    target = (torch.rand_like(preds) < preds / 10).long()
    target[:, 0] = 1
    return {"preds": preds, "target": target}


def with_ids(size: int) -> Batch:
    batch = rankings(size)
    batch["queries"] = torch.arange(size) // batch["preds"].shape[1]
    order = torch.randperm(size)
    return {name: array.flatten()[order] for name, array in batch.items()}


def stateful(kind: Any, function: Call | None = None, **options: Any) -> Peer:
    stream = partial(kind, **options)
    metric = stream()

    def once(*batch: Any) -> Any:
        metric.reset()
        metric.update(*batch)
        return metric.compute()

    library = type(metric).__module__.split(".")[0]
    return Peer(library, partial(function, **options) if function else once, stream)


def sklearn(function: Call, **options: Any) -> Peer:
    return Peer("scikit-learn", lambda p, t: function(t.numpy(), p.numpy(), **options))


def plain(function: Call) -> Peer:
    return Peer("torch", function)


def aggregates() -> list[Workload]:
    def both(name: str) -> list[Peer]:
        return [
            stateful(getattr(tm, f"{name.title()}Metric"), nan_strategy="disable"),
            stateful(getattr(te, name.title()), getattr(tef, name, None)),
        ]

    return [
        *(Workload(name, {}, values, both(name)) for name in ("sum", "mean", "min", "max")),
        Workload("variance", {"ddof": 1}, values, [plain(torch.var)]),
        Workload(
            "histogram",
            {"bins": 100, "low": -4, "high": 4},
            values,
            [plain(partial(torch.histc, bins=100, min=-4, max=4))],
        ),
    ]


def regression() -> list[Workload]:
    def mse(outputs: int = 1) -> list[Peer]:
        each = {"multioutput": "raw_values"} if outputs > 1 else {}
        return [
            stateful(tm.MeanSquaredError, tmf.mean_squared_error, num_outputs=outputs),
            stateful(te.MeanSquaredError, tef.mean_squared_error, **each),
            sklearn(sk.mean_squared_error, **each),
        ]

    peers = {
        "mse": mse(),
        "rmse": [
            stateful(tm.MeanSquaredError, tmf.mean_squared_error, squared=False),
            sklearn(sk.root_mean_squared_error),
        ],
        "mae": [
            stateful(tm.MeanAbsoluteError, tmf.mean_absolute_error),
            sklearn(sk.mean_absolute_error),
        ],
        "mape": [
            stateful(tm.MeanAbsolutePercentageError, tmf.mean_absolute_percentage_error),
            sklearn(sk.mean_absolute_percentage_error),
        ],
        "bias": [plain(lambda p, t: (p - t).mean())],
        "max_error": [sklearn(sk.max_error)],
        "r2": [
            stateful(tm.R2Score, tmf.r2_score),
            stateful(te.R2Score, tef.r2_score),
            sklearn(sk.r2_score),
        ],
        "explained_variance": [
            stateful(tm.ExplainedVariance, tmf.explained_variance),
            sklearn(sk.explained_variance_score),
        ],
        "pearson": [stateful(tm.PearsonCorrCoef, tmf.pearson_corrcoef)],
        "spearman": [stateful(tm.SpearmanCorrCoef, tmf.spearman_corrcoef)],
    }
    psnr = [
        stateful(tm.image.PeakSignalNoiseRatio, tmf.image.peak_signal_noise_ratio, data_range=20.0),
        stateful(te.PeakSignalNoiseRatio, tef.peak_signal_noise_ratio, data_range=20.0),
    ]
    doubles = partial(pairs, dtype=torch.float64)
    kept = {"keep_axes": 1, "keep_shape": 8}
    return [
        *(Workload(name, {}, pairs, own) for name, own in peers.items()),
        *(Workload(name, {}, doubles, peers[name], "doubles") for name in ("mse", "r2")),
        Workload("mse", kept, lambda size: pairs(size, 8), mse(8), "8 outputs"),
        Workload("psnr", {"data_range": 20}, pairs, psnr),
    ]


def forecasts() -> list[Workload]:
    def correlation(p: Any, t: Any, climate: Any) -> Any:
        return tmf.pearson_corrcoef((p - climate).flatten(), (t - climate).flatten())

    def ranks(members: Any, truth: Any) -> Any:
        return (members < truth[:, None]).sum(1).bincount()

    norms: dict[str, Call] = {
        "l1": lambda x: x.abs().sum(),
        "l2": lambda x: x.square().sum().sqrt(),
        "linf": lambda x: x.abs().max(),
    }
    ensemble = {
        "crps": stateful(
            tm.regression.ContinuousRankedProbabilityScore,
            tmf.regression.continuous_ranked_probability_score,
        ),
        "spread": plain(lambda members, truth: members.var(1).mean().sqrt()),
        "rank_histogram": plain(ranks),
    }
    events = {
        "csi": stateful(tm.CriticalSuccessIndex, tmf.critical_success_index, threshold=11),
        "pod": plain(lambda p, t: (p[t >= 11] >= 11).float().mean()),
        "far": plain(lambda p, t: (t[p >= 11] < 11).float().mean()),
    }
    weighted = plain(lambda p, t, w: ((w * (p - t) ** 2).sum() / (w * t**2).sum()).sqrt())
    masked = plain(lambda p, t, mask: norms["l2"](torch.where(mask, p - t, 0)))
    return [
        *(Workload(n, {}, pairs, [plain(lambda p, t, f=f: f(p - t))]) for n, f in norms.items()),
        *(
            Workload(f"rel_{name}", {}, pairs, [plain(lambda p, t, f=f: f(p - t) / f(t))])
            for name, f in norms.items()
        ),
        Workload("rel_l2", {}, partial(fields, extra="weights"), [weighted], "weights by latitude"),
        Workload("l2", {}, partial(fields, extra="mask"), [masked], "a third masked"),
        Workload(
            "anomaly_correlation",
            {},
            partial(fields, extra="climatology"),
            [Peer("torchmetrics", correlation)],
        ),
        *(Workload(name, {"members": 20}, ensembles, [peer]) for name, peer in ensemble.items()),
        *(Workload(name, {"threshold": 11}, pairs, [peer]) for name, peer in events.items()),
    ]


def of_task(kind: str, function: str, classes: int | None, **options: Any) -> list[Peer]:
    """A metric of classes in torchmetrics, and in torcheval if that has it."""
    task, count = ("multiclass", {"num_classes": classes}) if classes else ("binary", {})
    own = getattr(tm.classification, task.title() + kind)
    once = getattr(tmf.classification, f"{task}_{function}")
    peers = [stateful(own, once, validate_args=False, **count, **options)]
    if kind == "AveragePrecision":
        kind, function = "AUPRC", "auprc"
    if hasattr(te, task.title() + kind) and set(options) <= {"average"}:
        once = getattr(tef, f"{task}_{function}")
        peers.append(stateful(getattr(te, task.title() + kind), once, **count, **options))
    return peers


def classification() -> list[Workload]:
    def row(metric: str, peers: list[Peer], classes: int = 10, **options: Any) -> Workload:
        make = partial(scores, classes=classes)
        return Workload(metric, {"classes": classes} | options, make, peers, f"{classes:,} classes")

    def macro(kind: str, function: str, classes: int = 10, **options: Any) -> list[Peer]:
        return of_task(kind, function, classes, average="macro", **options)

    def f1(classes: int) -> list[Peer]:
        return macro("F1Score", "f1_score", classes)

    def accuracy(classes: int, **options: Any) -> list[Peer]:
        return of_task("Accuracy", "accuracy", classes, average="micro", **options)

    def pixels(size: int) -> Batch:
        return scores(size, 19, *((8, 8) if size < 1 << 20 else (128, 256)), logits=True)

    top_5 = stateful(te.MulticlassAccuracy, tef.multiclass_accuracy, k=5)
    each = {"average": "macro", "num_labels": 20, "validate_args": False}
    multilabel = stateful(
        tm.classification.MultilabelF1Score, tmf.classification.multilabel_f1_score, **each
    )
    hamming = macro("HammingDistance", "hamming_distance")
    iou = macro("JaccardIndex", "jaccard_index", 19)
    bytes_in_runs = partial(label_pairs, classes=19, run=50, dtype=torch.uint8)
    return [
        *(row("accuracy", accuracy(classes), classes) for classes in (2, 10, 1000)),
        row("top_k", [*accuracy(1000, top_k=5), top_5], 1000),
        row("top_k_recall", macro("Recall", "recall", top_k=5))._replace(comparable=False),
        row("label_accuracy", hamming)._replace(comparable=False),
        row("balanced_accuracy", macro("Accuracy", "accuracy")),
        row("precision", macro("Precision", "precision")),
        row("recall", macro("Recall", "recall")),
        row("specificity", macro("Specificity", "specificity")),
        *(row("f1", f1(classes), classes) for classes in (10, 1000)),
        row("f1", f1(20_000)[1:], 20_000),  # torchmetrics fills 3 GB for each batch
        Workload("f1", {}, binary, of_task("F1Score", "f1_score", None), "binary"),
        Workload("f1", {"classes": 100}, partial(label_pairs, classes=100), f1(100), "labels"),
        Workload(
            "f1",
            {"classes": 20, "task": "multilabel"},
            lambda size: binary(size, 20),
            [multilabel],
            "multilabel",
        ),
        row("fbeta", macro("FBetaScore", "fbeta_score", beta=2.0), beta=2),
        row("jaccard", macro("JaccardIndex", "jaccard_index")),
        row("mcc", of_task("MatthewsCorrCoef", "matthews_corrcoef", 10)),
        row("kappa", of_task("CohenKappa", "cohen_kappa", 10)),
        row(
            "kappa", of_task("CohenKappa", "cohen_kappa", 1000, weights="quadratic"), 1000
        )._replace(
            options={"classes": 1000, "weighting": "quadratic"}, remark="1,000 classes, quadratic"
        ),
        *(
            row("confusion_matrix", of_task("ConfusionMatrix", "confusion_matrix", count), count)
            for count in (10, 1000)
        ),
        Workload("mean_iou", {"classes": 19}, pixels, iou, "19 logits"),
        Workload("mean_iou", {"classes": 19}, bytes_in_runs, iou, "maps of bytes"),
        Workload("dice", {"classes": 19}, pixels, f1(19)[:1], "19 logits"),
        Workload("pixel_accuracy", {"classes": 19}, pixels, accuracy(19)[:1], "19 logits"),
    ]


def probabilities() -> list[Workload]:
    def tokens(size: int) -> Batch:
        batch = scores(size, 20_000, logits=True)
        return {name: array[:, None] for name, array in batch.items()}

    floats = partial(binary, dtype=torch.float32)
    ten = partial(scores, classes=10)
    entropy = stateful(te.BinaryNormalizedEntropy, tef.binary_normalized_entropy)
    calibration = of_task("CalibrationError", "calibration_error", None)
    perplexity = [
        stateful(tm.text.Perplexity, tmf.text.perplexity),
        stateful(te.Perplexity, tef.perplexity),
    ]
    binned = stateful(
        te.BinaryBinnedPrecisionRecallCurve, tef.binary_binned_precision_recall_curve, threshold=200
    )
    auroc = [*of_task("AUROC", "auroc", None), sklearn(sk.roc_auc_score)]
    return [
        Workload("log_loss", {}, floats, [entropy, sklearn(sk.log_loss)], comparable=False),
        Workload("brier", {}, floats, [sklearn(sk.brier_score_loss)]),
        Workload("calibration_error", {}, binary, calibration, comparable=False),
        Workload("reliability", {}, binary, calibration),
        Workload(
            "perplexity", {"classes": 20_000, "logits": True}, tokens, perplexity, "20,000 logits"
        ),
        Workload("auroc", {}, binary, auroc),
        Workload("auroc", {"classes": 10}, ten, of_task("AUROC", "auroc", 10), "10 classes"),
        Workload("auroc", {"thresholds": 200}, binary, [binned], "200 thresholds", False),
        Workload(
            "average_precision", {}, binary, of_task("AveragePrecision", "average_precision", None)
        ),
        Workload("roc", {}, binary, [*of_task("ROC", "roc", None), sklearn(sk.roc_curve)]),
        Workload(
            "pr_curve", {}, binary, of_task("PrecisionRecallCurve", "precision_recall_curve", None)
        ),
    ]


def retrieval() -> list[Workload]:
    def precision(p: Any, t: Any) -> Any:
        return tef.retrieval_precision(p.squeeze(0), t.squeeze(0), 10, num_tasks=len(p)).mean()

    kinds = {
        "precision_at_k": tm.retrieval.RetrievalPrecision,
        "recall_at_k": tm.retrieval.RetrievalRecall,
        "mrr": tm.retrieval.RetrievalMRR,
        "map": tm.retrieval.RetrievalMAP,
        "ndcg": tm.retrieval.RetrievalNormalizedDCG,
    }
    top = {"k": 10}
    return [
        Workload("precision_at_k", top, rankings, [Peer("torcheval", precision)], "rows"),
        Workload("ndcg", top, rankings, [sklearn(sk.ndcg_score, k=10, ignore_ties=True)], "rows"),
        *(
            Workload(name, top, with_ids, [stateful(kind, top_k=10)], "shuffled ids")
            for name, kind in kinds.items()
        ),
    ]


def workloads() -> list[Workload]:
    families = aggregates, regression, forecasts, classification, probabilities, retrieval
    return [workload for family in families for workload in family()]
