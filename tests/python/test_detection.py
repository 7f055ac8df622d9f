import copy
import os
import pickle
import re
import signal
import threading
import time
from collections import UserDict
from types import SimpleNamespace

import coco_data
import numpy as np
import pycocotools.mask
import pytest
from batches import per_image
from programs import ROOT, output
from pycocotools import mask as reference_masks

import metrikos


def metric_for(truth, *args, **options):
    classes = [category["id"] for category in truth["categories"]]
    return metrikos.MeanAveragePrecision(
        *args, box_format="xywh", classes=classes, curves=True, **options
    )


def assert_matches(metric, scorer):
    coco_data.assert_same(vars(metric.compute()), scorer)


def joined(images):
    arrays = {key: np.concatenate([np.atleast_1d(i[key]) for i in images]) for key in images[0]}
    return arrays | {"offsets": np.cumsum([0] + [len(image["labels"]) for image in images])}


LAYOUTS = {
    "plain": lambda array: array,
    "lists": np.ndarray.tolist,
    "column-major": np.asfortranarray,
    "backwards": lambda array: array[::-1].copy()[::-1],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
}


@pytest.mark.parametrize(("seed", "layout"), list(enumerate(LAYOUTS)))
def test_boxes_equal_pycocotools(seed, layout):
    truth, results = coco_data.make(seed)
    detections, truths = per_image(truth, results, LAYOUTS[layout])
    metric = metric_for(truth)
    for first in range(0, len(truths), 5):
        metric.update(detections[first : first + 5], [*map(UserDict, truths[first : first + 5])])
    metric.update([], [])
    assert_matches(metric, coco_data.reference(truth, results))


def test_whole_arrays_and_a_large_batch():
    truth, results = coco_data.make(5, images=60, classes=2, detections=700)
    detections, truths = per_image(truth, results)
    scorer = coco_data.reference(truth, results)
    for batch in (detections, truths), (joined(detections), joined(truths)):
        metric = metric_for(truth)
        metric.update(*batch)
        assert_matches(metric, scorer)


@pytest.mark.parametrize("form", ["dense", "bytes", "text", "counts"])
def test_masks_equal_pycocotools(form):
    truth, results = coco_data.make(2, images=5, detections=8)
    detections, truths = per_image(truth, results)

    def pixels(box):
        x, y, width, height = map(int, box)
        rows, columns = np.ogrid[:250, :260]
        return (
            (rows >= y)
            & (columns >= x)
            & ((rows - y) * width + (columns - x) * height < width * height)
        )

    def encoded(box):
        return reference_masks.encode(np.asfortranarray(pixels(box), np.uint8))

    def counts(box):
        flat = np.concatenate([[False], pixels(box).T.ravel()])
        return np.diff([0, *np.flatnonzero(np.diff(flat)), flat.size - 1])

    spell = {
        "bytes": encoded,
        "text": lambda box: encoded(box) | {"counts": encoded(box)["counts"].decode()},
        "counts": lambda box: {"size": (250, 260), "counts": counts(box)},
    }
    for image in detections + truths:
        boxes = image.pop("boxes")
        image["masks"] = (
            [*map(spell[form], boxes)] if form in spell else np.array([*map(pixels, boxes)])
        )
    for record in results + truth["annotations"]:
        record["segmentation"] = encoded(record.pop("bbox"))
    metric = metric_for(truth, "segm")
    metric.update(detections, truths)
    assert_matches(metric, coco_data.reference(truth, results, "segm"))


def test_keypoints_equal_pycocotools():
    truth, results = coco_data.make(7, classes=1)
    detections, truths = per_image(truth, results)

    def skeleton(box):
        steps = np.linspace(0, 1, 17)
        return np.stack([box[0] + steps * box[2], box[1] + steps * box[3], np.full(17, 2)], 1)

    for image in detections + truths:
        image["keypoints"] = np.asfortranarray([*map(skeleton, image["boxes"])])
    for record in results + truth["annotations"]:
        record |= {"keypoints": skeleton(record["bbox"]).ravel().tolist(), "num_keypoints": 17}
    for record in results:
        del record["bbox"]
    metric = metric_for(truth, "keypoints")
    metric.update(detections, truths)
    scorer = coco_data.reference(truth, results, "keypoints")
    assert scorer.stats[0] > 0
    assert_matches(metric, scorer)


