"""What the metrics must equal: scikit-learn, SciPy, exact fractions, or a plain definition.

Each function takes flat arrays of the samples that count, and returns results by metric.
"""

import math
from fractions import Fraction

import numpy as np
from scipy import special, stats
from sklearn import metrics as sk

NAN = math.nan


def exact(values):
    """Integers in units of 2^-200, which all test data are. They are faster than fractions."""
    integers = [int(value) for value in np.ldexp(np.asarray(values, float), 200)]
    return np.array(integers, dtype=object)


def total(*factors):
    return Fraction(int(math.prod(factors).sum()), 2 ** (200 * len(factors)))


def cosine(ab, aa, bb):
    return math.copysign(math.sqrt(ab * ab / (aa * bb)), ab)


def aggregates(p, w):
    x, u = exact(p), exact(w)
    weight, first, second = total(u), total(u, x), total(u, x, x)
    scatter = second - first**2 / weight
    counts = np.histogram(p, np.linspace(-2, 3, 8), weights=w.astype(np.longdouble))[0]
    return {
        "sum": first,
        "mean": first / weight,
        "variance": scatter / weight,
        "variance:ddof=1": scatter / (weight - 1),
        "min": p.min(),
        "max": p.max(),
        "histogram:bins=7:low=-2:high=3": {
            "counts": counts,
            "edges": np.linspace(-2, 3, 8),
            "below": math.fsum(w[p < -2]),
            "above": math.fsum(w[p > 3]),
        },
    }


def covariance(u, x, y):
    return total(u, x, y) - total(u, x) * total(u, y) / total(u)


def fits(p, t, w):
    x, y, u = exact(p), exact(t), exact(w)
    return {
        "r2": 1 - total(u, x - y, x - y) / covariance(u, y, y),
        "explained_variance": 1 - covariance(u, x - y, x - y) / covariance(u, y, y),
        "pearson": cosine(covariance(u, x, y), covariance(u, x, x), covariance(u, y, y)),
    }


def errors(p, t, w):
    e, y, u = exact(p) - exact(t), exact(t), exact(w)
    weight, l1, squares, largest = total(u), total(u, abs(e)), total(u, e, e), abs(p - t).max()
    return fits(p, t, w) | {
        "mse": squares / weight,
        "rmse": math.sqrt(squares / weight),
        "mae": l1 / weight,
        "mape": sk.mean_absolute_percentage_error(t, p, sample_weight=w),
        "bias": total(u, e) / weight,
        "max_error": largest,
        "psnr:data_range=255": 10 * math.log10(255**2 * weight / squares),
        "l1": l1,
        "l2": math.sqrt(squares),
        "linf": largest,
        "rel_l1": l1 / total(u, abs(y)),
        "rel_l2": math.sqrt(squares / total(u, y, y)),
        "rel_linf": largest / abs(t).max(),
    }


def spearman(p, t, _w):
    return {"spearman": stats.spearmanr(p, t).statistic}


def outputs(p, t, _w):
    pairs = list(zip(p.T, t.T, strict=True))
    return {
        "r2": sk.r2_score(t, p),
        "explained_variance": sk.explained_variance_score(t, p),
        "mse": sk.mean_squared_error(t, p),
        "pearson": np.mean([stats.pearsonr(*pair).statistic for pair in pairs]),
        "spearman": np.mean([stats.spearmanr(*pair).statistic for pair in pairs]),
    }


def fields(p, t, w, climatology):
    x, y, u = exact(p - climatology), exact(t - climatology), exact(w)
    hit, forecast, seen = (math.fsum(w[e]) for e in ((p >= 1) & (t >= 1), p >= 1, t >= 1))
    return errors(p, t, w) | {
        "anomaly_correlation": fits(p - climatology, t - climatology, w)["pearson"],
        "anomaly_correlation:centered=false": cosine(
            total(u, x, y), total(u, x, x), total(u, y, y)
        ),
        "csi:threshold=1": hit / (forecast + seen - hit),
        "pod:threshold=1": hit / seen,
        "far:threshold=1": 1 - hit / forecast,
    }


def ensembles(p, t, w):
    size = p.shape[1]
    error = abs(p - t[:, None]).mean(1)
    pairs = abs(p[:, :, None] - p[:, None, :]).sum((1, 2))
    below, tied = (p < t[:, None]).sum(1), (p == t[:, None]).sum(1)
    shares = [w / (tied + 1) * ((below <= r) & (r <= below + tied)) for r in range(size + 1)]
    return {
        "crps": np.average(error - pairs / (2 * size**2), weights=w),
        "crps:fair": np.average(error - pairs / (2 * size * (size - 1)), weights=w),
        "spread": math.sqrt(np.average((p - p[:, :1]).var(1, ddof=1), weights=w)),
        "rank_histogram": [math.fsum(share) for share in shares],
    }


