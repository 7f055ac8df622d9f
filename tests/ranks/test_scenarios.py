import os

import pytest
from jobs import finish, needs_mpich, start
from programs import run


def scenario(name, ranks=3, **env):
    return run(
        f"--gtest_filter=Scenario.{name}",
        "--gtest_color=no",
        program="scenarios",
        ranks=ranks,
        env=env,
    )


def by_hand(name, folder, **env):
    env |= {"INIT_METHOD": f"file://{folder}/meet", "WORLD_SIZE": 3}
    flag = f"--gtest_filter=Scenario.{name}"
    return [start(flag, program="scenarios", RANK=rank, **env) for rank in range(3)]


@pytest.mark.parametrize(
    ("name", "ranks", "env"),
    [
        ("ChiefAlone", 3, {}),
        ("DisabledByVariable", 3, {"METRIKOS_DISABLE_DISTRIBUTED_METRICS": "1"}),
        ("ChiefAloneByMistake", 3, {}),
        ("OthersHaveEnded", 3, {}),
        ("GivingUpSparesEarlierExchanges", 3, {}),
        ("ChiefOutlastsTheTimeout", 2, {}),
        ("TwoFleets", 4, {}),
        ("HostOwnsMpiAndKokkos", 3, {}),
        ("UnansweredCallsReachNoLaterCommunicator", 2, {}),
        ("WaitingRanksSleep", 2, {}),
    ],
)
def test_job_succeeds(name, ranks, env):
    done = scenario(name, ranks, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ] 1 test" in done.stdout


def test_stuck_ranks_end_the_job():
    done = scenario("OthersAreStuck", METRIKOS_TIMEOUT="2")
    assert done.returncode != 0
    assert "compute() waited 2 s for ranks 1-2" in done.stdout


@pytest.mark.parametrize("name", ["KilledBeforeCompute", "KilledDuringCompute"])
def test_killed_rank_ends_the_job(name):
    # MPICH's mpiexec sometimes exits 0 after any program's rank is killed, hence several tries.
    for _ in range(8):
        done = scenario(name)
        assert "PASSED" not in done.stdout
        if done.returncode != 0:
            return
    pytest.fail("the job always reported success")


@needs_mpich
@pytest.mark.parametrize("name", ["KilledBeforeCompute", "KilledDuringCompute"])
def test_killed_rank_ends_a_job_without_launcher(tmp_path, name):
    first, killed, last = finish(by_hand(name, tmp_path, METRIKOS_TIMEOUT=3))
    assert killed.status == -9
    for survivor in (first, last):
        assert survivor.status != 0
        assert "waited 3 s for rank 1" in survivor.stdout


@needs_mpich
def test_ranks_started_by_hand_are_a_real_mpi_world(tmp_path):
    for rank in finish(by_hand("RealMpiWorld", tmp_path)):
        assert rank.status == 0, rank
        assert "[  PASSED  ] 1 test" in rank.stdout


@pytest.mark.parametrize("env", [{}, {"OMP_PROC_BIND": "spread"}])
@pytest.mark.parametrize("ranks", [1, 2, 8])
def test_ranks_share_the_cores(ranks, env):
    info = run("info", ranks=ranks, env=env).stdout
    share = max(1, len(os.sched_getaffinity(0)) // ranks) if "Serial" not in info else 1
    assert f"threads  {share}\n" in info
    assert f"ranks    {ranks}\n" in info


def test_a_chosen_thread_count_stands():
    by_option = run("info", "--threads", 3, ranks=2).stdout
    assert by_option == run("info", ranks=2, env={"OMP_NUM_THREADS": "3"}).stdout
    assert "threads  3\n" in by_option or "Serial" in by_option