BOX, ELSEWHERE = [[0, 0, 10, 10]], [[50, 50, 60, 60]]
FOUND = {"boxes": BOX, "scores": [0.5], "labels": [1]}
TRUTH = {"boxes": BOX, "labels": [1]}
NOTHING = {"boxes": [], "labels": []}


@pytest.mark.parametrize(("lists", "expected"), [({}, 1), ({"absent": [3, 1]}, 0.5)])
def test_lvis_counts_a_class_only_where_it_is_known(lists, expected):
    metric = metrikos.MeanAveragePrecision(lvis=True)
    metric.update([FOUND, FOUND | {"scores": [0.9]}], [TRUTH, NOTHING | lists])
    assert metric.compute()["map"] == pytest.approx(expected)


def test_a_figure_without_keypoints_is_ignored_whatever_other_images_say():
    figure = {"keypoints": np.full((1, 17, 3), 2.0)}
    unlabelled = {"boxes": ELSEWHERE, "labels": [1], "keypoints": np.zeros((1, 17, 3))}
    nothing = {"scores": [], "labels": [], "keypoints": np.zeros((0, 17, 3))}
    metric = metrikos.MeanAveragePrecision("keypoints")
    metric.update([FOUND | figure, nothing], [TRUTH | figure | {"ignore": [0]}, unlabelled])
    assert metric.compute()["map"] == pytest.approx(1)


def test_a_label_that_was_nan_is_refused_before_it_is_explained():
    metric = metrikos.MeanAveragePrecision(explain=True)
    with pytest.raises(metrikos.InputError, match="label"):
        metric.update([NOTHING | {"scores": []}], [{"boxes": BOX * 2, "labels": [-(2**31), 1]}])
        metric.wait()


def test_optional_keys_may_be_in_some_images_only():
    metric = metrikos.MeanAveragePrecision()
    missed = {"boxes": ELSEWHERE, "labels": [1]}
    metric.update([FOUND] * 3, [TRUTH, missed | {"area": [1e5]}, missed | {"iscrowd": [True]}])
    result = metric.compute()
    assert (result["mar_small"], result["mar_large"], result.classes[0].truths) == (1, 0, 2)
    assert np.isnan(result["mar_medium"])


@pytest.mark.parametrize("ids", [[7, 8, 7], np.array([7, 8, 7]), ["a.jpg", "b.jpg", "a.jpg"]])
def test_an_image_with_an_id_counts_once(ids):
    by_argument, by_key = metrikos.MeanAveragePrecision(), metrikos.MeanAveragePrecision()
    by_argument.update([FOUND] * 3, [TRUTH] * 3, ids)
    by_key.update([FOUND | {"image_id": one} for one in ids], [TRUTH] * 3)
    assert by_argument.compute().images == by_key.compute().images == 2
    by_key.update([FOUND | {"scores": [0.123]}], [TRUTH], ids[:1])
    with pytest.warns(UserWarning, match="more than once with different detections"):
        by_key.compute()
    by_key.update([FOUND], [NOTHING], ids[:1])
    with pytest.raises(metrikos.InputError, match="with different truths"):
        by_key.compute()


def test_a_text_id_is_the_number_that_checkpoints_hold():
    metric = metrikos.MeanAveragePrecision()
    metric.update([FOUND] * 2, [TRUTH] * 2, ["café.jpg", 5449328020237408756])
    assert metric.compute().images == 1


