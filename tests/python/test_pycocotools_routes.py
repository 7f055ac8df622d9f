"""The stand-in reaches its arrays by several routes, which must all follow one set of rules."""

import copy
import itertools
import random
import warnings

import numpy as np
import pytest
from coco_data import write_both
from test_pycocotools import OURS, THEIRS, TYPES, data, evaluated, finish, in_memory

from metrikos import InputError
from metrikos.coco_evaluator import CocoEvaluator
from metrikos.pycocotools import COCO, COCOeval

pytestmark = pytest.mark.filterwarnings("ignore")


class Overriding(COCOeval):
    def computeIoU(self, imgId, catId):
        return super().computeIoU(imgId, catId)


def by_route(folder, truth, results, iou_type, **params):
    """A function for each route, which gives the finished COCOeval."""
    truth_file, results_file = map(str, write_both(folder, truth, results))

    def score(truths, found, steps):
        coco = in_memory(COCO, truth) if truths == "objects" else COCO(truth_file)
        loaded = coco.loadRes(results if found.startswith("list") else results_file)
        assert truths != "read file" or coco.dataset
        assert not found.endswith("read") or loaded.anns is not None
        scorer = (Overriding if steps == "overridden" else COCOeval)(coco, loaded, iou_type)
        vars(scorer.params).update(params)
        scorer.evaluate()
        assert steps != "details" or scorer.evalImgs
        return finish(scorer)

    routes = [
        *itertools.product(
            ["file", "read file", "objects"], ["file", "file read", "list", "list read"], ["whole"]
        ),
        ("file", "file", "details"),
        ("objects", "list", "overridden"),
    ]
    return {route: lambda route=route: score(*route) for route in routes}


def respell(key, spell):
    def change(rng, truth, results):
        lists = [truth["annotations"], results]
        for record in itertools.chain(*rng.sample(lists, rng.randint(1, 2))):
            if record.get(key) is not None and rng.random() < 0.6:
                record[key] = spell(record[key])

    return change


def quote_listed_ids(rng, truth, results):
    for entry in truth[rng.choice(["images", "categories"])]:
        entry["id"] = str(entry["id"])


def number_annotations(rng, truth, results):
    number = rng.choice([lambda i: i, lambda i: 0, lambda i: i // 2, lambda i: f"a{i}"])
    for index, annotation in enumerate(truth["annotations"]):
        annotation["id"] = number(index)


def drop_members(rng, truth, results):
    for annotation in truth["annotations"]:
        annotation.pop(rng.choice(["id", "area", "iscrowd", "num_keypoints"]), None)


def invert_detections(rng, truth, results):
    for result in results[::3]:
        if "bbox" in result:
            x, y, width, height = map(float, result["bbox"])
            result["bbox"] = [x, y, -width, rng.choice([height, -height])]


def add_unused_members(rng, truth, results):
    for record in results[::2]:
        record.update(area=5, iscrowd=1, id=0)
    for record in truth["annotations"][::2]:
        record.update(score=0.5, ignore=1)


def add_strangers(rng, truth, results):
    results += [one | {"category_id": 9999} for one in results[:3]]
    truth["annotations"] += [
        one | {"category_id": 9999, "id": 8888} for one in truth["annotations"][:1]
    ]


def mix_shapes(rng, truth, results):
    for result in results[1::4]:
        if "segmentation" in result or "keypoints" in result:
            result.pop("bbox", None)


CHANGES = [
    *(respell(key, spell) for key in ("image_id", "category_id") for spell in (str, float)),
    *(respell(key, str) for key in ("score", "area", "iscrowd")),
    respell("bbox", lambda box: [*map(str, box)]),
    respell("iscrowd", lambda flag: bool(int(flag))),
    quote_listed_ids,
    number_annotations,
    drop_members,
    invert_detections,
    add_unused_members,
    add_strangers,
    mix_shapes,
    lambda rng, truth, results: rng.shuffle(results),
]


@pytest.mark.parametrize("seed", range(60))
def test_all_routes_give_the_same_arrays_and_leave_the_records_alone(tmp_path, seed):
    rng, iou_type = random.Random(seed), TYPES[seed % 3]
    truth, results = data(iou_type, seed // 3)
    for change in rng.sample(CHANGES, 4):
        change(rng, truth, results)
    for record in [*truth["annotations"], *results]:  # "7.0" would be text
        for key in ("image_id", "category_id"):
            if isinstance(record[key], str):
                record[key] = record[key].removesuffix(".0")
    before = copy.deepcopy(results)
    params = rng.choice([{}, {}, {"useCats": 0}, {"maxDets": [1, 3, 20]}])
    routes = by_route(tmp_path, truth, results, iou_type, **params)
    (_, first), *others = ((route, score().eval) for route, score in routes.items())
    for route, arrays in others:
        for name in ("precision", "recall", "scores"):
            np.testing.assert_array_equal(arrays[name], first[name], f"{name} by {route}")
    assert results == before


@pytest.mark.parametrize("iou_type", TYPES)
def test_quoted_ids_keep_pycocotools_order_on_every_route(tmp_path, iou_type):
    truth, results = data(iou_type, 4)
    for records, keys in [
        (truth["images"] + truth["categories"], ["id"]),
        (truth["annotations"] + results, ["image_id", "category_id"]),
    ]:
        for record, key in itertools.product(records, keys):
            record[key] = str(record[key])
    expected = finish(evaluated(THEIRS, truth, results, iou_type)).eval["precision"]
    for score in by_route(tmp_path, truth, results, iou_type).values():
        np.testing.assert_array_equal(score().eval["precision"], expected)


def double_each(_, results):
    results[:] = [dict(one) for one in results for _ in range(2)]


def misname(truth, results):
    for image in truth["images"]:
        image["file_name"] = f"{image['id']}.jpg"
    for result in results:
        result["file_name"] = f"val/{truth['images'][0]['id']}.png"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda truth, _: truth["annotations"][1].update(id=0, iscrowd=0), "with the id 0"),
        (
            lambda truth, _: [one.update(id=5) for one in truth["annotations"]],
            "repeat another's id",
        ),
        (lambda truth, _: [one.update(iscrowd=1) for one in truth["annotations"]], "crowd"),
        (lambda _, results: results.extend(copy.deepcopy(results)), "more than once"),
        (double_each, "more than once"),
        (misname, "file_name is that of another"),
    ],
)
def test_every_route_warns(tmp_path, change, words):
    truth, results = data("bbox", 1)
    change(truth, results)
    for route, score in by_route(tmp_path, truth, results, "bbox").items():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            score()
        assert any(words in str(one.message) for one in caught), route


def test_every_route_refuses_two_images_with_one_id(tmp_path):
    truth, results = data("bbox", 1)
    first = truth["images"][0]
    first["file_name"] = "one.jpg"
    truth["images"].append(first | {"file_name": "other.jpg"})
    for score in by_route(tmp_path, truth, results, "bbox").values():
        with pytest.raises(InputError, match="is of two images"):
            score()


def test_params_of_a_coco_evaluator_cannot_change_between_batches():
    truth, _ = data("bbox", 1)
    evaluator = CocoEvaluator(in_memory(OURS[0], truth), ["bbox"])
    evaluator.update({truth["images"][0]["id"]: {}})
    evaluator.coco_eval["bbox"].params.maxDets = [1, 10, 300]
    with pytest.raises(InputError, match="changed after the first update"):
        evaluator.accumulate()
