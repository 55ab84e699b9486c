"""A chat's turns among ten real sessions. The result depends on the chat's id and the corpus alone."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import cycle, islice, pairwise

from parlai_internal.conversations import Conversation, DialogueState, Gap, Session, Turn
from parlai_internal.conversations.relationships import roles
from parlai_internal.conversations.times import seconds_between, stamp
from parlai_internal.errors import UserError
from parlai_internal.retrieval.terms import stem, words
from parlai_internal.tasks.questions.values import Place, Question
from parlai_internal.tasks.skills.chats import OPENING, Chat
from parlai_internal.tasks.skills.checks import verdict

SESSIONS = 10
_MOST_CONVERSATIONS = 500
_DAYS_BACK = 200
# A word is telling if no more than this share of the corpus's sessions have it.
_TELLING = 0.03
_USER, _BOT = roles(None)


class Filler:
    """The user is the first speaker who is not the corpus's bot."""

    def __init__(self, source: str, conversations: Iterable[Conversation]) -> None:
        self._source = source
        self._conversations = [list(_sessions(one)) for one in islice(conversations, _MOST_CONVERSATIONS)]
        every = [turns for sessions in self._conversations for turns in sessions]
        spread = Counter(word for turns in every for word in set(map(stem, words(_text(turns)))))
        self._common = {word for word, count in spread.items() if count > max(1, _TELLING * len(every))}

    def question(self, chat: Chat) -> Question:
        chance = random.Random(chat.id)
        days, real = _days(chat, chance), self._harmless(chat, chance)
        times = [stamp(datetime.combine(day, time(chance.randrange(9, 21)))) for day in (*days, chat.today)]
        gaps = [None, *(Gap.of(seconds_between(*pair)) for pair in pairwise(times))]
        names = dict(zip((_USER, _BOT), roles(chat.relationship), strict=True))
        past, evidence = [], list[Place]()
        for number, (day, turns) in enumerate(zip(days, real, strict=True)):
            if own := _turns(chat.told.get(day, ())):
                # Before one of the user's turns, so that the two sides still alternate.
                starts = [place for place, (who, _) in enumerate(turns) if who == _USER]
                place = starts[-1] if chat.skill == OPENING else chance.choice(starts)
                turns = (*turns[:place], *own, *turns[place:])
                evidence += [(number + 1, place + line + 1) for line in range(len(own))]
            past.append(Session(turns, gaps[number], times=(times[number],) * len(turns)).renamed(names))
        now = Session(_turns(chat.now)).renamed(names).turns
        state = DialogueState(tuple(past), now, names[_BOT], gaps[-1], chat.relationship, chat.instructions, times[-1])
        judge = partial(verdict, chat, self._told_by_user(real) if chat.skill == OPENING else ())
        return Question(chat.id, state, chat.right, chat.skill, tuple(evidence), judge)

    def _harmless(self, chat: Chat, chance: random.Random) -> list[tuple[Turn, ...]]:
        """A conversation's sessions stay together, so that the past has few different people in it."""
        shuffled, off_limits = chance.sample(self._conversations, len(self._conversations)), chat.off_limits()
        harmless = (turns for sessions in shuffled for turns in sessions if not off_limits.search(_text(turns)))
        if len(found := list(islice(harmless, SESSIONS))) < SESSIONS:
            raise UserError(
                f"Each chat needs {SESSIONS} sessions that keep off its topic, but for {chat.topic} {self._source} "
                f"has {len(found)}. Give --corpus a larger one."
            )
        return found

    def _told_by_user(self, sessions: Sequence[Sequence[Turn]]) -> list[str]:
        """The telling words that the user was first to say, in a sentence about themselves."""
        heard, told = set(self._common), []
        for who, text in (turn for turns in sessions for turn in turns):
            for sentence in map(words, re.split("[.!?]", text)):
                if who == _USER and {"i", "my", "we", "our"}.intersection(sentence):
                    told += [word for word in sentence if stem(word) not in heard and len(word) > 3]
                heard.update(map(stem, sentence))
        return [f"{re.escape(word.removesuffix('s'))}s?" for word in told]


def _sessions(conversation: Conversation) -> Iterator[tuple[Turn, ...]]:
    user = next((who for who in conversation.speakers if who != conversation.bot), None)
    for session in conversation.sessions:
        if any(who == user for who, _ in session.turns):
            yield tuple(Turn(_USER if who == user else _BOT, text) for who, text in session.turns)


def _text(turns: Sequence[Turn]) -> str:
    return "\n".join(text for _, text in turns)


def _turns(lines: Sequence[str]) -> tuple[Turn, ...]:
    return tuple(map(Turn, cycle((_USER, _BOT)), lines))


def _days(chat: Chat, chance: random.Random) -> list[date]:
    """What an opening should take up was said in the latest session."""
    latest = max(chat.told) if chat.skill == OPENING else chat.today
    free = [day for back in range(1, _DAYS_BACK) if (day := latest - timedelta(back)) not in chat.told]
    return sorted([*chat.told, *chance.sample(free, SESSIONS - len(chat.told))])
