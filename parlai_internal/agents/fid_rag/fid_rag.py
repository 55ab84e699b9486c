"""FiD-RAG (Shuster et al., 2021), retrieving from the conversation's own past."""

from collections.abc import Sequence
from functools import cached_property

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.torch_agent import Batch
from torch import Tensor

from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.fid_rag.modules import EncodedPassages, FidRagModel
from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Reply, Session, Turn
from parlai_internal.conversations.values import Retrieved
from parlai_internal.errors import UserError
from parlai_internal.nn.generator import Encoded, Prompt, Tokens
from parlai_internal.nn.search import Hypothesis


class FidRagAgent(MultiSessionAgent):
    name = "fid_rag"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        super().add_cmdline_args(parser, partial_opt)
        add = parser.add_argument_group("FiD-RAG").add_argument
        add("--retrieve-by", choices=("session", "turn"), default="session", help="What one passage is")
        add("--n-docs", type=int, default=5, help="Passages read for each reply")
        add("--passage-truncate", type=int, default=256, help="Tokens kept of a passage, the newest")
        add("--retriever-layers", type=int, default=2, help="Backbone encoder layers copied to the retriever")
        add("--retriever-steps", type=int, default=500, help="Steps of RAG training before FiD's begins")
        return parser

    def build_model(self) -> FidRagModel:
        opt = self.opt
        for key in ("n_docs", "passage_truncate", "retriever_layers"):
            if opt[key] < 1:
                raise UserError(f"--{key.replace('_', '-')} {opt[key]}: must be at least 1.")
        return FidRagModel(self.model_shape(), self.dict, top=opt["n_docs"], retriever_layers=opt["retriever_layers"])

    def _passages(self, past: Sequence[Session]) -> list[tuple[int, int | None, tuple[Turn, ...]]]:
        sessions = [(number, session.turns) for number, session in enumerate(past, 1) if session.turns]
        if self.opt["retrieve_by"] == "session":
            return [(number, None, turns) for number, turns in sessions]
        return [(number, place, (turn,)) for number, turns in sessions for place, turn in enumerate(turns, 1)]

    @cached_property
    def _rooms(self) -> tuple[int, int]:
        """For the context and for a passage, which must fit the backbone's positions together."""
        total = self.shape["n_positions"] - len(self.framing.framed(self.framing.delimiter))
        context = min(self.framing.room, max(total // 2, total - self.opt["passage_truncate"]))
        return context, min(self.opt["passage_truncate"], total - context)

    def past_pieces(self, session: Session, speaker: str) -> list[Tokens]:
        framing = self.framing
        pieces = (framing.turns(turns, speaker) for _, _, turns in self._passages([session]))
        return [framing.framed(framing.joined(passage, self._rooms[1])) for passage in pieces]

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        framing = self.framing
        prompts = []
        for state in states:
            passages = tuple(piece for session in state.past for piece in self.past_pieces(session, state.speaker))
            prompts.append(Prompt(framing.framed(framing.joined(framing.context(state), self._rooms[0])), (passages,)))
        return prompts

    def compute_loss(self, batch: Batch, return_output: bool = False) -> Tensor:
        steps = self.opt["retriever_steps"]
        self.model.trains_retriever = self._number_training_updates < steps
        if self.model.trains_retriever:
            say_once(f"Training the retriever through RAG until step {steps:,} (--retriever-steps).")
        else:
            say_once("Training Fusion-in-Decoder, with the retriever frozen.")
        return super().compute_loss(batch)

    def _replies(self, states: Sequence[DialogueState], encoded: Encoded, found: list[list[Hypothesis]]) -> list[Reply]:
        assert isinstance(encoded, EncodedPassages)
        replies = []
        for reply, state, retrieval in zip(
            super()._replies(states, encoded, found), states, encoded.retrievals, strict=True
        ):
            passages = self._passages(state.past)
            chosen = zip(
                (passages[index] for index in retrieval.passages),
                retrieval.log_probs.exp().tolist(),
                strict=False,
            )
            retrieved = (
                Retrieved(session, turn, probability, "\n".join(text for _, text in turns))
                for (session, turn, turns), probability in chosen
            )
            replies.append(reply._replace(retrieved=tuple(retrieved)))
        return replies
