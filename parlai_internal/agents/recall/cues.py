"""The tokens that a reply might take up from its conversation, and what is known of each."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from parlai_internal.agents.recall.past import OTHERS_TURN, OWN_TURN, Passages
from parlai_internal.agents.recall.words import Words

FEATURES = 18
# So that a decoding step costs no more as the past grows.
_MOST_CANDIDATES = 1536
_MOST_PAIRS = 4096


class Cues(NamedTuple):
    """`pairs` has each token, the place in `tokens` of the one that followed it, and 1 if that was in the past."""

    tokens: np.ndarray  # [C]
    features: np.ndarray  # [C, FEATURES]
    pairs: np.ndarray  # [pairs, 3]


def cues(passages: Passages, chosen: Collection[int], words: Words) -> Cues:
    owners, said = passages.owners, passages.words
    ages, kinds, is_chosen = passages.ages[owners], passages.kinds[owners], np.isin(owners, list(chosen))
    past, now = ages > 0, ages == 0

    def most(values: np.ndarray) -> np.ndarray:
        found = np.zeros(words.size)
        np.maximum.at(found, said, values)
        return found

    recency, relevance = most(past / np.maximum(ages, 1)), most(passages.relevance[owners])
    priority = most(1 / (1 + ages) + is_chosen + passages.relevance[owners])[words.of_token]
    tokens = np.flatnonzero(priority)
    as_said = np.bincount(passages.tokens, minlength=words.size)[tokens] > 0
    tokens = tokens[np.argsort(-(priority[tokens] + as_said), kind="stable")[:_MOST_CANDIDATES]]
    word = words.of_token[tokens]

    def uses(where: np.ndarray, *, exact: bool = False) -> np.ndarray:
        counts = np.bincount((passages.tokens if exact else said)[where], minlength=words.size)
        return np.log1p(counts[tokens if exact else word])

    features = [
        *(uses(past & (kinds == kind)) for kind in range(4)),
        *(uses(now & (kinds == kind)) for kind in (OWN_TURN, OTHERS_TURN)),
        uses(ages == 1),
        uses(now & (owners == len(passages.listed) - 1)),
        uses(is_chosen),
        uses(past, exact=True),
        uses(now, exact=True),
        recency[word],
        relevance[word],
        words.rarity[word],
        words.rarity[tokens],
        np.log1p(tokens) / np.log(words.size),
        np.log1p(past.sum()) / 8,
        np.log1p(now.sum()) / 4,
    ]
    place = np.full(words.size, -1)
    place[tokens] = np.arange(len(tokens))
    pairs = np.column_stack([passages.tokens[:-1], place[passages.tokens[1:]], past[1:]])
    pairs = pairs[(owners[:-1] == owners[1:]) & (pairs[:, 1] >= 0)][-_MOST_PAIRS:]
    return Cues(tokens, np.column_stack(np.broadcast_arrays(*features)).astype(np.float32), pairs)
