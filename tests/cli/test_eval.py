"""`metrikos eval` and `metrikos list`: files as they are really saved, and what is refused."""

import io
import math
import os
import random
import re
import resource
import subprocess
from csv import writer as csv_writer

import numpy as np
import pytest
from programs import RANKS, ROOT, command, needs_mpi, output, refusal, run

CLEAN = "id,score,label\na,0.25,0\nb,0.75,1\nc,0.5,1\nd,0.625,0\n"
OF_CLEAN = {"auroc": 0.75, "mae": 0.40625}
COLUMNS = ["--metric", "auroc,mae", "--preds", "score", "--target", "label"]


@pytest.fixture
def npy(tmp_path):
    def save(**arrays):
        arguments = []
        for name, array in arrays.items():
            np.save(tmp_path / name, array)
            arguments += [f"--{name}", tmp_path / f"{name}.npy"]
        return arguments

    return save


@pytest.fixture
def csv(tmp_path):
    def save(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "<i2", ">u2", ">i4", "<u4", ">i8", "<u8", "<f2", ">f2", ">f4", ">f8"]
)
def test_every_element_type(npy, dtype):
    assert output("eval", "--metric", "sum", *npy(preds=np.array([1, 0, 1], dtype))) == {"sum": 2}


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize("batch", [1, 7, 50, 1000])
def test_any_order_in_batches_of_any_size(npy, orders, batch):
    preds, target = np.random.default_rng(0).integers(0, 99, (2, 3, 4, 5, 6))
    weights = np.arange(5)[:, None]
    files = npy(preds=preds.copy(orders[0]), target=target.copy(orders[1]), weights=weights)
    results = output("eval", "--metric", "l1:keep_axes=1,sum", *files, "--batch-size", batch)
    assert results["l1:keep_axes=1"] == (weights * abs(preds - target)).sum((0, 2, 3)).tolist()
    assert results["sum"] == (weights * preds).sum()


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_npy_versions(tmp_path, version):
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array(file, np.arange(4), version)
    assert output("eval", "--metric", "sum", "--preds", file.name) == {"sum": 6}


def test_scalar_and_empty_arrays(npy):
    assert output("eval", "--metric", "sum", *npy(preds=2.5, weights=2)) == {"sum": 5}
    assert output("eval", "--metric", "mean", *npy(preds=np.zeros((0, 3)))) == {"mean": None}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: good[:-1], "31 bytes of data"),
        (lambda good: good + good, "takes 32"),
        (lambda good: good[:40], "cut short"),
        (lambda good: b"", "not a .npy file"),
        (lambda good: b"PK" + good, ".npz"),
        (lambda good: good.replace(b"<f8", b"<c8"), "<c8"),
        (lambda good: good.replace(b"'<f8'", b"[('a'"), "records"),
        (lambda good: good.replace(b"(4,)", b"(-4)"), "damaged"),
        (lambda good: good.replace(b"(4,)", b"(4, "), "damaged"),
        (lambda good: good.replace(b"descr", b"other"), "damaged"),
    ],
)
def test_a_bad_npy_file_is_named(npy, damage, cause):
    option, path = npy(preds=np.zeros(4))
    path.write_bytes(damage(path.read_bytes()))
    message = refusal("eval", "--metric", "sum", option, path)
    assert str(path) in message
    assert cause in message


@pytest.mark.parametrize("ranks", RANKS)
def test_a_bad_value_is_named_on_every_rank(npy, ranks):
    preds = np.full((100, 3), 0.25)
    preds[77, 2] = np.nan
    files = npy(preds=preds, target=np.zeros(100, int))
    message = refusal("eval", "--metric", "f1", *files, "--batch-size", 30, ranks=ranks)
    assert message.count("preds.npy: preds[77, 2] is NaN") == ranks


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("mse", "mse needs --target"),
        ("mean --k 3", "takes the option k"),
        ("mean:k=3", "does not take the option k"),
        ("mean:colour=red", 'no option named "colour"'),
        ("mean --keep-axes 2", "names axis 2"),
        ("average", "The metrics are"),
        ("mean --batch-size 0", "at least 1"),
    ],
)
def test_bad_arguments(npy, arguments, cause):
    assert cause in refusal("eval", *npy(preds=np.zeros(4)), "--metric", *arguments.split())


