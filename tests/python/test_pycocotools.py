import copy
import json
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pytest
from coco_data import make, with_keypoints, with_masks, without_boxes, write, write_both

from metrikos import InputError
from metrikos.coco_evaluator import CocoEvaluator
from metrikos.pycocotools import COCO, COCOeval, mask

OURS = COCO, COCOeval
THEIRS = pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval
TYPES = ["bbox", "segm", "keypoints"]
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation", "ignore:.*dt.json: ")


def data(iou_type, seed):
    truth, results = with_masks(seed, classes=3)
    if iou_type == "keypoints":
        with_keypoints(seed, truth, results)
        results = [{k: v for k, v in one.items() if k != "segmentation"} for one in results]
    bare = seed % 4 == 2 if iou_type == "bbox" else seed % 2
    return truth, without_boxes(results) if bare else results


def in_memory(kind, dataset):
    coco = kind()
    coco.dataset = copy.deepcopy(dataset)
    coco.createIndex()
    return coco


def finish(scorer):
    scorer.accumulate()
    scorer.summarize()
    return scorer


def evaluated(package, truth, results, iou_type="bbox", **params):
    kind, scorer_kind = package
    coco = in_memory(kind, truth) if isinstance(truth, dict) else kind(str(truth))
    given = copy.deepcopy(results) if isinstance(results, list) else str(results)
    scorer = scorer_kind(coco, coco.loadRes(given), iou_type)
    vars(scorer.params).update(params)
    scorer.evaluate()
    return scorer


