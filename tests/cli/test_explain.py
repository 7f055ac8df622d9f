"""The error breakdown against tidecv, and what else --explain and --bootstrap add."""

import random
import sys
from collections import Counter
from unittest import mock

import pytest
from coco_data import make, reference, write, write_both
from programs import RANKS, output, refusal, run
from pycocotools import mask as masks

KINDS = {"Cls": "wrong_class", "Loc": "localisation", "Both": "both", "Dupe": "duplicate"}
KINDS |= {"Bkg": "background", "Miss": "missed"}
KINDS |= {"FalsePos": "false_positive", "FalseNeg": "false_negative"}
TIDE_POINTS = ["--recall-points", ",".join(str(i / 100) for i in range(101))]


@pytest.fixture(scope="module")
def tidecv():
    only_for_plots = ["appdirs", "cv2", "matplotlib", "matplotlib.lines", "matplotlib.pyplot"]
    only_for_plots += ["pandas", "seaborn"]
    with mock.patch.dict(sys.modules, dict.fromkeys(only_for_plots, mock.MagicMock())):
        import tidecv
    return tidecv


def diamond(x, y, w, h):
    outline = [x + w / 2, y, x + w, y + h / 2, x + w / 2, y + h, x, y + h / 2]
    encoded = masks.frPyObjects([outline], 250, 260)[0]
    return encoded | {"counts": encoded["counts"].decode()}


def untied(seed, classes=4, images=25):
    """No two scores or boxes are equal, and every class has a truth."""
    truth, results = make(4 * seed + 3, images=images, classes=classes)
    rng = random.Random(seed)
    for record in results:
        record["score"] = rng.random()
    for record in truth["annotations"] + results:
        record["segmentation"] = diamond(*record["bbox"])
    present = {own["category_id"] for own in truth["annotations"] if not own["iscrowd"]}
    truth["categories"] = [own for own in truth["categories"] if own["id"] in present]
    truth["annotations"] = [own for own in truth["annotations"] if own["category_id"] in present]
    return truth, [own for own in results if own["category_id"] in present]


def tide_run(tidecv, truth, results, mode="bbox", threshold=0.5, background=0.1, cap=100):
    known, found = tidecv.Data("truth", cap), tidecv.Data("results")
    for image in truth["images"]:
        known.add_image(image["id"], image["file_name"])
        if "neg_category_ids" not in image:
            continue
        shown = {a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]}
        unchecked = {c["id"] for c in truth["categories"]} - shown - set(image["neg_category_ids"])
        for label in unchecked | set(image["not_exhaustive_category_ids"]):
            known.add_ignore_region(image["id"], label)
    for own in truth["annotations"]:
        add = known.add_ignore_region if own["iscrowd"] else known.add_ground_truth
        add(own["image_id"], own["category_id"], own["bbox"], own["segmentation"])
    for own in results:
        found.add_detection(
            own["image_id"], own["category_id"], own["score"], own["bbox"], own["segmentation"]
        )
    return tidecv.quantify.TIDERun(known, found, threshold, background, mode, cap)


def assert_same_errors(ours, tide):
    assert ours["ap"] == pytest.approx(tide.ap / 100, abs=1e-12)
    losses = tide.fix_main_errors() | tide.fix_special_errors()
    assert {name: ours[name]["ap_lost"] for name in KINDS.values()} == pytest.approx(
        {KINDS[kind.short_name]: loss / 100 for kind, loss in losses.items()}, abs=1e-12
    )
    counts = Counter(
        KINDS[error.short_name]
        for error in tide.errors
        if error.short_name == "Miss" or error.pred["used"] is not None
    )
    counts["false_positive"] = counts.total() - counts["missed"]
    counts["false_negative"] = sum(map(len, tide.false_negatives.values()))
    assert Counter({name: ours[name]["count"] for name in KINDS.values()}) == counts


