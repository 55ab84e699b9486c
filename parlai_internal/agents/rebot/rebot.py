"""ReBot's generator (Jang, Boo and Kim, 2023): replies from the relationship, gaps and summaries."""

import hashlib
from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from cachetools import LRUCache
from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.loading import is_saved_model, open_model
from parlai_internal.agents.markers import plain
from parlai_internal.agents.rebot.layout import lay_out
from parlai_internal.agents.rebot_summarizer.rebot_summarizer import RebotSummarizerAgent
from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Reply, Session, Turn
from parlai_internal.conversations.notes import Note, Shelf
from parlai_internal.conversations.values import END_OF_SESSION
from parlai_internal.errors import UserError
from parlai_internal.nn.generator import Encoded, Prompt
from parlai_internal.nn.search import Hypothesis, SearchSettings

_SESSIONS_SUMMARISED_AT_ONCE = 16
_CACHED_SUMMARIES = 8192


class RebotAgent(MultiSessionAgent):
    name = "rebot"
    default_text_truncate = 1024

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("ReBot").add_argument
        add(
            "--summarizer",
            help="A saved rebot_summarizer, or a T5 name or folder. It is saved with the model",
        )
        add(
            "--summaries",
            choices=("gold", "generated", "none"),
            default="gold",
            help="gold: the corpus's where it has one, else the summariser's",
        )
        add("--use-intervals", type="bool", default=True, help="false: the ablation without time intervals")
        add(
            "--use-relationship",
            type="bool",
            default=True,
            help="false: the ablation without the relationship",
        )
        parser.set_defaults(backbone="facebook/bart-large", end_targets="train")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        self.summarizer: RebotSummarizerAgent | None = shared["summarizer"] if shared else self._open_summarizer()
        # Training comes back to every session, epoch after epoch.
        own: MutableMapping[bytes, str] = {} if "train" in opt["datatype"] else LRUCache(_CACHED_SUMMARIES)
        self._written: MutableMapping[bytes, str] = shared["written"] if shared else own
        self._end = self.dict.codec.encode(END_OF_SESSION)
        self._summarizer_saved_with: set[str] = set()
        if self.opt["summaries"] == "generated" and not self.summarizer:
            raise UserError("--summaries generated needs --summarizer.")

    def share(self) -> dict[str, Any]:
        return super().share() | {"summarizer": self.summarizer, "written": self._written}

    def _open_summarizer(self) -> RebotSummarizerAgent | None:
        own = f"{self.opt.get('model_file')}.summarizer"
        name = self.opt["summarizer"] or (own if Path(own).is_file() else None)
        if not name:
            return None
        device = {key: self.opt[key] for key in ("no_cuda", "gpu")}
        try:
            if is_saved_model(name):
                summarizer = open_model(model_file=name, **device)
            else:
                summarizer = open_model(model="internal:rebot_summarizer", backbone=name, **device)
        except UserError as error:
            raise UserError(str(error).replace("--backbone", "--summarizer", 1)) from None
        if not isinstance(summarizer, RebotSummarizerAgent):
            raise UserError(f"--summarizer {name}: not a rebot_summarizer model.")
        return summarizer

    def save(self, path: str | None = None, *, resumable: bool = True) -> None:
        """With its summariser beside it, so that the model needs nothing but its own files."""
        path = path or self.opt.get("model_file")
        if path and self.summarizer and path not in self._summarizer_saved_with:
            self.summarizer.save(f"{path}.summarizer", resumable=False)
            self._summarizer_saved_with.add(path)
        super().save(path, resumable=resumable)

    def summarize(self, state: DialogueState) -> str | None:
        if not self.summarizer:
            return None
        self._write_summaries([state.turns])
        return self._written[_digest(state.turns)]

    def _write_summaries(self, sessions: list[tuple[Turn, ...]]) -> None:
        new = [turns for turns in dict.fromkeys(sessions) if _digest(turns) not in self._written]
        for start in range(0, len(new), _SESSIONS_SUMMARISED_AT_ONCE):
            assert self.summarizer
            some = new[start : start + _SESSIONS_SUMMARISED_AT_ONCE]
            replies = self.summarizer.reply([DialogueState(turns=turns) for turns in some])
            self._written.update({_digest(turns): reply.text for turns, reply in zip(some, replies, strict=True)})

    def _needs_writing(self, session: Session) -> bool:
        mode = self.opt["summaries"]
        return bool(session.turns) and (mode == "generated" or (mode == "gold" and not session.summary))

    def _summary(self, session: Session) -> str:
        if not self._needs_writing(session):
            return (self.opt["summaries"] != "none" and session.summary) or ""
        if written := self._written.get(_digest(session.turns)):
            return written
        cause = "the summariser wrote nothing" if self.summarizer else "there is no --summarizer"
        say_once(f"A past session has no summary and {cause}, so ReBot reads its turns instead.")
        return " ".join(f"{speaker}: {text}" for speaker, text in session.turns)

    def _summaries(self, past: Sequence[Session], shelf: Shelf | None = None) -> list[str]:
        """One for each session. Those too old to fit the input are left blank, and never written."""
        summaries, room = [""] * len(past), self.framing.room
        for number, session in reversed(list(enumerate(past))):
            if room <= 0:
                break
            if self.summarizer and self._needs_writing(session):
                self._fetch_summary(session.turns, number, shelf)
            summaries[number] = self._summary(session)
            room -= len(self.framing.encode(f" {plain(summaries[number])}"))
        return summaries

    def _fetch_summary(self, turns: tuple[Turn, ...], number: int, shelf: Shelf | None) -> None:
        if shelf and (kept := shelf.take([number]).get(number)):
            self._written[_digest(turns)] = kept.summary or ""
            return
        self._write_summaries([turns])
        if shelf:
            shelf.put(number, Note(summary=self._written[_digest(turns)]))

    def read_past(self, state: DialogueState, shelf: Shelf) -> None:
        self._summaries(state.past, shelf)

    def fingerprint(self) -> str:
        return self.summarizer.fingerprint() if self.summarizer else super().fingerprint()

    def forget_text(self) -> None:
        super().forget_text()
        self._written.clear()
        if self.summarizer:
            self.summarizer.forget_text()

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        if self.summarizer and not self.opt.get("interactive_mode"):
            recent = (one for state in states for one in state.past[-_SESSIONS_SUMMARISED_AT_ONCE:])
            self._write_summaries([one.turns for one in recent if self._needs_writing(one)])
        uses = {"intervals": self.opt["use_intervals"], "relationship": self.opt["use_relationship"]}
        layouts = (lay_out(state, self._summaries(state.past), **uses) for state in states)
        framing = self.framing
        return [Prompt(framing.framed(layout.tokens(framing.encode, framing.room))) for layout in layouts]

    def target_text(self, label: str, message: Message) -> str:
        return END_OF_SESSION if message.get("ends_session") else plain(label)

    def _settings(self, *, may_end: bool) -> SearchSettings:
        if may_end:
            return self.search
        return replace(self.search, blocked_phrases=(*self.search.blocked_phrases, torch.tensor([self._end[:1]])))

    def _settled_text(self, tokens: list[int]) -> str:
        return "" if tuple(tokens) == self._end[: len(tokens)] else self._before_end(super()._settled_text(tokens))

    def _before_end(self, text: str) -> str:
        """A model that has trained little may write the marker after a reply, in place of ending the reply."""
        return text.partition(self.dict.vec2txt(self._end))[0].rstrip()

    def _replies(self, states: Sequence[DialogueState], encoded: Encoded, found: list[list[Hypothesis]]) -> list[Reply]:
        ended, ending = self.dict.vec2txt(self._end), Reply(END_OF_SESSION, ends_session=True)
        texts = (reply.text for reply in super()._replies(states, encoded, found))
        return [ending if text.startswith(ended) else Reply(self._before_end(text)) for text in texts]


def _digest(turns: tuple[Turn, ...]) -> bytes:
    return hashlib.sha256(repr(turns).encode()).digest()
