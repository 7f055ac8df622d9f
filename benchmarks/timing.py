import time
from collections.abc import Callable
from typing import Any


def least_seconds(work: Callable[[], Any]) -> float:
    """Of 30 ms of runs, and of at least five unless they take half a second."""
    times: list[float] = []
    total = 0.0
    while total < 0.03 or (len(times) < 5 and total < 0.5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return min(times)
