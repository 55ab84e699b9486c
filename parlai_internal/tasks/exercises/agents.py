"""`internal:exercises`: drills in using a memory, buried in real talk and mixed with it."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from heapq import nlargest
from typing import Any

import numpy as np
from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.utils.data import DatatypeHelper

from parlai_internal.compat.options import saved_options
from parlai_internal.conversations import Conversation, DialogueState, Session
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.errors import UserError
from parlai_internal.nn.devices import choose_device
from parlai_internal.retrieval import RETRIEVERS, Passage, turns_of
from parlai_internal.retrieval.recollection import TOKENS_FOUND, Recollection
from parlai_internal.retrieval.search import shared_search
from parlai_internal.tasks.conversations.agents import DefaultTeacher as ConversationsTeacher
from parlai_internal.tasks.exercises.composing import KINDS, Composer, Cue, Exercise
from parlai_internal.tasks.exercises.material import material
from parlai_internal.tasks.lookahead import Lookahead
from parlai_internal.tasks.sample.corpus import sample
from parlai_internal.tasks.targets import Example, Selection, Targets

_HELD_OUT = 100
_USUAL_ROOM = 2048
_CHARACTERS_PER_TOKEN, _TOKENS_AROUND = 4, 3
_EMBEDDED_AHEAD = 60_000
_WRONG_IN_A_DRILL = 3


class ExerciseTargets(Targets):
    """A right answer that a model could not see would teach it to invent, so it is taught to admit that instead."""

    def __init__(self, corpus: Corpus, selection: Selection, exercises: Sequence[Exercise], opt: Opt) -> None:
        self._exercises, self._opt = exercises, opt
        self._is_for_training = DatatypeHelper.is_training(opt["datatype"])
        # As the model's own, where one is named.
        settings = {**opt, **saved_options(opt.get("model_file")), **opt.get("override", {})}
        device = choose_device(opt.get("no_cuda", False), opt.get("gpu", -1))
        self._search = shared_search(settings.get("retriever") or RETRIEVERS[0], str(device))
        room = _USUAL_ROOM if settings.get("past_tokens") is None else settings["past_tokens"]
        recollection = Recollection(self._search, _tokens, room, TOKENS_FOUND, steady=True)
        self._passages, self._found = recollection.passages, recollection.found
        self._reads_summaries = settings.get("summaries") != "none"
        super().__init__(corpus, selection)

    def embed_common_turns(self) -> None:
        """Or each worker would."""
        pasts = (session for one in self._exercises for session in one.conversation.sessions[:-1])
        uses = Counter(text for session in pasts for _, text in session.turns)
        if self._search.embeds:
            self._search.vectors([text for text, count in uses.most_common(_EMBEDDED_AHEAD) if count > 1])

    def search_on_cpu(self) -> None:
        """A fork cannot use its parent's GPU."""
        self._search.device = "cpu"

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
        return self._read(number)[0]

    def with_passages(self, number: int) -> tuple[Example, list[Passage]]:
        """The passages are those on which its target rests."""
        example, passages = self._read(number)
        if passages is None or self.selection.past != "own":
            passages = self._passages(example.state if self._reads_summaries else example.state.without_summaries())
        return example, passages

    def _read(self, number: int) -> tuple[Example, list[Passage] | None]:
        """Under another `--past` the target stays the same, so that its losses compare."""
        example = super().__getitem__(number)
        conversation, instructions, cues, linked, is_drill = self._exercises[example.conversation]
        state = example.state._replace(instructions=instructions)
        if not cues:
            return example._replace(state=state), None
        cue, past = cues[number - self.starts[example.conversation]], conversation.sessions[:-1]
        state = state._replace(turns=cue.turns)
        own = state._replace(past=past)
        passages = self._drilled(own, cues) if is_drill else self._passages(own)
        if self._is_for_training and any(one.text in linked for one in passages):
            passages = _completed(passages, past, linked.intersection(cue.replies[0][0]))
        shown = "\n".join([*(one.text for one in passages), *(text for _, text in cue.turns[:-1])]).casefold()
        target = next(text for evidence, text in cue.replies if all(part.casefold() in shown for part in evidence))
        place = example.place._replace(is_opening=cue.opens)
        return example._replace(place=place, state=state, target=target), passages

    def _drilled(self, state: DialogueState, cues: Sequence[Cue]) -> list[Passage]:
        """The evidence for all the cues, among the best wrong turns that the first one finds."""
        parts = {part.casefold() for cue in cues for evidence, _ in cue.replies for part in evidence if part}
        said = (text for session in state.past for _, text in session.turns)
        evidence = frozenset(text for text in said if any(part in text.casefold() for part in parts))
        wrong = (one for one in self._found(state._replace(turns=cues[0].turns)) if one.text not in evidence)
        best = nlargest(_WRONG_IN_A_DRILL, wrong, lambda one: one.score or 0)
        return [one._replace(for_turn=True) for one in _completed(best, state.past, evidence)]


