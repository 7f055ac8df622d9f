"""Each class is built with the same arguments as torchmetrics' own, and must give its values."""

import copy
import inspect
import io
import pickle

import coco_data
import numpy as np
import pytest
import torch
import torchmetrics
import torchmetrics.detection
import torchmetrics.segmentation
from batches import per_image

import metrikos
import metrikos.torchmetrics as ours
from metrikos.torchmetrics.classification import BinaryAUROC, MulticlassAccuracy

torch.manual_seed(0)
N, C = 120, 4
LABELS = torch.randint(C, [N])
FLAGS = torch.randint(2, [N, C])
REAL = torch.randn(N, 3, dtype=torch.float64)
MAPS = torch.randint(C - 1, [2, 12, 5, 5]) + (torch.rand(2, 12, 1, 1) < 0.3)
ONE_HOT = torch.nn.functional.one_hot(MAPS).movedim(-1, 2)
DATA = {
    "binary": ((torch.randn(N) + FLAGS[:, 0]).sigmoid().double(), FLAGS[:, 0]),
    "multiclass": ((torch.randn(N, C) + torch.eye(C)[LABELS]).double().softmax(1), LABELS),
    "multilabel": ((torch.randn(N, C) + FLAGS).sigmoid().double(), FLAGS),
    "columns": (REAL + torch.randn(N, 3), REAL),
    "column": (REAL[:, 0] + torch.randn(N), REAL[:, 0]),
    "values": (REAL,),
    "weighted": (REAL, torch.rand(N, 1)),
    "ensemble": (REAL, REAL.mean(1) + torch.randn(N)),
    "tokens": (torch.randn(N, 6, 9), torch.randint(9, [N, 6])),
    "queries": (torch.rand(N), (torch.rand(N) < 0.2).long(), torch.randint(15, [N])),
    "index": tuple(MAPS),
    "one-hot": tuple(ONE_HOT),
    "mixed": (ONE_HOT[0] + torch.rand(ONE_HOT[0].shape), MAPS[1]),
}
for task in "binary", "multiclass", "multilabel":
    scores, labels = DATA[task]
    DATA[f"{task} with gaps"] = scores, labels.where(torch.rand(labels.shape) < 0.8, -1)
COUNT = {"binary": {}, "multiclass": {"num_classes": C}, "multilabel": {"num_labels": C}}
SCORES = ["Accuracy", "Precision", "Recall", "Specificity", "F1Score", "JaccardIndex"]
AVERAGES = [{"average": average} for average in ("micro", "macro", "weighted", None)]


