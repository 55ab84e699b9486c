"""A small network that raises or lowers the logit of each of the conversation's words, afresh at each step.

C is the number of candidates, which are the tokens of those words; see `nn` for other shapes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from parlai_internal.agents.recall.cues import CuedPrompt, Cues, Features
from parlai_internal.models.words import rarities
from parlai_internal.nn.network import Adjustment, Head

_WIDTH = 32
_STEP_FEATURES, _SLOT_FEATURES = 11, 3
# By which a token of the reply counts less than the one after it.
_FADING = 0.9
_LEAST_LOG_PROB = -20
_USUAL_FEATURE = 0.4


class Keys(NamedTuple):
    """A batch's `Cues`, padded, and what of them does not change from step to step."""

    candidates: Tensor  # [B, C], -1 where there are no more
    places: Tensor  # [B, V + 1]: each token's place among the candidates; C for the rest, and for token -1
    vectors: Tensor  # [B, C, _WIDTH]
    telling: Tensor
    runs: Tensor
    members: Tensor


class Pointer(Head):
    """It starts at zero, where the model is its backbone. The bare numbers bring each input to about unit size."""

    name = "pointer"
    rarity: Tensor

    def __init__(self, width: int, vocabulary: int) -> None:
        super().__init__()
        self.from_features = nn.Linear(len(Features._fields), _WIDTH)
        self.from_embedding = nn.Linear(width, _WIDTH, bias=False)
        self.from_state = nn.Linear(width, _WIDTH, bias=False)
        self.from_step = nn.Linear(_STEP_FEATURES, _WIDTH, bias=False)
        self.from_slot = nn.Linear(_SLOT_FEATURES, _WIDTH, bias=False)
        self.bonus = nn.Linear(_WIDTH, 1)
        self.register_buffer("rarity", torch.from_numpy(rarities(vocabulary)).float(), persistent=False)
        for weight in (self.from_embedding.weight, self.from_state.weight, *self.bonus.parameters()):
            nn.init.zeros_(weight)

    def adjustment(self, prompts: Sequence[CuedPrompt], embeddings: Tensor) -> Adjustment:
        keys = self.keys([prompt.cues for prompt in prompts], embeddings)
        return lambda logits, hidden, rows, previous: self(logits, hidden, keys, rows, previous)

    def keys(self, cues: Sequence[Cues], embeddings: Tensor) -> Keys:
        def padded(part: str, filler: int) -> Tensor:
            rows = [torch.from_numpy(getattr(one, part)) for one in cues]
            # A row of filler more, so that no batch is empty.
            rows.append(rows[0].new_full((1, *rows[0].shape[1:]), filler))
            return pad_sequence(rows, True, filler)[:-1].to(embeddings.device)

        candidates = padded("tokens", -1)
        places = candidates.new_full((len(cues), len(embeddings) + 1), candidates.shape[1])
        rows, columns = (candidates >= 0).nonzero(as_tuple=True)
        places[rows, candidates[rows, columns]] = columns
        tokens, uses = candidates.clamp(min=0).unique(return_inverse=True)
        centre = self.rarity @ embeddings / self.rarity.sum()
        meanings = self.from_embedding(F.normalize(embeddings[tokens] - centre, dim=1))
        vectors = self.from_features(padded("features", 0) - _USUAL_FEATURE) + F.embedding(uses, meanings)
        return Keys(candidates, places, vectors, padded("telling", 0), padded("runs", -2), padded("members", 0))

    def forward(self, logits: Tensor, hidden: Tensor, keys: Keys, rows: Tensor, previous: Tensor) -> Tensor:
        """The logits [N, V] with each candidate's bonus."""
        candidates = keys.candidates[rows]
        tokens = candidates.clamp(min=0)
        with torch.no_grad():
            probs = logits.softmax(1)
            usual = probs.gather(1, tokens).log().clamp(min=_LEAST_LOG_PROB)
            # High where the backbone expects some rare word, though it cannot know which.
            openness = (probs @ self.rarity)[:, None].clamp(min=1e-9)
            certainty, is_first_token = probs.amax(1, keepdim=True).log(), previous[:, :1] < 0
            root_prob, among_rare = (usual / 2).exp(), (usual - openness.log()).clamp(min=-8)
            slot = [openness * 3 - 1, certainty / 2 + 0.7, is_first_token]
            likely = [(usual + 10) / 3, root_prob * 4, among_rare / 3 + 2.5]
            followed = _followed(keys, rows, previous)
            after_rare = followed[1] * self.rarity[previous[:, :1].clamp(min=0)]
            step = torch.stack([*likely, *followed, *_called_up(keys, rows, previous), after_rare], 2)
        state = self.from_state(F.normalize(hidden, dim=1)) + self.from_slot(torch.cat(slot, 1))
        units = self.from_step(step).add_(keys.vectors.index_select(0, rows)).add_(state[:, None]).relu_()
        return logits.scatter_add(1, tokens, self.bonus(units)[..., 0] * (candidates >= 0))


def _followed(keys: Keys, rows: Tensor, previous: Tensor) -> Tensor:
    """[4, N, C]: how often each came after the reply's last token, now and in the past; then after its last two."""
    steps, found = (keys.runs[..., 0][rows] == previous[:, :1]).nonzero(as_tuple=True)
    _, before, place, in_past = keys.runs[rows[steps], found].T
    counts = keys.telling.new_zeros(4, len(rows), keys.telling.shape[1])
    counts.index_put_((in_past, steps, place), counts.new_ones(()), accumulate=True)
    counts.index_put_((in_past + 2, steps, place), (before == previous[steps, 1]).float(), accumulate=True)
    return counts.log1p_().mul_(2)


def _called_up(keys: Keys, rows: Tensor, previous: Tensor) -> list[Tensor]:
    """[N, C] each: how lately the reply has said it, and two measures of its sharing a passage with what was said."""
    batch, count = keys.telling.shape
    fading = (_FADING ** torch.arange(previous.shape[1], device=rows.device)).expand_as(previous)
    said = fading.new_zeros(len(rows), count + 1).scatter_add_(1, keys.places[rows[:, None], previous], fading)[:, :-1]
    # Each prompt's steps side by side, so that its passages serve them all in one product.
    columns = F.one_hot(rows).cumsum(0).gather(1, rows[:, None])[:, 0] - 1
    grid = said.new_zeros(batch, int(columns.max()) + 1, count)
    grid[rows, columns] = said.clamp(max=1) * keys.telling[rows]
    called = grid @ keys.members
    by_few, by_many = ((weights @ keys.members.mT)[rows, columns] for weights in (called**2, called))
    return [said * 2, by_few.sqrt() * 2, by_many.log1p() * 2]
