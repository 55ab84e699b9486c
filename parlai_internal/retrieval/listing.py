"""The passages that a model read, as its reply lists them."""

from collections.abc import Sequence

from parlai_internal.conversations.values import Retrieved
from parlai_internal.retrieval import Passage

LISTED = 5


def best_first(passages: Sequence[Passage]) -> tuple[Retrieved, ...]:
    """Each once, and those found for the turn before the session's, whose scores are on another scale.

    The found ones keep their chances, and the rest have none. If none was found, each has its share of the scores.
    """
    ranked: dict[object, Passage] = {}
    for one in sorted(passages, key=lambda one: (not one.for_turn, -(one.score or 0))):
        if one.score is not None:
            ranked.setdefault((one.session, one.turn or one.text), one)
    any_found = any(one.for_turn for one in ranked.values())
    scores = [(one.score or 0) * (one.for_turn == any_found) for one in ranked.values()]
    total = max(sum(scores), any_found) or 1
    pairs = zip(ranked.values(), scores, strict=True)
    return tuple(Retrieved(one.session, one.turn, score / total, one.text) for one, score in pairs)