def test_a_read_only_array_of_another_library():
    boxes = np.broadcast_to(BOX, (1, 4))
    other = SimpleNamespace(__dlpack__=boxes.__dlpack__, __dlpack_device__=boxes.__dlpack_device__)
    metric = metrikos.MeanAveragePrecision()
    metric.update([FOUND], [TRUTH | {"boxes": other}])
    assert metric.compute()["mar_100"] == 1


@pytest.mark.parametrize(
    ("detections", "truths", "message"),
    [
        (None, [TRUTH], "detections must be a list"),
        (FOUND, [TRUTH], 'detections is one dictionary without "offsets"'),
        ([FOUND, 3], [TRUTH] * 2, "detections[1] must be a dictionary"),
        ([TRUTH], [TRUTH], 'detections[0]["scores"] is missing'),
        ([FOUND], [TRUTH] * 2, "the detections are of 1 images, and the truths of 2"),
        (
            [FOUND | {"scores": [1, 2]}],
            [TRUTH],
            '["scores"] has the shape [2], and must have 1 row',
        ),
        ([FOUND], [TRUTH | {"boxes": [[1, 2, 3]]}], "truths.boxes has the shape [1, 3]"),
        ([FOUND] * 2, [TRUTH, TRUTH | {"boxes": [[1, 2]]}], "unlike the rows of an earlier image"),
        ([FOUND], [NOTHING | {"boxes": BOX}], "has the shape [1, 4], and must have 0 rows"),
        ([FOUND], [TRUTH | {"labels": ["cat"]}], 'truths[0]["labels"] cannot be read as an array'),
        ([FOUND], [TRUTH | {"area": np.timedelta64(1, "s")}], "of type timedelta64"),
        ([FOUND], [TRUTH | {"labels": [1.5]}], "truth 0 has a label that is not a whole number"),
        ([FOUND, FOUND | {"scores": [np.nan]}], [TRUTH] * 2, "detection 1 has a NaN score"),
        ([FOUND] * 2, [TRUTH, TRUTH | {"image_id": 1}], "and others have none"),
    ],
)
def test_a_bad_batch_is_named_and_adds_nothing(detections, truths, message):
    metric = metrikos.MeanAveragePrecision()
    metric.update([FOUND], [TRUTH])
    with pytest.raises(metrikos.InputError, match=re.escape(message)):
        metric.update(detections, truths)
        metric.wait()
    assert metric.compute().images == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box_format": "ltrb"}, "box_format is 'ltrb', and must be xyxy, xywh or cxcywh"),
        ({"iou_thresholds": 0.5}, "must be a list of numbers"),
        ({"iou_thresholds": [2]}, "each must be from 0 to 1"),
        ({"area_ranges": [(0, 1)]}, "must be a dictionary"),
        ({"colour": "red"}, 'no option named "colour"'),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        metrikos.MeanAveragePrecision(**options)


def test_options_reach_the_result():
    metric = metrikos.MeanAveragePrecision(
        iou_thresholds=np.array([0.3, 0.5]),
        recall_points=(0, 0.5, 1),
        area_ranges={"all": (0, 1e9), "tiny": (0, 200)},
        max_detections=[5],
        class_groups={"pets": [1]},
        truth_box_format="cxcywh",
        curves=True,
    )
    metric.update([FOUND], [TRUTH | {"boxes": [[5, 5, 10, 10]]}])
    result = pickle.loads(pickle.dumps(metric.compute()))
    assert result.precision.shape == (2, 3, 1, 2, 1)
    assert [result[name] for name in ("map_tiny", "map_pets", "mar_5")] == pytest.approx([1] * 3)


def test_copies_and_pickles_have_a_state_of_their_own():
    truth, results = coco_data.make(1)
    detections, truths = per_image(truth, results)
    first = metric_for(truth)
    first.update(detections[:7], truths[:7])
    rest = first.empty_copy()
    rest.update(detections[7:], truths[7:])
    for other in copy.copy(first), copy.deepcopy(first), pickle.loads(pickle.dumps(first)):
        other.merge(rest)
        assert_matches(other, coco_data.reference(truth, results))
    assert first.compute().images == 7


