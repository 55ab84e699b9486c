"""The past turn that a reply took its detail from, going by the words that they share and no one has just said."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parlai_internal.conversations.values import Retrieved
from parlai_internal.memory.records import Memory, Source
from parlai_internal.retrieval.terms import stems

# Any chat has these, so two turns share them by chance. Rarity within a small memory cannot tell.
_SMALL_TALK = """
    hi hello hey bye goodbye morning afternoon evening night yes yeah yep ok okay oh ah wow ha haha lol please thank
    sorry welcome sure right true course well just really very too also even still already again always never ever
    often sometimes usually maybe perhaps probably actually definitely pretty quite much many more most less lot bit
    little some any all both each every other another same such only own enough else one first last next few here now
    today soon later lately recently earlier ago before after while since until because though up down out off back
    around away through don didn doesn isn wasn aren haven hasn won wouldn couldn cannot must let get got go went gone
    come came make made take took give gave keep kept put try use need want wish hope like love enjoy feel felt think
    thought know knew guess mean believe remember recall forget forgot mention say said tell told talk chat ask hear
    heard see saw seen look seem sound find found help start share call name happen thing something anything nothing
    everything someone anyone everyone people way time day week year moment news idea question good great nice fine
    cool fun glad happy bad hard best better new big long amazing awesome wonderful interesting exciting favorite
    favourite care luck
"""
_COMMON = frozenset(stems(_SMALL_TALK))
_NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )[A-Z]\w+|\d{2,}")
_NAME_WEIGHT = 3
# A longer reply shares more by chance. So it needs one word more for each of this many, up to a name's weight.
_WORDS_PER_COINCIDENCE = 6
# One word is always enough from a turn that was this likely to be the evidence.
_LIKELY = 0.1


class _Read(NamedTuple):
    source: Source
    by_bot: bool
    text: str


def source_of(reply: str, read: Sequence[Retrieved], memory: Memory) -> Source | None:
    """Among what the model `read` of `memory`, best first."""
    if not read:
        return None
    supplied = {term for turn in memory.current.turns if turn.speaker != memory.bot for term in stems(turn.text)}
    new = set(stems(reply)) - _COMMON - supplied
    turns = [(one, new.intersection(stems(one.text))) for one in _turns(read, memory)]
    # Where the bot only repeated the user, the detail is the user's.
    users = {term for one, shared in turns if not one.by_bot for term in shared}
    turns = [(one, shared - users if one.by_bot else shared) for one, shared in turns]
    spread = Counter(term for _, shared in turns for term in shared)
    needed = min(1 + len(new) // _WORDS_PER_COINCIDENCE, _NAME_WEIGHT)
    best, most = None, 0.0
    for (source, _, text), shared in turns:
        names = set(stems(" ".join(_NAME_OR_NUMBER.findall(f"{text}\n{reply}")))) if shared else set()
        weights = {term: _NAME_WEIGHT if term in names else 1 for term in sorted(shared)}
        score = sum(weight / spread[term] for term, weight in weights.items())
        if score > most and (source.probability >= _LIKELY or sum(weights.values()) >= needed):
            best, most = source, score
    return best


def _turns(read: Sequence[Retrieved], memory: Memory) -> Iterator[_Read]:
    """A summary or a whole session stands for those words of its turns that it has."""
    for number, place, probability, text in read:
        session, terms = memory.session_numbered(number), set() if place else set(stems(text))
        for turn in [memory.turn_numbered(number, place)] if place else session.turns:
            said = text if place else " ".join(word for word in turn.text.split() if terms.intersection(stems(word)))
            yield _Read(Source(turn.id, probability), turn.speaker == memory.bot, said)
