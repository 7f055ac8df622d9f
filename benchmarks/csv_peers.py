"""Times `metrikos eval` on CSV files beside pyarrow's reader followed by NumPy.

    python benchmarks/csv_peers.py [ROWS...]

Metrikos is charged for its whole process, and the peer for its read and its arithmetic alone.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from pyarrow import csv
from timing import least_seconds

FORMS: dict[str, Callable[[int, float, float], str]] = {
    "plain": lambda i, p, t: f"{i},{p!r},{t:.3f}\n",
    "quoted text": lambda i, p, t: f'"sample {i}, left",{p!r},{t:.3f}\r\n',
    "exponents": lambda i, p, t: f"{i:.18e},{p:.18e},{t:.18e}\n",
    "decimal commas": lambda i, p, t: f"{i};{p!r};{t:.4f}\n".replace(".", ","),
}


def own(path: Path) -> float:
    command = ["metrikos", "eval", str(path), "--metric=mse", "--preds=p", "--target=t", "--json"]
    return float(json.loads(subprocess.check_output(command))["mse"])


def peer(path: Path, delimiter: str) -> float:
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(delimiter=delimiter),
        convert_options=csv.ConvertOptions(
            include_columns=["p", "t"], decimal_point="," if delimiter == ";" else "."
        ),
    )
    return float(np.mean((table["p"].to_numpy() - table["t"].to_numpy()) ** 2))


def race(form: str, rows: int, path: Path) -> str:
    delimiter = ";" if ";" in FORMS[form](0, 0, 0) else ","
    preds, target = np.random.default_rng(rows).normal(size=(2, rows)).tolist()
    with path.open("w", newline="") as file:
        file.write(delimiter.join(["id", "p", "t\n"]))
        file.writelines(map(FORMS[form], range(rows), preds, target))
    np.testing.assert_allclose(own(path), peer(path, delimiter), rtol=1e-12)
    seconds = least_seconds(partial(own, path))
    return f"{seconds * 1e3:.0f} ms, {least_seconds(partial(peer, path, delimiter)) / seconds:.1f}x"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in FORMS:
            sizes = map(int, sys.argv[1:] or (500_000, 5_000_000))
            cells = (race(name, size, Path(folder, "table.csv")) for size in sizes)
            print("|", " | ".join([name, *cells]), "|", flush=True)