def of_labels(guess, t, w, averages, **options):
    """The metrics that take `average`. Without one, scikit-learn's default is the same as ours."""
    results = {}
    for average in averages:
        suffix = f":average={average}" if average else ""
        kind = {"": "binary", "none": None}.get(average, average)
        given = {"average": kind, "sample_weight": w, **options}
        results |= {
            "precision" + suffix: sk.precision_score(t, guess, zero_division=0, **given),
            "precision:zero_division=nan" + suffix: sk.precision_score(
                t, guess, zero_division=NAN, **given
            ),
            "recall" + suffix: sk.recall_score(t, guess, zero_division=NAN, **given),
            "f1" + suffix: sk.f1_score(t, guess, zero_division=NAN, **given),
            "dice" + suffix: sk.f1_score(t, guess, zero_division=NAN, **given),
            "fbeta:beta=2" + suffix: sk.fbeta_score(t, guess, beta=2, zero_division=NAN, **given),
            "jaccard" + suffix: sk.jaccard_score(t, guess, **given),
        }
    return results


def of_exclusive_labels(guess, t, w):
    tn, fp = sk.multilabel_confusion_matrix(t, guess, sample_weight=w)[:, 0].T
    return {
        "accuracy": sk.accuracy_score(t, guess, sample_weight=w),
        "pixel_accuracy": sk.accuracy_score(t, guess, sample_weight=w),
        "balanced_accuracy": sk.balanced_accuracy_score(t, guess, sample_weight=w),
        "specificity:average=macro": np.mean(tn / (tn + fp)),
        "mean_iou": sk.jaccard_score(t, guess, average="macro", sample_weight=w),
        "mcc": sk.matthews_corrcoef(t, guess, sample_weight=w),
        "kappa": sk.cohen_kappa_score(t, guess, sample_weight=w),
    }


def calibration(confidence, right, w):
    bins = np.minimum(np.digitize(confidence, np.linspace(0, 1, 16)) - 1, 14)
    groups = [bins == b for b in np.unique(bins)]
    shares = np.array([w[g].sum() for g in groups]) / w.sum()
    gaps = np.array([abs(math.fsum((confidence - right)[g] * w[g])) / w[g].sum() for g in groups])
    weights = np.bincount(bins, w, 15)
    with np.errstate(invalid="ignore"):
        means = [np.bincount(bins, values * w, 15) / weights for values in (confidence, right)]
    return {
        "reliability": {"confidence": means[0], "accuracy": means[1], "weights": weights},
        "calibration_error": shares @ gaps,
        "calibration_error:norm=l2": math.sqrt(shares @ gaps**2),
        "calibration_error:norm=max": gaps.max(),
    }


def snapped(probabilities):
    """A binned curve is the exact one of scores that are rounded down to a threshold."""
    thresholds = np.linspace(0, 1, 21)
    return thresholds[np.digitize(probabilities, thresholds) - 1]


