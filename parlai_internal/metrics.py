"""Word-overlap scores of one reply. The paper's come from ParlAI's own code."""

from functools import cache
from typing import Any

from parlai.core.metrics import BleuMetric, F1Metric, Metric, RougeMetric

from parlai_internal import compat

VARIANTS = {
    "ppl": "perplexity per token of the model's own tokenizer, the end token included",
    "ppl-word": "perplexity per whitespace-separated word, the end of a reply counting as one",
    "bleu-2": "mean NLTK sentence BLEU-2 on ParlAI-normalised text, as in the HAHT paper",
    "bleu-3": "mean NLTK sentence BLEU-3 on ParlAI-normalised text, as in the HAHT paper",
    "rouge-l": "mean stemmed ROUGE-L recall (py-rouge) on ParlAI-normalised text, as in the HAHT paper",
    "rouge-l-f1": "mean stemmed ROUGE-L F1 (py-rouge) on ParlAI-normalised text",
    "rouge-1-f1": "mean stemmed ROUGE-1 F1 (py-rouge) on ParlAI-normalised text",
    "rouge-2-f1": "mean stemmed ROUGE-2 F1 (py-rouge) on ParlAI-normalised text",
    "sacrebleu": "corpus BLEU-4 out of 100 (sacreBLEU, nrefs:1|case:lc|eff:no|tok:13a|smooth:exp)",
    "f1": "mean word F1 on ParlAI-normalised text",
    "distinct-1": "different words over all words, across all replies",
    "distinct-2": "different word pairs over all word pairs, across all replies",
    "length": "mean whitespace-separated words in a reply",
}


def word_count(target: str) -> int:
    """What `ppl-word` divides by."""
    return len(target.split()) + 1


def overlap_scores(reply: str, target: str) -> dict[str, float]:
    """Each between 0 and 1."""
    compat.install()
    rouge_1, rouge_2, rouge_l = RougeMetric.compute_many(reply, [target], "f")
    scores = {
        "bleu-2": BleuMetric.compute(reply, [target], 2),
        "bleu-3": BleuMetric.compute(reply, [target], 3),
        "rouge-l": RougeMetric.compute_many(reply, [target], "r")[2],
        "rouge-l-f1": rouge_l,
        "rouge-1-f1": rouge_1,
        "rouge-2-f1": rouge_2,
        "f1": F1Metric.compute(reply, [target]),
    }
    return {name: float(score.value()) for name, score in scores.items()}


@cache
def _sacrebleu() -> Any:
    from sacrebleu.metrics import BLEU

    return BLEU(lowercase=True, force=True)


def bleu_counts(reply: str, target: str) -> list[int]:
    """Counts that add up over a corpus: both lengths, then n-grams matched, then n-grams written."""
    score = _sacrebleu().corpus_score([reply], [[target]])
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def corpus_bleu(counts: list[int]) -> float:
    return _sacrebleu().compute_bleu(counts[2:6], counts[6:], *counts[:2], smooth_method="exp").score


class CorpusBleuMetric(Metric):
    def __init__(self, counts: list[int]) -> None:
        self._counts = counts

    def __add__(self, other: "CorpusBleuMetric | None") -> "CorpusBleuMetric":
        if other is None:
            return self
        return CorpusBleuMetric([a + b for a, b in zip(self._counts, other._counts, strict=True)])

    @property
    def macro_average(self) -> bool:
        return True

    def value(self) -> float:
        return corpus_bleu(self._counts)
