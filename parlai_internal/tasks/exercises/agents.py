"""`internal:exercises`: drills in using a memory, buried in real talk and mixed with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.utils.data import DatatypeHelper

from parlai_internal.compat.options import saved_options
from parlai_internal.conversations import Conversation
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.errors import UserError
from parlai_internal.retrieval import RETRIEVERS, Passage
from parlai_internal.retrieval.recollection import TOKENS_FOUND, Recollection
from parlai_internal.retrieval.search import shared_search
from parlai_internal.tasks.conversations.agents import DefaultTeacher as ConversationsTeacher
from parlai_internal.tasks.exercises.composing import KINDS, Composer, Cue, Exercise
from parlai_internal.tasks.exercises.material import material
from parlai_internal.tasks.sample.corpus import sample
from parlai_internal.tasks.targets import Example, Selection, Targets

_HELD_OUT = 100
_CACHED_SEARCHES = 64
# The passages of the whole session cost a third of a quiz and seldom bear on it, so most quizzes train on few.
_ONE_IN_FULL = 6
_USUAL_ROOM = 2048
_CHARACTERS_PER_TOKEN, _TOKENS_AROUND = 4, 3


class ExerciseTargets(Targets):
    """A right answer that a model could not see would teach it to invent, so it is taught to admit that instead."""

    def __init__(self, corpus: Corpus, selection: Selection, exercises: Sequence[Exercise], opt: Opt) -> None:
        self._exercises, self._opt = exercises, opt
        self._shares = DatatypeHelper.is_training(opt["datatype"])
        self._passages = lru_cache(_CACHED_SEARCHES)(lambda state: self._recollection.passages(state))
        super().__init__(corpus, selection)

    @cached_property
    def _recollection(self) -> Recollection:
        """As the model's own, where one is named."""
        opt = self._opt
        settings = {**opt, **saved_options(opt.get("model_file")), **opt.get("override", {})}
        search = shared_search(settings.get("retriever") or RETRIEVERS[0])
        room = _USUAL_ROOM if settings.get("past_tokens") is None else settings["past_tokens"]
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
        return self.with_passages(number)[0]

    def with_passages(self, number: int) -> tuple[Example, list[Passage] | None]:
        """The passages are those on which its target rests. Real talk and scenes have none.

        Under another `--past` the target stays the same, so that its losses compare.
        """
        example = super().__getitem__(number)
        conversation, instructions, cues = self._exercises[example.conversation]
        state = example.state._replace(instructions=instructions)
        if not cues:
            return example._replace(state=state), None
        cue = cues[number - self.starts[example.conversation]]
        # Where a model is scored, each question has its own search, as in a chat.
        searched = cues[0] if cue.shares and self._shares else cue
        passages = self._passages(state._replace(past=conversation.sessions[:-1], turns=searched.turns))
        if self._shares and cues[-1].shares and example.conversation % _ONE_IN_FULL:
            passages = _only_what_bears_on(cues, passages)
        shown = "\n".join([*(one.text for one in passages), *(text for _, text in cue.turns[:-1])]).casefold()
        target = next(text for evidence, text in cue.replies if evidence.casefold() in shown)
        place = example.place._replace(is_opening=not cue.shares)
        example = example._replace(place=place, state=state._replace(turns=cue.turns), target=target)
        return example, passages if self.selection.past == "own" else None


def _only_what_bears_on(cues: Sequence[Cue], passages: Sequence[Passage]) -> list[Passage]:
    found = [one for one in passages if one.for_turn]
    evidence = {text for cue in cues for text, _ in cue.replies if not any(text in one.text for one in found)} - {""}
    lasting = [one for one in passages if not one.for_turn]
    return ([one for one in lasting if any(text in one.text for text in evidence)] or lasting[:1]) + found


def _tokens(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + _TOKENS_AROUND


class DefaultTeacher(ConversationsTeacher):
    targets: ExerciseTargets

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

    def get(self, episode_idx: int, entry_idx: int = 0) -> Message:
        message = super().get(episode_idx, entry_idx)
        if self.training:
            message["passages"] = self.targets.with_passages(self._share[episode_idx])[1]
        return message
