"""`-m recall`: reads the passages of the past that bear on the context, and points at the conversation's words."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.framing import Piece
from parlai_internal.agents.recall.cues import cues
from parlai_internal.agents.recall.modules import RecallModel
from parlai_internal.agents.recall.past import Passages, Reading, read_session
from parlai_internal.agents.recall.words import Words
from parlai_internal.conversations import DialogueState, Reply, Session
from parlai_internal.conversations.values import Retrieved
from parlai_internal.errors import UserError
from parlai_internal.nn.generator import Encoded, Prompt
from parlai_internal.nn.search import Hypothesis

_TOKENIZED_SESSIONS = 1024
_LONGEST_SETTING = 24
_SOURCES_SHOWN = 5


class RecallAgent(MultiSessionAgent):
    name = "recall"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("Recall").add_argument
        add("--past-tokens", type=int, default=96, help="Room for the chosen passages, beside --text-truncate")
        parser.set_defaults(new_layers_lr_scale=200.0)
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        if self.opt["past_tokens"] < 0:
            raise UserError(f"--past-tokens {self.opt['past_tokens']}: must be at least 0.")
        self._words: Words = shared["words"] if shared else Words(self.dict.codec, self.shape["vocabulary_size"])
        self._read = lru_cache(_TOKENIZED_SESSIONS)(self._read_session)

    def share(self) -> dict[str, Any]:
        return super().share() | {"words": self._words}

    def build_model(self) -> RecallModel:
        return RecallModel(self.model_shape(), self.dict)

    @cached_property
    def _rooms(self) -> tuple[int, int]:
        """For the context and for the passages, which must fit the backbone's positions together."""
        total = self.shape["n_positions"] - len(self.framing.framed(self.framing.delimiter)) - _LONGEST_SETTING
        context = min(self.framing.room, max(total // 2, total - self.opt["past_tokens"]))
        return context, min(self.opt["past_tokens"], total - context)

    def _read_session(self, session: Session, speaker: str) -> Reading:
        return read_session(session, speaker, self.framing, self._words)

    def _recalled(self, state: DialogueState) -> tuple[Passages, dict[int, float]]:
        past = [self._read(session, state.speaker) for session in state.past]
        passages = Passages([*past, self._read_session(Session(state.turns), state.speaker)], self._words)
        return passages, passages.chosen(self._rooms[1], len(self.framing.delimiter))

    def _setting(self, state: DialogueState, *, after_passages: bool) -> list[Piece]:
        """The line between the past and the present."""
        parts = [state.relationship, after_passages and f"Now, {state.gap or 'later'}"]
        text = "; ".join(part for part in parts if part)
        return [((), self.framing.encode(f"({text})")[: _LONGEST_SETTING - len(self.framing.delimiter)])] * bool(text)

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        framing, prompts = self.framing, []
        for state in states:
            passages, chosen = self._recalled(state)
            pieces = [passages.listed[number].piece for number in sorted(chosen)]
            pieces += self._setting(state, after_passages=bool(chosen))
            pieces.append(((), framing.joined(framing.context(state), self._rooms[0])))
            tokens = framing.joined(pieces, self.shape["n_positions"])
            prompts.append(Prompt(framing.framed(tokens), cues=cues(passages, chosen, self._words)))
        return prompts

    def sources(self, state: DialogueState) -> tuple[Retrieved, ...]:
        """The best passages that a reply in `state` reads, each with its share of all the chosen ones' scores."""
        passages, chosen = self._recalled(state)
        total = sum(chosen.values()) or 1
        return tuple(
            Retrieved(int(passages.sessions[number]), passage.turn, score / total, passage.text)
            for number, score in list(chosen.items())[:_SOURCES_SHOWN]
            for passage in [passages.listed[number]]
        )

    def _replies(self, states: Sequence[DialogueState], encoded: Encoded, found: list[list[Hypothesis]]) -> list[Reply]:
        replies = zip(super()._replies(states, encoded, found), states, strict=True)
        return [reply._replace(retrieved=self.sources(state)) for reply, state in replies]

    def forget_text(self) -> None:
        super().forget_text()
        self._read.cache_clear()
