"""FiD-RAG (Shuster et al., 2021), retrieving from the conversation's own past."""

from pathlib import Path

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.torch_agent import Batch
from torch import Tensor

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.fid_rag.layout import FidRagLayout
from parlai_internal.agents.fid_rag.modules import FidRagNetwork
from parlai_internal.agents.fid_rag.retrievers import BackboneRetriever, SentenceRetriever
from parlai_internal.agents.options import require_at_least
from parlai_internal.console import say_once
from parlai_internal.errors import UserError
from parlai_internal.nn.transformer import Dropouts
from parlai_internal.zoo.shapes import TransformerShape


class FidRagAgent(MultiSessionAgent):
    name = "fid_rag"
    backbones = (TransformerShape,)

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("FiD-RAG").add_argument
        add("--retrieve-by", choices=("session", "turn"), default="session", help="What one passage is")
        add("--n-docs", type=int, default=5, help="Passages read for each reply")
        add("--passage-truncate", type=int, default=256, help="Tokens kept of a passage, the newest")
        add(
            "--retriever-encoder",
            default="backbone",
            help="What the retriever starts from: a sentence encoder's name or folder, or the backbone's first layers",
        )
        add("--retriever-layers", type=int, default=2, help="Backbone encoder layers copied to the retriever")
        add("--retriever-steps", type=int, default=500, help="Steps of RAG training before FiD's begins")
        return parser

    def settle_options(self, opt: Opt) -> None:
        super().settle_options(opt)
        require_at_least(opt, n_docs=1, passage_truncate=1, retriever_layers=1)
        if opt["retriever_encoder"] == "backbone":
            return
        if "retriever_layers" in opt["override"] and not self._saved:
            raise UserError("--retriever-layers applies only to --retriever-encoder backbone.")
        # A saved model must find it again from any folder.
        if (folder := Path(opt["retriever_encoder"])).is_dir():
            opt["retriever_encoder"] = str(folder.resolve())

    def build_network(self, dropouts: Dropouts) -> FidRagNetwork:
        opt, tokenizer = self.opt, self.dict.codec
        retriever = (
            BackboneRetriever(self.shape, tokenizer.pad, opt["retriever_layers"])
            if opt["retriever_encoder"] == "backbone"
            else SentenceRetriever(opt["retriever_encoder"], opt["passage_truncate"])
        )
        return FidRagNetwork(self.shape, tokenizer, dropouts, retriever, opt["n_docs"])

    def build_layout(self) -> FidRagLayout:
        return FidRagLayout(
            self.framing,
            by_turn=self.opt["retrieve_by"] == "turn",
            passage_room=self.opt["passage_truncate"],
            retrieves_text=self.opt["retriever_encoder"] != "backbone",
        )

    def compute_loss(self, batch: Batch, return_output: bool = False) -> Tensor:
        steps = self.opt["retriever_steps"]
        self.model.trains_retriever = self._number_training_updates < steps
        if self.model.trains_retriever:
            say_once(f"Training the retriever through RAG until step {steps:,} (--retriever-steps).")
        else:
            say_once("Training Fusion-in-Decoder, with the retriever frozen.")
        return super().compute_loss(batch)