def assert_same(ours, theirs):
    for name in ("precision", "recall", "scores", "counts"):
        np.testing.assert_array_equal(ours.eval[name], theirs.eval[name], name, strict=True)
    np.testing.assert_allclose(ours.stats, theirs.stats, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("iou_type", TYPES)
def test_every_source_gives_pycocotools_table(tmp_path, capsys, iou_type, seed):
    truth, results = data(iou_type, seed)
    files = write_both(tmp_path, truth, results)
    theirs = finish(evaluated(THEIRS, truth, results, iou_type))
    table = [line for line in capsys.readouterr().out.splitlines() if "Average" in line]
    for given in (files, (files[0], results), (truth, files[1]), (truth, results)):
        assert_same(finish(evaluated(OURS, *given, iou_type)), theirs)
        assert capsys.readouterr().out.splitlines() == table


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("iou_type", TYPES)
def test_details(tmp_path, iou_type, seed):
    truth, results = data(iou_type, seed)
    params = {"useCats": 0} if seed == 2 and iou_type != "keypoints" else {}
    ours = evaluated(OURS, *write_both(tmp_path, truth, results), iou_type, **params)
    theirs = evaluated(THEIRS, truth, results, iou_type, **params)
    assert ours.ious.keys() == theirs.ious.keys()
    for key, values in theirs.ious.items():
        np.testing.assert_allclose(ours.ious[key], values, rtol=1e-13 * (iou_type == "keypoints"))
    np.testing.assert_equal(ours.evalImgs, theirs.evalImgs)
    assert_same(finish(ours), finish(theirs))


def test_boxes_stand_in_for_missing_masks(tmp_path):
    truth, results = with_masks(2)[0], make(2)[1]
    ours = evaluated(OURS, *write_both(tmp_path, truth, results), "segm")
    assert_same(finish(ours), finish(evaluated(THEIRS, truth, results, "segm")))


def choices(truth):
    images = [image["id"] for image in truth["images"]]
    classes = [category["id"] for category in truth["categories"]]
    return [
        {"imgIds": np.array(images[:5] * 2)},
        {"imgIds": [*images[3:], 10**6], "catIds": [classes[2], 999, classes[0]]},
        {"catIds": classes[1:]},
        {"useCats": 0},
        {"useCats": 0, "catIds": classes[::-2]},
        {"maxDets": [1000, 100, 300]},
        {"maxDets": [2, 2, 100]},
        {"iouThrs": np.linspace(0.75, 0.05, 15), "recThrs": np.linspace(0, 1, 11)},
        {"areaRng": [[0, 1e10]] + [[i, i + 900] for i in range(0, 4000, 800)]},
    ]


@pytest.mark.parametrize("choice", range(9))
def test_params(tmp_path, choice):
    truth, results = make(5)
    params = choices(truth)[choice]
    theirs = finish(evaluated(THEIRS, truth, results, **params))
    files = write_both(tmp_path, truth, results)
    for given in (files[1], results):
        assert_same(finish(evaluated(OURS, files[0], given, **params)), theirs)
    ours = evaluated(OURS, truth, results, **params)
    assert_same(finish(ours), theirs)
    np.testing.assert_equal(ours.evalImgs, theirs.evalImgs)
    assert_same(finish(ours), theirs)


@pytest.mark.parametrize("detailed", [False, True])
def test_params_narrowed_after_evaluate(detailed):
    truth, results = make(1)
    ours = evaluated(OURS, truth, results)
    assert not detailed or any(ours.evalImgs)
    params = {"imgIds": ours.params.imgIds[4:], "catIds": ours.params.catIds[1:]}
    vars(ours.params).update(params)
    assert_same(finish(ours), finish(evaluated(THEIRS, truth, results, **params)))


@pytest.mark.parametrize("detailed", [False, True])
def test_faults_of_pycocotools_are_not_repeated(detailed):
    truth, results = make(4)
    theirs = finish(evaluated(THEIRS, truth, results, maxDets=[1, 10, 50]))
    matched = next(e["dtMatches"].max() for e in theirs.evalImgs if e and e["dtMatches"].any())
    truth["annotations"][int(matched) - 1]["id"] = 0
    ours = evaluated(OURS, truth, results, maxDets=[1, 10, 50])
    assert not detailed or any(ours.evalImgs)
    precision = theirs.eval["precision"][..., 0, -1]
    theirs.stats[0] = precision[precision > -1].mean()
    assert_same(finish(ours), theirs)
    assert finish(evaluated(OURS, truth, [])).stats[0] == 0


def batch_by_batch(package, truth, results, evaluate):
    """As torchvision's and DETR's own evaluators drive it."""
    kind, scorer_kind = package
    coco = copy.deepcopy(in_memory(kind, truth))
    scorer = scorer_kind(coco, iouType="bbox")
    images, parts = sorted(coco.imgs), []
    for batch in (images[:1], images[1:5], images[5:]):
        own = [dict(one) for one in results if one["image_id"] in batch]
        scorer.cocoDt = kind.loadRes(coco, own) if own else kind()
        scorer.params.imgIds = list(np.unique(batch))
        part = np.asarray(evaluate(scorer)).reshape(-1, 4, len(batch))
        parts.append(pickle.loads(pickle.dumps(part)))
    scorer.evalImgs = list(np.concatenate(parts, 2).flatten())
    scorer.params.imgIds = images
    scorer._paramsEval = copy.deepcopy(scorer.params)
    return finish(scorer)


def in_one_call(scorer):
    scorer.evaluate()
    return scorer.evalImgs


def step_by_step(scorer):
    p = scorer.params
    scorer._prepare()
    scorer.ious = {(i, c): scorer.computeIoU(i, c) for i in p.imgIds for c in p.catIds}
    return [scorer.evaluateImg(i, c, a, 100) for c in p.catIds for a in p.areaRng for i in p.imgIds]


@pytest.mark.parametrize("evaluate", [in_one_call, step_by_step])
def test_a_loop_over_batches(evaluate):
    truth, results = make(2)
    ours = batch_by_batch(OURS, truth, results, evaluate)
    assert_same(ours, finish(evaluated(THEIRS, truth, results)))
    assert pickle.loads(pickle.dumps(ours.eval))["params"].imgIds == ours.params.imgIds


def test_a_subclass_with_its_own_similarity():
    def lenient(kind, base):
        class Lenient(base):
            def computeIoU(self, imgId, catId):
                return np.sqrt(super().computeIoU(imgId, catId))

        return finish(evaluated((kind, Lenient), *make(7)))

    assert_same(lenient(*OURS), lenient(*THEIRS))
    assert lenient(*OURS).stats[0] > finish(evaluated(OURS, *make(7))).stats[0]


def test_edits_in_place_count(tmp_path):
    def edited(kind, scorer_kind):
        truth = kind(str(files[0]))
        results = truth.loadRes(str(files[1]))
        for annotation in truth.dataset["annotations"] + list(results.anns.values()):
            annotation["area"] /= 3
        scorer = scorer_kind(truth, results, "bbox")
        scorer.evaluate()
        return finish(scorer)

    files = write_both(tmp_path, *make(3))
    assert_same(edited(*OURS), edited(*THEIRS))
    assert_same(edited(THEIRS[0], COCOeval), edited(*THEIRS))


def test_images_removed_from_the_index_do_not_count(tmp_path):
    def without_some(kind, scorer_kind):
        truth = kind(str(files[0]))
        results = truth.loadRes(str(files[1]))
        for image in list(truth.imgs)[:5]:
            del truth.imgs[image]
        scorer = scorer_kind(truth, results, "bbox")
        scorer.evaluate()
        return finish(scorer)

    files = write_both(tmp_path, *make(3))
    assert_same(without_some(*OURS), without_some(*THEIRS))


@pytest.mark.parametrize("iou_type", TYPES)
def test_queries(tmp_path, iou_type):
    truth, results = data(iou_type, 1)
    files = [str(path) for path in write_both(tmp_path, truth, results)]
    ours, theirs = COCO(files[0]), THEIRS[0](files[0])
    images, classes = theirs.getImgIds(), theirs.getCatIds()
    for name, *arguments in [
        ("getCatIds", [f"kind {classes[1]}"]),
        ("getImgIds",),
        ("loadCats", classes[0]),
        ("loadImgs", np.array(images[:2])),
        ("getAnnIds", images[:6], classes[:2], [100, 5000], 0),
        ("getAnnIds", np.int64(images[2])),
        ("loadAnns", [3, 1]),
    ]:
        assert getattr(ours, name)(*arguments) == getattr(theirs, name)(*arguments), name
    assert set(ours.getImgIds(images[1:], classes[:2])) == set(
        theirs.getImgIds(images[1:], classes[:2])
    )
    for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
        assert getattr(ours, name) == getattr(theirs, name), name
    for annotation in truth["annotations"]:
        np.testing.assert_array_equal(ours.annToMask(annotation), theirs.annToMask(annotation))
    np.testing.assert_equal(ours.loadRes(files[1]).anns, theirs.loadRes(files[1]).anns)
    rows = np.array([[images[0], 1, 2, 3, 4, 0.5, classes[0]]])
    assert ours.loadRes(rows).anns == theirs.loadRes(rows).anns


@pytest.mark.parametrize("spell", ["number {}".format, str, float])
def test_ids_of_other_types(tmp_path, spell):
    truth, results = make(5, classes=12)
    for entry in truth["images"] + truth["categories"]:
        entry["id"] = spell(entry["id"])
    for one in truth["annotations"] + results:
        one.update({key: spell(one[key]) for key in ("image_id", "category_id")})
    theirs = finish(evaluated(THEIRS, truth, results))
    files = write_both(tmp_path, truth, results)
    for given in ((truth, results), files, (files[0], results)):
        assert_same(finish(evaluated(OURS, *given)), theirs)


@pytest.mark.parametrize("padding", [0, 5 << 20])
def test_files_that_change_after_loading(tmp_path, padding):
    truth, results = make(1)
    theirs = finish(evaluated(THEIRS, truth, results))
    text = json.dumps(results) + " " * padding
    coco = COCO(write(tmp_path, "gt.json", truth))
    removed, overwritten = (coco.loadRes(write(tmp_path, name, text)) for name in "ab")
    pickled = pickle.loads(pickle.dumps(overwritten))
    (tmp_path / "a").unlink()
    write(tmp_path, "b", "[]")
    for loaded in [removed, pickled] + [overwritten] * (padding == 0):
        scorer = COCOeval(coco, loaded, "bbox")
        scorer.evaluate()
        assert_same(finish(scorer), theirs)
    if padding:
        with pytest.raises(InputError, match="/b was overwritten after it was loaded"):
            COCOeval(coco, overwritten, "bbox").evaluate()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ({"image_id": -7}, "detection 3 has image_id -7"),
        ({"score": float("nan")}, r"of image \d+ has nan in its score"),
        ({"bbox": [1, 2, 3]}, r"of image \d+ has a bbox of length 3"),
        ({"category_id": None}, "has no category_id"),
    ],
)
def test_bad_results(damage, words):
    truth, results = make(1)
    results[3] |= damage
    with pytest.raises(InputError, match=words):
        evaluated(OURS, truth, results)


