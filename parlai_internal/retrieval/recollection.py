"""What a chat model reads of its past: some passages all session long, and those that a search finds for each turn."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from math import log

from cachetools import LRUCache

from parlai_internal.conversations import DialogueState, Session
from parlai_internal.retrieval import Passage, Retriever, summary_sentences, turns_of
from parlai_internal.retrieval.query import asks
from parlai_internal.retrieval.search import MAX_QUERY_CHARACTERS, Search
from parlai_internal.retrieval.terms import excerpt, stems

TOKENS_FOUND = 320
# For a question and for any other turn: the most turns to find, and the least chance that one must have.
_FOR_A_QUESTION, _FOR_A_REMARK = (8, 0.004), (3, 0.03)
LONGEST_PASSAGE = 600
# What is left of a passage's worth, however old it grows.
_LASTING_WORTH = 0.3
# Added to a passage's length, so that one rare word does not make a very short one the most telling.
_LENGTH_PRIOR = 6
_PERSONAL_BONUS, _OTHERS_BONUS, _NEWS_BONUS, _SUMMARY_BONUS = 0.3, 0.2, 0.7, 1.0
_CACHED_PASTS = 256
_PERSONAL = re.compile(r"\b(?:i|my|we|our)\b", re.I)
_TELLS_NEWS = re.compile(
    r"\b(?:to(?:day|night|morrow)|yesterday|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:this|next) (?:week\w*|month)"
    r"|going to|about to|plan\w*|start\w*|(?:i|we)(?: am| are|['\u2019]?m|['\u2019]re) \w{3,}ing)\b",
    re.I,
)
_GREETINGS = frozenset(stems("hi hello hey hiya good morning afternoon evening again back going doing things today"))
_POINTS_BACK = re.compile(
    r"\b(?:he|she|it|they|him|her|his|its|them|their|that|there|then|ones?|else|before|first|originally)\b", re.I
)
_NAMES_A_SPEAKER = re.compile(r"\b(?:i|me|my|you)\b", re.I)
_TELLS_OF_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|used to|instead|actually|correction|new|these days"
    r"|moved|quit|left|switched|swapped|changed|renamed|sold|gave up|stopped)\b",
    re.I,
)


class Recollection(Retriever):
    """Within `room` tokens, as `cost` counts a passage's text. What is found for a turn gets at most `for_turn`.

    If it is `steady`, those are set aside, so that the session's passages stay the same and can be read once.
    """

    search: Search

    def __init__(self, search: Search, cost: Callable[[str], int], room: int, for_turn: int, *, steady: bool) -> None:
        self.search, self._cost, self._room, self._steady = search, cost, room, steady
        self._for_turn = min(for_turn, room // 2 if steady else room)
        self._chosen: LRUCache[object, list[Passage]] = LRUCache(_CACHED_PASTS)
        self._lock = threading.Lock()

    def passages(self, state: DialogueState) -> list[Passage]:
        """Those of the session, then those of the turn, each in the order in which they were said."""
        if self._steady:
            lasting = self._lasting(state, self._room - self._for_turn)
            return _in_order(state.past, lasting) + self.found(state, lasting)
        found = self.found(state)
        shown, left = {one[:2] for one in found}, self._room - sum(self._cost(one.text) for one in found)
        others = (one for one in self._lasting(state, self._room) if one[:2] not in shown)
        return _in_order(state.past, self._fitting(others, left, "")) + found

    def _lasting(self, state: DialogueState, room: int) -> list[Passage]:
        """The whole past if it fits, and otherwise what is recent and worth asking about. Best first."""
        key = tuple((tuple(session.turns), session.summary) for session in state.past), state.speaker
        with self._lock:
            if (chosen := self._chosen.get(key)) is None:
                chosen = self._chosen[key] = self._fitting(_by_worth(state.past, state.speaker), room, "")
        return chosen

    def found(self, state: DialogueState, lasting: Sequence[Passage] = ()) -> list[Passage]:
        """A question's evidence stands beside it even if it is among the `lasting` passages too."""
        if not state.turns or state.turns[-1].speaker == state.speaker or not self._for_turn:
            return []
        asker, said = state.turns[-1]
        if len(state.turns) == 1 and _is_greeting(said):
            return []
        is_question, query = asks(said), _query(state)
        shown = set() if is_question else {one[:2] for one in lasting if one.turn}
        if not query.strip() or len(shown) == sum(len(session.turns) for session in state.past):
            return []
        top, least = _FOR_A_QUESTION if is_question else _FOR_A_REMARK
        best = [one for one in self._best(state.past, query, top, asker) if (one.score or 0) >= least]
        if is_question and best:
            best[1:1] = self._revisions(state.past, best[0])
        wanted = (one for hit in best for one in (hit, *_question_before(state.past, hit, query)))
        new = (one for one in wanted if one[:2] not in shown)
        return _in_order(state.past, self._fitting(new, self._for_turn, query))

    def _best(self, past: Sequence[Session], query: str, top: int, asker: str) -> list[Passage]:
        found = self.search.best(past, query.rstrip()[-MAX_QUERY_CHARACTERS:], top, asker)
        return [_turn(past, session, turn or 1)._replace(score=chance) for session, turn, chance, _ in found]

    def _revisions(self, past: Sequence[Session], fact: Passage) -> list[Passage]:
        """A fact and its change often share words with each other that only one shares with the question."""
        alike = self._best(past, fact.text, 5, fact.speaker) if fact.text.strip() else []
        for rank, other in enumerate(one for one in alike if one[:2] != fact[:2]):
            later = max(fact, other, key=lambda one: one[:2])
            # A change need not sound like one, so the nearest by meaning is taken in any case.
            may_revise = (self.search.embeds and not rank) or _TELLS_OF_CHANGE.search(later.text)
            if other.speaker == fact.speaker and may_revise:
                return [other._replace(score=fact.score)]
        return []

    def _fitting(self, best_first: Iterable[Passage], room: int, query: str) -> list[Passage]:
        chosen: dict[object, Passage] = {}
        for passage in islice(best_first, room):
            text = excerpt(passage.text, query, LONGEST_PASSAGE)
            key = passage.session, passage.turn or text
            if key not in chosen and (cost := self._cost(text)) <= room:
                chosen[key] = passage._replace(text=text, for_turn=bool(query))
                room -= cost
        return list(chosen.values())

    def forget_text(self) -> None:
        with self._lock:
            self._chosen.clear()
        self.search.forget_text()


