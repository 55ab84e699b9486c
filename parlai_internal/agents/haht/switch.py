"""The history vocabulary's distribution, and how much to trust it (eq. 5-7). C is a batch's tokens of the past."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parlai_internal.agents.haht.prompt import HahtPrompt
from parlai_internal.models.words import rarities

# An even switch would spoil the backbone's predictions before the history half has learnt anything.
_INITIAL_COPY_LOGIT = -4.0
# Finite, so that mixing two impossible events has a gradient; its exponential is exactly zero.
_IMPOSSIBLE = -1e9
_USES, _WIDTH = 7, 32
# Adam moves every weight alike, and the few that weigh a token's uses have far to go.
_USES_GAIN = 4.0


class Vocabulary(NamedTuple):
    tokens: Tensor  # [C]
    logits: Tensor  # [B, C]
    pooled_memory: Tensor  # [B, D]
    has_past: Tensor  # [B]


class HistorySwitch(nn.Module):
    """FC2 and FC3, as in the paper: one distribution for the whole reply, from the memories alone."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_words = nn.Linear(width, width)
        self.gate = nn.Linear(2 * width, 2)
        for weight in self.parameters():
            nn.init.zeros_(weight)
        self.gate.bias.data[1] = _INITIAL_COPY_LOGIT

    def vocabulary(self, pooled: Tensor, embeddings: nn.Embedding, prompts: Sequence[HahtPrompt]) -> Vocabulary:
        tokens, counts = _counted(prompts)
        present = counts[:, 0] + counts[:, 1] > 0
        index, in_past = (torch.from_numpy(part).to(pooled.device) for part in (tokens, present))
        with torch.autocast(pooled.device.type, enabled=False):
            logits = self._logits(pooled.float(), embeddings(index), torch.from_numpy(counts), index)
        return Vocabulary(index, logits.masked_fill(~in_past, _IMPOSSIBLE), pooled, in_past.any(1))

    def _logits(self, pooled: Tensor, words: Tensor, counts: Tensor, tokens: Tensor) -> Tensor:
        return F.linear(self.to_words(pooled), words)

    def _history(self, logits: Tensor, generic: Tensor) -> tuple[Tensor, Tensor | float]:
        """Log-probabilities [N, C], and what they add to the gate's logit for copying."""
        return logits.log_softmax(1), 0.0

    def mix(self, generic: Tensor, hidden: Tensor, vocabulary: Vocabulary, rows: Tensor, only: Tensor | None) -> Tensor:
        """From the generic log-probabilities [N, V]. With no past the switch is shut."""
        tokens = vocabulary.tokens
        of_past = generic[:, tokens].clamp(min=_IMPOSSIBLE)
        history, opening = self._history(vocabulary.logits[rows], of_past)
        gate = self.gate(torch.cat([hidden, vocabulary.pooled_memory[rows]], 1)).float()
        gate = torch.cat([gate[:, :1], gate[:, 1:] + opening], 1).log_softmax(1)
        gate = torch.where(vocabulary.has_past[rows, None], gate, gate.new_tensor([0.0, _IMPOSSIBLE]))
        if only is None:
            history = torch.full_like(generic, _IMPOSSIBLE).index_copy(1, tokens, history)
        else:
            generic = generic.gather(1, only[:, None])
            history = history.masked_fill(tokens != only[:, None], _IMPOSSIBLE).logsumexp(1, keepdim=True)
        return torch.logaddexp(generic + gate[:, :1], history + gate[:, 1:])


class GuidedSwitch(HistorySwitch):
    """At each step, the decoder's own odds among the past's tokens, tilted by how each was used.

    The more of its probability the decoder already gives them, the wider the gate opens.
    """

    rarity: Tensor

    def __init__(self, width: int, vocabulary: int) -> None:
        super().__init__(width)
        self.to_words = nn.Linear(width, _WIDTH)
        self.from_word = nn.Linear(width, _WIDTH, bias=False)
        self.from_uses = nn.Linear(_USES, _WIDTH)
        self.tilt = nn.Linear(_WIDTH + _USES, 1)
        self.register_buffer("rarity", torch.from_numpy(rarities(vocabulary)).float(), persistent=False)
        for weight in (*self.to_words.parameters(), self.from_word.weight, *self.tilt.parameters()):
            nn.init.zeros_(weight)
        self.tilt.weight.data[0, _WIDTH] = -_INITIAL_COPY_LOGIT / _USES_GAIN

    def _logits(self, pooled: Tensor, words: Tensor, counts: Tensor, tokens: Tensor) -> Tensor:
        counts = counts.to(words.device).float().mT
        rarity = self.rarity[tokens, None].expand(len(counts), -1, 1)
        uses = torch.cat([rarity, counts.log1p(), counts[..., -1:].sign() * rarity], 2)
        units = self.from_uses(uses) + self.from_word(words) + self.to_words(F.normalize(pooled, dim=1))[:, None]
        return _USES_GAIN * self.tilt(torch.cat([units.relu(), uses], 2))[..., 0]

    def _history(self, logits: Tensor, generic: Tensor) -> tuple[Tensor, Tensor]:
        tilted = logits + generic
        return tilted.log_softmax(1), tilted.logsumexp(1, keepdim=True)


def _counted(prompts: Sequence[HahtPrompt]) -> tuple[np.ndarray, np.ndarray]:
    """The pasts' tokens [C], and how often each of a prompt's `_texts` uses them [B, 5, C]."""
    texts = [_texts(prompt) for prompt in prompts]
    said, places = np.unique(np.concatenate([text for own in texts for text in own]), return_inverse=True)
    lengths = [len(text) for own in texts for text in own]
    cells = np.repeat(np.arange(len(lengths)), lengths) * len(said) + places
    counts = np.bincount(cells, minlength=len(lengths) * len(said)).reshape(len(prompts), -1, len(said))
    in_a_past = counts[:, :2].any((0, 1))
    return said[in_a_past], counts[..., in_a_past]


def _texts(prompt: HahtPrompt) -> list[np.ndarray]:
    """The past by the speaker and by others, the same in the last session, and the context."""
    pasts = (prompt.said, prompt.said[-1:])
    texts = [list(chain.from_iterable(one[side] for one in past)) for past in pasts for side in (0, 1)]
    return [np.array(text, dtype=np.int64) for text in (*texts, prompt.context)]
