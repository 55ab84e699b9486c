"""The backbone alone: BlenderBot or, with the past pasted before the context, BlenderBot_msc."""

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.compat.options import saved_options
from parlai_internal.errors import UserError
from parlai_internal.models.chat import plain_layout
from parlai_internal.models.layout import Layout
from parlai_internal.retrieval import Retriever
from parlai_internal.retrieval.everything import Everything


class BlenderbotAgent(MultiSessionAgent):
    name = "blenderbot"
    by_backbone = MultiSessionAgent.by_backbone | {"speaker_tags": (False, True)}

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
        add("--speaker-tags", type="bool", help='Begin turns with "User:" or "Assistant:". Default: false')
        add(
            "--summary-tags",
            choices=("turns", "corpus"),
            help="A summary's speakers are tagged as in the turns (the default), or left as the corpus has them",
        )
        return parser

    def settle_options(self, opt: Opt) -> None:
        super().settle_options(opt)
        if "summary_tags" in opt["override"] and not self._saved and opt["paste_past"] in ("none", "turns"):
            raise UserError("--summary-tags needs --paste-past summaries or both.")
        if opt["summary_tags"] is None:
            started = saved_options(opt.get("init_model"))
            is_earlier = self._saved or ("paste_past" in started and "summary_tags" not in started)
            opt["summary_tags"] = "corpus" if is_earlier else "turns"

    def build_retriever(self) -> Retriever:
        pasted = self.opt["paste_past"]
        if pasted == "summaries" and self.opt["summaries"] == "none":
            raise UserError("--summaries none leaves --paste-past summaries nothing to paste. Use --paste-past turns.")
        return Everything(
            turns=pasted in ("turns", "both"),
            summaries=pasted in ("summaries", "both"),
            by_speaker=self.opt["summary_tags"] == "turns",
        )

    def build_layout(self) -> Layout:
        if self.is_decoder_only and not self.opt["speaker_tags"]:
            raise UserError("--speaker-tags false does not apply to a decoder-only backbone: a chat says who speaks.")
        return plain_layout(self.framing, tagged=self.opt["speaker_tags"])
