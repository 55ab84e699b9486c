"""A dense retriever over the conversation's own past, and Fusion-in-Decoder over what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor, nn

from parlai_internal.agents.fid_rag.retrievers import BackboneRetriever, SentenceRetriever
from parlai_internal.conversations.values import Retrieved
from parlai_internal.nn.generator import EncoderStates, Generator
from parlai_internal.nn.network import Prompt, Scores
from parlai_internal.nn.packing import Packing
from parlai_internal.nn.transformer import Dropouts
from parlai_internal.zoo.shapes import TransformerShape
from parlai_internal.zoo.tokenizers import Tokenizer, Tokens

_TEMPERATURE = 0.1


@dataclass(frozen=True)
class FidRagPrompt(Prompt):
    """`sources` says where each of the `passages` is from. `query` and `keys` are as the retriever reads them."""

    passages: tuple[Tokens, ...]
    query: Tokens | str
    keys: tuple[Tokens | str, ...]
    sources: tuple[Retrieved, ...] = field(compare=False)


@dataclass
class Retrieval:
    """One prompt's best passages, best first, and their log-probabilities among themselves."""

    passages: list[int]
    log_probs: Tensor


@dataclass
class EncodedPassages(EncoderStates):
    prompts: Sequence[FidRagPrompt]
    retrievals: list[Retrieval]

    def retrieved(self) -> list[tuple[Retrieved, ...]]:
        return [
            tuple(
                prompt.sources[number]._replace(probability=probability)
                for number, probability in zip(retrieval.passages, retrieval.log_probs.exp().tolist(), strict=False)
            )
            for prompt, retrieval in zip(self.prompts, self.retrievals, strict=True)
        ]


class FidRagNetwork(Generator):
    def __init__(
        self,
        shape: TransformerShape,
        tokenizer: Tokenizer,
        dropouts: Dropouts,
        retriever: BackboneRetriever | SentenceRetriever,
        top: int,
    ) -> None:
        super().__init__(shape, tokenizer, dropouts)
        self.retriever = retriever
        self.trains_retriever = False
        self._top = top

    def start_from_backbone(self) -> None:
        self.retriever.start_from(self.encoder)

    def new_layers(self) -> list[nn.Module]:
        return [self.retriever.new_layer(), *super().new_layers()]

    def encode_past(self, pieces: list[Tokens | str]) -> Tensor:
        return self.retriever(pieces)

    def retrieve(self, prompts: Sequence[FidRagPrompt]) -> list[Retrieval]:
        nothing = Retrieval([], torch.zeros(1, device=self.device))
        groups = [prompt.keys for prompt in prompts]
        if not any(groups):
            return [nothing] * len(prompts)
        vectors = self.past_vectors.vectors([text for group in groups for text in group], self.encode_past)
        queries = self.retriever([prompt.query for prompt in prompts])
        pairs = zip(queries, vectors.split([len(group) for group in groups]), strict=True)
        tops = [((own * query).sum(1) / _TEMPERATURE).topk(min(self._top, len(own))) for query, own in pairs]
        # In one copy, since each makes a GPU wait.
        chosen = torch.cat([best for _, best in tops]).cpu().split([len(best) for _, best in tops])
        return [
            Retrieval(best.tolist(), scores.log_softmax(0)) if len(best) else nothing
            for (scores, _), best in zip(tops, chosen, strict=True)
        ]

    def _reader_inputs(self, prompt: FidRagPrompt, retrieval: Retrieval) -> list[Tokens]:
        """Each passage before the context, within one frame; with no past, the context alone."""
        joint = self.tokenizer.encode(self.shape.delimiter) + prompt.context[len(self.shape.prefix) :]
        passages = (prompt.passages[index] for index in retrieval.passages)
        return [text[: len(text) - len(self.shape.suffix)] + joint for text in passages] or [prompt.context]

    def read(self, prompts: Sequence[FidRagPrompt]) -> EncodedPassages:
        """FiD: passages are encoded apart, and the decoder attends to them all. The retriever is frozen."""
        with torch.no_grad():
            retrievals = self.retrieve(prompts)
        inputs = [self._reader_inputs(*pair) for pair in zip(prompts, retrievals, strict=True)]
        states, _ = self.encoder.read([text for group in inputs for text in group])
        packing = Packing([sum(map(len, group)) for group in inputs], self.device)
        return EncodedPassages(prompts, states, packing, retrievals)

    def forward(self, prompts: Sequence[FidRagPrompt], replies: Sequence[Tokens]) -> Scores:
        """While the retriever trains, RAG-Sequence's loss: -log sum_z p(z | context) p(reply | context, z)."""
        if not self.trains_retriever:
            return super().forward(prompts, replies)
        retrievals = self.retrieve(prompts)
        inputs = [self._reader_inputs(*pair) for pair in zip(prompts, retrievals, strict=True)]
        apart = [replace(one, context=text) for one, group in zip(prompts, inputs, strict=True) for text in group]
        encoded = super().read(apart)
        encoded.adjust = self._adjustment(apart, self.embeddings.weight)
        repeated = [reply for reply, group in zip(replies, inputs, strict=True) for _ in group]
        losses = self.score(encoded, repeated).loss.split([len(group) for group in inputs])
        pairs = zip(retrievals, losses, strict=True)
        return Scores(-torch.stack([(retrieval.log_probs - loss).logsumexp(0) for retrieval, loss in pairs]))
