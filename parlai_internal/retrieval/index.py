"""The turns of some sessions, and the signs by which each answers a query. N is the number of turns."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from parlai_internal.conversations import Session
from parlai_internal.conversations.dates import day_of
from parlai_internal.retrieval import Passage, turns_of
from parlai_internal.retrieval.query import Period, Query, names_of
from parlai_internal.retrieval.terms import pairs, stems

# What a term counts for a turn when it is this many turns earlier. An answer follows the turn that names its subject.
_CARRIED = {0: 1.0, 1: 0.7, 2: 0.5, -1: 0.4, -2: 0.3}
_STRETCH = range(-3, 5)
# People tell of a thing for days after it, and of a plan shortly before.
_DAYS_TOLD_AFTER, _DAYS_TOLD_BEFORE = 10, 3
_MOST_TURNS_WITH_A_RARE_WORD = 3
# Among a few turns, a slight difference in similarity would otherwise outweigh who spoke.
_LEAST_SPREAD = 0.01
_TELLS_TIME = re.compile(
    r"\b(?:yesterday|tonight|tomorrow|last|ago|next|recently|just|since|weekend|weeks?|months?|years?|\w+day)\b", re.I
)


class Signs(NamedTuple):
    """Each is [N] or, as weights, one number."""

    terms_nearby: np.ndarray | float
    terms_in_stretch: np.ndarray | float
    terms_in_session: np.ndarray | float
    terms_in_question_before: np.ndarray | float
    word_pairs: np.ndarray | float
    by_the_one_asked_about: np.ndarray | float
    by_the_first_of_several: np.ndarray | float
    near_the_date: np.ndarray | float
    tells_when: np.ndarray | float
    is_question: np.ndarray | float
    opens_session: np.ndarray | float
    rare_words: np.ndarray | float
    meaning: np.ndarray | float
    is_commonplace: np.ndarray | float
    by_the_asker: np.ndarray | float


class _Bm25:
    def __init__(self, documents: Sequence[Sequence[str]], saturation: float, length_discount: float) -> None:
        self._columns: dict[str, int] = {}
        columns = [self._columns.setdefault(term, len(self._columns)) for terms in documents for term in terms]
        lengths = np.array([len(terms) for terms in documents])
        places = np.repeat(np.arange(len(documents)), lengths), np.array(columns, dtype=np.int64)
        self.weights = csc_array((np.ones(len(columns)), places), (len(documents), len(self._columns)))
        self.spread = np.diff(self.weights.indptr)
        rarity = np.log1p((len(documents) - self.spread + 0.5) / (self.spread + 0.5))
        discount = 1 - length_discount + length_discount * lengths / max(lengths.mean(), 1)
        counts = self.weights.data
        self.weights.data = rarity.repeat(self.spread) * counts / (counts + saturation * discount[self.weights.indices])

    def matches(self, terms: Sequence[str]) -> np.ndarray:
        """[known terms, documents]."""
        return self.weights[:, sorted({self._columns[term] for term in terms if term in self._columns})].toarray().T


class Index:
    """There must be at least one turn."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.turns: list[Passage] = [turn for n, session in enumerate(sessions, 1) for turn in turns_of(session, n)]
        self.speakers = list(dict.fromkeys(turn.speaker for turn in self.turns))
        self.vectors: np.ndarray | None = None
        self._names = frozenset(names_of(self.speakers))
        self._sessions = np.array([turn.session - 1 for turn in self.turns])
        self._speaker_numbers = np.array([self.speakers.index(turn.speaker) for turn in self.turns])
        times = (time for one in sessions for _, time in zip_longest(one.turns, one.times[: len(one.turns)]))
        self._days = np.array([day_of(time) for time in times], dtype="datetime64[D]")

        terms = [stems(turn.text, self._names) for turn in self.turns]
        whole_sessions: list[list[str]] = [[] for _ in sessions]
        for turn, own in zip(self.turns, terms, strict=True):
            whole_sessions[turn.session - 1] += own
        self._by_turn, self._by_pair = _Bm25(terms, 0.9, 0.4), _Bm25([pairs(own) for own in terms], 0.9, 0.4)
        self._by_session = _Bm25(whole_sessions, 1.2, 0.5)
        self._is_question = np.array(["?" in turn.text for turn in self.turns])
        self._tells_time = np.array([bool(_TELLS_TIME.search(turn.text)) for turn in self.turns])
        self._earliness = np.array([turn.turn for turn in self.turns]) ** -0.5
        is_rare = self._by_turn.spread <= _MOST_TURNS_WITH_A_RARE_WORD
        self._rare_words = np.log1p((self._by_turn.weights > 0) @ is_rare.astype(float))

    def _earlier(self, values: np.ndarray, turns: int) -> np.ndarray:
        """For each turn, the value that many turns before it in its session."""
        return np.roll(values, turns, -1) * (np.roll(self._sessions, turns) == self._sessions) * self._within(turns)

    def _within(self, turns: int) -> np.ndarray:
        places = np.arange(len(self.turns)) - turns
        return (places >= 0) & (places < len(self.turns))

    def signs(self, query: Query, similarities: np.ndarray | None) -> Signs:
        terms = stems(query.text, self._names)
        matches = self._by_turn.matches(terms)
        best = matches.sum(0).max() or 1
        matches, in_session = matches / best, self._by_session.matches(terms).sum(0)
        shifted = {turns: self._earlier(matches, turns) for turns in _STRETCH}
        first = next((self.speakers.index(who) for who in query.about[:1] if who in self.speakers), -1)
        return Signs(
            terms_nearby=np.max([shifted[turns] * share for turns, share in _CARRIED.items()], 0).sum(0),
            terms_in_stretch=np.max(list(shifted.values()), 0).sum(0),
            terms_in_session=(in_session / (in_session.max() or 1))[self._sessions],
            terms_in_question_before=self._earlier(matches.sum(0) * self._is_question, 1),
            word_pairs=self._by_pair.matches(pairs(terms)).sum(0) / best,
            by_the_one_asked_about=(self._speaker_numbers == first) & (len(query.about) == 1),
            by_the_first_of_several=(self._speaker_numbers == first) & (len(query.about) > 1),
            near_the_date=self._nearness(query.period) if query.period else 0.0,
            tells_when=self._tells_time & query.asks_when,
            is_question=self._is_question,
            opens_session=self._earliness,
            rare_words=self._rare_words,
            meaning=0.0 if similarities is None else _standardized(similarities),
            is_commonplace=0.0 if self.vectors is None else self._commonplace,
            by_the_asker=self._speaker_numbers == self.speakers.index(query.own_speaker) if query.own_speaker else 0.0,
        )

    @cached_property
    def _commonplace(self) -> np.ndarray:
        """How like all the others each turn is. Such small talk is fairly close in meaning to any query."""
        assert self.vectors is not None
        return _standardized(products(self.vectors, self.vectors.mean(0)))

    def _nearness(self, period: Period) -> np.ndarray:
        """From 0 to 1. A period with no year is taken to be in each turn's own."""
        year = np.datetime64(f"{period.year:04}") if period.year else self._days.astype("datetime64[Y]")
        month = year + np.timedelta64(period.month - 1, "M")
        first = month + np.timedelta64((period.day or 1) - 1, "D")
        last = first if period.day else month + np.timedelta64(1, "M") - np.timedelta64(1, "D")
        before, after = (np.maximum(gap / np.timedelta64(1, "D"), 0) for gap in (first - self._days, self._days - last))
        fading = np.exp(-before / _DAYS_TOLD_BEFORE - after / _DAYS_TOLD_AFTER)
        return np.nan_to_num(np.where(fading == 1, 1, fading * 2 / 3))


def products(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Not by `@`: BLAS's threads would go on spinning, on the cores that the reply needs."""
    return np.einsum("nd,d->n", vectors, query)


def _standardized(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / max(values.std(), _LEAST_SPREAD)