def test_two_tables_of_one_shape_need_a_task(npy):
    files = npy(preds=np.eye(3), target=np.eye(3))
    assert "Set task" in refusal("eval", "--metric", "f1", *files)
    assert output("eval", "--metric", "dice", *files) == {"dice": 1}


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak_kilobytes(rows):
        np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float64, (1, rows, 1000))
        arguments = command("metrikos", "eval", "--metric", "sum", "--preds", tmp_path / "a.npy")
        child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak_kilobytes(100_000) < peak_kilobytes(2000) + 20_000


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + re.sub(r"(?m)^\w+,", "", CLEAN).replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.upper(),
        "Results, as of today\nsep=,\n\n" + CLEAN,
        CLEAN.replace(",0\n", ",FALSE\n").replace(",1\n", ",True\n").replace("0.25", "+2.5E-1"),
        re.sub(r"[^,\n]+", lambda field: '"' + field[0].replace(".", ",") + '"', CLEAN),
        CLEAN.replace("b,", '"x,""y""\nz,0.9,0\n",').replace("c,", '5" nail,'),
    ],
)
@pytest.mark.parametrize("batch", [5, 1000])
def test_csv_as_it_is_saved(csv, text, batch):
    assert output("eval", csv(text), *COLUMNS, "--batch-size", batch) == OF_CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0.5", ""), 'line 4, byte 33: column "score" is empty or NaN'),
        (CLEAN.replace("0.5", "half"), 'line 4, byte 33: column "score" has "half"'),
        (CLEAN.replace("0.5,1", "0.5,2"), 'column "label" is 2'),
        (CLEAN.replace("0.5", "0,5"), "4 fields, and the header 3"),
        (CLEAN.replace("0.5", '"1,000.5"'), "thousands separator"),
        (CLEAN[:-3], "2 fields"),
        (CLEAN + "Total,1,1\n,,\n", "seems to sum up"),
        (CLEAN.replace("c,", '"c,'), "line 4, byte 33: a quote is not closed"),
        (CLEAN.replace("c,", '"c"d,'), "after its closing quote"),
        (
            CLEAN.replace("score", "p"),
            'no column is named "score". The header seems to be: id, p, label',
        ),
        (CLEAN.replace("id", "score"), "more than one column"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        ("", "no row of column names"),
    ],
)
def test_a_bad_csv_file_is_named(csv, text, cause):
    message = refusal("eval", csv(text), *COLUMNS)
    assert "table.csv" in message
    assert cause in message


@pytest.mark.parametrize(("number", "mark"), [("1,250", "comma"), ("1.250", "point")])
def test_a_mark_that_may_separate_thousands_is_not_guessed(csv, number, mark):
    arguments = ["eval", csv(f"x;y\n{number};1\n"), "--metric", "sum", "--preds", "x"]
    assert "--decimal" in refusal(*arguments)
    assert output(*arguments, "--decimal", mark) == {"sum": 1.25}


@pytest.mark.parametrize("ranks", RANKS)
def test_csv_gives_the_bits_of_npy(csv, npy, ranks):
    rng = np.random.default_rng(1)
    preds, target, weights = rng.dirichlet([1, 1, 1], 500), rng.integers(0, 3, 500), rng.random(500)
    rows = np.column_stack([preds, target, weights]).tolist()
    path = csv("a,b,c,t,w,note\n" + "".join(",".join(map(repr, row)) + ',"x\ny"\n' for row in rows))
    metrics = ["eval", "--metric", "f1,log_loss,auroc"]
    columns = ["--preds", "a,b,c", "--target", "t", "--weights", "w", "--batch-size", 999]
    expected = output(*metrics, *npy(preds=preds, target=target, weights=weights))
    assert output(*metrics, "--csv", path, *columns, ranks=ranks) == expected


