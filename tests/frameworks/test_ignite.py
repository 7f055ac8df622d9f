"""Each class runs on an engine beside ignite's own, and must give its values."""

import copy
import io

import ignite.metrics
import ignite.metrics.regression
import pytest
import torch
from ignite.engine import Engine
from ignite.exceptions import NotComputableError
from test_torchmetrics import DATA as TENSORS
from test_torchmetrics import C, assert_close, detection_data

import metrikos
import metrikos.ignite as ours

DATA = TENSORS | {
    "labels": tuple(tensor.round().long() for tensor in TENSORS["binary"]),
    "label columns": tuple(tensor.round().long()[:, None] for tensor in TENSORS["binary"]),
    "flags": tuple(tensor.round().long() for tensor in TENSORS["multilabel"]),
    "classes": (TENSORS["multiclass"][0].argmax(1), TENSORS["multiclass"][1]),
    "class column": (TENSORS["multiclass"][0], TENSORS["multiclass"][1][:, None]),
    "with void": (TENSORS["mixed"][0], TENSORS["mixed"][1].where(TENSORS["mixed"][1] != 1, 255)),
}


def cases():
    for data in "labels", "label columns", "multiclass", "mixed", "flags":
        same = {"is_multilabel": data == "flags"}
        yield "Accuracy", same, data
        for average in False, None, True, "micro", "weighted":
            yield "Precision", same | {"average": average}, data
        yield "Recall", same, data
    for data in "labels", "multiclass":
        yield "Fbeta", {"beta": 2}, data
        yield "Fbeta", {"beta": 0.5, "average": False}, data
    for data in "multiclass", "class column":
        yield "TopKCategoricalAccuracy", {"k": 2}, data
    for average in None, "samples", "recall", "precision":
        yield "ConfusionMatrix", {"num_classes": C, "average": average}, "with void"
    for name in "ROC_AUC", "AveragePrecision":
        yield name, {}, "binary"
        yield name, {}, "multilabel"
    yield "CohenKappa", {"weights": "linear", "num_classes": C}, "classes"
    yield "MatthewsCorrCoef", {}, "labels"
    for name in "MeanSquaredError", "RootMeanSquaredError", "MeanAbsoluteError":
        yield name, {}, "columns"
    for name in [
        "R2Score",
        "MeanError",
        "MaximumAbsoluteError",
        "PearsonCorrelation",
        "SpearmanRankCorrelation",
    ]:
        yield name, {}, "column"
    yield "Loss", {"loss_fn": torch.nn.functional.cross_entropy}, "multiclass"
    for part in lambda out: out[0], lambda out: out[0][0], lambda out: out[0].sum().item():
        yield "Average", {"output_transform": part}, "columns"


def run(batches, epochs=2, **metrics):
    engine = Engine(lambda engine, batch: batch)
    for name, metric in metrics.items():
        metric.attach(engine, name)
    return engine.run(batches, epochs).metrics


def batches_of(data):
    return list(zip(*(tensor.split(7) for tensor in DATA[data]), strict=True))


@pytest.mark.parametrize(("name", "options", "data"), list(cases()))
def test_same_values(name, options, data):
    kind = getattr(ignite.metrics, name, None) or getattr(ignite.metrics.regression, name)
    metric = getattr(ours, name)(**options)
    with pytest.raises(NotComputableError):
        metric.compute()
    values = run(batches_of(data), ours=metric, theirs=kind(**options))
    assert type(values["ours"]) is type(values["theirs"]) or isinstance(values["ours"], float)
    assert_close(values["ours"], values["theirs"])


def test_detection():
    preds, target = detection_data(3)
    for image in preds + target:
        corner, size = image["boxes"].split(2, 1)
        image["bbox"] = torch.cat([corner, corner + size], 1)
    batches = [(preds[:5], target[:5]), (preds[5:], target[5:])]
    options = {
        "iou_thresholds": [0.5, 0.25],
        "rec_thresholds": [0, 0.25, 0.5],
        "area_range": "large",
    }
    for name, own in (
        ("ObjectDetectionAvgPrecisionRecall", options),
        ("CommonObjectDetectionMetrics", {}),
    ):
        metric, reference = (getattr(module, name)(**own) for module in (ours, ignite.metrics))
        values = run(batches, 1, ours=metric, theirs=reference)
        # ignite rounds its recall points to float32, which moves some of them past a recall.
        assert values["ours"] == pytest.approx(values["theirs"], abs=1e-6 if own else 5e-3)


def test_any_metric_attaches():
    metric = ours.Attached(metrikos.Collection(["rel_l2", "mae"]))
    preds, target = DATA["columns"]
    assert run(batches_of("columns"), errors=metric)["errors"] == pytest.approx(
        {
            "rel_l2": ((preds - target).norm() / target.norm()).item(),
            "mae": (preds - target).abs().mean().item(),
        }
    )


def test_checkpoints_and_copies():
    def make():
        return ours.Precision(), (ours.Recall() + ours.Accuracy()).mean()

    for saved, loaded in zip(make(), make(), strict=True):
        saved.update(DATA["multiclass"])
        file = io.BytesIO()
        torch.save(saved.state_dict(), file)
        loaded.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        assert_close(copy.deepcopy(loaded).compute(), saved.compute())
    with pytest.raises(metrikos.InputError, match="not a state"):
        ours.Accuracy().load_state_dict(ignite.metrics.Accuracy().state_dict())


def test_other_backends_are_not_taken_for_one_rank(monkeypatch):
    monkeypatch.setattr(ignite.distributed, "backend", lambda: "horovod")
    with pytest.raises(metrikos.InputError, match="horovod"):
        ours.Accuracy().compute()
