"""A dense retriever over the conversation's own past, and Fusion-in-Decoder over what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parlai_internal.nn.generator import Encoded, Generator, Prompt, Scores, Tokens
from parlai_internal.nn.packing import Packing
from parlai_internal.nn.transformer import build_encoder

_TEMPERATURE = 0.1


class Retriever(nn.Module):
    """One tower for contexts and passages: the backbone's first layers, mean-pooled, as unit vectors."""

    def __init__(self, shape: dict[str, Any], padding: int, layers: int) -> None:
        super().__init__()
        width = shape["embedding_size"]
        # Its own fixed copy: through shared embeddings, training the reader would move a frozen retriever.
        embeddings = nn.Embedding(shape["vocabulary_size"], width, padding).requires_grad_(False)
        steady = dict.fromkeys(("dropout", "attention_dropout", "relu_dropout"), 0.0)
        depth = min(layers, shape["n_encoder_layers"])
        self.encoder = build_encoder(shape | steady | {"n_encoder_layers": depth}, embeddings)
        self.projection = nn.Linear(width, width)
        nn.init.eye_(self.projection.weight)
        nn.init.zeros_(self.projection.bias)

    def forward(self, texts: list[Tokens]) -> Tensor:
        states, packing = self.encoder.read(texts)
        means = packing.sum(states) / packing.mask.sum(1, keepdim=True)
        return F.normalize(self.projection(means).float(), dim=1)


@dataclass
class Retrieval:
    """One prompt's best passages, best first, and their log-probabilities among themselves."""

    passages: list[int]
    log_probs: Tensor


@dataclass
class EncodedPassages(Encoded):
    retrievals: list[Retrieval]


class FidRagModel(Generator):
    """A prompt's `past` is one group: all its passages."""

    def __init__(self, shape: dict[str, Any], dictionary: Any, *, top: int, retriever_layers: int) -> None:
        super().__init__(shape, dictionary)
        self.retriever = Retriever(shape, self.tokenizer.pad, retriever_layers)
        self.trains_retriever = False
        self._top = top

    def start_from_backbone(self) -> None:
        self.retriever.encoder.load_state_dict(self.encoder.state_dict(), strict=False)

    def new_layers(self) -> list[nn.Module]:
        return [self.retriever.projection]

    def encode_past(self, pieces: list[Tokens]) -> Tensor:
        return self.retriever(pieces)

    def retrieve(self, prompts: Sequence[Prompt]) -> list[Retrieval]:
        nothing = Retrieval([], torch.zeros(1, device=self.device))
        groups = [prompt.past[0] if prompt.past else () for prompt in prompts]
        if not any(groups):
            return [nothing] * len(prompts)
        vectors = self.past_vectors.vectors([text for group in groups for text in group], self.encode_past)
        queries = self.retriever([prompt.context for prompt in prompts])
        found = []
        for query, passages in zip(queries, vectors.split([len(group) for group in groups]), strict=True):
            scores, best = ((passages * query).sum(1) / _TEMPERATURE).topk(min(self._top, len(passages)))
            found.append(Retrieval(best.tolist(), scores.log_softmax(0)) if len(passages) else nothing)
        return found

    def _reader_inputs(self, prompt: Prompt, retrieval: Retrieval) -> list[Tokens]:
        """Each passage before the context, within one frame; with no past, the context alone."""
        joint = self.tokenizer.encode(self.shape["delimiter"]) + prompt.context[len(self.shape["prefix"]) :]
        passages = (prompt.past[0][index] for index in retrieval.passages)
        return [text[: len(text) - len(self.shape["suffix"])] + joint for text in passages] or [prompt.context]

    def encode(self, prompts: Sequence[Prompt]) -> EncodedPassages:
        """FiD: passages are encoded apart, and the decoder attends to them all. The retriever is frozen."""
        with torch.no_grad():
            retrievals = self.retrieve(prompts)
        inputs = [self._reader_inputs(*pair) for pair in zip(prompts, retrievals, strict=True)]
        states, _ = self.encoder.read([text for group in inputs for text in group])
        return EncodedPassages(states, Packing([sum(map(len, group)) for group in inputs], self.device), retrievals)

    def forward(self, prompts: Sequence[Prompt], replies: Sequence[Tokens]) -> Scores:
        """While the retriever trains, RAG-Sequence's loss: -log sum_z p(z | context) p(reply | context, z)."""
        if not self.trains_retriever:
            return super().forward(prompts, replies)
        retrievals = self.retrieve(prompts)
        inputs = [self._reader_inputs(*pair) for pair in zip(prompts, retrievals, strict=True)]
        encoded = Encoded(*self.encoder.read([text for group in inputs for text in group]))
        repeated = [reply for reply, group in zip(replies, inputs, strict=True) for _ in group]
        losses = self.score(encoded, repeated).loss.split([len(group) for group in inputs])
        pairs = zip(retrievals, losses, strict=True)
        return Scores(-torch.stack([(retrieval.log_probs - loss).logsumexp(0) for retrieval, loss in pairs]))
