"""History-Aware Hierarchical Transformer (Zhang et al., 2022)."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.haht.modules import HahtModel, PastSession
from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.nn.generator import Prompt

_TOKENIZED_SESSIONS = 1024


class HahtAgent(MultiSessionAgent):
    name = "haht"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("HAHT").add_argument
        add("--hierarchical", type="bool", default=True, help="false: read the past as one text (w/o HIER)")
        add("--history-encoder", type="bool", default=True, help="false: do not read the past (w/o HIST)")
        add("--history-switch", type="bool", default=True, help="false: never copy from the past (w/o SW)")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        self._read = lru_cache(_TOKENIZED_SESSIONS)(self._tokenize)

    def build_model(self) -> HahtModel:
        return HahtModel(
            self.model_shape(),
            self.dict,
            hierarchical=self.opt["hierarchical"],
            history=self.opt["history_encoder"],
            switch=self.opt["history_switch"],
        )

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        framing = self.framing
        return [Prompt(framing.framed(framing.joined(framing.context(state))), *self._past(state)) for state in states]

    def _past(self, state: DialogueState) -> tuple[tuple[PastSession, ...], frozenset[int]]:
        sessions = [session.turns for session in state.past if session.turns]
        if not sessions or not self.opt["history_encoder"]:
            return (), frozenset()
        read = [self._read(turns, state.speaker) for turns in sessions]
        words = frozenset().union(*(words for _, words in read))
        if self.opt["hierarchical"]:
            return tuple(utterances for utterances, _ in read), words
        framing = self.framing
        everything = framing.turns((turn for turns in sessions for turn in turns), state.speaker)
        return ((framing.framed(framing.joined(everything)),),), words

    def _tokenize(self, turns: tuple[Turn, ...], speaker: str) -> tuple[PastSession, frozenset[int]]:
        framing = self.framing
        pieces = framing.turns(turns, speaker)
        words = frozenset().union(*(text for _, text in pieces))
        return tuple(framing.framed(framing.joined([piece])) for piece in pieces), words

    def past_pieces(self, session: Session, speaker: str) -> Sequence[Hashable]:
        reads_apart = session.turns and self.opt["history_encoder"] and self.opt["hierarchical"]
        return [self._read(session.turns, speaker)[0]] if reads_apart else []

    def forget_text(self) -> None:
        super().forget_text()
        self._read.cache_clear()
