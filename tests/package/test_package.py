"""Installs the build under test, moves the prefix, and uses it from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from programs import BIN, MPIEXEC, ROOT, needs_mpi

BUILD = BIN.parent
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
FORTRAN = CACHE["METRIKOS_FORTRAN"].upper() in ("ON", "TRUE", "1")
RECIPE = (ROOT / "spack/spack_repo/metrikos/packages/metrikos/package.py").read_text()


def attempt(*command, **options):
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(list(map(str, command)), env=env, timeout=550, **merged, **options)


def succeed(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def cmake(source, build, *inherited, **variables):
    """The command that configures a project with this build's compilers."""
    names = ["CMAKE_CXX_COMPILER", "CMAKE_Fortran_COMPILER", *inherited]
    variables |= {name: CACHE[name] for name in names if name in CACHE}
    flags = [f"-D{name}={value}" for name, value in variables.items()]
    generator = CACHE["CMAKE_GENERATOR"]
    return [CACHE["CMAKE_COMMAND"], "-S", source, "-B", build, "-G", generator, *flags]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    succeed(CACHE["CMAKE_COMMAND"], "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def programs(prefix, tmp_path_factory):
    source = shutil.copytree(ROOT / "tests/package/installed", prefix.parent / "source")
    build = tmp_path_factory.mktemp("build")
    succeed(*cmake(source, build, Metrikos_ROOT=prefix))
    jobs = min(8, len(os.sched_getaffinity(0)))
    succeed(CACHE["CMAKE_COMMAND"], "--build", build, "--parallel", jobs)
    return build / "bin"


def test_every_public_header_is_installed_and_compiles_alone(prefix, programs):
    public = {path.name for path in ROOT.glob("*/include/metrikos/*")}
    expected = public if MPIEXEC else public - {"mpi.h", "mpi.hpp"}
    assert {path.name for path in (prefix / "include/metrikos").iterdir()} == expected
    assert len(list(programs.parent.rglob("*_alone.c*.o"))) == len(expected)


def test_examples_build_against_it_and_run(programs):
    for name in ["classify", "sensors", "validate"]:
        assert succeed(programs / name) == succeed(BIN / name)


@needs_mpi
def test_examples_that_use_mpi_and_kokkos_run(programs, tmp_path):
    report = re.compile(r"^(?:step|level) .*", re.M)
    for name, *args in [["heat", 0, 10], *([["forecast"]] if FORTRAN else [])]:
        own, reference = (
            report.findall(succeed(MPIEXEC, "-n", 2, folder / name, *args, cwd=tmp_path))
            for folder in (programs, BIN)
        )
        assert own == reference != []


def test_the_command_scores_a_file(prefix):
    files = [prefix / "share/metrikos/examples/coco" / name for name in ("gt.json", "dt.json")]
    for launcher in [[], *([[MPIEXEC, "-n", 2]] if MPIEXEC else [])]:
        assert "] = 0.530" in succeed(*launcher, prefix / "bin/metrikos", "coco", *files)


def test_nothing_points_back_at_the_build(prefix):
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text() and str(BUILD) not in path.read_text(), path
    for path in [*(prefix / "bin").iterdir(), *prefix.rglob("*.so")]:
        libraries = succeed("ldd", path)
        assert str(BUILD) not in libraries and "not found" not in libraries, libraries


@pytest.mark.parametrize(
    ("languages", "request_text", "message"),
    [
        ("C", "", "Add CXX to the languages"),
        ("CXX", "COMPONENTS Julia", "built without Julia"),
        ("CXX", "0.0", "compatible with requested version"),
        ("CXX", "", "this project uses Kokkos 4.0.0"),
    ],
)
def test_a_project_that_cannot_work_is_told_why(prefix, tmp_path, languages, request_text, message):
    (tmp_path / "KokkosConfig.cmake").write_text("set(Kokkos_VERSION 4.0.0)")
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.25)
project(Mistaken {languages})
find_package(Metrikos {request_text} REQUIRED)
""")
    done = attempt(*cmake(tmp_path, tmp_path / "build", Metrikos_ROOT=prefix, Kokkos_DIR=tmp_path))
    assert done.returncode != 0
    assert message in " ".join(done.stdout.split())


def test_add_subdirectory_gives_the_target(tmp_path):
    """Only the caller is compiled: the library would take minutes."""
    inherited = [name for name in CACHE if re.fullmatch(r"(Kokkos|fmt|simdjson|CLI11)_DIR", name)]
    inherited += ["METRIKOS_BACKEND", "METRIKOS_MPI"]
    variables = {"checkout": ROOT, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    succeed(*cmake(ROOT / "tests/package/embedded", tmp_path, *inherited, **variables))
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    (caller,) = [entry for entry in entries if Path(entry["file"]).name == "classify.cpp"]
    (tmp_path / caller["output"]).parent.mkdir(parents=True, exist_ok=True)
    succeed("sh", "-c", caller["command"], cwd=caller["directory"])
    assert "okkos" not in caller["command"]


def test_the_spack_recipe_agrees_with_cmake():
    assert f'version("{CACHE["CMAKE_PROJECT_VERSION"]}")' in RECIPE
    build_files = "".join(
        path.read_text() for path in [ROOT / "CMakeLists.txt", *ROOT.glob("*/CMakeLists.txt")]
    )
    options = set(re.findall(r"(?:option|set)\((METRIKOS_\w+)", build_files))
    assert set(re.findall(r"METRIKOS_\w+", RECIPE)) - options == set()


PROBE = """#include "core/src/floating_point.cpp"
int main() { metrikos::check_compiled_arithmetic(); }
"""


@pytest.mark.parametrize(
    "flags", ["-ffast-math", "-Ofast -march=native", "-funsafe-math-optimizations"]
)
def test_fast_math_is_overridden_or_else_refused(tmp_path, flags):
    inherited = [name for name in CACHE if re.fullmatch(r"(Kokkos|fmt|simdjson|CLI11)_DIR", name)]
    variables = {"CMAKE_CXX_FLAGS": flags, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    succeed(*cmake(ROOT, tmp_path, *inherited, "METRIKOS_BACKEND", "METRIKOS_MPI", **variables))
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    (own,) = [entry["command"] for entry in entries if entry["file"].endswith("/exact.cpp")]
    (tmp_path / "probe.cpp").write_text(PROBE)
    build = [*own.split(" -o ")[0].split(), tmp_path / "probe.cpp", "-o", tmp_path / "probe"]
    succeed(*build)
    succeed(tmp_path / "probe")
    assert "need IEEE arithmetic" in attempt(*build, *flags.split(), "-ffast-math").stdout
    # Some compilers have no macro that tells.
    succeed(*build, "-freciprocal-math")
    assert "fast or fused" in attempt(tmp_path / "probe").stdout
