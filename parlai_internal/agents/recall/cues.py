"""The tokens that a reply might take up from its conversation, and what is known of each."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parlai_internal.agents.recall.past import OTHERS_SUMMARY, OTHERS_TURN, OWN_SUMMARY, OWN_TURN, Passages
from parlai_internal.models.words import Words
from parlai_internal.nn.network import Prompt

# These bring two of the features to about unit size.
_LOG_OF_LONG_PAST, _LOG_OF_LONG_SESSION = 8, 4
# So that a decoding step costs no more as the past grows.
_MOST_CANDIDATES = 1280
_MOST_RUNS = 2048
_MOST_PASSAGES = 96


class Features(NamedTuple):
    """For each candidate, in the order of a saved pointer's weights. An `in_` is the log of a count of its word."""

    in_own_past_turns: np.ndarray
    in_others_past_turns: np.ndarray
    in_own_summaries: np.ndarray
    in_others_summaries: np.ndarray
    in_own_turns_now: np.ndarray
    in_others_turns_now: np.ndarray
    in_last_session: np.ndarray
    in_last_turn: np.ndarray
    in_chosen_passages: np.ndarray
    exactly_in_past: np.ndarray
    exactly_now: np.ndarray
    recency: np.ndarray
    relevance: np.ndarray
    word_rarity: np.ndarray
    token_rarity: np.ndarray
    token_rank: np.ndarray
    length_of_past: np.ndarray
    length_of_session: np.ndarray
    rare_in_past: np.ndarray
    rare_now: np.ndarray
    ever_in_past: np.ndarray
    ever_now: np.ndarray
    lateness: np.ndarray
    is_opening: np.ndarray


class Cues(NamedTuple):
    """A row of `runs` has two tokens, the later first, then the place in `tokens` of the one that came next, and 1 if
    that was in the past. `members` is 1 where a passage of the past has a candidate's word.
    """

    tokens: np.ndarray  # [C]
    features: np.ndarray  # [C, len(Features)]
    telling: np.ndarray  # [C], how surely saying it calls up the passages that have it
    runs: np.ndarray  # [runs, 4]
    members: np.ndarray  # [C, passages]


@dataclass(frozen=True)
class CuedPrompt(Prompt):
    cues: Cues

    def key(self) -> None:
        return None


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

    rarity = words.rarity[word]
    exactly_past, exactly_now = uses(past, exact=True), uses(now, exact=True)
    features = Features(
        in_own_past_turns=uses(past & (kinds == OWN_TURN)),
        in_others_past_turns=uses(past & (kinds == OTHERS_TURN)),
        in_own_summaries=uses(past & (kinds == OWN_SUMMARY)),
        in_others_summaries=uses(past & (kinds == OTHERS_SUMMARY)),
        in_own_turns_now=uses(now & (kinds == OWN_TURN)),
        in_others_turns_now=uses(now & (kinds == OTHERS_TURN)),
        in_last_session=uses(ages == 1),
        in_last_turn=uses(now & (owners == len(passages.listed) - 1)),
        in_chosen_passages=uses(is_chosen[owners]),
        exactly_in_past=exactly_past,
        exactly_now=exactly_now,
        recency=most(past / np.maximum(ages, 1))[word],
        relevance=most(passages.relevance[owners])[word],
        word_rarity=rarity,
        token_rarity=words.rarity[tokens],
        token_rank=np.log1p(tokens) / np.log(words.size),
        length_of_past=np.log1p(past.sum()) / _LOG_OF_LONG_PAST,
        length_of_session=np.log1p(now.sum()) / _LOG_OF_LONG_SESSION,
        rare_in_past=rarity * uses(past),
        rare_now=rarity * uses(now),
        ever_in_past=exactly_past > 0,
        ever_now=exactly_now > 0,
        lateness=most(past * passages.lateness[owners] / np.maximum(ages, 1))[word],
        is_opening=now.sum() == 0,
    )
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
