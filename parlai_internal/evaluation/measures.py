"""Each metric as counts for every example and a function of their sum."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from parlai.core.metrics import normalize_answer

from parlai_internal import metrics
from parlai_internal.conversations.model import Kind
from parlai_internal.evaluation.bootstrap import LARGEST_LOG, Scale, Statistic
from parlai_internal.tasks.own_metrics import OwnMetric

VARIANTS = metrics.VARIANTS | {
    "memory-gain": "percent by which perplexity with the true past lies below the lower of none and swapped, "
    "on targets that have a past",
    "recall-accuracy": "percent of choices between a turn and the same with a remembered word replaced that follow "
    "the past given; 50 for a model blind to the past",
    "recall-accuracy-hard": "the same where the false word is also from that past, often the other speaker's; 50 for a "
    "model that knows only which words were said",
    "ppl-own": "perplexity with the true past, on targets that have a past",
    "ppl-none": "perplexity with no past, on targets that have a past",
    "ppl-swapped": "perplexity with another conversation's past, on targets that have a past",
}
LOWER_IS_BETTER = ("ppl", "ppl-word")
_SUMMARIES_ONLY = ("rouge-1-f1", "rouge-2-f1")
# Models share many replies, above all the empty ones that were not asked for.
_overlap_scores = lru_cache(2**14)(metrics.overlap_scores)

Measure = tuple[np.ndarray, Statistic]


@dataclass
class Results:
    """What one model did on each example. A floor has only replies, and a reply that was not asked for is empty."""

    replies: list[str]
    retrieved: list[Any] = field(default_factory=list)
    summaries: list[Any] = field(default_factory=list)  # each that was read, with its session's number
    tokens: list[float] = field(default_factory=list)
    losses: dict[str, list[float]] = field(default_factory=dict)  # by --past
    probes: list[list[float]] = field(default_factory=list)  # the recall test's four losses, by pair
    reruns: list["Results"] = field(default_factory=list)  # the same model's, from other training seeds

    @property
    def runs(self) -> list["Results"]:
        return [self, *self.reruns]

    @classmethod
    def unanswered(cls, examples: int) -> "Results":
        return cls([""] * examples, [[] for _ in range(examples)], [[] for _ in range(examples)])


def scale_of(metric: str) -> Scale:
    """Nothing is known of a user's own metric."""
    if metric not in VARIANTS:
        return Scale()
    if metric.startswith("ppl"):
        return Scale(least=1, logarithmic=True)
    return {"memory-gain": Scale(most=100), "length": Scale(least=0)}.get(metric, Scale(0, 100))


def _ratio(sums: np.ndarray) -> np.ndarray:
    return np.divide(sums[:, 0], sums[:, 1], out=np.zeros(len(sums)), where=sums[:, 1] > 0)


def percent(sums: np.ndarray) -> np.ndarray:
    return 100 * _ratio(sums)


def _perplexity(sums: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(_ratio(sums), LARGEST_LOG))


def _corpus_bleu(sums: np.ndarray) -> np.ndarray:
    """`metrics.corpus_bleu` of every draw at once. A call for each is the slowest part of the analysis."""
    written, wanted, matched, ngrams = sums[:, 0], sums[:, 1], sums[:, 2:6], sums[:, 6:]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, axis=1))
    precision = np.log(smoothed / np.maximum(ngrams, 1)).mean(axis=1)
    brevity = np.minimum(1 - wanted / np.maximum(written, 1), 0)
    return np.where(matched.any(axis=1) & ngrams.all(axis=1), 100 * np.exp(precision + brevity), 0)


def _memory_gain(sums: np.ndarray) -> np.ndarray:
    own, none, swapped, tokens = sums.T
    return 100 * (1 - np.exp((own - np.minimum(none, swapped)) / tokens))


def _columns(*columns: Any) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(float)


class Measures:
    """One model's metrics, ready to be taken over any subset of the examples."""

    def __init__(self, results: Results, targets: Sequence[str], kind: Kind, own: dict[str, OwnMetric]) -> None:
        pairs = list(zip(results.replies, targets, strict=True))
        overlaps = [_overlap_scores(*pair) for pair in pairs]
        self._words = [normalize_answer(reply).split() for reply in results.replies]
        self._of_losses: dict[str, Measure] = {}
        self._of_replies: dict[str, Measure] = {}
        self._with_a_past: dict[str, Measure] = {}
        if losses := results.losses:
            words = [metrics.word_count(target) for target in targets]
            self._of_losses["ppl"] = _columns(losses["own"], results.tokens), _perplexity
            self._of_losses["ppl-word"] = _columns(losses["own"], words), _perplexity
        for name in overlaps[0]:
            if kind is Kind.SUMMARIES or name not in _SUMMARIES_ONLY:
                self._of_replies[name] = _columns([scores[name] for scores in overlaps], 1), percent
        self._of_replies["sacrebleu"] = np.array([metrics.bleu_counts(*pair) for pair in pairs]), _corpus_bleu
        self._of_replies["length"] = _columns([len(reply.split()) for reply in results.replies], 1), _ratio
        for name, metric in own.items():
            self._of_replies[name] = _columns([metric.of(*pair) for pair in pairs], 1), _ratio
        if "swapped" in losses:
            conditions = [losses[past] for past in ("own", "none", "swapped")]
            self._with_a_past["memory-gain"] = _columns(*conditions, results.tokens), _memory_gain
            for past, loss in losses.items():
                self._with_a_past[f"ppl-{past}"] = _columns(loss, results.tokens), _perplexity

    def of_losses(self, chosen: np.ndarray) -> dict[str, Measure]:
        return _subset(self._of_losses, chosen)

    def of_replies(self, chosen: np.ndarray) -> dict[str, Measure]:
        words = [self._words[index] for index in chosen]
        return _subset(self._of_replies, chosen) | {
            "distinct-1": _distinct(words),
            "distinct-2": _distinct([list(pairwise(reply)) for reply in words]),
        }

    def of_memory(self, chosen: np.ndarray) -> dict[str, Measure]:
        return _subset(self._with_a_past, chosen)


def _subset(measures: dict[str, Measure], chosen: np.ndarray) -> dict[str, Measure]:
    return {name: (counts[chosen], statistic) for name, (counts, statistic) in measures.items()}


def _distinct(replies: Sequence[Sequence[Any]]) -> Measure:
    """An n-gram used k times earns 1/k each time, so the credits add up to the number of different ones."""
    uses = Counter(ngram for reply in replies for ngram in reply)
    credits = [sum(1 / uses[ngram] for ngram in reply) for reply in replies]
    return _columns(credits, [len(reply) for reply in replies]), percent