@pytest.mark.parametrize("seed", range(8))
def test_the_breakdown_is_tides(tidecv, tmp_path, seed):
    data = untied(seed, classes=[1, 3, 5, 30][seed % 4])
    # A ratio of pixel counts could equal a round threshold, where tidecv departs from COCO.
    threshold, background = [(0.50001, 0.1), (0.75001, 0.3)][seed // 4]
    limits = ["--iou-thresholds", "0.50001,0.75001", "--background-iou", background]
    limits += ["--error-iou", threshold] * (seed // 4)
    files = write_both(tmp_path, *data)
    ours = output("coco", *files, "--explain", "--iou-type", "bbox,segm", *limits, *TIDE_POINTS)
    for iou_type, mode in [("bbox", "bbox"), ("segm", "mask")]:
        tide = tide_run(tidecv, *data, mode, threshold, background)
        assert_same_errors(ours[iou_type]["errors"], tide)
    if seed == 2:
        assert all(ours["bbox"]["errors"][name]["ap_lost"] > 0 for name in KINDS.values())


@pytest.mark.parametrize("seed", range(2))
def test_the_breakdown_of_lvis_is_tides(tidecv, tmp_path, seed):
    truth, results = untied(seed, classes=6)
    rng = random.Random(seed)
    labels = [own["id"] for own in truth["categories"]]
    for own in truth["categories"]:
        own["frequency"] = "c"
    for own in truth["annotations"]:
        own["iscrowd"] = 0
    for image in truth["images"]:
        image["neg_category_ids"] = rng.sample(labels, 2)
        image["not_exhaustive_category_ids"] = rng.sample(labels, 1)
    files = write_both(tmp_path, truth, results)
    ours = output("coco", *files, "--explain", "--lvis", "--max-dets", 20, *TIDE_POINTS)
    assert_same_errors(ours["errors"], tide_run(tidecv, truth, results, cap=20))


def test_keypoints_have_errors_too(tmp_path):
    def figure(image, x):
        return {"image_id": image, "category_id": 1, "keypoints": [x, 10, 2]}

    box = {"bbox": [0, 0, 10, 10], "area": 100, "num_keypoints": 1}
    truth = {"images": [{"id": i} for i in range(3)], "categories": [{"id": 1}]}
    truth["annotations"] = [figure(i, 10) | box | {"id": i + 1} for i in range(3)]
    # A hit, its duplicate, one at a similarity of 0.32, and one far away.
    places = [(0, 10), (0, 10.1), (1, 13), (2, 90)]
    results = [figure(*place) | {"score": 0.9 - i / 10} for i, place in enumerate(places)]
    options = ["--iou-type", "keypoints", "--sigmas", 0.1, "--explain"]
    errors = output("coco", *write_both(tmp_path, truth, results), *options)["errors"]
    assert [errors[name]["count"] for name in KINDS.values()] == [0, 1, 0, 1, 1, 1, 3, 2]
    assert errors["localisation"]["ap_lost"] == pytest.approx(33 / 101 * 2 / 3)


def test_without_detections_all_is_missed(tmp_path):
    ours = output("coco", *write_both(tmp_path, make(1)[0], []), "--explain")
    lost = {name for name in KINDS.values() if ours["errors"][name]["ap_lost"]}
    assert lost == {"missed", "false_negative"}
    assert ours["errors"]["missed"]["ap_lost"] == 1
    assert {own["best_f1"]["score"] for own in ours["per_class"]} == {None}


def judged(scorer):
    """pycocotools' verdicts at IoU 0.5, all areas: score, detection, its truth or 0, ignored."""
    return [
        verdict
        for image in scorer.evalImgs
        if image and image["aRng"] == scorer.params.areaRng[0]
        for verdict in zip(
            image["dtScores"],
            image["dtIds"],
            image["dtMatches"][0],
            image["dtIgnore"][0],
            strict=True,
        )
    ]


@pytest.mark.parametrize(
    ("seed", "ranks"), [(1, 1), (2, 1), pytest.param(5, 3, marks=RANKS[2].marks)]
)
def test_the_best_f1_is_the_best_of_all_thresholds(tmp_path, seed, ranks):
    truth, results = make(seed, images=60, classes=2)
    verdicts = judged(reference(truth, results))
    ours = output("coco", *write_both(tmp_path, truth, results), "--explain", ranks=ranks)
    for own in ours["per_class"]:
        scored = [
            (score, match > 0)
            for score, detection, match, ignored in verdicts
            if not ignored and results[detection - 1]["category_id"] == own["id"]
        ]
        points = []
        for limit, _ in scored:
            hits = [hit for score, hit in scored if score >= limit]
            f1 = 2 * sum(hits) / (len(hits) + own["truths"])
            points.append((f1, limit, sum(hits) / len(hits), sum(hits) / own["truths"]))
        names = ["f1", "score", "precision", "recall"]
        assert own["best_f1"] == dict(zip(names, max(points), strict=True))


def expected_pairs(truth, results, min_score):
    """The image, true class and detected class of each entry of the confusion matrix."""
    left = {own["id"]: own for own in truth["annotations"] if not own["iscrowd"]}
    verdicts = [own for own in judged(reference(truth, results)) if own[0] >= min_score]
    hits_first = sorted(verdicts, key=lambda own: (not own[2] or own[3], -own[0], own[1]))
    for _, detection, match, ignored in hits_first:
        own = results[detection - 1]
        overlaps = {
            other["id"]: masks.iou([own["bbox"]], [other["bbox"]], [0])[0, 0]
            for other in left.values()
            if other["image_id"] == own["image_id"] and other["category_id"] != own["category_id"]
        }
        if match and not ignored:
            yield own["image_id"], left.pop(match)["category_id"], own["category_id"]
        elif max(overlaps.values(), default=0) >= 0.5:
            taken = left.pop(max(overlaps, key=overlaps.get))
            yield own["image_id"], taken["category_id"], own["category_id"]
        elif not ignored:
            yield own["image_id"], None, own["category_id"]
    yield from ((own["image_id"], own["category_id"], None) for own in left.values())


@pytest.mark.parametrize(("seed", "images"), [(1, 40), (2, 40), (3, 170)])
def test_confusion_and_worst_images(tmp_path, seed, images):
    truth, results = make(seed, images=images)
    pairs = list(expected_pairs(truth, results, 0.5))
    ours = output("coco", *write_both(tmp_path, truth, results), "--explain", "--min-score", 0.5)
    cells = {(cell["truth"], cell["detected"]): cell["count"] for cell in ours["confusion"]}
    assert cells == Counter(pair[1:] for pair in pairs)

    def kind(true, detected):
        if None in (true, detected):
            return "spurious" if true is None else "missed"
        return "found" if true == detected else "confused"

    kinds = Counter((image, kind(*labels)) for image, *labels in pairs)
    errors = Counter(image for image, true, detected in pairs if true != detected)
    assert ours["worst_images"] == [
        {"id": image, "file_name": f"{image}.jpg"}
        | {name: kinds[image, name] for name in ("found", "confused", "missed", "spurious")}
        for image in sorted(errors, key=lambda image: (-errors[image], image))[:100]
    ]


@pytest.fixture(scope="module")
def two_results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    truth, results = make(4, images=120)
    return *write_both(folder, truth, results), write(folder, "worse.json", results[::3])


@pytest.mark.parametrize("ranks", RANKS)
def test_any_split_of_the_work(two_results, ranks):
    def both(**options):
        added = ["--explain", "--bootstrap", 70, "--threads", options.pop("threads")]
        return [
            output("coco", *two_results[:2], *added, **options),
            output("compare", *two_results, *added[1:], **options),
        ]

    assert both(threads=1) == both(threads=3, ranks=ranks, env={"OMP_WAIT_POLICY": "passive"})


def test_a_comparison_holds_both_results(two_results):
    truth, better, worse = two_results
    options = ["--bootstrap", 200, "--seed", 5, "--confidence", 0.9]
    ours = output("compare", truth, worse, better, *options)
    assert ours["first"] == output("coco", truth, worse, *options)
    assert ours["second"] == output("coco", truth, better, *options)
    assert ours["bootstrap"] == {"replicates": 200, "seed": 5, "confidence": 0.9}
    assert ours["first"]["intervals"] != output("coco", truth, worse, *options[:2])["intervals"]
    change = ours["difference"]["mar_100"]
    assert change["value"] == ours["second"]["mar_100"] - ours["first"]["mar_100"]
    assert 0 < change["low"] < change["value"] < change["high"]
    assert change["above_zero"] == 1
    classes = [ours[name]["per_class"] for name in ("first", "second", "difference")]
    for first, second, difference in zip(*classes, strict=True):
        assert difference["value"] == second["ap"] - first["ap"]
    text = run("compare", truth, worse, better, *options).stdout
    assert (
        f"[{change['low']:+.4f}, {change['high']:+.4f}] * {change['p_value']:6.3f}  mar_100\n"
        in text
    )
    assert "kind " in text


def test_a_result_does_not_differ_from_itself(two_results):
    change = output("compare", *two_results[:2], two_results[1])["difference"]["map"]
    assert change.pop("p_value") == 1
    assert set(change.values()) == {0}


def test_the_text_adds_to_the_summary(two_results):
    files = two_results[:2]
    options = ["--explain", "--bootstrap", 20]
    ours, text = (
        output("coco", *files, *options),
        run("coco", *files, *options, "--per-class").stdout,
    )
    first_line = run("coco", *files).stdout.splitlines()[0]
    assert "{}  [{low:.3f}, {high:.3f}]\n".format(first_line, **ours["intervals"]["map"]) in text
    assert "{ap_lost:.3f} {count:10}  wrong class\n".format(**ours["errors"]["wrong_class"]) in text
    assert "{f1:7.3f} {score:8.3f}".format(**ours["per_class"][0]["best_f1"]) in text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--bootstrap 0", "from 1 to 1000000 replicates"),
        ("--bootstrap 1e3", "must be a whole number"),
        ("--bootstrap 9 --seed -1", "must be a whole number"),
        ("--bootstrap 9 --confidence 95", "between 0 and 1"),
        ("--seed 1", "requires --bootstrap"),
        ("--min-score 0.5", "needs --explain or --report"),
        ("--explain --min-score nan", "min_score is NaN"),
        ("--explain --error-iou 0.42", "the thresholds are 0.5, 0.55,"),
        ("--explain --background-iou 0.6", "must be from 0 to 0.5"),
    ],
)
def test_bad_options_fail_before_a_file_is_read(options, words):
    assert words in refusal("coco", "absent.json", "absent.json", *options.split())
