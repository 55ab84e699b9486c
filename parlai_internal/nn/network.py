"""What a model asks of its weights: a backbone, perhaps with a head, from prompts in tokens to scores and replies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from parlai_internal.conversations.values import Retrieved
from parlai_internal.nn.cache import VectorCache
from parlai_internal.nn.kernels import Kernels
from parlai_internal.nn.packing import Packing
from parlai_internal.nn.search import Hypothesis, SearchSettings
from parlai_internal.zoo.tokenizers import Tokens

_CACHED_VECTORS = 8192
# How many of its own last tokens a reply is shown when its next one is scored.
LOOK_BACK = 16

# From logits [N, V], the backbone's states [N, D], each one's prompt [N] and its reply's last tokens, to new logits.
Adjustment = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Prompt:
    """A state in tokens. A model that reads more has a subclass. `retrieved` is only for showing."""

    context: Tokens
    retrieved: tuple[Retrieved, ...] = field(default=(), compare=False, kw_only=True)

    def key(self) -> Hashable:
        """Equal only for prompts that a network cannot tell apart. None where there is no cheap way to know."""
        return self


@dataclass
class Encoded:
    """A batch of prompts, with whatever is computed once for scoring and replying alike."""

    prompts: Sequence[Prompt]
    adjust: Adjustment | None = field(default=None, kw_only=True)

    def retrieved(self) -> list[tuple[Retrieved, ...]]:
        return [prompt.retrieved for prompt in self.prompts]


class Scores(NamedTuple):
    """For each reply [B]: its negative log-likelihood, and how many of its tokens were the likeliest."""

    loss: Tensor
    correct: Tensor | None = None


class Head(nn.Module):
    """Layers that change the backbone's logits. A subclass defines `forward(logits, hidden)`, in fp32."""

    # What its weights are saved under.
    name = "head"

    def adjustment(self, prompts: Sequence[Any], embeddings: Tensor) -> Adjustment:
        """For a head that reads the prompts too."""

        def adjust(logits: Tensor, hidden: Tensor, rows: Tensor, previous: Tensor) -> Tensor:
            # An infinite logit would make the head's gradients NaN.
            ruled_out = logits.isinf()
            return self(logits.masked_fill(ruled_out, 0), hidden).masked_fill(ruled_out, -torch.inf)

        return adjust


class Network(nn.Module, ABC):
    keeps_quality_in_int8 = True
    # Whether int8 reads the weights only to build its own.
    runs_whole_in_engine = False
    # Whether a second copy of the weights, laid out for the fp32 kernels, is worth its memory.
    affords_a_copy = True

    def __init__(self) -> None:
        super().__init__()
        self._kernels: dict[bool, Kernels] = {}
        self.past_vectors: VectorCache[Any] = VectorCache(_CACHED_VECTORS)

    @abstractmethod
    def encode(self, prompts: Sequence[Any]) -> Encoded: ...

    @abstractmethod
    def score(self, encoded: Any, replies: Sequence[Tokens]) -> Scores: ...

    @abstractmethod
    def generate(self, encoded: Any, settings: SearchSettings) -> list[list[Hypothesis]]: ...

    @abstractmethod
    def checkpoint_activations(self) -> None:
        """Keep only each layer's input for the backward pass, and compute the rest again."""

    def forward(self, prompts: Sequence[Any], replies: Sequence[Tokens]) -> Scores:
        return self.score(self.encode(prompts), replies)

    def passes(self, prompts: Sequence[Any], replies: Sequence[Tokens]) -> list[Sequence[int]]:
        """A training batch's rows, in groups that cost no more time apart than together, and less memory."""
        return [range(len(prompts))]

    def encode_past(self, pieces: list[Any]) -> Tensor:
        """[pieces, D], from a network that keeps a vector for each session or passage of the past."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def is_from_backbone(self, weight: str) -> bool:
        head = self._head()
        return head is None or not weight.startswith(f"{head.name}.")

    def start_from_backbone(self) -> None:
        """Give the parts that a backbone lacks their first values, once its weights are in."""

    def new_layers(self) -> list[nn.Module]:
        """The parts that start untrained. They want a higher learning rate, and no adapter."""
        return [child for child in self.children() if isinstance(child, Head)]

    def backbone_layers(self) -> list[nn.Module]:
        """Those that run exactly once for every batch, and so can be sharded."""
        return []

    def _head(self) -> Head | None:
        return next((child for child in self.children() if isinstance(child, Head)), None)

    def _adjustment(self, prompts: Sequence[Prompt], embeddings: Tensor) -> Adjustment | None:
        # In bf16, the CPU would compile and keep a kernel for each of a head's ever-changing shapes.
        with torch.autocast(self.device.type, enabled=False):
            head = self._head()
            return None if head is None else head.adjustment(prompts, embeddings.detach())

    def _adjusted(self, logits: Tensor, hidden: Tensor, encoded: Encoded, rows: Tensor, previous: Tensor) -> Tensor:
        """Without the rows of filler."""
        if encoded.adjust is None:
            return logits[: len(rows)]
        with torch.autocast(self.device.type, enabled=False):
            return encoded.adjust(logits[: len(rows)], hidden[: len(rows)].float(), rows, previous)

    def kernels(self, *, int8: bool) -> Kernels:
        return self._kernels.setdefault(int8, Kernels(int8=int8, copies_fp32=self.affords_a_copy))

    def widen(self) -> None:
        """To fp32, where weights were left as they are stored."""

    def forget_text(self) -> None:
        self.past_vectors.clear()

    def forget_encodings(self) -> None:
        """Drop whatever was cached under the present weights."""
        self._kernels.clear()
        self.past_vectors.clear()

    def train(self, mode: bool = True) -> "Network":
        if mode:
            self.forget_encodings()
        return super().train(mode)


def scores_of(log_probs: Tensor, tokens: Tensor, packing: Packing, *, count_correct: bool) -> Scores:
    """From the distribution [N, V] before each of the replies' packed `tokens`."""
    loss = -packing.sum(log_probs.gather(1, tokens[:, None])[:, 0])
    return Scores(loss, packing.sum((log_probs.argmax(1) == tokens).long()) if count_correct else None)


class Written:
    """For each hypothesis of a search: its prompt [N], and its last tokens [N, LOOK_BACK], newest first or -1."""

    def __init__(self, prompts: int, device: torch.device) -> None:
        self.rows = torch.arange(prompts, device=device)
        self.previous = self.rows.new_full((prompts, LOOK_BACK), -1)

    def extend(self, tokens: Tensor, parents: Tensor | None) -> None:
        if parents is not None:
            self.rows, self.previous = self.rows[parents], self.previous[parents]
        self.previous = torch.cat([tokens[:, None], self.previous[:, :-1]], 1)
