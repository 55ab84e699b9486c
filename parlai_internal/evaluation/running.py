"""Running a model over the examples, once: its results are kept under a hash of all that they depend on."""

import hashlib
import json
import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from parlai.scripts.train_model import set_seed

from parlai_internal.console import Progress, say
from parlai_internal.conversations import Reply
from parlai_internal.conversations.model import Kind, Model, Score, require_kind
from parlai_internal.errors import UserError
from parlai_internal.evaluation.contestants import Contestant
from parlai_internal.evaluation.measures import Results
from parlai_internal.files import write_json
from parlai_internal.tasks.targets import PASTS, Example, Targets

# Raise this when a model would answer the same examples differently, so that kept results lapse.
_RESULTS_VERSION = 6

Answer = dict[str, Any]


class Runner:
    """`examples` holds the same ones of `targets` under each `--past`, and `probes` the recall test's.

    Only the examples that are `answered` get a reply.
    """

    def __init__(
        self,
        targets: Targets,
        examples: dict[str, list[Example]],
        answered: Sequence[bool],
        probes: Sequence[Sequence[Example]],
        folder: Path,
        batch_size: int,
    ) -> None:
        self._corpus, self._folder, self._batch_size = targets.corpus, folder, batch_size
        self._kind: Kind = targets.selection.kind
        self._has_past = [bool(example.state.past) for example in examples["own"]]
        # An example with no past is the same under every condition.
        self._examples = {
            past: [one for one, has_past in zip(asked, self._has_past, strict=True) if has_past or past == "own"]
            for past, asked in examples.items()
        }
        self._other_pasts = list(examples)[1:]
        self._probes = [f"recall test {number} of {len(probes)}" for number in range(1, len(probes) + 1)]
        self._examples |= dict(zip(self._probes, map(list, probes), strict=True))
        self._answered = [number for number, wanted in enumerate(answered) if wanted]
        self._replying = "own" if all(answered) else "replies"
        self._examples[self._replying] = [examples["own"][number] for number in self._answered]
        self._digests = {past: digest([self._kind, *asked]) for past, asked in self._examples.items()}

    def results(self, contestant: Contestant) -> Results:
        fingerprint, model = contestant.fingerprint(), cache(lambda: contestant.open(self._kind))
        scored: dict[Hashable, Answer] = {}

        def answers(past: str) -> list[Answer]:
            generate = past == self._replying
            key = digest([_RESULTS_VERSION, fingerprint, self._digests[past], past, generate])
            path, part = self._folder / f"{key[:24]}.json", f"past {past}" if past in PASTS else past
            with suppress(FileNotFoundError, ValueError):
                kept = json.loads(path.read_bytes())["examples"]
                say(f"{contestant.name}, {part}: using saved results.")
                return kept
            say(f"{contestant.name}, {part}: running {len(self._examples[past]):,} examples.")
            found = self._run(model(), self._examples[past], contestant.name, scored, generate=generate)
            write_json(path, {"version": _RESULTS_VERSION, "model": contestant.name, "past": past, "examples": found})
            return found

        own = answers("own")
        results = Results.unanswered(len(own))
        for number, one in zip(self._answered, own if self._replying == "own" else answers("replies"), strict=True):
            results.replies[number], results.retrieved[number] = one["reply"] or "", one["retrieved"]
            results.summaries[number] = one["summaries"]
        if all(one["tokens"] for one in own):
            results.tokens = [one["tokens"] for one in own]
            results.losses["own"] = [one["loss"] for one in own]
            for past in self._other_pasts:
                others = iter(answers(past))
                pairs = zip(own, self._has_past, strict=True)
                results.losses[past] = [(next(others) if has_past else one)["loss"] for one, has_past in pairs]
            results.probes = [[one["loss"] for one in answers(probe)] for probe in self._probes]
        return results

    def _run(
        self, model: Model, examples: list[Example], name: str, scored: dict[Hashable, Answer], *, generate: bool
    ) -> list[Answer]:
        """What a model cannot tell from an example in `scored` is not scored again."""
        require_kind(model, self._kind)
        set_seed(0)
        keys = [_as_read(model, example) for example in examples]
        answers = {number: scored[key] for number, key in enumerate(keys) if key in scored and not generate}
        # Batches are made up alike under every condition, so a model blind to the past gives equal losses.
        flags = self._has_past if examples is self._examples["own"] else [True] * len(examples)
        with Progress(name) as bar:
            for wanted in (True, False):
                numbers = [number for number, flag in enumerate(flags) if flag == wanted and number not in answers]
                for start in range(0, len(numbers), self._batch_size):
                    batch = numbers[start : start + self._batch_size]
                    found = self._answers(model, [examples[number] for number in batch], name, generate=generate)
                    answers.update(zip(batch, found, strict=True))
                    bar.update(len(answers) / len(examples))
        scored |= {key: answers[number] for number, key in enumerate(keys) if key and key not in scored}
        return [answers[number] for number in range(len(examples))]

    def _answers(self, model: Model, batch: list[Example], name: str, *, generate: bool) -> list[Answer]:
        states, targets = [example.state for example in batch], [example.target for example in batch]
        if not generate:
            return [self._answer(*pair, None, name) for pair in zip(batch, model.score(states, targets), strict=True)]
        return [
            self._answer(example, score, reply, name) | {"summaries": model.summaries_read(example.state)}
            for example, score, reply in zip(batch, *model.score_and_reply(states, targets), strict=True)
        ]

    def _answer(self, example: Example, score: Score, reply: Reply | None, name: str) -> Answer:
        conversation = self._corpus.read(example.conversation).id
        if not math.isfinite(score.loss):
            raise UserError(f"{name} gives a loss that is not finite on {conversation}.")
        return {
            "conversation": conversation,
            "session": example.place.session + 1,
            "turn": example.place.turn + 1,
            **score._asdict(),
            "reply": reply.text if reply else None,
            "retrieved": reply.retrieved if reply else [],
        }


def _as_read(model: Model, example: Example) -> Hashable:
    """A target with all that the model reads for it, or None where the model does not say."""
    key = model.input_key(example.state)
    return None if key is None else (example.conversation, example.place, example.target, key)


def digest(values: Sequence[Any]) -> str:
    hashed = hashlib.sha256()
    for value in values:
        hashed.update(json.dumps(value).encode())
    return hashed.hexdigest()
