"""The backbone, with a pointer that raises or lowers the conversation's own words afresh at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from parlai_internal.agents.recall.cues import FEATURES
from parlai_internal.nn.generator import Encoded, Generator, Prompt

_WIDTH = 24


@dataclass
class EncodedWithCues(Encoded):
    candidates: Tensor  # [B, C], -1 where there are no more
    keys: Tensor  # [B, C, _WIDTH]
    pairs: Tensor  # [B, pairs, 3]


class Pointer(nn.Module):
    """A small network gives each candidate a bonus. It starts at zero, where the model is its backbone."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_features = nn.Linear(FEATURES, _WIDTH)
        self.from_embedding = nn.Linear(width, _WIDTH, bias=False)
        self.from_state = nn.Linear(width, _WIDTH, bias=False)
        self.from_step = nn.Linear(3, _WIDTH, bias=False)
        self.bonus = nn.Linear(_WIDTH, 1)
        for weight in (self.from_embedding.weight, self.from_state.weight, *self.bonus.parameters()):
            nn.init.zeros_(weight)

    def keys(self, features: Tensor, embeddings: Tensor) -> Tensor:
        return self.from_features(features) + self.from_embedding(F.normalize(embeddings, dim=-1)) / 4

    def forward(self, keys: Tensor, hidden: Tensor, log_probs: Tensor, followed: Tensor) -> Tensor:
        """[N, C]. `followed` [N, C, 2] counts how often each came after the last token, now and in the past."""
        step = torch.cat([log_probs.clamp(min=-25)[..., None] / 4 + 2, followed.log1p()], 2)
        state = self.from_state(F.normalize(hidden, dim=1)) / 4
        return self.bonus(F.relu(keys + state[:, None] + self.from_step(step)))[..., 0]


class RecallModel(Generator):
    def __init__(self, shape: dict[str, Any], dictionary: Any) -> None:
        super().__init__(shape, dictionary)
        self.pointer = Pointer(shape["embedding_size"])

    def new_layers(self) -> list[nn.Module]:
        return [self.pointer]

    def encode(self, prompts: Sequence[Prompt]) -> EncodedWithCues:
        def padded(part: str, filler: int) -> Tensor:
            rows = [torch.from_numpy(getattr(prompt.cues, part)) for prompt in prompts]
            # A row of filler more, so that no batch is empty.
            rows.append(rows[0].new_full((1, *rows[0].shape[1:]), filler))
            return pad_sequence(rows, True, filler)[:-1].to(self.device)

        encoded, candidates = super().encode(prompts), padded("tokens", -1)
        # In bf16, the CPU would compile and keep a kernel for every number of candidates.
        with torch.autocast(self.device.type, enabled=False):
            keys = self.pointer.keys(padded("features", 0), self.embeddings.weight.detach()[candidates])
        return EncodedWithCues(encoded.states, encoded.packing, candidates, keys, padded("pairs", -1))

    def log_probs(
        self, hidden: Tensor, encoded: Encoded, rows: Tensor, previous: Tensor, only: Tensor | None = None
    ) -> Tensor:
        assert isinstance(encoded, EncodedWithCues)
        logits, candidates = self.logits(hidden)[: len(rows)], encoded.candidates[rows]
        places = candidates.clamp(min=0)
        with torch.no_grad():
            usual = logits.gather(1, places) - logits.logsumexp(1, keepdim=True)
            steps, found = (encoded.pairs[..., 0][rows] == previous[:, None]).nonzero(as_tuple=True)
            _, place, when = encoded.pairs[rows[steps], found].T
            followed = usual.new_zeros(*usual.shape, 2).index_put_((steps, place, when), usual.new_ones(()), True)
        with torch.autocast(self.device.type, enabled=False):
            bonus = self.pointer(encoded.keys.index_select(0, rows), hidden[: len(rows)].float(), usual, followed)
        log_probs = logits.scatter_add(1, places, bonus * (candidates >= 0)).log_softmax(1)
        return log_probs if only is None else log_probs.gather(1, only[:, None])