def cases():
    def by_task(name, variants=({},), tasks=COUNT):
        for task in tasks:
            for options in variants:
                yield f"classification.{name}", {"task": task, **COUNT[task], **options}, task

    for name in SCORES:
        yield from by_task(name, [{}, {"threshold": 0.3}, *AVERAGES])
    yield from by_task("FBetaScore", [{}, {"beta": 2.0, "average": "macro"}])
    yield from by_task("Accuracy", [{"top_k": 2} | one for one in AVERAGES], ["multiclass"])
    yield from by_task("Accuracy", [{"ignore_index": 0}], ["multiclass"])
    yield from by_task("MatthewsCorrCoef")
    for name in *SCORES, "FBetaScore", "MatthewsCorrCoef", "ConfusionMatrix", "AUROC", "ROC":
        for task, count in COUNT.items():
            yield (
                f"classification.{name}",
                {"task": task, "ignore_index": -1, **count},
                f"{task} with gaps",
            )
    yield from by_task("ConfusionMatrix", [{"normalize": n} for n in (None, "true", "pred", "all")])
    exclusive = ["binary", "multiclass"]
    yield from by_task("CohenKappa", [{}, {"weights": "quadratic"}], exclusive)
    yield from by_task("CalibrationError", [{}, {"n_bins": 5, "norm": "max"}], exclusive)
    for name in "AUROC", "AveragePrecision":
        yield from by_task(name, [{}, {"thresholds": 11}, *AVERAGES[2:]])
    for name in "ROC", "PrecisionRecallCurve":
        yield from by_task(name, [{}, {"thresholds": 11}])
    for name in "MeanSquaredError", "MeanAbsoluteError", "PearsonCorrCoef", "SpearmanCorrCoef":
        yield f"regression.{name}", {}, "column"
        yield f"regression.{name}", {"num_outputs": 3}, "columns"
    for name in "R2Score", "ExplainedVariance":
        yield f"regression.{name}", {}, "column"
        yield f"regression.{name}", {}, "columns"
        yield f"regression.{name}", {"multioutput": "raw_values"}, "columns"
    yield "regression.MeanSquaredError", {"squared": False}, "columns"
    yield "regression.MeanAbsolutePercentageError", {}, "columns"
    yield "regression.WeightedMeanAbsolutePercentageError", {}, "columns"
    yield "regression.CriticalSuccessIndex", {"threshold": 0.2}, "columns"
    yield "regression.ContinuousRankedProbabilityScore", {}, "ensemble"
    yield "image.PeakSignalNoiseRatio", {"data_range": 4.0}, "columns"
    yield "image.PeakSignalNoiseRatio", {"data_range": (-1.0, 1.0)}, "columns"
    yield "text.Perplexity", {"ignore_index": 3}, "tokens"
    for name in "SumMetric", "MeanMetric", "MinMetric", "MaxMetric":
        yield f"aggregation.{name}", {}, "values"
    yield "aggregation.MeanMetric", {}, "weighted"
    for name in "MAP", "MRR", "NormalizedDCG", "Recall", "Precision":
        yield f"retrieval.Retrieval{name}", {"top_k": 3}, "queries"
    for action in "pos", "skip":
        yield "retrieval.RetrievalMAP", {"empty_target_action": action}, "queries"
    for form in "index", "one-hot", "mixed":
        for background in True, False:
            same = {"num_classes": C, "input_format": form, "include_background": background}
            for per_class in True, False:
                yield "segmentation.MeanIoU", same | {"per_class": per_class}, form
            for average in AVERAGES:
                for level in "samplewise", "global":
                    yield (
                        "segmentation.DiceScore",
                        same | average | {"aggregation_level": level},
                        form,
                    )


def classes_named(path):
    module, name = path.split(".")
    return getattr(getattr(ours, module), name), getattr(getattr(torchmetrics, module), name)


def assert_close(got, expected):
    torch.testing.assert_close(
        got, expected, rtol=2e-6, atol=2e-6, check_dtype=False, equal_nan=True
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("path", "options", "data"), list(cases()), ids=str)
def test_same_values(path, options, data):
    metric, reference = (kind(**options) for kind in classes_named(path))
    assert isinstance(metric, torchmetrics.Metric)
    assert type(metric).__name__ == type(reference).__name__
    first, second = zip(*(tensor.chunk(2) for tensor in DATA[data]), strict=True)
    metric.update(*first)
    reference.update(*first)
    metric, reference = pickle.loads(pickle.dumps(metric)), copy.deepcopy(reference)
    for got, expected in (
        (metric(*second), reference(*second)),
        (metric.compute(), reference.compute()),
    ):
        if "PrecisionRecall" in path and "thresholds" in options:
            expected[0].nan_to_num_(1)  # where nothing is predicted
        assert_close(got, expected)
    assert metric.update_count == 2


def positional(function):
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize("module", [m for m in ours.__all__ if m.islower()])
def test_same_parameters(module):
    for name in getattr(ours, module).__all__:
        mine, theirs = classes_named(f"{module}.{name}")
        if hasattr(mine, "_positional") and "__new__" in vars(theirs):
            expected = [p.name for p in positional(theirs.__new__)][1:]
            assert mine._positional.split()[: len(expected)] == expected, name
            continue
        for own, other in zip(positional(mine.__init__), positional(theirs.__init__), strict=False):
            assert own.name == other.name, name
            assert own.default == other.default or own.name == "num_classes", name


