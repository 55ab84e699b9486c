"""The encoder-decoder that every agent's model is, or extends."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from parlai_internal.nn.attention import GrowingReplies, WholeReplies
from parlai_internal.nn.cache import VectorCache
from parlai_internal.nn.kernels import Kernels, project
from parlai_internal.nn.packing import Packing, pack, with_filler
from parlai_internal.nn.search import Hypothesis, SearchSettings, search
from parlai_internal.nn.transformer import Recomputable, TiedEmbedding, build_decoder, build_encoder

Tokens = tuple[int, ...]

_CACHED_VECTORS = 8192
# How many of its own last tokens a reply is shown when its next one is scored.
LOOK_BACK = 16


class Prompt(NamedTuple):
    """A state in tokens. `past` is grouped as its model needs: by session, or by passage.

    `cues` is whatever else a model wants beside its tokens.
    """

    context: Tokens
    past: tuple[tuple[Tokens, ...], ...] = ()
    past_vocabulary: frozenset[int] = frozenset()
    cues: Any = None


@dataclass
class Encoded:
    states: Tensor
    packing: Packing


class Scores(NamedTuple):
    """For each reply [B]: its negative log-likelihood, and how many of its tokens were the likeliest."""

    loss: Tensor
    correct: Tensor | None = None


class ReplyModel(nn.Module, ABC):
    """What an agent asks of its model."""

    def __init__(self) -> None:
        super().__init__()
        self._kernels: dict[bool, Kernels] = {}
        self.past_vectors: VectorCache[Any] = VectorCache(_CACHED_VECTORS)

    def encode_past(self, pieces: list[Any]) -> Tensor:
        """[pieces, D], from a model that keeps a vector for each session or passage of the past."""
        raise NotImplementedError

    @abstractmethod
    def encode(self, prompts: Sequence[Prompt]) -> Encoded: ...

    @abstractmethod
    def score(self, encoded: Encoded, replies: Sequence[Tokens]) -> Scores: ...

    @abstractmethod
    def generate(
        self, encoded: Encoded, prompts: Sequence[Prompt], settings: SearchSettings
    ) -> list[list[Hypothesis]]: ...

    def forward(self, prompts: Sequence[Prompt], replies: Sequence[Tokens]) -> Scores:
        return self.score(self.encode(prompts), replies)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def needs_from_backbone(self, weight: str) -> bool:
        return True

    def start_from_backbone(self) -> None:
        """Give the parts that a backbone lacks their first values, once its weights are in."""

    def new_layers(self) -> list[nn.Module]:
        """The parts that start untrained, and so want a higher learning rate."""
        return []

    def checkpoint_activations(self) -> None:
        """Keep only each layer's input for the backward pass, and compute the rest again."""
        for layer in self.modules():
            if isinstance(layer, Recomputable):
                layer.recomputes = True

    def kernels(self, *, int8: bool) -> Kernels:
        return self._kernels.setdefault(int8, Kernels(int8=int8))

    def forget_encodings(self) -> None:
        """Drop whatever was cached under the present weights."""
        self._kernels.clear()
        self.past_vectors.clear()

    def train(self, mode: bool = True) -> "ReplyModel":
        if mode:
            self.forget_encodings()
        return super().train(mode)


