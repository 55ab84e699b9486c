"""Adding a conversation to a user's memory, so that adding it again changes nothing."""

from collections import Counter, defaultdict
from itertools import zip_longest

from parlai_internal.conversations import Conversation
from parlai_internal.conversations.values import ASSISTANT
from parlai_internal.memory.editing import Editor
from parlai_internal.memory.records import StoredSession, StoredTurn

Said = tuple[tuple[str, str, str | None], ...]


def bot_of(conversation: Conversation) -> str:
    """Where the file does not say, whoever is called the assistant, or else speaks second."""
    speakers = conversation.speakers
    return conversation.bot or (ASSISTANT if ASSISTANT in speakers or len(speakers) < 2 else speakers[1])


def merge(editor: Editor, conversation: Conversation) -> int:
    """The number of turns that were new. Where a turn was corrected, the memory's text stands."""
    memory, bot = editor.memory, bot_of(conversation)
    is_new = not memory.has_turns
    if memory.revision is None:
        memory.bot = bot
    incoming = _sessions(conversation, {bot: memory.bot, memory.bot: bot})
    before = sum(len(session.turns) for session in memory.sessions)
    if is_new and [_said(one) for one in incoming] != [_said(one) for one in memory.sessions]:
        for session in list(memory.sessions):
            editor.drop_session(session)
        for session in incoming:
            editor.add_session(session)
    elif not is_new:
        _add_to_existing(editor, incoming)
    return sum(len(session.turns) for session in memory.sessions) - before


def _sessions(conversation: Conversation, names: dict[str, str]) -> list[StoredSession]:
    sessions, relationship = [], conversation.relationship
    for one in conversation.sessions:
        relationship = one.relationship or relationship
        spoken = zip_longest(one.turns, one.times)
        turns = [StoredTurn(names.get(who, who), text.replace("\0", "\ufffd"), at) for (who, text), at in spoken]
        sessions.append(StoredSession(one.gap, one.summary, relationship, one.role, turns=turns))
    return sessions


def _said(session: StoredSession) -> Said:
    return tuple((turn.speaker, turn.text, turn.time) for turn in session.turns)


def _add_to_existing(editor: Editor, incoming: list[StoredSession]) -> None:
    stored = list(editor.memory.sessions)
    unmatched: dict[Said, list[StoredSession]] = defaultdict(list)
    for session in reversed(stored):
        unmatched[_said(session)].append(session)
    by_moment = {(turn.speaker, turn.time): session for session in stored for turn in session.turns if turn.time}
    left = [(place, one) for place, one in enumerate(incoming) if one.turns and not _take(unmatched, one)]
    for place, session in left:
        moments = ((turn.speaker, turn.time) for turn in session.turns)
        twin = next((by_moment[moment] for moment in moments if moment in by_moment), None)
        if twin:
            editor.add_turns(twin, _spoken_since(twin, session))
        elif place < len(stored) and _begin_alike(stored[place], session) and _take(unmatched, stored[place]):
            editor.add_turns(stored[place], session.turns[len(stored[place].turns) :])
        else:
            editor.add_session(session)
    if len(editor.memory.sessions) > len(stored):
        _put_in_order(editor)


def _take(unmatched: dict[Said, list[StoredSession]], session: StoredSession) -> bool:
    twins = unmatched[_said(session)]
    return bool(twins and twins.pop())


def _begin_alike(one: StoredSession, other: StoredSession) -> bool:
    return bool(one.turns) and all(a == b for a, b in zip(_said(one), _said(other), strict=False))


def _spoken_since(stored: StoredSession, session: StoredSession) -> list[StoredTurn]:
    """What follows the last turn that both have. A turn that is missing before that was forgotten."""
    moments, last = Counter((turn.speaker, turn.time) for turn in stored.turns), 0
    for number, turn in enumerate(session.turns, 1):
        if moments[turn.speaker, turn.time] > 0:
            moments[turn.speaker, turn.time] -= 1
            last = number
    return session.turns[last:]


def _put_in_order(editor: Editor) -> None:
    for session in [one for one in editor.memory.sessions if not one.turns]:
        editor.drop_session(session)
    sessions = editor.memory.sessions
    if all(session.turns[0].time for session in sessions):
        editor.reorder(sorted(sessions, key=lambda session: str(session.turns[0].time)))
