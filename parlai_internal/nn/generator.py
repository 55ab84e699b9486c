"""ParlAI's encoder-decoder as a network: BlenderBot and BART."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from parlai_internal.nn.attention import GrowingReplies, WholeReplies
from parlai_internal.nn.engine.decoder import Steps, decoder_program, fits_the_engine
from parlai_internal.nn.engine.program import torch_on_one_thread
from parlai_internal.nn.kernels import int8_kernels, project
from parlai_internal.nn.network import LOOK_BACK, Encoded, Network, Scores, Written, scores_of
from parlai_internal.nn.network import Prompt as Prompt  # Models written outside the package import it from here.
from parlai_internal.nn.packing import Packing, pack, with_filler
from parlai_internal.nn.search import Hypothesis, SearchSettings, search
from parlai_internal.nn.transformer import Dropouts, Recomputable, TiedEmbedding, build_decoder, build_encoder
from parlai_internal.zoo.shapes import TransformerShape
from parlai_internal.zoo.tokenizers import Tokenizer, Tokens


@dataclass
class EncoderStates(Encoded):
    states: Tensor
    packing: Packing


class Generator(Network):
    """Its parameters have the names of ParlAI's `TransformerGeneratorModel`."""

    def __init__(self, shape: TransformerShape, tokenizer: Tokenizer, dropouts: Dropouts) -> None:
        super().__init__()
        self.shape, self.tokenizer = shape, tokenizer
        self.embeddings = TiedEmbedding(shape.vocabulary_size, shape.embedding_size, tokenizer.pad)
        self.encoder = build_encoder(shape, dropouts, self.embeddings)
        self.decoder = build_decoder(shape, dropouts, self.embeddings)

    def is_from_backbone(self, weight: str) -> bool:
        return weight.startswith(("embeddings.", "encoder.", "decoder."))

    def backbone_layers(self) -> list[nn.Module]:
        return [*self.encoder.layers, *self.decoder.layers]

    def checkpoint_activations(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Recomputable):
                layer.recomputes = True

    def encode(self, prompts: Sequence[Any]) -> EncoderStates:
        encoded = self.read(prompts)
        encoded.adjust = self._adjustment(prompts, self.embeddings.weight)
        return encoded

    def read(self, prompts: Sequence[Any]) -> EncoderStates:
        return EncoderStates(prompts, *self.encoder.read([prompt.context for prompt in prompts]))

    def logits(self, hidden: Tensor, projected: Tensor | None = None) -> Tensor:
        logits = project(hidden, self.embeddings).float() if projected is None else projected
        if self.shape.variant != "bart":
            logits[:, self.tokenizer.start] = -torch.inf
        return logits

    def log_probs(
        self,
        hidden: Tensor,
        encoded: EncoderStates,
        rows: Tensor,
        previous: Tensor,
        only: Tensor | None = None,
        projected: Tensor | None = None,
    ) -> Tensor:
        """[N, V], or [N, 1] for the tokens in `only`. `rows` and `previous` are as in `Written`.

        `projected` is what the output layer gives, where that is known already.
        """
        log_probs = self._adjusted(self.logits(hidden, projected), hidden, encoded, rows, previous).log_softmax(1)
        return log_probs if only is None else log_probs.gather(1, only[:, None])

    def decode(self, encoded: EncoderStates, replies: Sequence[Tokens]) -> Tensor:
        """The decoder's state before each token of each reply, [N, D]."""
        start = self.shape.decoder_start
        tokens, packing = pack([(*start, *reply[:-1]) for reply in replies], self.device)
        embedded = with_filler(self.decoder.forward_embedding(tokens, packing.positions))
        hidden = self.decoder(embedded, WholeReplies(packing, encoded.states, encoded.packing))
        return with_filler(hidden[: packing.size][packing.positions >= len(start) - 1])

    def score(self, encoded: EncoderStates, replies: Sequence[Tokens]) -> Scores:
        hidden = self.decode(encoded, replies)
        tokens, packing = pack(replies, self.device)
        previous = packing.preceding(tokens, LOOK_BACK)
        if self.training:
            return Scores(-packing.sum(self.log_probs(hidden, encoded, packing.rows, previous, tokens)[:, 0]))
        return scores_of(self.log_probs(hidden, encoded, packing.rows, previous), tokens, packing, count_correct=True)

    def generate(self, encoded: EncoderStates, settings: SearchSettings) -> list[list[Hypothesis]]:
        contexts = [prompt.context for prompt in encoded.prompts]
        decoding = _Decoding(self, encoded)
        with torch_on_one_thread() if decoding.steps else nullcontext():
            return search(decoding, contexts, self.tokenizer.end, settings)


class _Decoding:
    """A batch of replies in the making, as the search sees it."""

    def __init__(self, network: Generator, encoded: EncoderStates) -> None:
        self._network, self._encoded, self.steps = network, encoded, None
        self._view = GrowingReplies(network.decoder.layers, encoded.states, encoded.packing)
        self._written = Written(len(encoded.prompts), network.device)
        if (kernels := int8_kernels()) and fits_the_engine(network.shape):
            program = kernels.engine(lambda: decoder_program(network.decoder, network.shape))
            self.steps = Steps(program, network.shape.vocabulary_size)

    def first(self) -> Tensor:
        for token in self._network.shape.decoder_start:
            fed = self._feed(torch.full_like(self._written.rows, token))
        return self._log_probs(*fed)

    def next(self, tokens: Tensor, parents: Tensor | None, examples: Tensor | None) -> Tensor:
        if parents is not None:
            self._view.replies.follow(parents)
        if examples is not None:
            self._view.keep(examples)
        self._written.extend(tokens, parents)
        return self._log_probs(*self._feed(tokens))

    def _feed(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        decoder, view = self._network.decoder, self._view
        embedded = decoder.forward_embedding(tokens, torch.full_like(tokens, view.replies.length))
        view.replies.lengthen()
        if self.steps:
            return self.steps.take(embedded, view.replies, view.source, view.mask)
        return decoder(embedded, view), None

    def _log_probs(self, hidden: Tensor, projected: Tensor | None) -> Tensor:
        written = self._written
        return self._network.log_probs(hidden, self._encoded, written.rows, written.previous, projected=projected)
