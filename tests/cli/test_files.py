"""Files as people have them give the clean files' result, or a message that names the cause."""

import gzip
import json
import os
import pty
import random
import subprocess
import time

import pytest
from coco_data import make, reference, write, write_both
from programs import RANKS, command, output, refusal, run

# Long enough for many blocks, so that threads and ranks must find where records start.
TRUTH, RESULTS = make(2, images=700, classes=6, truths=12)
ONE_AND_THREE = [RANKS[0], RANKS[2]]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    stats = output("coco", *write_both(tmp_path_factory.mktemp("clean"), TRUTH, RESULTS))["stats"]
    assert stats == pytest.approx(reference(TRUTH, RESULTS).stats, abs=1e-12)
    return stats


def lines(records, end="\n"):
    return "".join(json.dumps(record) + end for record in records)


def each(change):
    """Both files, with every annotation and detection changed."""
    truth = TRUTH | {"annotations": [change(record) for record in TRUTH["annotations"]]}
    return truth, [change(record) for record in RESULTS]


def dumped(**options):
    return json.dumps(TRUTH, **options), json.dumps(RESULTS, **options)


def with_ids(spell):
    """Ids spelled another way that keeps their order."""
    truth, results = each(lambda r: r | {key: spell(r[key]) for key in ("image_id", "category_id")})
    for key in ("images", "categories"):
        truth[key] = [entry | {"id": spell(entry["id"])} for entry in truth[key]]
    return truth, results


def shuffled_keys(record):
    return dict(random.Random(str(record)).sample(list(record.items()), len(record)))


def look_alikes(record):
    """Text and nested objects that look like the start of the next record."""
    inner = [{"image_id": 0, "id": 0}] * 6
    return record | {"note": '\\"}, {"image_id": 1, "segmentation":[[', "parts": inner, "z": "\\"}


def as_object(image_id, class_id, folder=""):
    return {
        "annotations": [
            r | {"image_id": image_id(r["image_id"]), "category_id": class_id(r["category_id"])}
            for r in RESULTS
        ],
        "images": [
            {"id": image_id(image["id"]), "file_name": folder + image["file_name"]}
            for image in TRUTH["images"]
        ],
        "categories": [c | {"id": class_id(c["id"])} for c in TRUTH["categories"]],
    }


CLASS_IDS = [category["id"] for category in TRUTH["categories"]]
SWAPPED = dict(zip(CLASS_IDS, reversed(CLASS_IDS), strict=True))
POLYGONS = [
    [[1.5, 2, 3, 4, 5, 6], [7, 8]],
    [],
    {"counts": [1, 2], "size": [1, 3]},
    [[1], "]"],
    None,
]
VARIANTS = {
    "indented": lambda: dumped(indent=2),
    "compact": lambda: dumped(separators=(",", ":")),
    "spaced": lambda: dumped(separators=(" , ", " : ")),
    "sorted_keys": lambda: dumped(sort_keys=True),
    "windows": lambda: ["\ufeff" + text.replace("\n", "\r\n") for text in dumped(indent="\t")],
    "shuffled_keys": lambda: each(shuffled_keys),
    "look_alikes": lambda: each(look_alikes),
    "polygons": lambda: each(lambda r: r | {"segmentation": POLYGONS[r.get("id", 0) % 5]}),
    "one_huge_record": lambda: (TRUTH, [RESULTS[0] | {"mask": "}, {" * 500_000}, *RESULTS[1:]]),
    "deep_unused_field": lambda: (
        TRUTH,
        json.dumps(RESULTS).replace(
            "{", '{"x":' + '[{"x":' * 100_000 + "1" + "}]" * 100_000 + ",", 1
        ),
    ),
    "nan_in_unused_field": lambda: each(lambda r: r | {"depth": float("nan")}),
    "quoted_numbers": lambda: each(lambda r: r | {"bbox": list(map(str, r["bbox"]))}),
    "boolean_crowds": lambda: each(lambda r: r | {"iscrowd": bool(r.get("iscrowd"))}),
    "float_ids": lambda: with_ids(float),
    "quoted_ids": lambda: (TRUTH, with_ids(str)[1]),
    "text_ids": lambda: with_ids(lambda i: f"é/{i:06}"),
    "escaped_or_not": lambda: (
        json.dumps(with_ids(lambda i: f"é{i:06}")[0], ensure_ascii=False),
        with_ids(lambda i: f"é{i:06}")[1],
    ),
    "huge_ids": lambda: with_ids(lambda i: 2**53 + i if i < 9000 else 2**70 + i),
    "negative_ids": lambda: with_ids(lambda i: i - 9000),
    "json_lines": lambda: (TRUTH, lines(RESULTS)),
    "json_lines_of_an_old_mac": lambda: (TRUTH, lines(RESULTS, "\r")),
    "json_lines_with_gaps": lambda: (TRUTH, "\n" + lines(map(look_alikes, RESULTS), "\r\n\r\n")),
    "sorted_by_class": lambda: (TRUTH, sorted(RESULTS, key=lambda r: r["category_id"])),
    "object": lambda: (TRUTH, {"annotations": RESULTS}),
    "object_with_own_ids": lambda: (TRUTH, as_object(lambda i: i + 1, SWAPPED.get)),
    "object_with_folders": lambda: (TRUTH, as_object(lambda i: -i, str, "val\\2017/")),
}


