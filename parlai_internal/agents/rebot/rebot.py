"""ReBot's generator (Jang, Boo and Kim, 2023): replies from the relationship, gaps and summaries."""

from functools import cached_property
from pathlib import Path

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.loading import is_saved_model, open_agent
from parlai_internal.agents.markers import plain
from parlai_internal.agents.rebot.layout import RebotLayout
from parlai_internal.agents.rebot.summaries import NoSummaries, Summaries
from parlai_internal.agents.rebot_summarizer.rebot_summarizer import RebotSummarizerAgent
from parlai_internal.errors import UserError


class RebotAgent(MultiSessionAgent):
    name = "rebot"
    default_text_truncate = (1024, 1024)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("ReBot").add_argument
        add(
            "--summarizer",
            help="A saved rebot_summarizer, or a T5 name or folder. It is saved with the model",
        )
        add(
            "--summarizer-decoding",
            choices=("own", "pipeline"),
            default="own",
            help="pipeline: by the T5's configuration, as transformers' summarization pipeline decodes",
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

    @classmethod
    def summary_sources(cls) -> tuple[str, ...]:
        return ("gold", "generated", "none")

    def build_layout(self) -> RebotLayout:
        return RebotLayout(self.framing, intervals=self.opt["use_intervals"], relationship=self.opt["use_relationship"])

    def build_retriever(self) -> Summaries:
        opt, framing = self.opt, self.framing
        if opt["summaries"] == "generated" and not self.summarizer:
            raise UserError("--summaries generated needs --summarizer.")
        if opt["summarizer_decoding"] == "pipeline" and not self.summarizer:
            raise UserError("--summarizer-decoding pipeline needs --summarizer.")
        self._summarizer_saved_with: set[str] = set()
        return (NoSummaries if opt["summaries"] == "none" else Summaries)(
            self.summarizer.core if self.summarizer else None,
            framing.room,
            lambda summary: len(framing.encode(f" {plain(summary)}")),
            is_chat=bool(opt.get("interactive_mode")),
            is_training="train" in opt["datatype"],
        )

    @cached_property
    def summarizer(self) -> RebotSummarizerAgent | None:
        beside = (f"{self.opt.get(key)}.summarizer" for key in ("model_file", "init_model"))
        name = self.opt["summarizer"] or next((path for path in beside if Path(path).is_file()), None)
        if not name:
            return None
        device = {key: self.opt[key] for key in ("no_cuda", "gpu")}
        try:
            if is_saved_model(name):
                summarizer = open_agent(model_file=name, **device)
            else:
                summarizer = open_agent(model="internal:rebot_summarizer", backbone=name, **device)
        except UserError as error:
            raise UserError(str(error).replace("--backbone", "--summarizer", 1)) from None
        if not isinstance(summarizer, RebotSummarizerAgent):
            raise UserError(f"--summarizer {name}: not a rebot_summarizer model.")
        if self.opt["summarizer_decoding"] == "pipeline":
            summarizer.decode_as_pipeline()
        return summarizer

    def save(self, path: str | None = None, *, resumable: bool = True) -> None:
        """With its summariser beside it, so that the model needs nothing but its own files."""
        path = path or self.opt.get("model_file")
        if path and self.summarizer and path not in self._summarizer_saved_with:
            self.summarizer.save(f"{path}.summarizer", resumable=False)
            self._summarizer_saved_with.add(path)
        super().save(path, resumable=resumable)

    def pack(self, path: str) -> None:
        if self.summarizer and self.opt["lora_rank"]:
            if not self.summarizer.opt["lora_rank"]:
                raise UserError("Its summariser cannot be packed, since it was not trained with --lora-rank.")
            self.summarizer.pack(f"{path}.summarizer")
        super().pack(path)
