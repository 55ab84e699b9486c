"""The backbone alone: BlenderBot or, with the past pasted before the context, BlenderBot_msc."""

from collections.abc import Sequence

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.framing import Piece
from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState
from parlai_internal.nn.generator import Prompt


class BlenderbotAgent(MultiSessionAgent):
    name = "blenderbot"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("BlenderBot").add_argument
        add(
            "--paste-past",
            choices=("none", "turns", "summaries", "both"),
            default="none",
            help="What of the past goes before the context",
        )
        add("--speaker-tags", type="bool", default=False, help='Begin turns with "User:" or "Assistant:"')
        return parser

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        framing, tagged = self.framing, self.opt["speaker_tags"]
        inputs = (self._past(state) + framing.context(state, tagged=tagged) for state in states)
        return [Prompt(framing.framed(framing.joined(pieces))) for pieces in inputs]

    def _past(self, state: DialogueState) -> list[Piece]:
        """With both, the summaries come last, where truncation reaches them last."""
        pasted = self.opt["paste_past"]
        turns: list[Piece] = []
        summaries: list[Piece] = []
        for session in state.past if pasted != "none" else ():
            spoken = self.framing.turns(session.turns, state.speaker, tagged=self.opt["speaker_tags"])
            if pasted != "summaries":
                turns += spoken
            if pasted != "turns" and session.summary:
                summaries.append(((), self.framing.encode(session.summary)))
            elif pasted == "summaries":
                say_once("A past session has no summary, so its turns are read instead.")
                summaries += spoken
        return turns + summaries
