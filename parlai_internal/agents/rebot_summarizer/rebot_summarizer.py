"""ReBot's summariser: T5, or any other backbone, on one session's role-tagged turns."""

from collections.abc import Sequence

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.framing import newest
from parlai_internal.agents.markers import tagged
from parlai_internal.agents.rebot_summarizer.modules import T5Summarizer
from parlai_internal.conversations import DialogueState
from parlai_internal.nn.generator import Prompt, ReplyModel


class RebotSummarizerAgent(MultiSessionAgent):
    name = "rebot_summarizer"
    writes_summaries = True
    default_text_truncate = 512

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        parser.set_defaults(backbone="google-t5/t5-base", beam_block_ngram=3)
        return parser

    def build_model(self) -> ReplyModel:
        if "t5" in self.shape:
            return T5Summarizer(self.shape["t5"] | {"dropout_rate": self.opt["dropout"]})
        return super().build_model()

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        framing = self.framing
        # T5 was pretrained to summarise what follows this word.
        instruction = framing.encode("summarize:")
        prompts = []
        for state in states:
            turns = [(framing.encode(f" {tag}"), framing.encode(f" {text}")) for tag, text in tagged(state.turns)]
            prompts.append(Prompt(framing.framed(instruction + newest(turns, framing.room - len(instruction)))))
        return prompts
