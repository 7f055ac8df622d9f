"""Files that give a figure which would mislead without a word, or that have two readings."""

import json

import numpy as np
import pytest
from coco_data import make, reference, write_both
from programs import RANKS, output, refusal, run


def crowd_all(truth, results):
    for annotation in truth["annotations"]:
        annotation["iscrowd"] = 1


def shift_classes(truth, results):
    """As a Roboflow export has it, whose class 0 holds no object."""
    ids = {category["id"]: place for place, category in enumerate(truth["categories"])}
    truth["categories"] = [{"id": place} for place in range(len(ids) + 1)]
    for annotation in truth["annotations"]:
        annotation["category_id"] = ids[annotation["category_id"]] + 1
    for result in results:
        result["category_id"] = ids[result["category_id"]]


def misname(truth, results):
    for place, image in enumerate(truth["images"]):
        image["file_name"] = f"val\\{place}.jpg"
    places = {image["id"]: place for place, image in enumerate(truth["images"])}
    for result in results:
        result["file_name"] = f"{places[result['image_id']] ^ 1}.png"


@pytest.mark.parametrize("ranks", RANKS)
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (crowd_all, 'every annotation has "iscrowd" set'),
        (shift_classes, "class 0 has only detections while class 4 has only truths"),
        (misname, "their file_name is that of another"),
        (lambda truth, _: truth["annotations"][3].update(id=0, iscrowd=0), "with the id 0"),
        (
            lambda truth, _: truth["annotations"][0].update(id=truth["annotations"][-1]["id"]),
            "1 annotations repeat",
        ),
        (
            lambda truth, _: truth["categories"].extend(
                truth["categories"][0] | {"name": name} for name in "ab"
            ),
            "are one class",
        ),
        (
            lambda _, results: results.extend(results[::-1]),
            "each of their detections more than once",
        ),
        (lambda _, results: results.clear(), "no detection counts"),
    ],
)
def test_a_warning(tmp_path, change, words, ranks):
    truth, results = make(3, images=30)
    change(truth, results)
    done = run("coco", *write_both(tmp_path, truth, results), "--json", ranks=ranks)
    assert words in done.stderr
    assert any(words in warning for warning in json.loads(done.stdout)["warnings"])


def test_file_names_that_agree_or_are_unknown_change_nothing(tmp_path):
    truth, results = make(3)
    for image in truth["images"]:
        image["file_name"] = f"val/{image['id']}.jpg"
    for index, result in enumerate(results):
        result["file_name"] = [f"{result['image_id']}.png", "other.jpg", None][index % 3]
    report = output("coco", *write_both(tmp_path, truth, results))
    assert report["warnings"] == []
    np.testing.assert_allclose(report["stats"], reference(truth, results).stats, atol=1e-12)


def test_two_images_with_one_id(tmp_path):
    truth, results = make(3)
    first = truth["images"][0] | {"file_name": "a.jpg"}
    truth["images"][:1] = [first, first]
    assert output("coco", *write_both(tmp_path, truth, results))["images"] == 12
    truth["images"].append(first | {"file_name": "b.jpg"})
    assert "is of two images" in refusal("coco", *write_both(tmp_path, truth, results))


def table(text, *options):
    columns = ["--preds", "p", "--target", "t"]
    return ["eval", "-", "--metric", "max_error", *columns, *options], {"input": text}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("p\tt\tx\n1.250\t950\t0,5\n", "a decimal mark or a thousands separator"),
        ('s\tp\tt\n"Hello\t1\t2\nplain\t3\t9\nthe end"\t5\t6\n', "look like whole rows"),
        ("p,t\n1700000000000000100,1700000000000000000\n", "a double cannot hold"),
    ],
)
def test_a_table_with_two_readings_is_refused(text, words):
    arguments, options = table(text)
    assert words in refusal(*arguments, **options)


@pytest.mark.parametrize(
    "text",
    [
        "p\tt\tx\n1.250\t0.25\t0,5\n",
        "p\tt\tx\n2.250\t1.250\tone, two\n",
        's\tp\tt\n"Hello,\nworld"\t1\t2\n',
        '" p "," t"\n" 3 ",4\n',
    ],
)
def test_a_table_with_one_reading_is_read(text):
    arguments, options = table(text)
    assert output(*arguments, **options) == {"max_error": 1}


@pytest.mark.parametrize(("one", "other"), [('"a"', '"a "'), ("7", "007")])
def test_ids_that_are_spelled_apart_stay_apart(one, other):
    columns = ["--preds", "p", "--target", "t", "--queries", "q"]
    text = f"q,p,t\n{one},1,1\n{other},2,0\n{other},1,1\n"
    assert output("eval", "-", "--metric", "mrr", *columns, input=text) == {"mrr": 0.75}


def test_a_piece_with_as_many_rows_as_columns_is_read_by_rows():
    columns = ["--preds", "a,b", "--target", "t", "--weights", "w"]
    text = "a,b,t,w\n0.9,0.8,0,1\n0.7,0.1,1,3\n"
    assert output("eval", "-", "--metric", "accuracy", *columns, input=text) == {"accuracy": 0.25}


def test_one_hot_targets_are_stated(tmp_path):
    truth = np.eye(3)[[0, 1, 2, 2]]
    np.save(tmp_path / "p", np.roll(truth, 1, 1))
    np.save(tmp_path / "t", truth)
    arguments = [
        "eval",
        "--metric",
        "accuracy",
        "--preds",
        tmp_path / "p.npy",
        "--target",
        tmp_path / "t.npy",
    ]
    assert "one_hot" in refusal(*arguments)
    assert "one_hot" in refusal(*arguments, "--classes", 3)
    assert output(*arguments, "--one-hot") == {"accuracy": 0}


def test_an_undefined_result_says_why():
    done = run(
        "eval", "-", "--metric", "auroc", "--preds", "p", "--target", "t", input="p,t\n1,1\n"
    )
    assert "warning: auroc: it is 0/0 for class 1, which is all of the target" in done.stderr
