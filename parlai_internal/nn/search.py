"""Greedy, beam and sampled decoding for a whole batch at once, by ParlAI's rules and options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

METHODS = ("greedy", "beam", "topk", "nucleus", "delayedbeam", "delayednucleusbeam")
_BEFORE_THE_DELAY = {"delayedbeam": "topk", "delayednucleusbeam": "nucleus"}
_BLOCK = 64


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    method: str = "greedy"
    beam_size: int = 1
    min_length: int = 0
    max_length: int = 128
    block_ngram: int = -1
    context_block_ngram: int = -1
    blocked_phrases: tuple[Tensor, ...] = ()  # one [phrases, n] for each length n
    length_penalty: float = 0.65
    early_stopping: bool = False  # T5's beams end as soon as that many have finished
    temperature: float = 1.0
    topk: int = 10
    topp: float = 0.9
    delay: int = 30
    # Told each unfinished example's tokens after every step. Beams may yet change theirs, so only with one beam.
    on_tokens: Callable[[int, list[int]], None] | None = None

    def method_at(self, step: int) -> str:
        if self.method in _BEFORE_THE_DELAY:
            return _BEFORE_THE_DELAY[self.method] if step < self.delay else "beam"
        return self.method


class Hypothesis(NamedTuple):
    tokens: list[int]
    score: float


class Decoding(Protocol):
    def first(self) -> Tensor:
        """Log-probabilities of the first token, [B, V]."""

    def next(self, tokens: Tensor, parents: Tensor | None, examples: Tensor | None) -> Tensor:
        """Extend the hypotheses `parents` (None: all) by `tokens`, keeping only `examples` (None: all)."""


def search(
    decoding: Decoding, contexts: Sequence[Sequence[int]], end: int, settings: SearchSettings
) -> list[list[Hypothesis]]:
    """Each example's finished hypotheses, best first. An example leaves the batch when it is done."""
    log_probs = decoding.first()
    device, beams = log_probs.device, settings.beam_size
    context = pad_sequence([torch.tensor(one) for one in contexts], True, -1).to(device)
    active = list(range(len(contexts)))
    finished: list[list[Hypothesis]] = [[] for _ in contexts]
    best_has_ended = [False] * len(contexts)
    scores = log_probs.new_zeros(len(active), 1)
    written = torch.zeros(len(active), 0, dtype=torch.long, device=device)

    for step in range(settings.max_length):
        if settings.temperature != 1:
            log_probs = (log_probs / settings.temperature).log_softmax(1)
        if step < settings.min_length:
            log_probs[:, end] = -torch.inf
        _block(log_probs, written, context, settings)
        parents, tokens, scores = _choose(log_probs, scores, settings.method_at(step), settings)
        written = torch.cat([written[parents.flatten()], tokens.view(-1, 1)], 1)

        ended = tokens == end
        penalty = ((step + 3) / 6) ** settings.length_penalty
        for row, beam in (ended & scores.isfinite()).nonzero().tolist():
            reply = written[row * beams + beam, :-1].tolist()
            finished[active[row]].append(Hypothesis(reply, scores[row, beam].item() / penalty))
            best_has_ended[active[row]] |= beam == 0
        scores = scores.masked_fill(ended, -torch.inf)

        alive = scores.isfinite().any(1).tolist()
        going_on = []
        for row, example in enumerate(active):
            done = best_has_ended[example] and len(finished[example]) >= beams
            if alive[row] and not done and step + 1 < settings.max_length:
                going_on.append(row)
            elif not finished[example]:
                reply = written[row * beams, :-1].tolist()
                finished[example].append(Hypothesis(reply, scores[row, 0].item() / penalty))
        if not going_on:
            break
        if settings.on_tokens and beams == 1:
            for row in going_on:
                settings.on_tokens(active[row], written[row].tolist())
        kept = None
        if len(going_on) < len(active):
            kept = torch.tensor(going_on, device=device)
            written = written.unflatten(0, (-1, beams))[kept].flatten(0, 1)
            parents, tokens, scores, context = parents[kept], tokens[kept], scores[kept], context[kept]
            active = [active[row] for row in going_on]
        in_place = beams == 1 and kept is None
        log_probs = decoding.next(tokens.flatten(), None if in_place else parents.flatten(), kept)
    return [sorted(hypotheses, key=lambda one: -one.score) for hypotheses in finished]


def _choose(log_probs: Tensor, scores: Tensor, method: str, settings: SearchSettings) -> tuple[Tensor, Tensor, Tensor]:
    """The parent row, token and total score of each next hypothesis, all [B, beams]."""
    (examples, width), beams = scores.shape, settings.beam_size
    rows = torch.arange(examples * width, device=scores.device).view(examples, width)
    if method in ("greedy", "beam"):
        gains, tokens = top(log_probs, beams)
        totals, best = (scores.view(-1, 1) + gains).view(examples, -1).topk(beams, 1)
        return rows.gather(1, best // beams), tokens.view(examples, -1).gather(1, best), totals
    parents = rows.expand(examples, beams)
    candidates = log_probs.shape[1] if method == "nucleus" else min(settings.topk, log_probs.shape[1])
    gains, tokens = top(log_probs[parents.flatten()].clamp(min=-1e20), candidates)
    if method == "nucleus":
        probs = gains.softmax(1)
        gains = gains.masked_fill(probs.cumsum(1) - probs >= settings.topp, -torch.inf).log_softmax(1)
    drawn = torch.multinomial(gains.softmax(1), 1)
    return parents, tokens.gather(1, drawn).view_as(parents), scores + gains.gather(1, drawn).view_as(parents)


def top(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` along rows, which is slow on a whole vocabulary. The best lie in the blocks with the best maxima."""
    rows, width = values.shape
    blocks, rest = divmod(width, _BLOCK)
    if blocks < 4 * count:
        return values.topk(count, 1)
    best_blocks = values.unfold(1, _BLOCK, _BLOCK).amax(2).topk(count, 1).indices
    offsets = torch.arange(_BLOCK, device=values.device)
    inside = (best_blocks[..., None] * _BLOCK + offsets).flatten(1)
    places = torch.cat([inside, (blocks * _BLOCK + offsets[:rest]).expand(rows, -1)], 1)
    best, chosen = values.gather(1, places).topk(count, 1)
    return best, places.gather(1, chosen)


def _block(log_probs: Tensor, written: Tensor, context: Tensor, settings: SearchSettings) -> None:
    if 0 < settings.block_ngram <= written.shape[1]:
        _forbid(log_probs, written, written.unfold(1, settings.block_ngram, 1))
    if 0 < settings.context_block_ngram <= context.shape[1]:
        own_context = context.repeat_interleave(len(written) // len(context), 0)
        _forbid(log_probs, written, own_context.unfold(1, settings.context_block_ngram, 1))
    for phrases in settings.blocked_phrases:
        _forbid(log_probs, written, phrases.to(written.device).expand(len(written), -1, -1))


def _forbid(log_probs: Tensor, written: Tensor, ngrams: Tensor) -> None:
    """Rule out each token that would complete one of a row's `ngrams` [rows, count, n]."""
    start = written.shape[1] - ngrams.shape[2] + 1
    if start >= 0:
        completes = (ngrams[..., :-1] == written[:, None, start:]).all(2) & (ngrams[..., -1] >= 0)
        rows, places = completes.nonzero(as_tuple=True)
        log_probs[rows, ngrams[rows, places, -1]] = -torch.inf