def _completed(passages: list[Passage], past: Sequence[Session], evidence: frozenset[str]) -> list[Passage]:
    """A denial beside half of the answer, or beside the old value, would teach a model to deny what it sees."""
    missing = evidence - {one.text for one in passages}
    turns = (turn for number, session in enumerate(past, 1) for turn in turns_of(session, number))
    for_turn = any(one.for_turn for one in passages)
    added = [turn._replace(for_turn=for_turn) for turn in turns if turn.text in missing]
    return sorted([*passages, *added], key=lambda one: (one.for_turn, one.session, one.turn or 0))


def _shares(listed: Sequence[str]) -> dict[str, int]:
    shares: dict[str, int] = {}
    for written in listed:
        kind, is_given, share = (part.strip() for part in written.partition("="))
        if kind not in KINDS:
            raise UserError(f"--exercise-kinds {kind}: choose from {', '.join(KINDS)}.")
        if kind in shares:
            raise UserError(f"--exercise-kinds names {kind} twice.")
        if is_given and not (share.isdecimal() and int(share)):
            raise UserError(f"--exercise-kinds {written}: a share is a whole number above 0.")
        shares[kind] = int(share) if is_given else KINDS[kind]
    return shares or KINDS


def _tokens(text: str) -> int:
    return len(text) // _CHARACTERS_PER_TOKEN + _TOKENS_AROUND


class DefaultTeacher(ConversationsTeacher):
    targets: ExerciseTargets

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        add = super().add_cmdline_args(parser, partial_opt).add_argument_group("Exercises").add_argument
        add("--exercises", type=int, default=2000, help="Conversations to make for training")
        add("--exercise-kinds", help=f"Only these, perhaps with shares, as in drill=3,talk=1. From {', '.join(KINDS)}")
        add("--search-workers", type=int, default=0, help="Processes that search ahead of training, for a GPU's sake")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        self._worked_out = shared["worked_out"] if shared else self._working()

    def _working(self) -> Callable[[int], tuple[Example, list[Passage]]]:
        targets, workers = self.targets, self._number("search_workers", 0, least=0)
        if not (workers and self.training):
            return targets.with_passages
        if not self._shuffled or sys.platform != "linux":
            raise UserError("--search-workers needs Linux, and training that is not ordered.")
        return Lookahead(
            self.dealer, targets.with_passages, workers, targets.embed_common_turns, targets.search_on_cpu
        ).just_dealt

    def share(self) -> dict[str, Any]:
        return super().share() | {"worked_out": self._worked_out}

    def load_corpus(self, split: str) -> Corpus:
        for key in ("sessions", "speakers", "relationships", "openings_only"):
            if self.opt.get(key):
                raise UserError(
                    f"--{key.replace('_', '-')} does not apply to exercises, which choose their own targets."
                )
        kinds = _shares(self._list("exercise_kinds"))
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
        if not self.training:
            return super().get(episode_idx, entry_idx)
        example, passages = self._worked_out(self._share[episode_idx])
        return Message(self._message(example), passages=passages)