def detection_data(seed):
    """With distinct scores, since torchmetrics breaks ties by the order of the batches."""
    truth, results = coco_data.make(seed, images=8, detections=10)
    for result, score in zip(results, np.random.default_rng(seed).random(999), strict=False):
        result["score"] = score
    preds, target = per_image(truth, results, torch.as_tensor)
    rows, columns = torch.arange(256)[:, None], torch.arange(256)
    for image in preds + target:
        x, y, width, height = image["boxes"].T[:, :, None, None]
        image["masks"] = (
            (rows >= y) & (rows <= y + height / 2) & (columns >= x) & (columns <= x + width)
        )
        image["labels"] = image["labels"].long()
    for image in target[::2]:
        del image["area"]
    target[1]["area"] *= 0
    return preds, target


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"class_metrics": True, "max_detection_thresholds": [2, 3, 100]},
        {"average": "micro", "class_metrics": True, "extended_summary": True},
        {"iou_type": ("bbox", "segm"), "extended_summary": True},
        {"iou_thresholds": [0.3, 0.5], "compute_on_cpu": True, "backend": "pycocotools"},
    ],
    ids=str,
)
def test_mean_average_precision(options):
    doubles = {"iou_thresholds": np.linspace(0.5, 0.95, 10).tolist()}
    doubles["rec_thresholds"] = np.linspace(0, 1, 101).tolist()
    metric = ours.MeanAveragePrecision("xywh", **options)
    reference = torchmetrics.detection.MeanAveragePrecision("xywh", **doubles | options)
    preds, target = detection_data(len(str(options)))
    metric.update(preds[:3], target[:3])
    metric(preds[3:], target[3:])
    reference.update(preds, target)
    expected = {k: v for k, v in reference.compute().items() if not k.endswith("ious")}
    torch.testing.assert_close(metric.compute(), expected)
    assert list(metric.compute()) == list(expected)


def test_a_batch_that_one_iou_type_rejects_counts_for_neither():
    metric = ours.MeanAveragePrecision("xywh", ("bbox", "segm"))
    preds, target = detection_data(1)
    with pytest.raises(metrikos.InputError, match="apply the model's threshold"):
        metric.update([image | {"masks": image["masks"].float()} for image in preds], target)
    assert metric.compute()["bbox_map"] == -1


def test_a_collection_updates_every_member():
    def collection(module):
        names = ["Accuracy", "Precision", "AUROC"]
        options = {"task": "multiclass", "num_classes": C, "average": "macro"}
        return torchmetrics.MetricCollection([getattr(module, n)(**options) for n in names])

    metrics, reference = collection(ours).clone(prefix="a_"), collection(torchmetrics).clone("a_")
    for _ in range(2):
        for batch in zip(*(tensor.chunk(3) for tensor in DATA["multiclass"]), strict=True):
            metrics.update(*batch)
            reference.update(*batch)
        assert_close(metrics.compute(), reference.compute())
        metrics.reset()
        reference.reset()
    pair = {"a": torchmetrics.MeanSquaredError(), "b": ours.MeanSquaredError()}
    grouped = torchmetrics.MetricCollection(pair, compute_groups=[["a", "b"]])
    grouped.update(*DATA["column"])
    with pytest.raises(metrikos.InputError, match="compute_groups"):
        grouped.compute()


def test_logits_are_declared_and_never_guessed():
    logits, target = torch.tensor([0.2, 0.7, 3.0, -1.0]), torch.tensor([1, 1, 1, 0])
    declared, undeclared = ours.Accuracy("binary", logits=True), ours.Accuracy("binary")
    for batch in zip(logits.split(2), target.split(2), strict=True):
        declared.update(*batch)
    assert declared.compute() == 1
    with pytest.raises(metrikos.InputError, match="set logits"):
        undeclared(logits, target)
    ranked = BinaryAUROC()
    assert ranked(logits * 100, target) == 1


