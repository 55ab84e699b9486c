"""History-Aware Hierarchical Transformer (Zhang et al., 2022)."""

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.haht.layout import HahtLayout
from parlai_internal.agents.haht.modules import Design, HahtNetwork
from parlai_internal.agents.options import flag, require_at_least
from parlai_internal.errors import UserError
from parlai_internal.nn.transformer import Dropouts
from parlai_internal.zoo.shapes import TransformerShape

_NEEDS = {
    "utterance_vectors": ("history_encoder",),
    "session_memories": ("history_encoder", "hierarchical"),
    "guided_switch": ("history_encoder", "history_switch"),
}


class HahtAgent(MultiSessionAgent):
    name = "haht"
    backbones = (TransformerShape,)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("HAHT").add_argument
        add("--hierarchical", type="bool", default=True, help="false: read the past as one text (w/o HIER)")
        add("--history-encoder", type="bool", default=True, help="false: do not read the past (w/o HIST)")
        add("--history-switch", type="bool", default=True, help="false: never copy from the past (w/o SW)")
        add(
            "--utterance-vectors",
            choices=("encoder", "words"),
            default="encoder",
            help="encoder: the history encoder's states, max-pooled. words: a mean of its rarer words' embeddings",
        )
        add("--session-memories", type=int, default=1, help="Vectors for each past session: 1, or half for each side")
        add("--guided-switch", type="bool", default=False, help="The decoder helps to choose the word that is copied")
        return parser

    @property
    def _design(self) -> Design:
        return Design(*(self.opt[key] for key in Design._fields))

    def settle_options(self, opt: Opt) -> None:
        super().settle_options(opt)
        require_at_least(opt, session_memories=1)
        if opt["session_memories"] > 1 and opt["session_memories"] % 2:
            raise UserError(f"{flag('session_memories', opt['session_memories'])}: give 1 or an even number.")
        for key, needed in _NEEDS.items():
            if opt[key] != Design._field_defaults[key] and (off := [one for one in needed if not opt[one]]):
                raise UserError(f"{flag(key, opt[key])} does not apply with {flag(off[0], False)}.")

    def build_network(self, dropouts: Dropouts) -> HahtNetwork:
        return HahtNetwork(self.shape, self.dict.codec, dropouts, self._design)

    def build_layout(self) -> HahtLayout:
        return HahtLayout(self.framing, self._design)