@pytest.mark.parametrize("ranks", ONE_AND_THREE)
@pytest.mark.parametrize("name", VARIANTS)
def test_variant(tmp_path, clean, name, ranks):
    ours = output("coco", *write_both(tmp_path, *VARIANTS[name]()), ranks=ranks)
    assert (ours["stats"], ours["warnings"]) == (clean, [])


def test_an_image_that_returns_at_the_end(tmp_path):
    results = [*RESULTS, RESULTS[0] | {"score": 2}]
    stats = output("coco", *write_both(tmp_path, TRUTH, results))["stats"]
    assert stats == pytest.approx(reference(TRUTH, results).stats, abs=1e-12)


@pytest.mark.parametrize("box_format", ["xyxy", "cxcywh"])
def test_box_formats(tmp_path, clean, box_format):
    def convert(x, y, w, h):
        return [x, y, x + w, y + h] if box_format == "xyxy" else [x + w / 2, y + h / 2, w, h]

    files = write_both(tmp_path, TRUTH, [r | {"bbox": convert(*r["bbox"])} for r in RESULTS])
    assert output("coco", *files, "--box-format", box_format)["stats"] == clean


@pytest.mark.parametrize(("scale", "words"), [(10, "outside"), (0.001, "fractions")])
def test_boxes_of_the_wrong_scale_get_a_warning(tmp_path, scale, words):
    results = [r | {"bbox": [value * scale for value in r["bbox"]]} for r in RESULTS]
    assert words in output("coco", *write_both(tmp_path, TRUTH, results))["warnings"][0]


@pytest.mark.parametrize("ranks", ONE_AND_THREE)
@pytest.mark.parametrize("piped", [0, 1])
def test_named_pipe(tmp_path, clean, piped, ranks):
    files = list(write_both(tmp_path, TRUTH, as_object(lambda i: i + 1, SWAPPED.get)))
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cp", files[piped], tmp_path / "pipe"]):
        files[piped] = tmp_path / "pipe"
        assert output("coco", *files, ranks=ranks)["stats"] == clean


def test_standard_input(tmp_path, clean):
    truth = write(tmp_path, "gt.json", TRUTH)
    assert output("coco", truth, "-", input=lines(RESULTS))["stats"] == clean


def test_progress_shows_on_a_terminal_only(tmp_path):
    truth = write(tmp_path, "gt.json", TRUTH)
    terminal, device = pty.openpty()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": device}
    with subprocess.Popen(command("metrikos", "coco", truth, "-"), **pipes) as process:
        process.stdin.write(lines(RESULTS).encode())
        time.sleep(0.5)
    os.write(device, b".")
    assert b"% of standard input" in os.read(terminal, 4096)
    assert run("coco", truth, "-", input=lines(RESULTS)).stderr == ""


