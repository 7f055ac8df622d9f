"""A task that has not met the others must not take its own share for the whole."""

import json
import subprocess

import numpy as np
import pytest
from batches import run_python
from programs import BIN, MPIEXEC, needs_mpi

SCRIPT = """
import sys, metrikos
try:
    exec(sys.argv[1])
    metric = metrikos.Collection("sum", compute_on_cpu=True)
    metric.update([1])
    print("ranks", metric.compute(*map(eval, sys.argv[2:])).ranks)
except metrikos.InputError as error:
    print(error)
"""
SRUN = {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4"}
TORCHRUN = {"TORCHELASTIC_RUN_ID": "job", "RANK": "0"}


@pytest.mark.parametrize(
    ("env", "sign"),
    [
        (SRUN, "SLURM_STEP_NUM_TASKS=4"),
        ({"PMI_SIZE": "3"}, "PMI_SIZE=3"),
        ({"OMPI_COMM_WORLD_SIZE": "2"}, "OMPI_COMM_WORLD_SIZE=2"),
        ({"PALS_RANKID": "0", "PALS_LOCAL_SIZE": "4"}, "PALS_LOCAL_SIZE=4"),
        ({"PALS_RANKID": "1", "PALS_LOCAL_SIZE": "1"}, "PALS_RANKID=1"),
        (TORCHRUN | {"WORLD_SIZE": "8"}, "WORLD_SIZE=8"),
    ],
)
def test_one_of_several_tasks_is_told_the_ways_out(env, sign):
    message = run_python("-c", SCRIPT, "", env=env)
    assert f"started several tasks ({sign})" in message
    assert "METRIKOS_DISABLE_DISTRIBUTED_METRICS=1" in message


def test_init_does_not_make_a_world_of_one_of_them():
    assert "started several tasks" in run_python("-c", SCRIPT, "metrikos.init()", env=SRUN)


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        ([""], {"SLURM_NTASKS": "4"}),  # a batch script
        ([""], SRUN | TORCHRUN | {"WORLD_SIZE": "1"}),
        ([""], SRUN | {"METRIKOS_DISABLE_DISTRIBUTED_METRICS": "1"}),
        (["", "metrikos.Communicator.none()"], SRUN),
        (["metrikos.init(world_size=1)"], SRUN),
        (["metrikos.init(rank=0, world_size=1)"], {"PMI_RANK": "0", "PMI_SIZE": "2"}),
    ],
)
def test_a_task_that_is_meant_to_be_alone_is(arguments, env):
    assert run_python("-c", SCRIPT, *arguments, env=env) == "ranks 1\n"


def test_a_world_of_one_gives_way_to_the_host_programs_group():
    setup = """metrikos.init(threads=1)
metrikos._ranks.torch_is_distributed = lambda: True
metrikos._ranks.from_torch = lambda: sys.exit(print("torch"))"""
    assert run_python("-c", SCRIPT, setup) == "torch\n"


@needs_mpi
@pytest.mark.parametrize("last", [1.0, 2.0])
def test_ranks_may_have_copies_of_a_file_but_not_shards(tmp_path, last):
    np.save(tmp_path / "a.npy", np.ones(400_000))
    np.save(tmp_path / "b.npy", np.r_[np.ones(399_999), last])
    ranks = [
        [
            "-n",
            "1",
            BIN / "metrikos",
            "eval",
            "--metric",
            "max",
            "--json",
            "--preds",
            tmp_path / name,
        ]
        for name in ("a.npy", "b.npy")
    ]
    done = subprocess.run(
        [MPIEXEC, *ranks[0], ":", *ranks[1]], capture_output=True, text=True, timeout=120
    )
    if last == 1:
        assert json.loads(done.stdout) == {"max": 1}
    else:
        assert (done.returncode, done.stdout) == (2, "")
        assert "its content differs between rank 0 and rank 1" in done.stderr
