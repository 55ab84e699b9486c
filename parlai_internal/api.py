"""The Python API. Nothing else in the package is public."""

from collections.abc import Callable, Sequence
from datetime import datetime
from os import PathLike, fspath
from typing import Any

from parlai_internal import compat
from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.blenderbot.blenderbot import BlenderbotAgent
from parlai_internal.agents.fid_rag.fid_rag import FidRagAgent
from parlai_internal.agents.haht.haht import HahtAgent
from parlai_internal.agents.loading import is_saved_model, open_agent
from parlai_internal.agents.rebot.rebot import RebotAgent
from parlai_internal.agents.recall.recall import RecallAgent
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.compat.shipped import located
from parlai_internal.conversations import Conversation, DialogueState, Gap, Reply, Session, Turn
from parlai_internal.conversations.model import Kind, Model, Score
from parlai_internal.conversations.values import Retrieved
from parlai_internal.errors import UserError
from parlai_internal.memory.chat import DEFAULT_IDLE_MINUTES, Chat
from parlai_internal.memory.speaker import Speaker
from parlai_internal.memory.store import MemoryStore, check_user
from parlai_internal.memory.timeline import Spoken
from parlai_internal.nn.network import Head, Prompt
from parlai_internal.retrieval.search import RETRIEVERS, check_retriever, shared_search
from parlai_internal.tasks.teacher import MultiSessionTeacher

__all__ = [
    "BlenderbotAgent",
    "Conversation",
    "DialogueState",
    "FidRagAgent",
    "Gap",
    "HahtAgent",
    "Head",
    "Model",
    "MultiSessionAgent",
    "MultiSessionTeacher",
    "Prompt",
    "RebotAgent",
    "RecallAgent",
    "Reply",
    "Retrieved",
    "Score",
    "Session",
    "Turn",
    "UserChat",
    "UserError",
    "load_model",
    "search",
]


def load_model(path: str | PathLike[str], **options: Any) -> Model:
    """A saved or shipped model. `options` are its flags, with underscores, as in `beam_size=10`."""
    compat.install()
    file = located(fspath(path))
    if not is_saved_model(file):
        raise UserError(f"{file} is not a saved model with its .opt file beside it.")
    with quiet_unless(False):
        agent = open_agent(model_file=file, **options)
    if not isinstance(agent, MultiSessionAgent):
        raise UserError(f"{file} is one of ParlAI's own models. To start from it, use --backbone.")
    return agent.core


def search(
    sessions: Sequence[Session], query: str, top: int = 5, *, asker: str | None = None, retriever: str = RETRIEVERS[0]
) -> list[Retrieved]:
    """The turns that best answer `query`, best first. The same sessions are not indexed again."""
    return shared_search(retriever).best(sessions, query, top, asker)


class UserChat:
    """A chat that goes on from a user's stored memory, and adds to it. `memory` is a file or a PostgreSQL URL.

    `retriever` is that of `search`, by default the model's. A `time_zone` is stored; with none, it is this machine's.
    """

    def __init__(
        self,
        model: Model,
        user: str,
        memory: str | PathLike[str] | None = None,
        *,
        idle_minutes: float = DEFAULT_IDLE_MINUTES,
        retriever: str | None = None,
        time_zone: str | None = None,
    ) -> None:
        if not isinstance(model, Model) or model.kind is Kind.SUMMARIES:
            raise UserError("UserChat needs a chat model from load_model.")
        check_user(user)
        if retriever is not None:
            check_retriever(retriever)
        self._store = MemoryStore(None if memory is None else fspath(memory), default_zone=time_zone)
        self._chat = Chat(Speaker(model, self._store, retriever=retriever), self._store, user, idle_minutes)
        if time_zone:
            self._chat.set_time_zone(time_zone)

    def reply(self, text: str, on_text: Callable[[str], None] | None = None) -> Reply:
        """Store `text`, answer it, and store the answer. `on_text` is told the answer so far."""
        return self._chat.say(text, on_text=on_text).reply

    def add(self, text: str, speaker: str = "user", time: datetime | str | None = None) -> bool:
        """Store a turn of the "user" or the "bot", with no reply. False if it is there already, or was forgotten."""
        if speaker not in ("user", "bot"):
            raise UserError(f'The speaker is "user" or "bot", not "{speaker}".')
        _, added = self._chat.add([Spoken(speaker == "bot", text, None if time is None else str(time))])
        return bool(added)

    def search(self, query: str, top: int = 5) -> list[Retrieved]:
        """The stored turns that best answer `query`, best first."""
        return self._chat.search(query, top)[1]

    def end_session(self, gap: str | None = None, relationship: str | None = None, role: str | None = None) -> None:
        """The arguments describe the next session. Without `gap`, the clock gives it."""
        self._chat.new_session(gap, relationship, role)

    def conversation(self) -> Conversation:
        return self._store.read(self._chat.user).conversation()

    def forget(self, session: int | None = None, turn: int | None = None) -> None:
        """A turn or a session, counted from 1, or else the user."""
        with self._store.editing(self._chat.user) as editor:
            editor.forget_numbered(session, turn)
        self._chat.speaker.heed_erasures()

    def close(self) -> None:
        self._store.database.close()

    def __enter__(self) -> "UserChat":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