@pytest.mark.parametrize("ranks", ONE_AND_THREE)
class TestSeveralFiles:
    def files(self, folder, *parts):
        paths = [write(folder, f"rank{i}.json", part) for i, part in enumerate(parts)]
        return ["coco", write(folder, "gt.json", TRUTH), *paths]

    def test_padding_counts_once(self, tmp_path, clean, ranks):
        parts = [[r for r in RESULTS if r["image_id"] % 3 in kept] for kept in ([0, 1], [1, 2], [])]
        assert output(*self.files(tmp_path, *parts), ranks=ranks)["stats"] == clean

    def test_split_needs_the_option(self, tmp_path, clean, ranks):
        parts = [[r for r in RESULTS if r["category_id"] % 2 == odd] for odd in (0, 1)]
        args = self.files(tmp_path, *parts)
        message = refusal(*args, ranks=ranks)
        assert all(word in message for word in ("rank0.json", "rank1.json", "--repeated-images"))
        assert output(*args, "--repeated-images", "split", ranks=ranks)["stats"] == clean

    def test_repeat_keeps_one_copy_whatever_the_order(self, tmp_path, clean, ranks):
        again = [r | {"score": r["score"] + 1e-9 * i} for i, r in enumerate(RESULTS)]
        option = ["--repeated-images", "repeat"]
        one = output(*self.files(tmp_path, RESULTS, again), *option, ranks=ranks)
        assert one == output(*self.files(tmp_path, again, RESULTS), *option)
        assert one["mar_100"] == pytest.approx(clean[8], abs=0.005)
        assert "one copy" in one["warnings"][0]


LATE = len(RESULTS) - 40


def with_record(text):
    records = list(map(json.dumps, RESULTS))
    return TRUTH, "[" + ",\n".join([*records[:LATE], text, *records[LATE:]]) + "]"


def with_fields(**fields):
    record = {key: value for key, value in (RESULTS[0] | fields).items() if value is not ...}
    return with_record(json.dumps(record))


def with_annotation(**fields):
    first, second, *rest = TRUTH["annotations"]
    return TRUTH | {"annotations": [first, second | fields, *rest]}, RESULTS


def without(key):
    return {name: value for name, value in TRUTH.items() if name != key}, RESULTS


