"""Putting questions to a model, once. Answers are kept after every batch, so a stopped run goes on where it was."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from parlai.scripts.train_model import set_seed

from parlai_internal.console import Progress, say
from parlai_internal.conversations import DialogueState
from parlai_internal.conversations.model import Kind, Model, require_kind
from parlai_internal.evaluation.contestants import Contestant
from parlai_internal.evaluation.running import _RESULTS_VERSION, digest
from parlai_internal.files import write_json
from parlai_internal.retrieval.search import FIRST_SCORE, HYBRID, LEXICAL, PERSONAL, RELEVANCE, Search
from parlai_internal.tasks.questions.values import TOP


class Answer(NamedTuple):
    """A bare search has no `text`. `retrieved` has sessions and turns, best first."""

    text: str | None
    retrieved: list[tuple[int, int | None]]


Answering = Callable[[Sequence[DialogueState]], list[Answer]]


class Examiner:
    """For one contestant, which is opened only if an answer is lacking."""

    def __init__(self, contestant: Contestant, folder: Path, batch_size: int) -> None:
        self._name, self._batch_size = contestant.name, batch_size
        self._answering = cache(lambda: _answering(contestant))
        key = digest([_RESULTS_VERSION, contestant.fingerprint(), LEXICAL, HYBRID, PERSONAL, FIRST_SCORE, RELEVANCE])
        self._path, self._kept = folder / f"answers-{key[:24]}.json", dict[str, Answer]()
        with suppress(FileNotFoundError, ValueError):
            self._kept = {key: Answer(*one) for key, one in json.loads(self._path.read_bytes())["answers"].items()}

    def answers(self, states: Sequence[DialogueState], part: str) -> list[Answer]:
        keys = [digest([state])[:24] for state in states]
        lacking = list({key: state for key, state in zip(keys, states, strict=True) if key not in self._kept}.items())
        doing = f"running {len(lacking):,} of {len(states):,} questions" if lacking else "using saved results"
        say(f"{self._name}, {part}: {doing}.")
        set_seed(0)
        with Progress(self._name) as bar:
            for start in range(0, len(lacking), self._batch_size):
                batch = dict(lacking[start : start + self._batch_size])
                self._kept.update(zip(batch, self._answering()(list(batch.values())), strict=True))
                write_json(self._path, {"model": self._name, "answers": self._kept})
                bar.update((start + len(batch)) / len(lacking))
        return [self._kept[key] for key in keys]


def _answering(contestant: Contestant) -> Answering:
    if contestant.retriever:
        search = Search(contestant.retriever)
        return lambda states: [_found(search, state) for state in states]
    model = contestant.open(pastes_past=True)
    require_kind(model, Kind.REPLIES)
    return lambda states: _replies(model, states)


def _found(search: Search, state: DialogueState) -> Answer:
    asker, text = state.turns[-1]
    return Answer(None, [one[:2] for one in search.best(state.past, text, TOP, asker)])


def _replies(model: Model, states: Sequence[DialogueState]) -> list[Answer]:
    replies = model.reply(states, may_end=False)
    return [Answer(reply.text, [one[:2] for one in reply.retrieved[:TOP]]) for reply in replies]