def test_an_unknown_image_is_named_among_boxes_that_are_arrays():
    truth, results = make(1)
    results = [{"bbox": None} | one | {"bbox": np.array(one["bbox"])} for one in results]
    results[3]["image_id"] = -7
    with pytest.raises(InputError, match="detection 3 has image_id -7"):
        in_memory(COCO, truth).loadRes(results)


def areas_in(path):
    coco = COCO(path)
    assert coco.getImgIds()
    return [int(mask.area(mask.encode(coco.annToMask(one)))) for one in coco.anns.values()]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_after_an_evaluation(tmp_path):
    files = write_both(tmp_path, *data("segm", 0))
    finish(evaluated(OURS, *files, "segm"))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(areas_in, files[:1]).get(120) == areas_in(files[0])


def test_install():
    def run(code):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    install = "import metrikos.pycocotools as ours; ours.install(); ours.install()"
    use = "from pycocotools.cocoeval import COCOeval; import pycocotools.mask as m"
    done = run(f"{install}; {use}; print(COCOeval is ours.COCOeval and m is ours.mask)")
    assert done.stdout == "True\n", done.stderr
    assert "imported already" in run(f"{use}; {install}").stderr


def test_drawing():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    coco = in_memory(COCO, data("keypoints", 0)[0])
    axes = pyplot.figure().gca()
    coco.showAnns(coco.loadAnns([1, 2]), draw_bbox=True)
    assert (len(axes.images), len(axes.patches), len(axes.collections)) == (2, 2, 2)
    pyplot.close()


