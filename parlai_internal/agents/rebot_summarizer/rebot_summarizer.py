"""ReBot's summariser: T5, or any other backbone, on one session's role-tagged turns."""

from collections.abc import Sequence
from dataclasses import replace

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.markers import tagged
from parlai_internal.conversations import DialogueState
from parlai_internal.conversations.model import Kind
from parlai_internal.errors import UserError
from parlai_internal.models.framing import newest
from parlai_internal.models.layout import Layout
from parlai_internal.nn.network import Prompt
from parlai_internal.retrieval import Passage
from parlai_internal.zoo.shapes import CausalShape, T5Shape, TransformerShape


class SummaryLayout(Layout):
    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt:
        framing = self.framing
        # T5 was pretrained to summarise what follows this word.
        instruction = framing.encode("summarize:")
        turns = [(framing.encode(f" {tag}"), framing.encode(f" {text}")) for tag, text in tagged(state.turns)]
        return Prompt(framing.framed(instruction + newest(turns, framing.room - len(instruction))))


class RebotSummarizerAgent(MultiSessionAgent):
    name = "rebot_summarizer"
    kind = Kind.SUMMARIES
    backbones = (T5Shape, TransformerShape, CausalShape)
    default_text_truncate = (512, 1024)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        parser.set_defaults(backbone="google-t5/t5-base", beam_block_ngram=3)
        return parser

    def build_layout(self) -> SummaryLayout:
        return SummaryLayout(self.framing)

    def decode_as_pipeline(self) -> None:
        """transformers' `summarization` pipeline takes its settings from the model's configuration."""
        if not isinstance(self.shape, T5Shape):
            raise UserError("--summarizer-decoding pipeline needs a T5 as the --summarizer.")
        config = self.shape.config
        settings = config | (config.get("task_specific_params") or {}).get("summarization", {})
        beams = settings.get("num_beams", 1)
        # Its lengths count the token that starts the decoder.
        self.core.search = replace(
            self.core.search,
            method="beam" if beams > 1 else "greedy",
            beam_size=beams,
            min_length=max(settings.get("min_length", 0) - 1, 0),
            max_length=settings.get("max_length", self.core.search.max_length + 1) - 1,
            block_ngram=settings.get("no_repeat_ngram_size", 0),
            length_penalty=settings.get("length_penalty", 1.0),
            early_stopping=settings.get("early_stopping", False),
        )
