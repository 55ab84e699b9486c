"""The recall test in `compare`: its pairs, found once, and its rows in the report."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parlai_internal.console import Progress
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.evaluation.analysis import differences, score_row
from parlai_internal.evaluation.bootstrap import Bootstrap, Estimate
from parlai_internal.evaluation.measures import Results, percent, scale_of
from parlai_internal.evaluation.recall_test.floors import word_floors
from parlai_internal.evaluation.recall_test.pairs import Pair, credit, find_pairs, probes
from parlai_internal.evaluation.recall_test.replacing import Replacer
from parlai_internal.evaluation.running import digest
from parlai_internal.files import write_json
from parlai_internal.tasks.targets import Example

# Raise this when the same examples would give other pairs.
_PAIRS_VERSION = 2
_FARTHEST = 4


def recall_pairs(
    corpus: Corpus, examples: Sequence[Example], most: int, lm: str, folder: Path, device: torch.device
) -> list[Pair]:
    path = folder / f"pairs-{digest([_PAIRS_VERSION, most, lm, *examples])[:24]}.json"
    with suppress(FileNotFoundError, ValueError):
        return [Pair(**one) for one in json.loads(path.read_bytes())]
    pairs: list[Pair] = []
    replacer = Replacer(lm, device)
    with Progress("Finding remembered details") as bar:
        for hard in (False, True):
            for pair in islice(find_pairs(corpus, examples, replacer, hard=hard), most):
                pairs.append(pair)
                bar.update(len(pairs) / (2 * most))
    pairs.sort()
    write_json(path, [pair._asdict() for pair in pairs])
    return pairs


def recall_rows(
    examples: Sequence[Example], pairs: Sequence[Pair], results: dict[str, Results]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with the part of the report that it belongs in."""
    if not pairs:
        return
    results = results | word_floors([probes(examples[pair.example], pair) for pair in pairs])
    credits = {name: list(map(_credits, one.runs)) for name, one in results.items() if one.probes}
    owners = np.array([examples[pair.example].conversation for pair in pairs])
    for metric, scope, chosen in _scopes(pairs):
        bootstrap = Bootstrap(owners[chosen])
        estimates = {
            name: Estimate.mean([bootstrap.estimate(run[chosen], percent, scale_of(metric)) for run in runs])
            for name, runs in credits.items()
        }
        for name, estimate in estimates.items():
            yield "rows" if "session" in scope else "breakdowns", score_row(name, scope, metric, estimate, len(chosen))
        if "session" in scope:
            yield from (("differences", row) for row in differences(scope | {"metric": metric}, estimates, results))


def _credits(results: Results) -> np.ndarray:
    return np.array([(credit(*losses), 1) for losses in zip(*results.probes, strict=True)])


def _scopes(pairs: Sequence[Pair]) -> Iterator[tuple[str, dict[str, Any], list[int]]]:
    """Each metric and scope, with the numbers of its pairs."""
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for number, pair in enumerate(pairs):
        metric = "recall-accuracy-hard" if pair.is_hard else "recall-accuracy"
        groups[metric, "", ""].append(number)
        distance = f"{_FARTHEST} or more" if pair.distance >= _FARTHEST else str(pair.distance)
        groups[metric, "distance", distance].append(number)
        if pair.is_hard:
            groups[metric, "source", pair.source].append(number)
    for (metric, by, group), numbers in sorted(groups.items()):
        yield metric, {"by": by, "group": group} if by else {"session": "all"}, numbers
