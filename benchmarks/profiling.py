"""How fast a large log is profiled, and in how much memory."""

import random
import time
import tracemalloc
from collections.abc import Callable
from datetime import datetime, timedelta

from benchmarks.rig import show
from bot.log_profiles.profile import read_profile

MEGABYTES, REPEATS = 50, 3


def build_log() -> bytes:
    """Lines of about 100 bytes, a hundredth of a second apart on average."""
    dice, clock, lines = random.Random(1), datetime(2026, 1, 1), []  # noqa: DTZ001
    for n in range(MEGABYTES * 10_000):
        clock += timedelta(seconds=dice.expovariate(100))
        text = (
            f"tests/unit/test_module_{n // 200:04}.py::test_case[{dice.getrandbits(64):016x}] PASSED [{n // 5000:3}%]"
        )
        lines.append(f"{clock:%Y-%m-%dT%H:%M:%S.%f}0Z {text}\n")
    return "".join(lines).encode()


def time_once(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def profiling(_github: object) -> bool:
    log = build_log()
    rounds = [
        (time_once(lambda: read_profile(log)), time_once(lambda: log.decode().split("\n"))) for _ in range(REPEATS)
    ]
    ours, plain = map(min, zip(*rounds, strict=True))
    tracemalloc.start()
    read_profile(log)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    figure = f"{ours / plain:.1f}× ({ours:.2f} s, {plain:.2f} s), in {peak / 1e6:.0f} MB of memory"
    return show(f"Time to profile a log of {len(log) / 1e6:.0f} MB, against decoding and splitting it", figure)
