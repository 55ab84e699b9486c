"""Stage 2: an edge from each event to those that it entails."""

import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from parlai_internal.console import Progress
from parlai_internal.errors import UserError
from parlai_internal.llm.pretrained import load_pretrained, quickly
from parlai_internal.synthesis.ledger import Ledger

_BATCH_SIZE = 32
_MOST_TOKENS = 256


def _inputs(model: Any, tokenizer: Any, *texts: Sequence[str]) -> Any:
    options = {"padding": True, "truncation": True, "max_length": _MOST_TOKENS, "split_special_tokens": True}
    return tokenizer(*map(list, texts), return_tensors="pt", **options).to(model.device)


@torch.no_grad()
def shortlists(events: Sequence[str], embedder: str, size: int) -> list[list[int]]:
    """For each event, the `size` others nearest in meaning. With size 0, all others."""
    if not 0 < size < len(events) - 1:
        return [[other for other in range(len(events)) if other != one] for one in range(len(events))]
    model, tokenizer = load_pretrained("AutoModel", embedder, "--embedder")
    vectors = []
    for start in range(0, len(events), _BATCH_SIZE):
        inputs = _inputs(model, tokenizer, events[start : start + _BATCH_SIZE])
        vectors.append((model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1).float())
    unit = torch.nn.functional.normalize(torch.cat(vectors))
    nearest = [row for block in unit.split(256) for row in (block @ unit.T).topk(size + 1).indices.tolist()]
    return [sorted([other for other in row if other != one][:size]) for one, row in enumerate(nearest)]


class Entailment:
    def __init__(self, name: str, ledger: Ledger) -> None:
        self._name, self._ledger = name, ledger

    @cached_property
    def _loaded(self) -> tuple[Any, Any, int]:
        model, tokenizer = load_pretrained("AutoModelForSequenceClassification", self._name, "--nli")
        labels = model.config.id2label
        entailing = [number for number, label in labels.items() if label.lower().startswith("entail")]
        if len(entailing) != 1:
            raise UserError(
                f"--nli {self._name}: its config has no entailment label among {', '.join(labels.values())}."
            )
        return model, tokenizer, entailing[0]

    def edges(self, events: Sequence[str], candidates: dict[int, list[int]]) -> dict[int, list[int]]:
        """Of each event's candidates, those for which entailment is the likeliest label."""
        found = {}
        with Progress("Finding entailments") as bar:
            for premise, others in candidates.items():
                hypotheses = [events[other] for other in others]
                question = ("entails", self._name, events[premise], hypotheses)
                if (verdicts := self._ledger.get(question)) is None:
                    self._ledger.put(question, verdicts := self._entails(events[premise], hypotheses))
                found[premise] = [other for other, entailed in zip(others, verdicts, strict=True) if entailed]
                bar.update(len(found) / len(candidates))
        return found

    @torch.no_grad()
    def _entails(self, premise: str, hypotheses: list[str]) -> list[bool]:
        (model, tokenizer, label), verdicts = self._loaded, []
        for start in range(0, len(hypotheses), _BATCH_SIZE):
            batch = hypotheses[start : start + _BATCH_SIZE]
            with quickly(model):
                logits = model(**_inputs(model, tokenizer, [premise] * len(batch), batch)).logits
            verdicts += (logits.argmax(1) == label).tolist()
        return verdicts

    def audit(self, events: Sequence[str], edges: dict[int, list[int]], size: int, seed: int) -> dict[str, int]:
        """What the shortlists miss: `size` events are tried against all the others."""
        everyone = range(len(events))
        chosen = random.Random(seed).sample(everyone, min(size, len(events)))
        whole = self.edges(events, {one: [other for other in everyone if other != one] for one in chosen})
        missed = sum(len(set(whole[one]) - set(edges[one])) for one in chosen)
        return {"events": len(chosen), "edges": sum(map(len, whole.values())), "missed": missed}
