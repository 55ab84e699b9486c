"""Intervals and tests that resample whole conversations, because turns of one conversation are alike."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 2000
_TAIL = 0.025

# From counts summed over examples, [draws, counts], to one score a draw.
Statistic = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    """A score and its value in each resample. One conversation gives no idea of the spread."""

    value: float
    draws: np.ndarray
    conversations: int

    def _reach(self) -> float:
        """Standard errors to either side. With few conversations a plain bootstrap is too sure."""
        n = self.conversations
        return float(stats.t.ppf(1 - _TAIL, n - 1) * np.sqrt(n / (n - 1)))

    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """The 95% expanded percentile interval."""
        if self.conversations < 2:
            return None, None
        tail = stats.norm.sf(self._reach())
        low, high = np.quantile(self.draws, [tail, 1 - tail])
        return min(float(low), self.value), max(float(high), self.value)

    def against(self, other: "Estimate") -> dict[str, float | None]:
        """The paired difference, with a t interval and p-value on its bootstrap standard error."""
        n, value = self.conversations, self.value - other.value
        if n < 2:
            return {"value": value, "low": None, "high": None, "p": None}
        error = float(np.std(self.draws - other.draws))
        p = 2 * stats.t.sf(abs(value) / error * np.sqrt((n - 1) / n), n - 1) if error else value == 0
        margin = self._reach() * error
        return {"value": value, "low": value - margin, "high": value + margin, "p": float(p)}


class Bootstrap:
    """One set of resamples, so that every estimate made with it is paired with the others."""

    def __init__(self, conversation_of_example: np.ndarray, seed: int = 0) -> None:
        conversations, self._owners = np.unique(conversation_of_example, return_inverse=True)
        n = self._conversations = len(conversations)
        self._weights = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), RESAMPLES).astype(float)

    def estimate(self, counts: np.ndarray, statistic: Statistic) -> Estimate:
        """`counts` has a row for each example."""
        sums = np.stack([np.bincount(self._owners, column) for column in counts.T], axis=1)
        value = statistic(sums.sum(0, keepdims=True))[0]
        return Estimate(float(value), statistic(self._weights @ sums), self._conversations)


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted for being one of several tests."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()