class Generator(ReplyModel):
    """Its parameters have the names of ParlAI's `TransformerGeneratorModel`."""

    def __init__(self, shape: dict[str, Any], dictionary: Any) -> None:
        super().__init__()
        self.shape = shape
        self.tokenizer = dictionary.codec
        self.embeddings = TiedEmbedding(shape["vocabulary_size"], shape["embedding_size"], self.tokenizer.pad)
        self.encoder = build_encoder(shape, self.embeddings)
        self.decoder = build_decoder(shape, self.embeddings, dictionary)
        self.decoder_start: list[int] = shape["decoder_start"]

    def needs_from_backbone(self, weight: str) -> bool:
        return weight.startswith(("embeddings.", "encoder.", "decoder."))

    def encode(self, prompts: Sequence[Prompt]) -> Encoded:
        return Encoded(*self.encoder.read([prompt.context for prompt in prompts]))

    def logits(self, hidden: Tensor) -> Tensor:
        logits = project(hidden, self.embeddings).float()
        if self.shape["variant"] != "bart":
            logits[:, self.tokenizer.start] = -torch.inf
        return logits

    def log_probs(
        self, hidden: Tensor, encoded: Encoded, rows: Tensor, previous: Tensor, only: Tensor | None = None
    ) -> Tensor:
        """[N, V], or [N, 1] for the tokens in `only`. `rows` has each state's prompt, and
        `previous` [N, LOOK_BACK] its reply's last tokens, newest first, with -1 before the start.
        """
        log_probs = self.logits(hidden).log_softmax(1)[: len(rows)]
        return log_probs if only is None else log_probs.gather(1, only[:, None])

    def decode(self, encoded: Encoded, replies: Sequence[Tokens]) -> Tensor:
        """The decoder's state before each token of each reply, [N, D]."""
        tokens, packing = pack([(*self.decoder_start, *reply[:-1]) for reply in replies], self.device)
        embedded = with_filler(self.decoder.forward_embedding(tokens, packing.positions))
        hidden = self.decoder(embedded, WholeReplies(packing, encoded.states, encoded.packing))
        return with_filler(hidden[: packing.size][packing.positions >= len(self.decoder_start) - 1])

    def score(self, encoded: Encoded, replies: Sequence[Tokens]) -> Scores:
        hidden = self.decode(encoded, replies)
        tokens, packing = pack(replies, self.device)
        previous = packing.preceding(tokens, LOOK_BACK)
        if self.training:
            return Scores(-packing.sum(self.log_probs(hidden, encoded, packing.rows, previous, tokens)[:, 0]))
        log_probs = self.log_probs(hidden, encoded, packing.rows, previous)
        loss = -packing.sum(log_probs.gather(1, tokens[:, None])[:, 0])
        return Scores(loss, packing.sum((log_probs.argmax(1) == tokens).long()))

    def generate(self, encoded: Encoded, prompts: Sequence[Prompt], settings: SearchSettings) -> list[list[Hypothesis]]:
        decoding = _Decoding(self, encoded)
        return search(decoding, [prompt.context for prompt in prompts], self.tokenizer.end, settings)


class _Decoding:
    """A batch of replies in the making, as the search sees it."""

    def __init__(self, model: Generator, encoded: Encoded) -> None:
        self._model, self._encoded, self._position = model, encoded, 0
        attentions = [layer.encoder_attention for layer in model.decoder.layers]
        self._view = GrowingReplies(attentions, encoded.states, encoded.packing)
        self._rows = torch.arange(len(encoded.packing.lengths), device=model.device)
        self._previous = self._rows.new_full((len(self._rows), LOOK_BACK), -1)

    def first(self) -> Tensor:
        for token in self._model.decoder_start:
            hidden = self._feed(torch.full_like(self._rows, token))
        return self._model.log_probs(hidden, self._encoded, self._rows, self._previous)

    def next(self, tokens: Tensor, parents: Tensor | None, examples: Tensor | None) -> Tensor:
        if parents is not None:
            self._view.follow(parents)
            self._rows, self._previous = self._rows[parents], self._previous[parents]
        if examples is not None:
            self._view.keep(examples)
        self._previous = torch.cat([tokens[:, None], self._previous[:, :-1]], 1)
        return self._model.log_probs(self._feed(tokens), self._encoded, self._rows, self._previous)

    def _feed(self, tokens: Tensor) -> Tensor:
        decoder = self._model.decoder
        embedded = decoder.forward_embedding(tokens, torch.full_like(tokens, self._position))
        self._position += 1
        return decoder(embedded, self._view)
