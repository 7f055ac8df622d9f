"""What the pages on moving from other libraries say of those libraries and of Metrikos."""

import warnings

import numpy as np
import pytest
from programs import output
from sklearn import metrics as sk

NAN = np.nan


@pytest.fixture
def ours(tmp_path):
    def evaluate(metric, *options, **arrays):
        for name, values in arrays.items():
            np.save(tmp_path / name, values)
            options += (f"--{name}", tmp_path / f"{name}.npy")
        return np.array(output("eval", "--metric", metric, *options)[metric], dtype=float)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield evaluate


def same(a, b):
    return np.asarray(a).shape == np.asarray(b).shape and np.allclose(a, b, 1e-7, 0, equal_nan=True)


def macro_recall(target, preds):
    return sk.recall_score(target, preds, average="macro")


def macro_precision(target, preds):
    return sk.precision_score(target, preds, average="macro")


def top_1(target, preds):
    return sk.top_k_accuracy_score(target, preds, k=1, labels=[0, 1, 2])


def linear_kappa(target, preds):
    return sk.cohen_kappa_score(target, preds, weights="linear")


@pytest.mark.parametrize(
    ("metric", "peer", "target", "preds", "theirs", "expected"),
    [
        ("precision:classes=3", macro_precision, [0, 1, 2], [0, 1, 1], 0.5, 0.5),
        ("recall:classes=3", macro_recall, [0, 1, 1], [0, 1, 2], 0.5, 0.75),
        ("recall:classes=3:zero_division=0", macro_recall, [0, 1, 1], [0, 1, 2], 0.5, 0.5),
        ("mcc", sk.matthews_corrcoef, [0, 1], [1, 1], 0, NAN),
        ("average_precision", sk.average_precision_score, [0, 0], [0.2, 0.3], 0, NAN),
        ("r2", sk.r2_score, [1, 1], [1, 1], 1, NAN),
        ("explained_variance", sk.explained_variance_score, [1, 1], [1, 2], 0, NAN),
        ("mape", sk.mean_absolute_percentage_error, [0, 1], [1, 1], 2.0**51, np.inf),
        ("rmse", sk.root_mean_squared_error, [[0, 0]], [[3, 4]], 3.5, 12.5**0.5),
        ("top_k:k=1", top_1, [0], [[0.4, 0.4, 0.2]], 0, 1),
        (
            "accuracy:task=multilabel:class_axis=1",
            sk.accuracy_score,
            [[1, 0], [1, 1]],
            [[1, 0]] * 2,
            0.5,
            0.75,
        ),
        ("log_loss", sk.log_loss, [1, 0], np.float32([0, 0]), np.log(2**11.5), np.log(2**26)),
        ("brier:class_axis=1", sk.brier_score_loss, [1, 0], [[0.2, 0.8], [0.6, 0.4]], 0.1, 0.2),
        ("ndcg", sk.ndcg_score, [[1, 0]], [[0.5, 0.5]], (1 + 1 / np.log2(3)) / 2, 1 / np.log2(3)),
        ("ndcg", sk.ndcg_score, [[0, 0], [1, 0]], [[0.5, 0.4]] * 2, 0.5, 1),
        ("kappa:classes=4:weighting=linear", linear_kappa, [0, 3, 1], [1, 3, 3], 1 / 4, 4 / 13),
        (
            "confusion_matrix:classes=3",
            sk.confusion_matrix,
            [0, 2],
            [0, 2],
            np.eye(2),
            np.diag([1, 0, 1]),
        ),
    ],
)
def test_differences_from_scikit_learn(ours, metric, peer, target, preds, theirs, expected):
    assert same(peer(target, preds), theirs)
    assert same(ours(metric, preds=preds, target=target), expected)


