"""Scoring and replying with a decoder-only model in the engine."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from parlai_internal.nn.engine.llama import head_size, write_llama
from parlai_internal.nn.engine.program import Call, Program
from parlai_internal.nn.engine.slots import Slots
from parlai_internal.nn.network import Written
from parlai_internal.nn.rotation import rotated
from parlai_internal.zoo.tokenizers import Tokens

# Attention takes memory in proportion to it.
_TOKENS_AT_ONCE = 256
_BYTES_EACH = 4
_BYTES_KEPT_PER_WEIGHT, _LEAST_BYTES_KEPT = 0.7, 2**26


class CausalEngine:
    """The keys and values that it keeps take less memory than its weights, however many people it answers."""

    def __init__(self, lm: Any) -> None:
        self._lm, self._program = lm, Program(lambda graph: write_llama(graph, lm))
        shape = lm.config.num_hidden_layers, lm.config.num_key_value_heads, head_size(lm.config)
        kept = max(int(_BYTES_KEPT_PER_WEIGHT * sum(weight.numel() for weight in lm.parameters())), _LEAST_BYTES_KEPT)
        self.slots = Slots(*shape, room=kept // (2 * _BYTES_EACH * shape[0] * shape[1] * shape[2]))
        self._lock = threading.RLock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """By one thread at a time. Work that breaks off may leave one person's keys under another's tokens."""
        with self._lock:
            try:
                yield
            except BaseException:
                self.slots.forget()
                raise

    def on(self, run: range) -> Call:
        parts = {
            f"{name}{number}": part[run.start : run.stop]
            for number, layer in enumerate(self.slots.layers)
            for name, part in zip(("keys", "values"), layer, strict=True)
        }
        return self._program.bound(parts, {f"new_{name}": part for name, part in parts.items()})

    def feed(self, call: Call, run: range, tokens: Sequence[Sequence[int]], last: int) -> tuple[Tensor, Tensor]:
        """Adds `tokens` to each slot of `run`. Logits and states [slots * last, ...] at the `last` few of each."""
        width, embeddings = len(tokens[0]), self._lm.model.embed_tokens
        lengths = torch.tensor([len(self.slots.tokens[slot]) + width for slot in run], dtype=torch.int32)
        inputs = {
            "embedded": rotated(embeddings.weight[torch.tensor(tokens)].float()),
            "last_places": lengths - 1,
            "longest": lengths.max(),
            "wanted": torch.arange(width - last, width),
        }
        logits, normed = (torch.empty(len(run), last, size) for size in embeddings.weight.shape)
        call.run(inputs, {"logits": logits, "normed": normed})
        for slot, added in zip(run, tokens, strict=True):
            self.slots.tokens[slot] += added
        return logits.flatten(0, 1), rotated(normed.flatten(0, 1), back=True) * self._lm.model.norm.weight

    def read(self, sequence: Tokens, slot: int, taken: range, last: int) -> tuple[Tensor, Tensor]:
        """Into `slot`. Logits and states at its `last` tokens."""
        self.slots.place(sequence[:-last], slot, taken)
        run, found = range(slot, slot + 1), []
        call = self.on(run)
        for start in range(len(self.slots.tokens[slot]), len(sequence), _TOKENS_AT_ONCE):
            part = sequence[start : start + _TOKENS_AT_ONCE]
            wanted = min(len(part), start + len(part) - len(sequence) + last)
            results = self.feed(call, run, [part], max(wanted, 1))
            found += [results] * (wanted > 0)
        logits, states = map(torch.cat, zip(*found, strict=True))
        return logits, states

    def first_slot(self, sequence: Tokens, slots: int, length: int) -> int:
        """Of a run of that many, each with room for `length` tokens, placed so that `sequence` need not move."""
        self.slots.reserve(slots, length)
        present = len(self.slots.tokens)
        return min(self.slots.best_for(sequence, range(present)), present - slots)


class EngineDecoding:
    """A batch of replies in the making, as the search sees it."""

    def __init__(
        self,
        engine: CausalEngine,
        contexts: Sequence[Tokens],
        written: Written,
        next_token: Callable[[Tensor, Tensor], Tensor],
        beams: int,
        longest_reply: int,
    ) -> None:
        self._engine, self._contexts, self._written, self._next_token = engine, contexts, written, next_token
        first = engine.first_slot(contexts[0], len(contexts) * beams, max(map(len, contexts)) + longest_reply)
        self._run = range(first, first + len(contexts))
        self._slots, self._call = list(self._run), engine.on(self._run)

    def first(self) -> Tensor:
        pairs = zip(self._contexts, self._slots, strict=True)
        found = [self._engine.read(context, slot, range(self._run.start, slot), 1) for context, slot in pairs]
        return self._next_token(*map(torch.cat, zip(*found, strict=True)))

    def next(self, tokens: Tensor, parents: Tensor | None, examples: Tensor | None) -> Tensor:
        first = self._run.start
        if parents is not None:
            self._slots = self._engine.slots.follow([self._slots[parent] for parent in parents.tolist()], first)
        if len(self._slots) != len(self._run):
            self._run = range(first, first + len(self._slots))
            self._call = self._engine.on(self._run)
        self._written.extend(tokens, parents)
        rows = torch.tensor(self._slots) - first
        logits, states = self._engine.feed(self._call, self._run, tokens[rows.argsort(), None].tolist(), 1)
        return self._next_token(logits[rows], states[rows])
