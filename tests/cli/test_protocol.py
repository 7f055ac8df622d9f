"""Seeded comparisons with pycocotools. The arrays must be equal bit for bit."""

import contextlib
import io
import random

import numpy as np
import pytest
from coco_data import as_text, assert_same, make, outline, reference, write_both
from programs import RANKS, ROOT, output, refusal, run


def listed(values):
    return ",".join(map(repr, values))


@pytest.mark.parametrize("seed", range(48))
def test_default_protocol(tmp_path, seed):
    data = make(seed, classes=1 + seed % 5, detections=130 if seed % 5 == 0 else 25)
    assert_same(output("coco", *write_both(tmp_path, *data), "--curves"), reference(*data))


@pytest.fixture(scope="module", params=[(4, 1), (7, 3), (9, 2)], ids=str)
def long_classes(request, tmp_path_factory):
    """Classes with more truths than recall points, which span threads and ranks."""
    seed, classes = request.param
    data = make(seed, images=260, classes=classes)
    return write_both(tmp_path_factory.mktemp("long"), *data), reference(*data)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("ranks", RANKS)
def test_any_split_of_the_work(long_classes, ranks, threads):
    files, expected = long_classes
    options = {"ranks": ranks, "env": {"OMP_WAIT_POLICY": "passive"}}
    ours = output("coco", *files, "--curves", "--threads", threads, **options)
    assert_same(ours, expected)
    plain = output("coco", *files, "--threads", threads, **options)
    assert plain["stats"] == ours["stats"] == output("coco", *files)["stats"]


@pytest.mark.parametrize(("iou_type", "seed"), [("bbox", 1), ("bbox", 3), ("segm", 2)])
def test_crowded_images(tmp_path, iou_type, seed):
    """Hundreds of objects of one class, which are found by their places."""
    truth, results = make(seed, images=150, classes=2, truths=30, detections=8)
    first = truth["images"][0]
    first |= {"width": 900, "height": 800}
    for record in truth["annotations"] + results:
        x, y, width, height = record["bbox"]
        shift = record["image_id"]
        record |= {
            "image_id": first["id"],
            "bbox": [x + shift % 701, y + shift % 599, width, height],
        }
        if iou_type == "segm":
            polygons = outline(random.Random(seed), record["bbox"])
            record["segmentation"] = as_text(polygons, 800, 900)
    assert len(truth["annotations"]) > 1200 and len(results) > 600
    options = "--iou-type", iou_type, "--max-dets", "1000", "--iou-thresholds", "0.1,0.6"
    assert_same(
        output("coco", *write_both(tmp_path, truth, results), "--curves", *options),
        reference(truth, results, iou_type, maxDets=[1000], iouThrs=np.array([0.1, 0.6])),
    )


THRESHOLDS = [0.9, 0.0, 1.0, 0.5, 0.25, 0.75, *(i / 17 for i in range(1, 17))]
POINTS = [0.0, 0.0, 0.1, 1 / 3, 0.5, 0.5, 0.7, 1.0]
RANGES = {"all": [0, 1e10], "a": [0, 0], "b": [0, 256], "c": [256, 1024], "d": [100, 5e3]}
RANGES["e"] = [9216, 1e9]
OPTIONS = {
    "thresholds": (["--iou-thresholds", listed(THRESHOLDS)], {"iouThrs": np.array(THRESHOLDS)}),
    "points": (["--recall-points", listed(POINTS)], {"recThrs": np.array(POINTS)}),
    "no_zero_point": (["--recall-points", "0.2,0.6"], {"recThrs": np.array([0.2, 0.6])}),
    "caps": (["--max-dets", "7,2,1,4,1000"], {"maxDets": [1, 2, 4, 7, 1000]}),
    "one_cap": (["--max-dets", "3"], {"maxDets": [3]}),
    "ranges": (
        ["--area-ranges", ",".join(f"{name}={a}:{b}" for name, (a, b) in RANGES.items())],
        {"areaRng": list(RANGES.values()), "areaRngLbl": list(RANGES)},
    ),
    "agnostic": (["--class-agnostic"], {"useCats": 0}),
}


