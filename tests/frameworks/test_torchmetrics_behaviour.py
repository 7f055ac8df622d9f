"""What a stand-in must do like its peer beyond the usual values: options, groups and gradients."""

import copy
import pickle
import threading

import ignite.metrics
import pytest
import torch
import torchmetrics
import torchmetrics.detection
import torchmetrics.segmentation
from test_torchmetrics import DATA, C
from torch import tensor

import metrikos.ignite
import metrikos.torchmetrics as ours
from metrikos import Error, InputError

pytestmark = pytest.mark.filterwarnings("ignore")
PREDS, TARGET = tensor([1, 2, 0, 0, 1]), tensor([1, 2, 1, 2, 0])


def agree(use):
    torch.testing.assert_close(use(ours), use(torchmetrics), check_dtype=False, equal_nan=True)


def build(library, path, *args, **options):
    module, name = path.split(".")
    return getattr(getattr(library, module), name)(*args, **options)


@pytest.mark.parametrize(
    ("path", "args", "option", "value", "data", "late"),
    [
        ("classification.BinaryF1Score", [], "threshold", 0.8, "binary", False),
        ("classification.BinaryJaccardIndex", [0.5], "threshold", 0.8, "binary", False),
        ("classification.BinaryFBetaScore", [1.0], "beta", 3.0, "binary", True),
        ("classification.MulticlassRecall", [C], "ignore_index", -1, "multiclass with gaps", False),
        ("classification.MulticlassAccuracy", [C], "top_k", 2, "multiclass", False),
        ("classification.MulticlassPrecision", [C], "average", None, "multiclass", True),
        ("classification.MulticlassConfusionMatrix", [C], "normalize", "true", "multiclass", True),
        ("regression.MeanSquaredError", [], "squared", False, "column", True),
        ("retrieval.RetrievalRecall", [], "top_k", 2, "queries", False),
        ("segmentation.DiceScore", [C], "input_format", "index", "index", False),
    ],
)
def test_an_option_can_be_assigned(path, args, option, value, data, late):
    def use(library):
        metric = build(library, path, *args)
        if late:
            metric.update(*DATA[data])
        setattr(metric, option, value)
        metric = pickle.loads(pickle.dumps(metric))
        metric.update(*DATA[data])
        return metric.compute()

    agree(use)


def test_an_option_that_counts_batches_cannot_change_between_them():
    metric = ours.F1Score("binary")
    metric.update(*DATA["binary"])
    before = metric.compute()
    with pytest.raises(AttributeError, match="after reset"):
        metric.threshold = 0.9
    assert metric.compute() == before
    metric.reset()
    metric.threshold = 0.9
    assert metric(tensor([0.6, 0.95]), tensor([0, 1])) == 1


def boxes(shift, score, image_id=0):
    box, label = tensor([[0.0, 0, 10, 10]]), tensor([1])
    found = {"boxes": box + shift, "scores": tensor([score]), "labels": label}
    return [found], [{"boxes": box, "labels": label, "image_id": image_id}]


def test_different_images_with_one_id_all_count():
    def use(library):
        metric = library.detection.MeanAveragePrecision()
        metric.update(*boxes(0, 0.9))
        metric.class_metrics, metric.warn_on_many_detections = True, False
        metric.update(*boxes(50, 0.95))
        return [metric.compute()[key] for key in ("map", "map_per_class")]

    agree(use)


