"""What `bootstrap` and `compare` may claim."""

import signal

import numpy as np
import pytest
from comparison_level import Scenario, shares_found, trial

import metrikos

pytestmark = pytest.mark.filterwarnings("ignore:the AP is")


@pytest.mark.parametrize(
    "scenario",
    [*(Scenario(count, 60, 4) for count in (1, 2, 5, 20, 60)), Scenario(30, 30, classes=60)],
    ids=str,
)
def test_noise_is_rarely_called_a_difference(scenario):
    shares = shares_found(scenario, trials=40, replicates=100, seed=1)
    assert max(shares["map"], shares["mar_100"]) <= 0.125  # 5 of 40, of which 2 are expected
    assert shares["classes"] <= 0.07


@pytest.mark.parametrize("power_of_scores", [1, 4])
def test_a_better_detector_is_found_on_any_scale_of_scores(power_of_scores):
    scenario = Scenario(60, 60, 4, error=4, power_of_scores=power_of_scores)
    assert shares_found(scenario, trials=10, replicates=100, seed=1)["map"] == 1


@pytest.mark.parametrize(
    "scenario", [Scenario(1), Scenario(20, 20, 40), Scenario(9, 9, 3, 1)], ids=str
)
def test_bounds_are_possible_and_agree_with_the_test(scenario):
    both = trial(np.random.default_rng(2), scenario, 200)
    for intervals in (both.first.intervals, both.second.intervals, both.difference):
        for one in [*intervals.summary.values(), *intervals.classes]:
            least = -1 if intervals is both.difference else 0
            assert np.isnan(one.value) or least <= one.low <= one.value <= one.high <= 1
            assert not (least < 0 and (one.low > 0 or one.high < 0) and one.p_value > 0.05)


def test_equal_results_differ_by_exactly_nothing():
    difference = trial(np.random.default_rng(3), Scenario(0), 50).difference
    assert {(one.low, one.high, one.p_value) for one in difference.classes} == {(0, 0, 1)}


@pytest.mark.parametrize(("images", "least"), [(1, 0.025), (10, 0.6915), (100, 0.9638)])
def test_a_few_perfect_images_do_not_prove_perfection(images, least):
    image = {"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [1]}
    metric = metrikos.MeanAveragePrecision()
    metric.update([image] * images, [image] * images)
    intervals = metric.bootstrap(50).intervals
    for one in (intervals.summary["map"], intervals.classes[0]):
        assert (one.low, one.high) == pytest.approx((least, 1), abs=1e-4)  # Clopper and Pearson's


def test_a_signal_ends_a_bootstrap_that_would_take_an_hour():
    rng = np.random.default_rng(0)
    found = {"offsets": np.arange(1001) * 100, "boxes": rng.random((10**5, 4)) * 50}
    found |= {"scores": rng.random(10**5), "labels": np.zeros(10**5, int)}
    metric = metrikos.MeanAveragePrecision(box_format="xywh", compute_on_cpu=True)
    metric.update(found, found)
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            metric.bootstrap(10**6)
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert metric.compute()["map"] > 0.99