def _in_order(past: Sequence[Session], passages: Iterable[Passage]) -> list[Passage]:
    def place(one: Passage) -> tuple[int, bool, int]:
        return one.session, one.turn is None, one.turn or (past[one.session - 1].summary or "").find(one.text)

    return sorted(passages, key=place)


def _turn(past: Sequence[Session], session: int, turn: int) -> Passage:
    return Passage(session, turn, *past[session - 1].turns[turn - 1])


def _is_greeting(said: str) -> bool:
    """A search would find only other greetings. "What am I doing today?" is none."""
    return _GREETINGS.issuperset(stems(said)) and not re.search(r"\b(?:who|what|where|when|why|which)\b", said, re.I)


def _query(state: DialogueState) -> str:
    """ "How old is she?" and "Since when?" take their subject from the exchange before them."""
    said = state.turns[-1].text
    terms = len(stems(said))
    leans_back = (terms <= 2 and _POINTS_BACK.search(said)) or (terms <= 1 and not _NAMES_A_SPEAKER.search(said))
    return " ".join(text for _, text in state.turns[-3:]) if leans_back else said


def _question_before(past: Sequence[Session], hit: Passage, query: str) -> list[Passage]:
    """Where it names the subject, and its answer does not."""
    if not hit.turn or hit.turn < 2:
        return []
    before = _turn(past, hit.session, hit.turn - 1)
    named = set(stems(query)) & set(stems(before.text)) - set(stems(hit.text))
    return [before._replace(score=0.0)] if named and "?" in before.text else []


def _by_worth(past: Sequence[Session], speaker: str) -> list[Passage]:
    passages: list[Passage] = []
    for number, session in enumerate(past, 1):
        passages += turns_of(session, number)
        passages += (Passage(number, None, *sentence) for sentence in summary_sentences(session))
    terms = [set(stems(passage.text)) for passage in passages]
    spread = Counter(term for own in terms for term in own)

    def worth(passage: Passage, own: set[str]) -> float:
        telling = sum(log(1 + len(passages) / spread[term]) for term in sorted(own))
        bonus = _PERSONAL_BONUS * bool(_PERSONAL.search(passage.text)) + _OTHERS_BONUS * (passage.speaker != speaker)
        bonus += _NEWS_BONUS * (passage.speaker != speaker and bool(_TELLS_NEWS.search(passage.text)))
        bonus += _SUMMARY_BONUS * (passage.turn is None)
        recency = _LASTING_WORTH + (1 - _LASTING_WORTH) / (len(past) + 1 - passage.session)
        return telling / (len(passage.text.split()) + _LENGTH_PRIOR) * (1 + bonus) * recency

    scored = [passage._replace(score=worth(passage, own)) for passage, own in zip(passages, terms, strict=True)]
    return sorted(scored, key=lambda passage: -(passage.score or 0))
