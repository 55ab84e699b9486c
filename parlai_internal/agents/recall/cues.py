"""The tokens that a reply might take up from its conversation, and what is known of each."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from parlai_internal.agents.recall.past import OTHERS_TURN, OWN_TURN, Passages
from parlai_internal.agents.recall.words import Words

FEATURES = 24
# So that a decoding step costs no more as the past grows.
_MOST_CANDIDATES = 1280
_MOST_RUNS = 2048
_MOST_PASSAGES = 96


class Cues(NamedTuple):
    """A row of `runs` has two tokens, the later first, then the place in `tokens` of the one that came next, and 1 if
    that was in the past. `members` is 1 where a passage of the past has a candidate's word.
    """

    tokens: np.ndarray  # [C]
    features: np.ndarray  # [C, FEATURES]
    telling: np.ndarray  # [C], how surely saying it calls up the passages that have it
    runs: np.ndarray  # [runs, 4]
    members: np.ndarray  # [C, passages]


def cues(passages: Passages, chosen: Collection[int], words: Words) -> Cues:
    owners, said = passages.owners, passages.words
    ages, kinds = passages.ages[owners], passages.kinds[owners]
    is_chosen = np.isin(np.arange(len(passages.listed)), list(chosen))
    past, now = ages > 0, ages == 0

    def most(values: np.ndarray) -> np.ndarray:
        found = np.zeros(words.size)
        np.maximum.at(found, said, values)
        return found

    priority = 1 / (1 + passages.ages) + is_chosen + passages.relevance
    wanted = most(priority[owners])[words.of_token]
    tokens = np.flatnonzero(wanted)
    as_said = np.bincount(passages.tokens, minlength=words.size)[tokens] > 0
    tokens = tokens[np.argsort(-(wanted[tokens] + as_said), kind="stable")[:_MOST_CANDIDATES]]
    word = words.of_token[tokens]

    def uses(where: np.ndarray, *, exact: bool = False) -> np.ndarray:
        counts = np.bincount((passages.tokens if exact else said)[where], minlength=words.size)
        return np.log1p(counts[tokens if exact else word])

    rarity, recency = words.rarity[word], most(past / np.maximum(ages, 1))[word]
    relevance, in_past, in_now = most(passages.relevance[owners])[word], uses(past), uses(now)
    exactly_past, exactly_now = uses(past, exact=True), uses(now, exact=True)
    features = [
        *(uses(past & (kinds == kind)) for kind in range(4)),
        *(uses(now & (kinds == kind)) for kind in (OWN_TURN, OTHERS_TURN)),
        uses(ages == 1),
        uses(now & (owners == len(passages.listed) - 1)),
        uses(is_chosen[owners]),
        exactly_past,
        exactly_now,
        recency,
        relevance,
        rarity,
        words.rarity[tokens],
        np.log1p(tokens) / np.log(words.size),
        np.log1p(past.sum()) / 8,
        np.log1p(now.sum()) / 4,
        rarity * in_past,
        rarity * in_now,
        (exactly_past > 0) * 1.0,
        (exactly_now > 0) * 1.0,
        most(past * passages.lateness[owners] / np.maximum(ages, 1))[word],
        (now.sum() == 0) * 1.0,
    ]
    members = _members(passages, priority, word)
    return Cues(
        tokens,
        np.column_stack(np.broadcast_arrays(*features)).astype(np.float32),
        (rarity / np.sqrt(np.maximum(members.sum(1), 1))).astype(np.float32),
        _runs(passages, tokens, words.size),
        members,
    )


def _runs(passages: Passages, tokens: np.ndarray, vocabulary: int) -> np.ndarray:
    place = np.full(vocabulary, -1)
    place[tokens] = np.arange(len(tokens))
    said, owners = passages.tokens, passages.owners
    last, before = (np.where(np.roll(owners, back) == owners, np.roll(said, back), -1) for back in (1, 2))
    runs = np.column_stack([last, before, place[said], passages.ages[owners] > 0])
    return runs[runs[:, 2] >= 0][-_MOST_RUNS:]


def _members(passages: Passages, priority: np.ndarray, word: np.ndarray) -> np.ndarray:
    of_past = np.flatnonzero(passages.ages)
    kept = of_past[np.argsort(-priority[of_past], kind="stable")[:_MOST_PASSAGES]]
    column = np.full(len(priority), _MOST_PASSAGES)
    column[kept] = np.arange(len(kept))
    known, rows = np.unique(np.concatenate([word, passages.words]), return_inverse=True)
    members = np.zeros((len(known), _MOST_PASSAGES + 1), dtype=np.float32)
    members[rows[len(word) :], column[passages.owners]] = 1
    return members[rows[: len(word)], :_MOST_PASSAGES]
