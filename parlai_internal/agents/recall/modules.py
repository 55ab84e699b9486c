"""The backbone, with a pointer that raises or lowers the conversation's own words afresh at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from parlai_internal.agents.recall.pointer import Keys, Pointer
from parlai_internal.nn.generator import Encoded, Generator, Prompt


@dataclass
class EncodedWithKeys(Encoded):
    keys: Keys


class RecallModel(Generator):
    def __init__(self, shape: dict[str, Any], dictionary: Any) -> None:
        super().__init__(shape, dictionary)
        self.pointer = Pointer(shape["embedding_size"], shape["vocabulary_size"])

    def new_layers(self) -> list[nn.Module]:
        return [self.pointer]

    def encode(self, prompts: Sequence[Prompt]) -> EncodedWithKeys:
        encoded = super().encode(prompts)
        # In bf16, the CPU would compile and keep a kernel for every number of candidates.
        with torch.autocast(self.device.type, enabled=False):
            keys = self.pointer.keys([prompt.cues for prompt in prompts], self.embeddings.weight.detach())
        return EncodedWithKeys(encoded.states, encoded.packing, keys)

    def log_probs(
        self, hidden: Tensor, encoded: Encoded, rows: Tensor, previous: Tensor, only: Tensor | None = None
    ) -> Tensor:
        assert isinstance(encoded, EncodedWithKeys)
        logits = self.logits(hidden)[: len(rows)]
        with torch.autocast(self.device.type, enabled=False):
            log_probs = self.pointer(logits, hidden[: len(rows)].float(), encoded.keys, rows, previous).log_softmax(1)
        return log_probs if only is None else log_probs.gather(1, only[:, None])
