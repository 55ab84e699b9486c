"""HAHT's network: the backbone, with memories before its context and a switch after its decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from parlai_internal.agents.haht.history import EncodedHistory, History, SourceMarks, WordHistory
from parlai_internal.agents.haht.prompt import HahtPrompt, Stretch
from parlai_internal.agents.haht.switch import GuidedSwitch, HistorySwitch, Vocabulary
from parlai_internal.nn.generator import EncoderStates, Generator
from parlai_internal.nn.packing import Packing
from parlai_internal.nn.transformer import Dropouts
from parlai_internal.zoo.shapes import TransformerShape
from parlai_internal.zoo.tokenizers import Tokenizer


class Design(NamedTuple):
    """The flags of the same names. The defaults are the paper's model."""

    hierarchical: bool = True
    history_encoder: bool = True
    history_switch: bool = True
    utterance_vectors: str = "encoder"
    session_memories: int = 1
    guided_switch: bool = False


@dataclass
class EncodedWithHistory(EncoderStates):
    vocabulary: Vocabulary


class HahtNetwork(Generator):
    def __init__(self, shape: TransformerShape, tokenizer: Tokenizer, dropouts: Dropouts, design: Design) -> None:
        super().__init__(shape, tokenizer, dropouts)
        width, hierarchical = shape.embedding_size, design.hierarchical
        self.history: History | None = None
        self.switch: HistorySwitch | None = None
        if design.history_encoder and design.utterance_vectors == "words":
            self.history = WordHistory(self.embeddings, hierarchical=hierarchical)
        elif design.history_encoder:
            self.history = EncodedHistory(shape, dropouts, self.embeddings, hierarchical=hierarchical)
        if design.history_encoder and design.history_switch:
            self.switch = GuidedSwitch(width, shape.vocabulary_size) if design.guided_switch else HistorySwitch(width)
        self.marks = SourceMarks(width) if design.session_memories > 1 else None

    @torch.no_grad()
    def start_from_backbone(self) -> None:
        if self.history is not None:
            self.history.start_from(self.encoder, self.tokenizer)

    def new_layers(self) -> list[nn.Module]:
        added = [self.switch, *(self.history.new_layers() if self.history else ()), self.marks]
        return [*(layer for layer in added if layer is not None), *super().new_layers()]

    def encode_past(self, pieces: list[Stretch]) -> Tensor:
        assert self.history is not None
        return self.history(pieces)

    def read(self, prompts: Sequence[HahtPrompt]) -> EncoderStates:
        """Section 3.2: the memories, without positions, go before the context and are encoded with it."""
        stretches = [stretch for prompt in prompts for stretch in prompt.past]
        if self.history is None or not stretches:
            return super().read(prompts)
        counts = [len(prompt.past) for prompt in prompts]
        memories = self.past_vectors.vectors(stretches, self.encode_past)
        if self.marks is not None:
            memories = memories + self.marks.of([source for prompt in prompts for source in prompt.sources])
        embedded, context = self.encoder.embed([prompt.context for prompt in prompts])
        pairs = zip(memories.split(counts), embedded.split(context.lengths), strict=True)
        packing = Packing([m + n for m, n in zip(counts, context.lengths, strict=True)], self.device)
        states = self.encoder(torch.cat([part for pair in pairs for part in pair]), packing)
        if self.switch is None:
            return EncoderStates(prompts, states, packing)

        rows = zip(states.split(packing.lengths), counts, strict=True)
        pooled = torch.stack([row[:count].amax(0) if count else torch.zeros_like(row[0]) for row, count in rows])
        return EncodedWithHistory(prompts, states, packing, self.switch.vocabulary(pooled, self.embeddings, prompts))

    def log_probs(
        self,
        hidden: Tensor,
        encoded: EncoderStates,
        rows: Tensor,
        previous: Tensor,
        only: Tensor | None = None,
        projected: Tensor | None = None,
    ) -> Tensor:
        """Eq. 4 and 6. Eq. 8 is their sum over the reply, in `score`."""
        if self.switch is None or not isinstance(encoded, EncodedWithHistory):
            return super().log_probs(hidden, encoded, rows, previous, only, projected)
        generic = super().log_probs(hidden, encoded, rows, previous, projected=projected)
        return self.switch.mix(generic, hidden[: len(rows)], encoded.vocabulary, rows, only)
