"""From utterances to memories (eq. 1-3). M is a batch's memories; see `nn` for other shapes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from parlai_internal.agents.haht.prompt import Source, Stretch
from parlai_internal.nn.cache import once_each
from parlai_internal.nn.packing import Packing, pack
from parlai_internal.nn.transformer import Dropouts, Encoder, build_encoder
from parlai_internal.zoo.shapes import TransformerShape
from parlai_internal.zoo.tokenizers import Tokenizer, Tokens

_TOKENS_PER_PASS = 8192
_OLDEST_MARKED = 4
_TYPICAL_TURNS = (
    "User: Hello, how has your day been?",
    "Assistant: Quite good, thanks. I spent most of it outside.",
    "User: I have to work late again tomorrow.",
    "Assistant: What do you like to do at the weekend?",
    "User: My sister and I are planning something, but we have not decided yet.",
    "Assistant: That sounds like fun! I would love to try it some time.",
    "User: No, I never really liked it.",
    "Assistant: I am sorry to hear that. I hope things get better soon.",
)


def _weighted_mean(vectors: Tensor, importance: Tensor, packing: Packing) -> Tensor:
    """[N, D] and [N, 1] -> [B, D], by the softmax of each sequence's `importance`."""
    weights = packing.pad(importance).masked_fill(~packing.mask[..., None], -torch.inf).softmax(1)
    return (weights * packing.pad(vectors)).sum(1)


class SessionAggregator(nn.Module):
    """Condense each stretch's utterance vectors into one memory (eq. 2-3)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, 1, bias=False)

    def forward(self, utterances: Tensor, turns: Packing) -> Tensor:
        return _weighted_mean(utterances, self.key(self.query(utterances).tanh()), turns)


class History(nn.Module):
    """One memory for each stretch. Without the hierarchy, a stretch is a single text."""

    centre: Tensor

    def __init__(self, width: int, *, hierarchical: bool) -> None:
        super().__init__()
        self.aggregator = SessionAggregator(width) if hierarchical else None
        # Pooled vectors are nearly parallel whatever was said, so their common part is taken off.
        self.register_buffer("centre", torch.zeros(width))
        self.norm = nn.LayerNorm(width)

    def utterance_vectors(self, utterances: list[Tokens]) -> Tensor:
        raise NotImplementedError

    def start_from(self, encoder: Encoder, tokenizer: Tokenizer) -> None:
        raise NotImplementedError

    def new_layers(self) -> list[nn.Module]:
        return [layer for layer in (self.aggregator, self.norm) if layer is not None]

    def forward(self, stretches: list[Stretch]) -> Tensor:
        vectors = once_each([turn for stretch in stretches for turn in stretch], self.utterance_vectors) - self.centre
        if self.aggregator is not None:
            vectors = self.aggregator(vectors, Packing([len(stretch) for stretch in stretches], vectors.device))
        return self.norm(vectors)


class EncodedHistory(History):
    """The paper's: an encoder of its own reads each utterance, and its states are max-pooled."""

    def __init__(
        self, shape: TransformerShape, dropouts: Dropouts, embeddings: nn.Embedding, *, hierarchical: bool
    ) -> None:
        super().__init__(shape.embedding_size, hierarchical=hierarchical)
        self.encoder, self._shape = build_encoder(shape, dropouts, embeddings), shape

    def utterance_vectors(self, utterances: list[Tokens]) -> Tensor:
        vectors = []
        # A long past goes in several passes, which bounds memory when no gradient is kept.
        step = max(1, _TOKENS_PER_PASS // max(map(len, utterances)))
        for start in range(0, len(utterances), step):
            states, packing = self.encoder.read(utterances[start : start + step])
            vectors.append(packing.max_pool(states))
        return torch.cat(vectors)

    def start_from(self, encoder: Encoder, tokenizer: Tokenizer) -> None:
        shape = self._shape
        self.encoder.load_state_dict(encoder.state_dict())
        turns = [tokenizer.encode(text)[: shape.n_positions - 2] for text in _TYPICAL_TURNS]
        framed = [(*shape.prefix, *turn, *shape.suffix) for turn in turns]
        self.centre.copy_(self.eval().utterance_vectors(framed).mean(0))


class WordHistory(History):
    """An utterance is a mean of its tokens' embeddings, so the backbone can read a memory as it would a word.

    The weights start from rarity, as vocabularies list their commonest tokens first, and are then learnt.
    """

    def __init__(self, embeddings: nn.Embedding, *, hierarchical: bool) -> None:
        super().__init__(embeddings.embedding_dim, hierarchical=hierarchical)
        self.embeddings = embeddings
        self.salience = nn.Linear(embeddings.embedding_dim + 1, 1, bias=False)
        nn.init.zeros_(self.salience.weight)

    def utterance_vectors(self, utterances: list[Tokens]) -> Tensor:
        tokens, packing = pack(utterances, self.centre.device)
        words, rarity = self.embeddings(tokens), tokens.log1p()[:, None]
        with torch.autocast(tokens.device.type, enabled=False):
            return _weighted_mean(words, rarity + self.salience(torch.cat([words, rarity], 1)), packing)

    def start_from(self, encoder: Encoder, tokenizer: Tokenizer) -> None:
        self.centre.copy_(self.embeddings.weight.mean(0))

    def new_layers(self) -> list[nn.Module]:
        return [self.salience, *super().new_layers()]


class SourceMarks(nn.Embedding):
    """What is added to a memory to say whose it is, and how old."""

    def __init__(self, width: int) -> None:
        super().__init__(2 + _OLDEST_MARKED, width)
        nn.init.zeros_(self.weight)

    def of(self, sources: Sequence[Source]) -> Tensor:
        marks = [(is_own, 1 + min(age, _OLDEST_MARKED)) for is_own, age in sources]
        return self(torch.tensor(marks, device=self.weight.device)).sum(1)