def test_state_dicts_merging_and_arithmetic():
    preds, target = DATA["columns"]
    whole, saved, loaded = (ours.R2Score() for _ in range(3))
    saved.update(preds[:50], target[:50])
    assert saved.state_dict() == {}
    saved.persistent(True)
    file = io.BytesIO()
    torch.save(torch.nn.Sequential(saved).state_dict(), file)
    state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    torch.nn.Sequential(loaded).load_state_dict(state)
    with pytest.raises(metrikos.InputError, match="is of r2"):
        torch.nn.Sequential(ours.SumMetric()).load_state_dict(state)
    rest = ours.R2Score()
    (1 - rest).update(preds[50:], target[50:])
    loaded.merge_state(rest)
    assert loaded.compute() == whole(preds, target)
    assert whole.set_dtype(torch.float64).compute().dtype == torch.float64
    with pytest.raises(metrikos.InputError, match="shape of its first batch"):
        whole.update(*DATA["column"])


def test_nan_strategies():
    values = torch.tensor([1, torch.nan, 3])
    with pytest.warns(UserWarning, match="NaN"):
        assert ours.MeanMetric()(values) == 2
    assert ours.MeanMetric("ignore")(values, torch.tensor([3, 1, 1])) == 1.5
    assert ours.SumMetric(10.0)(values) == 14
    with pytest.raises(metrikos.InputError, match=r"preds.* must be a"):
        ours.SumMetric("error")(values)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ours.Accuracy("binary", multidim_average="samplewise"),
        lambda: ours.Accuracy("multiclass"),
        lambda: ours.CohenKappa("multilabel"),
        lambda: ours.F1Score("multiclass", num_classes=3, top_k=2),
        lambda: ours.AUROC("binary", max_fpr=0.1),
        lambda: ours.ROC("binary", thresholds=[0.1, 0.5]),
        lambda: ours.R2Score(multioutput="variance_weighted"),
        lambda: ours.RetrievalMAP("error"),
        lambda: MulticlassAccuracy(3, colour="red"),
    ],
)
def test_what_is_not_supported_is_refused(make):
    with pytest.raises(ValueError):
        make()


def test_tensors_of_any_kind_are_read_in_place():
    values = torch.arange(12.0).reshape(3, 4)
    given = [values.T, values[1:], values.bfloat16(), values.half(), values > 3, values[0, 1]]
    given += [values.clone().requires_grad_() * 1, torch.nn.Parameter(values), values[:0]]
    given += [values[0].expand(5, 4), torch.complex(values, values).imag]
    for tensor in given:
        metric = metrikos.Collection("sum")
        metric.update(tensor)
        assert metric.compute()["sum"] == tensor.double().sum()
    for tensor in values.to_sparse(), values.to("meta"), values.cfloat():
        with pytest.raises(metrikos.InputError, match="preds cannot be read"):
            metric.update(tensor)


def test_a_sign_that_torch_keeps_as_a_flag_counts():
    negated = torch.complex(torch.zeros(2, 3), torch.arange(1.0, 7).reshape(2, 3)).conj().imag
    for tensor in negated, negated.T, negated[:1, :1], negated[1, 1]:
        assert tensor.is_neg()
        assert ours.SumMetric()(tensor) == tensor.sum() < 0


class Wrapper(torch.Tensor):
    """As a DTensor, it has a shape and an offset, and no storage."""

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return NotImplemented


@pytest.mark.parametrize("offset", [0, 4])
def test_a_tensor_that_only_wraps_its_values_is_refused(offset):
    tensor = torch.Tensor._make_wrapper_subclass(Wrapper, [3], strides=[1], storage_offset=offset)
    with pytest.raises(metrikos.InputError, match="a Wrapper only wraps its values"):
        metrikos.Collection("sum").update(tensor)
