"""A question about a past, and the verdict on a reply to it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from parlai_internal.conversations import DialogueState, Session

TOP = 5
HIT, RECALL = f"evidence-hit@{TOP}", f"evidence-recall@{TOP}"
VARIANTS = {
    "answer-f1": "LoCoMo's F1 of stemmed words against the answer, on questions that have one",
    HIT: "share of those questions with any evidence turn among the first five retrieved",
    RECALL: "mean share of a question's evidence turns that are among those five",
    "abstention": "share of adversarial questions (category 5) whose reply says that it does not know",
    "false-abstention": "share of the other questions whose reply says so",
    "skill-accuracy": "share of chats whose reply passes every automatic check",
}

# A session and a turn, counted from 1.
Place = tuple[int, int]


class Verdict(NamedTuple):
    """`scores` are out of 1. `fault` says which check a reply failed."""

    scores: dict[str, float]
    fault: str = ""


class Question(NamedTuple):
    """`group` is its category or skill. The `evidence` is scored only where a search is `meant_to_find` it."""

    conversation: str
    state: DialogueState
    answer: str
    group: str
    evidence: tuple[Place, ...]
    judge: Callable[[str], Verdict]
    meant_to_find: bool = False

    @property
    def text(self) -> str:
        return self.state.turns[-1].text if self.state.turns else ""

    def has(self, place: Place) -> bool:
        (session, turn), past = place, self.state.past
        return 0 < session <= len(past) and 0 < turn <= len(past[session - 1].turns)

    def evidence_scores(self, retrieved: Iterable[Sequence[Any]]) -> dict[str, float]:
        """Each of `retrieved`, best first, begins with its session and turn."""
        if not (self.meant_to_find and self.evidence):
            return {}
        found = set(self.evidence).intersection([(session, turn) for session, turn, *_ in retrieved][:TOP])
        return {HIT: float(bool(found)), RECALL: len(found) / len(self.evidence)}

    def without_past(self) -> DialogueState:
        return self.state._replace(past=(), gap=None)

    def with_only_evidence(self) -> DialogueState:
        """The other sessions go, and with them the gaps, which would no longer add up."""
        past = []
        for number, session in enumerate(self.state.past, 1):
            if kept := [turn for turn in range(len(session.turns)) if (number, turn + 1) in self.evidence]:
                times = tuple(session.times[turn] for turn in kept if session.times)
                past.append(Session(tuple(session.turns[turn] for turn in kept), times=times))
        return self.state._replace(past=tuple(past), gap=None)
