"""Ways to take the recall test that need no model."""

from collections import Counter
from collections.abc import Sequence

from parlai_internal.evaluation.measures import Results
from parlai_internal.evaluation.recall_test.words import stem, words
from parlai_internal.tasks.targets import Example


def word_floors(probes: Sequence[Sequence[Example]]) -> dict[str, Results]:
    """From each pair's probes. One prefers a word of the past, and the other the word that the past used more."""
    uses = [list(map(_uses, asked)) for asked in zip(*probes, strict=True)]
    return {
        "floor:past-word": Results([], probes=[[counts.count(0) for counts in asked] for asked in uses]),
        "floor:frequent-word": Results([], probes=[[-sum(counts) for counts in asked] for asked in uses]),
    }


def _uses(example: Example) -> list[int]:
    """How often the past's turns have each word of the target."""
    said = Counter(map(stem, words(text for session in example.state.past for _, text in session.turns)))
    return [said[stem(word)] for word in words([example.target])]
