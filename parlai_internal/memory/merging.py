"""Adding a conversation to a user's memory, so that adding it again changes nothing."""

from itertools import zip_longest
from typing import NamedTuple

from parlai_internal.conversations import Conversation
from parlai_internal.conversations.values import ASSISTANT
from parlai_internal.memory.editing import Editor
from parlai_internal.memory.marks import Mark
from parlai_internal.memory.overlap import Overlap, said_in
from parlai_internal.memory.records import StoredSession, StoredTurn


class Merged(NamedTuple):
    """Numbers of turns, and whether the user had been erased."""

    added: int
    kept_out: int
    is_restored: bool


def bot_of(conversation: Conversation) -> str:
    """Where the file does not say, whoever is called the assistant, or else speaks second."""
    speakers = conversation.speakers
    return conversation.bot or (ASSISTANT if ASSISTANT in speakers or len(speakers) < 2 else speakers[1])


def merge(editor: Editor, conversation: Conversation) -> Merged:
    """What was forgotten stays out and corrections stand, unless the whole user was erased."""
    memory, bot = editor.memory, bot_of(conversation)
    if not memory.sessions:
        editor.name_bot(bot)
    incoming = _sessions(conversation, {bot: memory.bot, memory.bot: bot})
    removed = editor.marks.among(Mark.REMOVED, (memory.identity(turn) for one in incoming for turn in one.turns))
    before, kept_out = len(list(memory.turns)), 0
    if before or removed:
        kept_out = Overlap(editor, removed).add(incoming)
    elif [said_in(one) for one in incoming] != [said_in(one) for one in memory.sessions]:
        for session in list(memory.sessions):
            editor.drop_session(session)
        for session in incoming:
            editor.add_session(session)
    added = len(list(memory.turns)) - before
    if is_restored := added > 0 and editor.marks.has(Mark.ERASED):
        editor.marks.clear(Mark.ERASED)
    return Merged(added, kept_out, is_restored)


def _sessions(conversation: Conversation, names: dict[str, str]) -> list[StoredSession]:
    sessions, relationship = [], conversation.relationship
    for one in conversation.sessions:
        relationship = one.relationship or relationship
        spoken = zip_longest(one.turns, one.times)
        turns = [StoredTurn(names.get(who, who), text.replace("\0", "\ufffd"), at) for (who, text), at in spoken]
        sessions.append(StoredSession(one.gap, one.summary, relationship, one.role, turns=turns))
    return sessions