def test_files_score_as_the_command_does(tmp_path):
    files = coco_data.write_both(tmp_path, *coco_data.make(3))
    result, expected = metrikos.score_coco(*files), output("coco", *files)
    assert result.stats.tolist() == expected["stats"]
    assert [(c.label, c.name, c.ap) for c in result.classes] == [
        (c["id"], c["name"], c["ap"]) for c in expected["per_class"]
    ]
    assert str(result).startswith(" Average Precision  (AP) @[ IoU=0.50:0.95 ")
    one = result.classes[1]
    assert metrikos.score_coco(files[0], files[1:], classes=[one.name]).classes == [one]
    with pytest.raises(metrikos.InputError, match=r"missing\\xff\.json"):
        metrikos.score_coco(files[0], tmp_path / "missing\udcff.json")


def test_class_groups_of_files_list_category_ids(tmp_path):
    truth, results = coco_data.make(3)
    ids = [category["id"] for category in truth["categories"]]
    files = coco_data.write_both(tmp_path, truth, results)
    result = metrikos.score_coco(*files, class_groups={"some": [*ids[2:], 999]})
    expected = coco_data.reference(truth, results, catIds=ids[2:]).stats[0]
    assert result["map_some"] == pytest.approx(expected, abs=1e-12)


def test_a_signal_ends_the_reading_of_a_pipe(tmp_path):
    reader, writer = os.pipe()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)

    def trickle():
        os.write(writer, b" " * (1 << 21))  # more than a pipe holds, so the reading has begun
        signal.raise_signal(signal.SIGALRM)
        while not ended.wait(0.05) and time.monotonic() < deadline:
            os.write(writer, b" ")
        os.close(writer)

    ended, deadline = threading.Event(), time.monotonic() + 60
    thread = threading.Thread(target=trickle)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        metrikos.score_coco(f"/dev/fd/{reader}", tmp_path)
    ended.set()
    while os.read(reader, 1 << 20):
        pass
    thread.join()
    signal.signal(signal.SIGALRM, previous)
    os.close(reader)
    assert time.monotonic() < deadline


@pytest.mark.parametrize("name", ["boxes", "explained-boxes"])
def test_checkpoints_of_format_1_still_open(name):
    """They hold the project's example files."""
    files = [ROOT / "examples/coco" / name for name in ("gt.json", "dt.json")]
    explain = name != "boxes"
    metric = metrikos.MeanAveragePrecision(explain=explain)
    metric.load(ROOT / f"tests/fixtures/format-1-{name}.checkpoint")
    loaded, fresh = metric.compute(), metrikos.score_coco(*files, explain=explain)
    assert loaded.stats.tolist() == fresh.stats.tolist()
    assert not explain or loaded.explanation.errors == fresh.explanation.errors


@pytest.mark.parametrize("shift", [0, 1])
def test_dense_and_encoded_truths_of_one_id_are_compared(shift):
    pixels = np.zeros((1, 40, 150), np.uint8)
    pixels[0, 5:20, 3:140] = np.random.default_rng(0).random((15, 137)) < 0.5
    encoded = pycocotools.mask.encode(np.asfortranarray(np.roll(pixels[0], shift, 1)))
    metric = metrikos.MeanAveragePrecision("segm")
    for masks in (pixels, [encoded]):
        image = {"masks": masks, "labels": [1], "scores": [1], "image_id": 4}
        metric.update([image], [image])
    if shift == 0:
        assert metric.compute().images == 1
    else:
        with pytest.raises(metrikos.InputError, match="different truths"):
            metric.compute()


@pytest.mark.parametrize("given", ["12", 12, []])
def test_a_subset_of_files_is_a_list_of_some(given):
    files = (ROOT / "examples/coco" / name for name in ("gt.json", "dt.json"))
    with pytest.raises(metrikos.InputError, match="must be a list of at least one"):
        metrikos.score_coco(*files, image_ids=given)