AT = f"dt.json: detection {LATE} "
FAULTS = {
    "unknown_image": (lambda: with_fields(image_id="x"), AT + 'has image_id "x", which is not in'),
    "fractional_id": (lambda: with_fields(image_id=1.5), AT + "has 1.5 in its image_id"),
    "no_score": (lambda: with_fields(score=...), AT + "has no score"),
    "null_score": (lambda: with_fields(score=None), AT + "has null in its score"),
    "infinite_box": (lambda: with_fields(bbox=[0, 0, 1e999, 1]), AT + "has Infinity in its bbox"),
    "huge_box": (lambda: with_fields(bbox=[0, 0, 1e200, 1e200]), AT + "has the bbox"),
    "short_box": (lambda: with_fields(bbox=[1, 2, 3]), AT + "has a bbox of length 3"),
    "long_box": (lambda: with_fields(bbox=[1] * 8), AT + "has a bbox of length 8"),
    "text_box": (lambda: with_fields(bbox="1,2,3,4"), AT + 'has "1,2,3,4" in its bbox'),
    "two_points": (lambda: with_record(json.dumps(RESULTS[0]).replace("[", "[1.2.")), "1.2."),
    "not_an_object": (lambda: with_record("[1, 2]"), AT + "is a list"),
    "python_quotes": (lambda: with_record(str(RESULTS[0])), f"(line {LATE + 1}, byte"),
    "missing_comma": (lambda: with_record(json.dumps(RESULTS[0]) * 2), AT + "is followed by"),
    "two_commas": (lambda: with_record(""), AT),
    "open_quote": (lambda: with_record('{"image_id: 1}'), AT),
    "cut_short": (lambda: (TRUTH, json.dumps(RESULTS)[:-30]), "cut short"),
    "no_closing_bracket": (lambda: (TRUTH, json.dumps(RESULTS)[:-1]), "cut short"),
    "only_opening_bracket": (lambda: (TRUTH, "["), "cut short"),
    "two_lists": (lambda: (TRUTH, json.dumps(RESULTS) * 2), "expected the end of the file"),
    "empty": (lambda: (TRUTH, " \n"), "dt.json: it is empty"),
    "gzip": (lambda: (TRUTH, gzip.compress(b"[]")), "uncompressed"),
    "utf_16": (lambda: (TRUTH, "[]".encode("utf-16")), "UTF-8"),
    "latin_1": (lambda: (json.dumps(TRUTH).replace("kind", "é").encode("latin-1"), []), "UTF-8"),
    "swapped": (lambda: (RESULTS, TRUTH), "ground truth comes first"),
    "truth_as_results": (lambda: (TRUTH, TRUTH), "detection 0 has no score"),
    "no_images": (lambda: without("images"), 'no "images"'),
    "no_annotations": (lambda: without("annotations"), 'no "annotations"'),
    "negative_area": (lambda: with_annotation(area=-1), "gt.json: annotation 1 (id 2) has the neg"),
    "bad_crowd": (lambda: with_annotation(iscrowd="yes"), 'annotation 1 (id 2) has "yes" in its'),
    "unknown_file_name": (
        lambda: (
            TRUTH,
            json.dumps(as_object(int, int)).replace(f'"{RESULTS[0]["image_id"]}.', '"'),
        ),
        "whose file_name is not in",
    ),
}


@pytest.mark.parametrize("ranks", ONE_AND_THREE)
@pytest.mark.parametrize("name", FAULTS)
def test_fault(tmp_path, name, ranks):
    files, words = FAULTS[name]
    message = refusal("coco", *write_both(tmp_path, *files()), ranks=ranks)
    assert message.count(words) == ranks, message


@pytest.mark.parametrize("ranks", ONE_AND_THREE)
def test_unreadable_files(tmp_path, ranks):
    truth = write(tmp_path, "gt.json", TRUTH)
    assert "none.json: cannot read" in refusal("coco", truth, tmp_path / "none.json", ranks=ranks)
    assert "Is a directory" in refusal("coco", truth, tmp_path, ranks=ranks)


def test_an_endless_record_is_refused(tmp_path):
    files = write_both(tmp_path, TRUTH, '[{"note": "')
    os.truncate(files[1], 1 << 31)
    assert "detection 0 is longer than the limit of 1 GiB" in refusal("coco", *files)


def test_a_mask_past_the_limit_is_refused(tmp_path):
    mask = {"segmentation": {"size": [1, 1], "counts": "0" * (64 << 20)}}
    files = write_both(tmp_path, TRUTH | {"annotations": []}, [RESULTS[0] | mask])
    message = refusal("coco", *files, "--iou-type", "segm")
    assert "detection 0 has a segmentation past the limit" in message


def test_damaged_files_never_crash(tmp_path):
    texts = [json.dumps(part) for part in make(8, images=4)]
    rng = random.Random(0)
    for round_ in range(150):
        damaged = list(texts)
        at = rng.randrange(len(texts[round_ % 2]))
        insert = rng.choice(['"', "\\", "{", "}", "[", "]", ",", ":", "", "-", "\0", "e999"])
        damaged[round_ % 2] = texts[round_ % 2][:at] + insert + texts[round_ % 2][at + 1 :]
        done = run("coco", *write_both(tmp_path, *damaged))
        assert done.returncode == 0 or (done.returncode, done.stderr[:9]) == (2, "metrikos:"), at