@pytest.mark.parametrize("seed", range(4))
def test_csv_is_read_as_python_reads_it(csv, seed):
    rng = random.Random(seed)
    mark = ".,"[seed // 2]

    def number():
        value = rng.gauss(0, 10 ** rng.randint(-6, 12))
        forms = [
            repr(value),
            f"{value:.3f}",
            f"{value:.18e}",
            f"{value:+.0f}.",
            f"{value:.2E}",
            "-.5",
            "-0",
        ]
        return rng.choice(forms).replace(".", mark)

    def note():
        return "".join(rng.choices('abc,"\n -1', k=rng.choice([0, 3, 70, 200])))

    def row(x):
        """The target is the same number, with too many digits to be read in bulk."""
        return [note(), x, note(), f"{float(x.replace(mark, '.')):.30e}".replace(".", mark)]

    rows = [row(number()) for _ in range(3000)]
    text = io.StringIO()
    csv_writer(text, quoting=seed % 2).writerows([["a", "x", "b", "y"], *rows])
    options = (
        "--metric",
        "max_error",
        "--preds",
        "x",
        "--target",
        "y",
        "--batch-size",
        300 << 3 * seed,
    )
    assert output("eval", csv(text.getvalue()), *options) == {"max_error": 0}


def test_the_first_fault_of_a_csv_file_is_named(csv):
    assert '"-x"' in refusal("eval", csv(CLEAN.replace("0.5", "-x") + "e,1\n"), *COLUMNS)


def test_csv_with_a_mask_and_named_queries(csv):
    path = csv("q,s,r,use\ncats,1,1,1\ndogs,1,1,1\ncats,2,0,1\ndogs,NA,0,0\n")
    columns = ["--preds", "s", "--target", "r", "--queries", "q", "--mask", "use"]
    assert output("eval", path, "--metric", "mrr", *columns) == {"mrr": 0.75}


def test_a_named_query_is_the_number_that_checkpoints_hold(csv):
    path = csv("q,s,r\ncafé,1,1\n7637600535736479624,2,0\n")
    columns = ["--preds", "s", "--target", "r", "--queries", "q"]
    assert output("eval", path, "--metric", "mrr", *columns) == {"mrr": 0.5}


def test_a_column_without_a_name_must_be_in_every_row(csv):
    arguments = ["--metric", "sum", "--preds", ",a"]
    assert output("eval", csv("a,\n1,2\n"), *arguments) == {"sum": 3}
    assert "1 fields, and the header 2" in refusal("eval", csv("a,\n1\n"), *arguments)


def test_an_endless_row_is_refused(csv):
    path = csv(CLEAN + "e,1,1\n" * 200_000)
    os.truncate(path, 1 << 30)
    assert "the row is longer than 64 MiB" in refusal("eval", path, *COLUMNS)


def test_a_header_past_the_first_megabyte_is_not_found(csv):
    assert "no column is named" in refusal(
        "eval", csv(("x" * 30_000 + "\n") * 40 + CLEAN), *COLUMNS
    )


@pytest.mark.parametrize("ranks", RANKS)
def test_a_pipe(ranks):
    assert output("eval", "-", *COLUMNS, input=CLEAN, ranks=ranks) == OF_CLEAN


def test_text_output(csv):
    done = run("eval", csv(CLEAN), *COLUMNS, "--metric", "confusion_matrix")
    assert done.stdout.splitlines() == [
        "auroc             0.75",
        "mae               0.40625",
        "confusion_matrix  1 1",
        "                  1 1",
    ]


def test_infinity_is_valid_json(npy):
    files = npy(preds=np.ones(2), target=np.ones(2))
    done = run("eval", "--metric", "psnr", "--data-range", 1, *files, "--json")
    assert done.stdout == '{"psnr": 1e999}\n'


def test_an_output_never_replaces_an_input_or_another_output(csv, npy, tmp_path):
    def refused(*arguments):
        return "would replace" in refusal("eval", *arguments, cwd=tmp_path)

    assert refused(csv(CLEAN), *COLUMNS, "--save", "table.csv")
    assert (tmp_path / "table.csv").read_text() == CLEAN
    total = ["--metric", "sum", *npy(preds=np.ones(2))]
    assert refused(*total, "--save", "preds.npy")
    assert refused(*total, "--save", "new", "--report", "./new")
    output("eval", *total, "--save", "new", cwd=tmp_path)
    assert output("eval", *total, "--load", "new", "--save", "new", cwd=tmp_path) == {"sum": 4}


def test_a_failed_save_keeps_the_old_checkpoint(npy, tmp_path):
    path = tmp_path / "folder" / "state"
    path.parent.mkdir()
    arguments = ["eval", "--metric", "auroc", "--save", path]
    output(*arguments, *npy(preds=[0.1, 0.2], target=[0, 1]))
    old = path.read_bytes()

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    files = npy(preds=np.zeros(9999), target=np.zeros(9999))
    assert "cannot write" in refusal(
        *arguments, *files, preexec_fn=full_disk, restore_signals=False
    )
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == old


@pytest.mark.parametrize("ranks", RANKS)
def test_a_checkpoint_of_format_1_still_loads(ranks):
    """It was saved from CLEAN, and is never to be written again."""
    arguments = [
        "--metric",
        "auroc,mae,min,f1",
        "--load",
        ROOT / "tests/fixtures/format-1.checkpoint",
    ]
    assert output("eval", *arguments, ranks=ranks) == OF_CLEAN | {"min": 0.25, "f1": 0.5}


@needs_mpi
def test_ranks_must_be_given_the_same_metrics(npy):
    arguments = ["eval", *npy(preds=np.ones(3)), "--metric"]
    first = command("metrikos", *arguments, "min", ranks=2)
    both = [*first, ":", "-n", "1", *command("metrikos", *arguments, "max")]
    done = subprocess.run(both, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert "the ranks disagree" in done.stderr


def test_list_shows_options_and_defaults():
    text = run("list", "top_k").stdout
    assert "[--k=5]" in text
    assert "mse" not in text
    options = {option["name"]: option for option in output("list")["calibration_error"]["options"]}
    assert (options["norm"]["choices"], options["norm"]["default"]) == (["l1", "l2", "max"], "l1")


def test_the_manual_has_every_metric_and_option():
    manual = (ROOT / "docs/metrics.md").read_text()
    table = output("list")
    names = {*table, *(option["name"] for row in table.values() for option in row["options"])}
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_the_example_runs():
    assert run(program="own_metric").stdout.splitlines() == [
        "wape 0.75, npv 0.666667",
        f"energy {math.fsum([0.1 * 0.1 / 2] * 1_000_000):.17g}",
        "l2 of variable 0: 16",
    ]
