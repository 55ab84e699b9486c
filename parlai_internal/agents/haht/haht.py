"""History-Aware Hierarchical Transformer (Zhang et al., 2022)."""

from collections.abc import Sequence

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.haht.modules import HahtModel
from parlai_internal.conversations import DialogueState
from parlai_internal.nn.generator import Prompt, Tokens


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

    def _past(self, state: DialogueState) -> tuple[tuple[tuple[Tokens, ...], ...], frozenset[int]]:
        framing = self.framing
        sessions = [framing.turns(session.turns, state.speaker) for session in state.past if session.turns]
        if not sessions or not self.opt["history_encoder"]:
            return (), frozenset()
        turns = [turn for session in sessions for turn in session]
        words = frozenset().union(*(text for _, text in turns))
        if not self.opt["hierarchical"]:
            return ((framing.framed(framing.joined(turns)),),), words
        return tuple(tuple(framing.framed(framing.joined([turn])) for turn in one) for one in sessions), words
