"""The whole past, for a layout to cut."""

from dataclasses import dataclass
from itertools import groupby

from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Session
from parlai_internal.retrieval import Passage, Retriever, summary_sentences, turns_of


@dataclass(frozen=True, kw_only=True)
class Everything(Retriever):
    """`by_speaker` parts a summary such as "A: I swim. B: I ski." into what each says, for a layout to tag."""

    turns: bool = True
    summaries: bool = False
    by_speaker: bool = False

    def passages(self, state: DialogueState) -> list[Passage]:
        """Summaries come last, where truncation reaches them last."""
        turns: list[Passage] = []
        summaries: list[Passage] = []
        for number, session in enumerate(state.past, 1):
            if self.turns:
                turns += turns_of(session, number)
            if self.summaries and session.summary:
                summaries += self._summary(session, number)
            elif self.summaries and not self.turns:
                say_once("A past session has no summary, so its turns are read instead.")
                summaries += turns_of(session, number)
        return turns + summaries

    def _summary(self, session: Session, number: int) -> list[Passage]:
        if not self.by_speaker:
            return [Passage(number, None, "", session.summary or "")]
        parts = groupby(summary_sentences(session), lambda sentence: sentence.speaker)
        return [Passage(number, None, who, " ".join(text for _, text in sentences)) for who, sentences in parts]