@pytest.mark.parametrize("ranks", [RANKS[0], RANKS[2]])
@pytest.mark.parametrize("seed", [1, 2, 4])
@pytest.mark.parametrize(
    "names", [*([name] for name in OPTIONS), ["thresholds", "ranges"]], ids=str
)
def test_options(tmp_path, names, seed, ranks):
    data = make(seed, images=20, classes=3)
    args = [arg for name in names for arg in OPTIONS[name][0]]
    params = {key: value for name in names for key, value in OPTIONS[name][1].items()}
    ours = output("coco", *args, *write_both(tmp_path, *data), "--curves", ranks=ranks)
    assert_same(ours, reference(*data, **params))


@pytest.mark.parametrize("agnostic", [False, True])
def test_subsets(tmp_path, agnostic):
    truth, results = make(5, images=30, classes=5)
    images = [image["id"] for image in truth["images"][::2]]
    first, _, third, _, fifth = (category["id"] for category in truth["categories"])
    args = ["--images", listed(images), "--classes", f"{fifth},kind {first},{third}"]
    args += ["--class-agnostic"] * agnostic
    ours = output("coco", *write_both(tmp_path, truth, results), "--curves", *args)
    params = {"imgIds": images, "catIds": [first, third, fifth], "useCats": not agnostic}
    assert_same(ours, reference(truth, results, **params))
    assert ours["images"] == len(images)


def test_named_and_per_class_figures(tmp_path):
    truth, results = make(2, images=30)
    truth["categories"].append({"id": 999, "name": 'none "here"'})
    ours, scorer = output("coco", *write_both(tmp_path, truth, results)), reference(truth, results)
    sizes = ["small", "medium", "large"]
    names = ["map", "map_50", "map_75", *(f"map_{size}" for size in sizes)]
    names += ["mar_1", "mar_10", "mar_100", *(f"mar_{size}" for size in sizes)]
    assert [ours[name] for name in names] == ours["stats"]

    *scored, absent = ours["per_class"]
    assert absent == {"id": 999, "name": 'none "here"', "truths": 0} | dict.fromkeys(
        ["ap", "ap_50", "ap_75", "ar"]
    )
    for k, row in enumerate(scored):
        precision = scorer.eval["precision"][:, :, k, 0, -1]
        recall = scorer.eval["recall"][:, k, 0, -1]
        assert [row["ap"], row["ap_50"], row["ap_75"], row["ar"]] == pytest.approx(
            [precision.mean(), precision[0].mean(), precision[5].mean(), recall.mean()], abs=1e-12
        )
        own = [a for a in truth["annotations"] if a["category_id"] == row["id"]]
        assert row["truths"] == sum(not a["iscrowd"] for a in own)


def test_text_is_pycocotools_summary(tmp_path):
    data = make(6)
    with contextlib.redirect_stdout(io.StringIO()) as expected:
        reference(*data).summarize()
    files = write_both(tmp_path, *data)
    assert run("coco", *files).stdout == expected.getvalue()
    table = run("coco", *files, "--per-class").stdout.removeprefix(expected.getvalue())
    assert all(category["name"] in table for category in data[0]["categories"])


def test_shipped_example():
    files = [ROOT / "examples/coco" / name for name in ("gt.json", "dt.json")]
    done = run("coco", *files)
    assert done.stderr == ""
    assert done.stdout.splitlines()[0] in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--iou-thresholds", "50"], "from 0 to 1"),
        (["--iou-thresholds", "half"], "not a number"),
        (["--recall-points", "0.5,0.1"], "ascend"),
        (["--max-dets", "0"], "at least 1"),
        (["--area-ranges", "all=5:1"], "runs from 5 to 1"),
        (["--area-ranges", "all"], "name=low:high"),
        (["--box-format", "polar"], "xyxy"),
        (["--classes", "unicorn"], 'no category "unicorn"'),
        (["--threads", "0"], "threads"),
    ],
)
def test_bad_options(tmp_path, args, words):
    assert words in refusal("coco", *write_both(tmp_path, *make(1)), *args)
