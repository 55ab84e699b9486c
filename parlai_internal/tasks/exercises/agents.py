"""`internal:exercises`: drills in using a memory, buried in real talk and mixed with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.conversations import Conversation
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.errors import UserError
from parlai_internal.retrieval import RETRIEVERS
from parlai_internal.retrieval.recollection import TOKENS_FOUND, Recollection
from parlai_internal.retrieval.search import shared_search
from parlai_internal.tasks.conversations.agents import DefaultTeacher as ConversationsTeacher
from parlai_internal.tasks.exercises.composing import KINDS, Composer, Exercise
from parlai_internal.tasks.exercises.material import material
from parlai_internal.tasks.sample.corpus import sample
from parlai_internal.tasks.targets import Example, Selection, Targets

_HELD_OUT = 100
_USUAL_ROOM = 2048
_CHARACTERS_PER_TOKEN, _TOKENS_AROUND = 4, 3


class ExerciseTargets(Targets):
    """A right answer that a model could not see would teach it to invent, so it is taught to admit that instead."""

    def __init__(self, corpus: Corpus, selection: Selection, exercises: Sequence[Exercise], opt: Opt) -> None:
        self._exercises, self._opt = exercises, opt
        super().__init__(corpus, selection)

    @cached_property
    def _recollection(self) -> Recollection:
        search = shared_search(self._opt.get("retriever") or RETRIEVERS[0])
        room = _USUAL_ROOM if self._opt.get("past_tokens") is None else self._opt["past_tokens"]
        return Recollection(search, _tokens, room, TOKENS_FOUND, steady=True)

    def _speakers(self, conversation: Conversation) -> tuple[str, ...]:
        return (conversation.sessions[-1].turns[-1].speaker,)

    def _count(self) -> np.ndarray:
        counts: list[int] = []
        for conversation, *_ in self._exercises:
            *past, now = conversation.sessions
            counts += [0] * len(past) + [sum(who == now.turns[-1].speaker for who, _ in now.turns)]
        return np.array(counts, dtype=np.intc)

    def with_past(self, past: str) -> Targets:
        return ExerciseTargets(self.corpus, replace(self.selection, past=past), self._exercises, self._opt)

    def __getitem__(self, number: int) -> Example:
        example = super().__getitem__(number)
        _, instructions, checks = self._exercises[example.conversation]
        state, check = example.state._replace(instructions=instructions), checks.get(example.place.turn)
        is_checked = check and self.selection.past == "own"
        if check and is_checked and not any(check.evidence in one.text for one in self._recollection.passages(state)):
            return example._replace(state=state, target=check.instead)
        return example._replace(state=state)


def _tokens(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + _TOKENS_AROUND


class DefaultTeacher(ConversationsTeacher):
    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        add = super().add_cmdline_args(parser, partial_opt).add_argument_group("Exercises").add_argument
        add("--exercises", type=int, default=2000, help="Conversations to make for training")
        add("--exercise-kinds", help=f"Only these, from {', '.join(KINDS)}. Default: all")
        return parser

    def load_corpus(self, split: str) -> Corpus:
        for key in ("sessions", "speakers", "relationships", "openings_only"):
            if self.opt.get(key):
                raise UserError(
                    f"--{key.replace('_', '-')} does not apply to exercises, which choose their own targets."
                )
        if unknown := set(self._list("exercise_kinds")) - set(KINDS):
            raise UserError(f"--exercise-kinds {min(unknown)}: choose from {', '.join(KINDS)}.")
        kinds = {kind: KINDS[kind] for kind in self._list("exercise_kinds") or KINDS}
        source = super().load_corpus(split) if self.corpus_path else sample(split)
        if not (real := [one for one in source if one.speakers]):
            raise UserError(f"--corpus {self.corpus_path} has no {split} conversation to bury exercises in.")
        count, texts = self._number("exercises", 2000, least=1), material(split)
        numbers = range(count if split == "train" else min(count, _HELD_OUT))
        self._exercises = [Composer(texts, real, f"{split}-{number}").compose(kinds) for number in numbers]
        return Corpus.of(f"the {split} split of the exercises", [one.conversation for one in self._exercises])

    def choose_targets(self, corpus: Corpus, selection: Selection) -> Targets:
        return ExerciseTargets(corpus, selection, self._exercises, self.opt)
