"""Intervals and tests that resample whole conversations, because turns of one conversation are alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000
_TAIL = 0.025
_ROUNDING = 1e-12
# A model can be bad enough to overflow, and JSON has no infinity.
LARGEST_LOG = 300

# From counts summed over examples, [draws, counts], to one score a draw.
Statistic = Callable[[np.ndarray], np.ndarray]


class Scale(NamedTuple):
    """What a metric can be. A `logarithmic` one, such as perplexity, varies by factors."""

    least: float = -np.inf
    most: float = np.inf
    logarithmic: bool = False


UNBOUNDED = Scale()


class Estimate(NamedTuple):
    """A score and its value in each resample. One conversation gives no idea of the spread.

    Scores and differences both get a t interval on the bootstrap's standard error. The resamples' own percentiles
    could never reach beyond the conversations at hand, and so are too sure when there are few.

    A mean over training seeds has each one's score in `seeds`. Their spread is a second source of error.
    """

    value: float
    draws: np.ndarray
    conversations: int
    scale: Scale = UNBOUNDED
    seeds: tuple[float, ...] = ()

    @classmethod
    def mean(cls, runs: Sequence["Estimate"]) -> "Estimate":
        """Of one model trained with different seeds, all estimated on the same resamples."""
        if len(runs) == 1:
            return runs[0]
        values, draws = tuple(run.value for run in runs), np.mean([run.draws for run in runs], axis=0)
        return runs[0]._replace(value=float(np.mean(values)), draws=draws, seeds=values)

    def _evened(self) -> "Estimate":
        """On a scale where its errors are as large upwards as downwards."""
        if not self.scale.logarithmic:
            return self
        seeds = tuple(np.log(self.seeds))
        return Estimate(float(np.log(self.value)), np.log(self.draws), self.conversations, seeds=seeds)

    def _ends(self) -> np.ndarray:
        even = self._evened()
        ends = even.value + _error(even.draws, self.conversations, even.seeds).reach()
        ends = np.exp(np.minimum(ends, LARGEST_LOG)) if self.scale.logarithmic else ends
        return ends.clip(self.scale.least, self.scale.most)

    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """95%, within what the metric can be."""
        return _around(self.value, self._ends()) if self.conversations > 1 else (None, None)

    def against(self, other: "Estimate") -> dict[str, float | None]:
        """The paired difference, which reaches no further than the two scores' own intervals allow."""
        n, value = self.conversations, self.value - other.value
        if n < 2:
            return {"value": value, "low": None, "high": None, "p": None}
        first, second = self._evened(), other._evened()
        lead, error = first.value - second.value, _error(first.draws - second.draws, n, first.seeds, second.seeds)
        ends, own, others = lead + error.reach(), self._ends(), other._ends()
        noise = _ROUNDING * max(abs(first.value), abs(second.value))
        if error.size > noise:
            p = 2 * stats.t.sf(abs(lead) / error.size, error.freedom)
        elif abs(lead) <= noise:
            p = 1
        # The same lead in every conversation is as likely by chance as that many coins falling alike.
        elif (p := 2.0 ** (1 - n)) > 2 * _TAIL:
            ends = np.array([-lead, lead])
        if self.scale.logarithmic:
            # a - b is sqrt(ab) * 2 sinh(log(a / b) / 2), and both factors are in doubt.
            ends = np.outer(np.sqrt(own * others), 2 * np.sinh(ends.clip(-LARGEST_LOG, LARGEST_LOG) / 2))
        if error.size > noise:
            ends = ends.clip(own[0] - others[1], own[1] - others[0])
        low, high = _around(value, ends)
        return {"value": value, "low": low, "high": high, "p": float(p)}


class _Error(NamedTuple):
    size: float
    freedom: float

    def reach(self) -> np.ndarray:
        return np.array([-1, 1]) * stats.t.ppf(1 - _TAIL, self.freedom) * self.size


def _error(draws: np.ndarray, conversations: int, *seeds: Sequence[float]) -> _Error:
    """The variance over conversations plus that of each mean over seeds, with Satterthwaite's degrees of freedom."""
    parts = [(np.var(draws - draws[0]) * conversations / (conversations - 1), conversations - 1)]
    parts += [(np.var(np.subtract(one, one[0]), ddof=1) / len(one), len(one) - 1) for one in seeds if one]
    if not (total := sum(variance for variance, _ in parts)):
        return _Error(0.0, conversations - 1)
    return _Error(float(np.sqrt(total)), 1 / sum((variance / total) ** 2 / freedom for variance, freedom in parts))


def _around(value: float, ends: np.ndarray) -> tuple[float, float]:
    return min(float(ends.min()), value), max(float(ends.max()), value)


class Bootstrap:
    """One set of resamples, so that every estimate made with it is paired with the others."""

    def __init__(self, conversation_of_example: np.ndarray, seed: int = 0) -> None:
        conversations, self._owners = np.unique(conversation_of_example, return_inverse=True)
        n = self._conversations = len(conversations)
        self._weights = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), RESAMPLES).astype(float)

    def estimate(self, counts: np.ndarray, statistic: Statistic, scale: Scale = UNBOUNDED) -> Estimate:
        """`counts` has a row for each example."""
        sums = np.stack([np.bincount(self._owners, column) for column in counts.T], axis=1)
        value = statistic(sums.sum(0, keepdims=True))[0]
        return Estimate(float(value), statistic(self._weights @ sums), self._conversations, scale)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted for being one of several tests."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()