@pytest.mark.parametrize("step", ["update", "forward"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_listed_compute_groups(step, wrapped):
    def use(library):
        members = {
            name: build(library, f"classification.Multiclass{name}", 3, average=None)
            for name in ("Precision", "Recall")
        }
        if wrapped:
            wrap = torchmetrics.wrappers.ClasswiseWrapper
            members = {name: wrap(own, prefix=name) for name, own in members.items()}
        collection = torchmetrics.MetricCollection(members, compute_groups=[[*members]])
        seen = []
        for _ in range(2):
            getattr(collection, step)(PREDS, TARGET)
            getattr(collection, step)(PREDS.flip(0), TARGET)
            seen += [collection.compute(), copy.deepcopy(collection).compute()]
            seen.append(collection["Recall"].compute())
            collection.reset()
        return seen

    agree(use)


def test_a_listed_group_of_unlike_metrics_is_refused():
    members = {"a": ours.F1Score("binary"), "b": ours.AUROC("binary")}
    collection = torchmetrics.MetricCollection(members, compute_groups=[["a", "b"]])
    collection.update(*DATA["binary"])
    with pytest.raises(InputError, match="does not keep what"):
        collection.compute()


@pytest.mark.parametrize("name", ["SumMetric", "MeanMetric"])
def test_a_running_window(name):
    def use(library):
        metric = torchmetrics.wrappers.Running(getattr(library, name)(), 2)
        seen = []
        for value in (8.0, 2.0, 4.0, 1.0):
            seen.append(metric(tensor(value)))
            metric = copy.deepcopy(metric).to(torch.float64)
            seen.append(metric.compute())
        return seen

    agree(use)


@pytest.mark.parametrize(
    ("path", "args", "data"),
    [
        ("regression.MeanSquaredError", [False], "columns"),
        ("regression.MeanAbsoluteError", [], "columns"),
        ("regression.MeanAbsolutePercentageError", [], "column"),
        ("regression.WeightedMeanAbsolutePercentageError", [], "column"),
        ("regression.R2Score", [], "columns"),
        ("regression.ExplainedVariance", ["raw_values"], "columns"),
        ("regression.PearsonCorrCoef", [], "column"),
        ("regression.ContinuousRankedProbabilityScore", [], "ensemble"),
        ("image.PeakSignalNoiseRatio", [2.0], "columns"),
        ("text.Perplexity", [], "tokens"),
        ("aggregation.MeanMetric", [], "weighted"),
        ("aggregation.MaxMetric", [], "values"),
    ],
)
def test_a_metric_in_a_loss_has_its_gradient(path, args, data):
    def use(library):
        first, *rest = DATA[data]
        leaf = first.float().requires_grad_()
        (leaf.sum() + 3 * build(library, path, *args)(leaf, *rest).sum()).backward()
        return leaf.grad

    torch.testing.assert_close(use(ours), use(torchmetrics), rtol=1e-4, atol=1e-5)


def test_a_subclass_with_another_formula_gets_no_gradient_of_the_old_one():
    class Doubled(ours.MeanSquaredError):
        def compute(self):
            return 2 * super().compute()

    loss = Doubled()(torch.ones(2, requires_grad=True), torch.zeros(2))
    with pytest.raises(Error, match="has no gradient"):
        loss.backward()


def test_threads_lose_no_batch():
    metric, values, seen = ours.SumMetric(), torch.ones(50000), []

    def work():
        for _ in range(50):
            seen.append(metric(values))
            metric.update(values)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert metric.compute() == 400 * 50000
    assert seen == [50000] * 200


@pytest.mark.parametrize("name", ["Precision", "Recall", "F1Score", "Specificity", "JaccardIndex"])
@pytest.mark.parametrize("average", ["micro", "none"])
@pytest.mark.parametrize("ignore_index", [None, 0])
def test_absent_and_ignored_classes(name, average, ignore_index):
    options = {"num_classes": 4, "average": average, "ignore_index": ignore_index}
    agree(lambda library: getattr(library, name)("multiclass", **options)(PREDS, TARGET))


@pytest.mark.parametrize("name", ["SumMetric", "MeanMetric", "MinMetric", "MaxMetric"])
@pytest.mark.parametrize("values", [[], [torch.inf, 2], [torch.nan, -torch.inf, 2]])
@pytest.mark.parametrize("strategy", ["ignore", "disable"])
def test_aggregates_of_nothing_and_of_infinity(name, values, strategy):
    def use(library):
        metric = getattr(library, name)(strategy)
        for value in values:
            metric.update(value)
        return metric.compute()

    agree(use)


@pytest.mark.parametrize("loss", [torch.inf, torch.nan])
def test_a_loss_that_overflows_does_not_stop_ignite(loss):
    def use(library):
        metric = library.Loss(lambda y_pred, y: y_pred.mean())
        metric.update((tensor([loss]), tensor([0])))
        return tensor(metric.compute())

    torch.testing.assert_close(use(metrikos.ignite), use(ignite.metrics), equal_nan=True)


@pytest.mark.parametrize("multioutput", ["raw_values", "uniform_average"])
def test_explained_variance_of_three_axes(multioutput):
    target = torch.randn(9, 3, 2, dtype=torch.float64) + 20 * torch.arange(3)[:, None]
    preds = target + torch.randn(9, 3, 2)
    agree(lambda library: library.ExplainedVariance(multioutput)(preds, target).float())


@pytest.mark.parametrize("shape", [[7], [5, 6]])
def test_mean_iou_of_one_image(shape):
    maps = torch.randint(3, [2, *shape])
    agree(lambda library: library.segmentation.MeanIoU(3, input_format="index")(*maps))


@pytest.mark.parametrize("name", ["MeanIoU", "DiceScore"])
def test_scores_in_the_one_hot_format(name):
    logits, target = torch.randn(DATA["one-hot"][1].shape), DATA["one-hot"][1]
    for preds in (logits, logits.softmax(1), DATA["one-hot"][0].float()):
        agree(lambda library, own=preds: getattr(library.segmentation, name)(C)(own, target))
    with pytest.raises(InputError, match='input_format="index"'):
        getattr(ours.segmentation, name)(2)(*torch.randint(2, [2, 3, 5, 5]))


def test_weighted_dice_of_an_image_with_only_background():
    preds, target = tensor([[[1, 0]], [[1, 1]], [[0, 0]]]), tensor([[[0, 0]], [[1, 1]], [[0, 0]]])
    options = {"include_background": False, "average": "weighted", "input_format": "index"}
    agree(lambda library: library.segmentation.DiceScore(2, **options)(preds, target))


def test_labels_are_not_compared_in_their_own_type():
    matrix = metrikos.ignite.ConfusionMatrix(256)
    matrix.update((torch.eye(256)[[3, 255]], tensor([3, 255], dtype=torch.uint8)))
    assert matrix.compute().trace() == 2
    recall = ours.RetrievalRecall(ignore_index=256, top_k=1)
    assert recall(tensor([0.9, 0.1]), tensor([0, 1], dtype=torch.uint8), tensor([0, 0])) == 0


def test_a_square_batch_is_read_as_torchmetrics_reads_it():
    scores, labels = torch.rand(C, C, C), torch.randint(C, [C, C])
    for preds in (scores, scores.argmax(1)):
        agree(lambda library, own=preds: library.Accuracy("multiclass", num_classes=C)(own, labels))
