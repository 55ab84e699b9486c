"""Timing rivals in turn, so that a noisy machine slows them alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def medians(rivals: Mapping[str, Callable[[], object]], rounds: int, warm_ups: int = 1) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(warm_ups + rounds):
        for name, work in rivals.items():
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times[warm_ups:]) for name, times in seconds.items()}


def show(work: str, seconds: Mapping[str, float]) -> None:
    """One table row for each of ours. The first entry is the peer."""
    (peer, theirs), *others = seconds.items()
    for name, ours in others:
        ratio = f"{theirs / ours:.2f}x as fast" if ours < theirs else f"{ours / theirs:.2f}x its time"
        print(f"| {work} | {peer}: {theirs:.3f} s | {name}: {ours:.3f} s | {ratio} |", flush=True)
