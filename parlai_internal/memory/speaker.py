"""A model as chats use it: locked if it runs here, its notes kept, its caches emptied after an erasure."""

import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Reply
from parlai_internal.conversations.answers import Answer, Settings, before_stop, surely_before_stop
from parlai_internal.conversations.model import Model
from parlai_internal.memory.records import Memory, StoredTurn
from parlai_internal.memory.searching import embed_turns, load_vectors
from parlai_internal.memory.store import MemoryStore, StoredShelf
from parlai_internal.memory.zones import forget_times
from parlai_internal.retrieval import RETRIEVERS, Retriever
from parlai_internal.retrieval.search import Search

INSTEAD_OF_OFFENCE = "Let's talk about something else."

# After a long import, a reply waits only for this many turns to be embedded.
_EMBEDDED_FOR_A_REPLY = 256

# Weights, caches and tokenizers are shared by every chat on a model.
_MODEL_IN_USE = threading.RLock()


class Question(NamedTuple):
    """`memory` is where `state` came from, if it is stored. `on_text` is told the reply so far."""

    state: DialogueState
    memory: Memory | None = None
    on_text: Callable[[str], None] | None = None
    may_end: bool = False
    settings: Settings = Settings()


class Speaker:
    """`search` is the model's own, unless it has none or `retriever` names another."""

    def __init__(
        self,
        model: Model,
        store: MemoryStore,
        offends: Callable[[str], bool] | None = None,
        retriever: str | None = None,
    ) -> None:
        part = getattr(model, "retriever", None)
        own = self._models_search = part.search if isinstance(part, Retriever) else None
        self.search = own if own and retriever in (None, own.name) else Search(retriever or RETRIEVERS[0])
        self._model, self._store, self._offends = model, store, offends
        self._fingerprint, self._erasures = model.fingerprint(), store.erasures()
        self.is_remote = model.is_remote
        self._in_use = nullcontext() if model.is_remote else _MODEL_IN_USE

    def answer(self, question: Question) -> Answer:
        if question.memory:
            self.embed_past(question.memory)
        return self._answer_one(question)

    def _answer_one(self, question: Question) -> Answer:
        return self.answer_all([question])[0]

    def embed_past(self, memory: Memory) -> None:
        """For a model that searches. The asker does it, so that the model stays free."""
        if self._models_search:
            embed_turns(self._store, self._models_search, memory.user, _past_turns(memory), _EMBEDDED_FOR_A_REPLY)

    def answer_all(self, questions: Sequence[Question]) -> list[Answer]:
        """They are written together, and so have the same settings."""
        settings = questions[0].settings

        def pass_on(number: int, text: str) -> None:
            if listener := questions[number].on_text:
                listener(surely_before_stop(text, settings.stop) if settings.stop else text)

        # A filter must see a reply whole before anyone sees part of it.
        streams = not self._offends and any(question.on_text for question in questions)
        with self._in_use:
            self.heed_erasures()
            for question in questions:
                if question.memory:
                    self.take_notes(question.memory, question.state)
                if question.memory and self._models_search:
                    # An erasure, anyone's, may have emptied the cache since.
                    load_vectors(self._store, self._models_search, question.memory.user, _past_turns(question.memory))
            answers = self._model.answer(
                [question.state for question in questions],
                settings,
                may_end=all(question.may_end for question in questions),
                on_text=pass_on if streams else None,
            )
        for warning in {warning for answer in answers for warning in answer.warnings}:
            say_once(warning)
        return [self._filtered(_stopped(answer, settings.stop)) for answer in answers]

    def _filtered(self, answer: Answer) -> Answer:
        if not self._offends:
            return answer
        with _MODEL_IN_USE:
            offends = self._offends(answer.reply.text)
        instead = answer._replace(reply=Reply(INSTEAD_OF_OFFENCE), finish="content_filter", tool_calls=(), read=())
        return instead if offends else answer

    def take_notes(self, memory: Memory, state: DialogueState) -> None:
        with self._in_use:
            self._model.read_past(state, StoredShelf(self._store, memory, self._fingerprint))

    def heed_erasures(self, *, surely: bool = False) -> None:
        """Whoever forgot what, and in whichever process: the stored notes soon fill the caches again."""
        with self._in_use:
            if (erasures := self._store.erasures()) != self._erasures or surely:
                self._model.forget_text()
                self.search.forget_text()
                forget_times()
                self._erasures = erasures


def _past_turns(memory: Memory) -> list[StoredTurn]:
    return [turn for session in memory.sessions[:-1] for turn in session.turns]


def _stopped(answer: Answer, stops: Sequence[str]) -> Answer:
    text = before_stop(answer.reply.text, stops)
    return answer if text == answer.reply.text else answer.saying(text.rstrip())._replace(finish="stop")