def areas(scores, probabilities, truth, w, averages):
    results = {}
    for name, area in [
        ("auroc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
    ]:
        for average in averages:
            suffix = f":average={average}" if average else ""
            given = {
                "average": {"": "macro", "none": None}.get(average, average),
                "sample_weight": w,
            }
            results[name + suffix] = area(truth, scores, **given)
            results[name + ":thresholds=21" + suffix] = area(truth, snapped(probabilities), **given)
    return results


def curves(scores, truth, w):
    roc, pr = [], []
    for score, positive in zip(scores.T, truth.T, strict=True):
        roc.append(sk.roc_curve(positive, score, sample_weight=w, drop_intermediate=False))
        precision, recall, thresholds = sk.precision_recall_curve(positive, score, sample_weight=w)
        pr.append((precision[::-1], recall[::-1], np.append(thresholds, np.inf)[::-1]))
    offsets = {"offsets": np.cumsum([0] + [len(curve[0]) for curve in roc])}
    return {
        "roc": dict(zip(["fpr", "tpr", "thresholds"], np.hstack(roc), strict=True)) | offsets,
        "pr_curve": dict(zip(["precision", "recall", "thresholds"], np.hstack(pr), strict=True))
        | offsets,
    }


def binary(scores, t, w, logits=False):
    p = special.expit(scores) if logits else scores
    guess = (scores > (0 if logits else 0.5)).astype(int)
    losses = np.logaddexp(0, np.where(t, -scores, scores))
    thresholds = np.append(np.inf, np.linspace(0, 1, 21)[::-1])
    rates = [[np.average(p[t == c] >= x, weights=w[t == c]) for x in thresholds] for c in (0, 1)]
    return (
        of_labels(guess, t, w, ["", "macro", "none"])
        | of_exclusive_labels(guess, t, w)
        | calibration(p, t, w)
        | areas(scores, p, t, w, [""])
        | curves(scores[:, None], t[:, None], w)
        | {
            "confusion_matrix": sk.confusion_matrix(t, guess, sample_weight=w),
            "f1:threshold=0.25": sk.f1_score(t, p > 0.25, sample_weight=w),
            "log_loss": np.average(losses, weights=w)
            if logits
            else sk.log_loss(t, p, sample_weight=w),
            "brier": sk.brier_score_loss(t, p, sample_weight=w),
            "roc:thresholds=21": {
                "fpr": rates[0],
                "tpr": rates[1],
                "thresholds": thresholds,
                "offsets": [0, 22],
            },
        }
    )


def labels(guess, t, w):
    averages = ["micro", "macro", "weighted", "none"]
    return of_labels(guess, t, w, averages) | of_exclusive_labels(guess, t, w)


def label_matrix(guess, t, w):
    return labels(guess, t, w) | {
        "confusion_matrix": sk.confusion_matrix(t, guess, sample_weight=w),
        "kappa:weighting=linear": sk.cohen_kappa_score(t, guess, weights="linear", sample_weight=w),
        "kappa:weighting=quadratic": sk.cohen_kappa_score(
            t, guess, weights="quadratic", sample_weight=w
        ),
    }


def segmentation(scores, t, w):
    return labels(scores.argmax(1), t, w)


def multiclass(scores, t, w, logits=False, ranked=True):
    p = special.softmax(scores, 1) if logits else scores
    truth = np.eye(p.shape[1], dtype=int)[t]
    logs = special.log_softmax(scores, 1) if logits else np.log(np.maximum(p, 2.0**-52))
    loss = -np.average(logs[truth == 1], weights=w)
    top = np.argsort(-scores, axis=1, kind="stable")[:, :3]
    results = label_matrix(scores.argmax(1), t, w) | calibration(p.max(1), scores.argmax(1) == t, w)
    results |= {
        "top_k:k=3": np.average((top == t[:, None]).any(1), weights=w),
        "top_k_recall:k=3": np.mean(
            [np.average((top[t == c] == c).any(1), weights=w[t == c]) for c in np.unique(t)]
        ),
        "log_loss": loss,
        "perplexity": math.exp(loss),
        "brier": np.average(((p - truth) ** 2).sum(1), weights=w),
    }
    if ranked:
        results |= areas(logs if logits else p, p, truth, w, ["", "micro", "weighted", "none"])
    return results if logits or not ranked else results | curves(p, truth, w)


def multilabel(p, t, w):
    guess = (p > 0.5).astype(int)
    flat = (t.ravel(), guess.ravel())
    each = np.repeat(w, p.shape[1])
    columns = list(zip(t.T, guess.T, strict=True))
    return (
        of_labels(guess, t, w, ["micro", "macro", "weighted", "none"])
        | areas(p, p, t, w, ["", "micro", "weighted", "none"])
        | {
            "accuracy": 1 - sk.hamming_loss(t, guess, sample_weight=w),
            "label_accuracy:average=none": [
                sk.accuracy_score(*c, sample_weight=w) for c in columns
            ],
            "balanced_accuracy": np.mean(
                [sk.balanced_accuracy_score(*c, sample_weight=w) for c in columns]
            ),
            "mcc": sk.matthews_corrcoef(*flat, sample_weight=each),
            "confusion_matrix": sk.multilabel_confusion_matrix(t, guess, sample_weight=w),
            "log_loss": sk.log_loss(t.ravel(), p.ravel(), sample_weight=each),
        }
    )


def retrieval(p, t, _w, queries):
    order = np.lexsort((t, -p, queries))
    rankings = np.split(t[order], np.flatnonzero(np.diff(queries[order])) + 1)
    results = {}
    for k, suffix in [(None, ""), (4, ":k=4")]:
        rows = []
        for gains in rankings:
            hits = np.flatnonzero(gains[:k]) + 1
            if not gains.any():
                rows.append([0, NAN, NAN, NAN, NAN])
                continue
            precisions = np.arange(1, len(hits) + 1) / hits
            dcg, ideal = (
                g[:k] @ (1 / np.log2(np.arange(len(g[:k])) + 2)) for g in (gains, -np.sort(-gains))
            )
            rows.append(
                [
                    len(hits) / (k or len(gains)),
                    len(hits) / np.count_nonzero(gains),
                    precisions[0] if len(hits) else 0,
                    precisions.mean() if len(hits) else 0,
                    dcg / ideal,
                ]
            )
        names = [name + suffix for name in ["precision_at_k", "recall_at_k", "mrr", "map", "ndcg"]]
        results |= dict(zip(names, np.nanmean(rows, 0), strict=True))
        results[f"map{suffix}:zero_division=0"] = np.nan_to_num(rows)[:, 3].mean()
    return results