@pytest.fixture
def weather():
    """Whole numbers, so that members tie with the target, and values fall on thresholds."""
    xarray = pytest.importorskip("xarray")
    random = np.random.default_rng(0)
    target = xarray.DataArray(random.integers(0, 6, (8, 5)) * 1.0, dims=["time", "lat"])
    members = xarray.DataArray(
        random.integers(0, 6, (8, 4, 5)) * 1.0, dims=["time", "member", "lat"]
    )
    weights = xarray.DataArray(random.uniform(1, 2, 5), dims=["lat"])
    return members.isel(member=0), target, members, weights


def test_agreement_with_scores(ours, weather):
    scores = pytest.importorskip("scores")
    preds, target, members, weights = weather
    arrays = {"preds": preds, "target": target}
    weighted = arrays | {"weights": weights.values[None]}
    for name, peer in [("mse", "mse"), ("rmse", "rmse"), ("mae", "mae"), ("bias", "additive_bias")]:
        function = getattr(scores.continuous, peer)
        assert same(ours(name, **weighted), function(preds, target, weights=weights))
        by_latitude = function(preds, target, preserve_dims=["lat"])
        assert same(ours(name, "--keep-axes", 1, **arrays), by_latitude)
    assert same(ours("r2:outputs=1", **arrays), scores.continuous.nse(preds, target))
    for name in ("pearson", "spearman"):
        peer = getattr(scores.continuous.correlation, name + "r")
        assert same(ours(name + ":outputs=1", **arrays), peer(preds, target))
    for name, method in [("crps", "ecdf"), ("crps:fair", "fair")]:
        peer = scores.probability.crps_for_ensemble(members, target, "member", method=method)
        assert same(ours(name, preds=members, target=target), peer)
    histogram = ours("rank_histogram", preds=members, target=target)
    assert same(
        histogram / target.size, scores.probability.rank_histogram(members, target, "member")
    )
    operator = scores.categorical.ThresholdEventOperator(default_event_threshold=3)
    table = operator.make_contingency_manager(preds, target)
    assert same(ours("csi:threshold=3", **arrays), table.critical_success_index())
    assert same(ours("pod:threshold=3", **arrays), table.probability_of_detection())
    assert same(ours("far:threshold=3", **arrays), table.false_alarm_ratio())

    gappy = target.where(target > 0)
    masked = ours("mse", preds=preds, target=gappy, mask=gappy.notnull())
    assert same(masked, scores.continuous.mse(preds, gappy))


def test_agreement_with_xskillscore(ours, weather):
    xs = pytest.importorskip("xskillscore")
    preds, target, members, weights = weather
    arrays = {"preds": preds, "target": target}
    everywhere = weights.broadcast_like(target)
    for name, peer in [("mse", xs.mse), ("rmse", xs.rmse), ("mae", xs.mae), ("bias", xs.me)]:
        expected = peer(preds, target, weights=everywhere)
        assert same(ours(name, **arrays, weights=everywhere), expected)
    assert same(ours("r2:outputs=1", **arrays), xs.r2(target, preds))
    assert same(ours("pearson:outputs=1", **arrays), xs.pearson_r(preds, target))
    assert same(ours("spearman:outputs=1", **arrays), xs.spearman_r(preds, target))
    assert same(ours("mape", preds=preds, target=target + 1), xs.mape(target + 1, preds))
    assert np.isfinite(xs.mape(target, preds)) and ours("mape", **arrays) == np.inf
    assert same(ours("crps", preds=members, target=target), xs.crps_ensemble(target, members))
    untied = ours("rank_histogram", preds=members, target=target + 0.5)
    assert same(untied, xs.rank_histogram(target + 0.5, members))
    edges = np.array([-np.inf, 3, np.inf])
    table = xs.Contingency(target, preds, edges, edges, dim=["time", "lat"])
    assert same(ours("csi:threshold=3", **arrays), table.threat_score())
    assert same(ours("pod:threshold=3", **arrays), table.hit_rate())
    assert same(ours("far:threshold=3", **arrays), table.false_alarm_ratio())
