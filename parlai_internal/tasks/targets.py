"""Which turns of a corpus are targets, and the state in which each was spoken."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from parlai_internal.conversations import Conversation, DialogueState, Session
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.conversations.model import Kind
from parlai_internal.conversations.relationships import letters
from parlai_internal.conversations.values import END_OF_SESSION
from parlai_internal.errors import UserError

# Anything else is a name. "bot" is everyone in a conversation that has no bot.
SPEAKERS = ("both", "first", "second", "bot")
PASTS = ("own", "none", "swapped")


@dataclass(frozen=True, kw_only=True)
class Selection:
    sessions: tuple[int, ...] = ()
    speakers: str = "both"
    relationships: tuple[str, ...] = ()
    openings_only: bool = False
    session_ends: bool = False
    kind: Kind = Kind.REPLIES
    max_conversations: int = 0
    past: str = "own"


class Place(NamedTuple):
    """Where a target stands, counted from 0. A session's end or summary stands after its last turn."""

    session: int
    turn: int
    is_opening: bool


class Example(NamedTuple):
    conversation: int
    place: Place
    state: DialogueState
    target: str
    ends_session: bool


class Targets:
    """Examples by number, in the corpus's order. Counting them reads only the index."""

    def __init__(self, corpus: Corpus, selection: Selection) -> None:
        self.corpus, self.selection = corpus, selection
        owners = corpus.sessions["conversation"]
        self.per_session = self._count()
        self.per_conversation = np.bincount(owners, self.per_session).astype(np.int64)
        if selection.max_conversations:
            self.per_conversation[np.flatnonzero(self.per_conversation)[selection.max_conversations :]] = 0
            self.per_session[self.per_conversation[owners] == 0] = 0
        self.starts = np.concatenate([[0], self.per_conversation.cumsum()])
        self._lengths = np.bincount(owners)
        self._first_rows = self._lengths.cumsum() - self._lengths
        self.places = lru_cache(maxsize=256)(self._places)

    def _count(self) -> np.ndarray:
        rows, chosen = self.corpus.sessions, self.selection
        if chosen.kind is Kind.SUMMARIES:
            counts = rows["summary"].copy()
        elif chosen.speakers in SPEAKERS:
            counts = rows[chosen.speakers].copy()
        else:
            spoken = ((one.sessions, self._speakers(one)) for one in self.corpus)
            named = (sum(who in names for who, _ in part.turns) for sessions, names in spoken for part in sessions)
            counts = np.fromiter(named, np.intc)
        if chosen.openings_only:
            counts = np.minimum(counts, 1)
        elif chosen.session_ends and chosen.kind is Kind.REPLIES:
            counts += counts > 0
        if chosen.sessions:
            counts *= np.isin(rows["number"], chosen.sessions)
        if chosen.relationships:
            known = [letters(name or "") for name in self.corpus.relationships]
            wanted = {letters(name) for name in chosen.relationships}
            counts *= np.array([name in wanted for name in known], dtype=bool)[rows["relationship"]]
        return counts

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __iter__(self) -> Iterator[Example]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Example:
        position = int(self.starts.searchsorted(number, "right")) - 1
        conversation = self.corpus.read(position)
        place = self.places(position)[number - self.starts[position]]
        session = conversation.sessions[place.session]
        state = self._with_chosen_past(conversation.state_before(place.session, place.turn), position)
        if conversation.bot:
            # Under the names that a chat will use.
            state = state.in_roles(conversation.bot, session.role)
        if place.turn < len(session.turns):
            return Example(position, place, state, session.turns[place.turn].text, False)
        if self.selection.kind is Kind.SUMMARIES:
            return Example(position, place, state, session.summary or "", False)
        return Example(position, place, state, END_OF_SESSION, True)

    def with_past(self, past: str) -> "Targets":
        return Targets(self.corpus, replace(self.selection, past=past))

    def per_session_number(self) -> dict[int, int]:
        totals = np.bincount(self.corpus.sessions["number"], self.per_session)
        return {number: int(total) for number, total in enumerate(totals) if total}

    def _speakers(self, conversation: Conversation) -> tuple[str, ...]:
        wanted, everyone = self.selection.speakers, conversation.speakers
        bot = (conversation.bot,) if conversation.bot else everyone
        named = tuple(who for who in everyone if who.casefold() == wanted.casefold())
        return {"both": everyone, "first": everyone[:1], "second": everyone[1:2], "bot": bot}.get(wanted, named)

    def _places(self, position: int) -> list[Place]:
        conversation = self.corpus.read(position)
        speakers = self._speakers(conversation)
        places: list[Place] = []
        for number, session in enumerate(conversation.sessions):
            spoken = (turn for turn, (who, _) in enumerate(session.turns) if who in speakers)
            turns = [*(() if self.selection.kind is Kind.SUMMARIES else spoken), len(session.turns)]
            count = self.per_session[self._first_rows[position] + number]
            places += (Place(number, turn, rank == 0) for rank, turn in enumerate(turns[:count]))
        return places

    def _with_chosen_past(self, state: DialogueState, position: int) -> DialogueState:
        if self.selection.past == "none":
            return state._replace(past=(), gap=None)
        if self.selection.past == "own" or not state.past:
            return state
        borrowed = list(islice(self._others_sessions(position, len(state.past)), len(state.past)))
        if len(borrowed) < len(state.past):
            raise UserError(f"--past swapped: {self.corpus.source} has too few other conversations to swap with.")
        # Only what was said changes: names, gaps and relationship stay this conversation's.
        pairs = zip(state.past, borrowed, strict=True)
        return state._replace(past=tuple(_with_words_of(new, own) for own, new in pairs))

    def _others_sessions(self, position: int, needed: int) -> Iterator[Session]:
        """The next conversation that is long enough; failing that, the others one after another."""
        total = len(self._lengths)
        others = (range(position + 1, total), range(position))
        long_enough = (other for other in chain(*others) if self._lengths[other] >= needed)
        own = self.corpus.read(position)
        for other in chain(islice(long_enough, 1), *others):
            yield from _spoken_by(own, self.corpus.read(other))


def _with_words_of(donor: Session, own: Session) -> Session:
    return own._replace(turns=donor.turns, summary=donor.summary, times=own.times[:1] * len(donor.turns))


def _spoken_by(own: Conversation, donor: Conversation) -> Iterator[Session]:
    def bot_first(conversation: Conversation) -> list[str]:
        bots = [conversation.bot] if own.bot and conversation.bot else []
        return list(dict.fromkeys([*bots, *conversation.speakers]))

    names = dict(zip(bot_first(donor), bot_first(own), strict=False))
    return (session.renamed(names) for session in donor.sessions)