def prediction(results, iou_type):
    if not results:
        return {}
    column = {key: np.array([one[key] for one in results]) for key in results[0]}
    found = {"scores": column["score"], "labels": column["category_id"]}
    if iou_type == "segm":
        pixels = mask.decode(list(column["segmentation"])).transpose(2, 0, 1)
        return found | {"masks": 0.3 + 0.4 * pixels[:, None]}
    if iou_type == "keypoints":
        return found | {"keypoints": column["keypoints"].reshape(len(results), -1, 3)}
    corner, sides = np.hsplit(column["bbox"], 2)
    return found | {"boxes": np.hstack([corner, corner + sides])}


@pytest.mark.parametrize("iou_type", TYPES)
def test_coco_evaluator(iou_type):
    truth, results = data(iou_type, 1 if iou_type != "bbox" else 0)
    evaluator = CocoEvaluator(in_memory(COCO, truth), [iou_type])
    images = [image["id"] for image in truth["images"]][2:]
    for batch in (images[:4], images[4:], images[:1]):
        own = {i: [one for one in results if one["image_id"] == i] for i in batch}
        evaluator.update({i: prediction(each, iou_type) for i, each in own.items()})
    with pytest.raises(InputError, match="image -1, which is not in coco_gt"):
        evaluator.update({-1: {}})
    evaluator.synchronize_between_processes()
    theirs = finish(evaluated(THEIRS, truth, results, iou_type, imgIds=images))
    assert_same(finish(evaluator).coco_eval[iou_type], theirs)


def test_no_type_keeps_a_batch_that_another_rejects():
    truth, results = data("segm", 0)
    evaluator = CocoEvaluator(in_memory(COCO, truth), ["bbox", "segm"])
    first = results[0]["image_id"]
    images = [image["id"] for image in truth["images"] if image["id"] != first]
    with pytest.raises(InputError, match="masks"):
        evaluator.update({first: prediction(results[:1], "bbox")})
    for image in images:
        own = [one for one in results if one["image_id"] == image]
        evaluator.update({image: prediction(own, "bbox") | prediction(own, "segm")})
    finish(evaluator)
    for kind, given in ("bbox", results), ("segm", without_boxes(results)):
        theirs = finish(evaluated(THEIRS, truth, given, kind, imgIds=images))
        assert_same(evaluator.coco_eval[kind], theirs)
