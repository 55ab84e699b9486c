"""DialogueState -> retriever -> layout -> network -> a score or a reply."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch

from parlai_internal.conversations import DialogueState, Reply
from parlai_internal.conversations.answers import Answer, Settings
from parlai_internal.conversations.model import Kind, Model, OnText, Score
from parlai_internal.conversations.notes import Shelf
from parlai_internal.errors import UserError
from parlai_internal.models.layout import Layout
from parlai_internal.models.notes import cache_vectors
from parlai_internal.models.precision import Precision
from parlai_internal.models.requests import search_for, unheeded, unread
from parlai_internal.nn.network import Encoded, Network, Prompt
from parlai_internal.nn.search import Hypothesis, SearchSettings
from parlai_internal.retrieval import Passage, Retriever
from parlai_internal.retrieval.listing import LISTED, best_first
from parlai_internal.zoo.checkpoint import sampled_digest
from parlai_internal.zoo.tokenizers import Tokens


class Outcome(NamedTuple):
    """For each state. `correct` counts the target's tokens that were the likeliest."""

    scores: list[Score]
    correct: list[int]
    replies: list[Reply]
    hypotheses: list[list[Hypothesis]]


@dataclass(kw_only=True, eq=False, repr=False)
class ComposedModel(Model):
    """`own_prompts` stands in for the retriever and the layout's `prompt`, and may build on `lay_out`.

    `own_writer` stands in for the network's `generate`.
    """

    name: str
    kind: Kind
    retriever: Retriever
    layout: Layout
    network: Network
    search: SearchSettings
    precision: Precision
    reads_summaries: bool = True
    own_prompts: Callable[[Sequence[DialogueState]], list[Prompt]] | None = None
    own_writer: Callable[[Encoded, SearchSettings], list[list[Hypothesis]]] | None = None

    def lay_out(self, states: Sequence[DialogueState]) -> list[Prompt]:
        self.retriever.prepare(states)
        return [self.laid_out(state, self.retriever.passages(state)) for state in states]

    def laid_out(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt:
        return replace(self.layout.prompt(state, passages), retrieved=best_first(passages))

    def _as_read(self, state: DialogueState) -> DialogueState:
        return state if self.reads_summaries else state.without_summaries()

    def prompts(self, states: Sequence[DialogueState]) -> list[Prompt]:
        return (self.own_prompts or self.lay_out)([self._as_read(state) for state in states])

    def target(self, text: str, *, ends_session: bool = False) -> Tokens:
        return (*self.layout.target(text, ends_session=ends_session), self.layout.framing.end)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), self.precision.in_use(self.network, training=False):
            yield

    def run(
        self, prompts: Sequence[Prompt], targets: Sequence[Tokens] | None, search: SearchSettings | None
    ) -> Outcome:
        """Scores where there are `targets`, and replies where there is a `search`, from one reading."""
        outcome = Outcome([], [], [], [])
        if not prompts:
            return outcome
        with self._inference():
            encoded = self.network.encode(prompts)
            if targets is not None:
                outcome = self._scored(outcome, encoded, targets)
            if search is not None:
                found = (self.own_writer or self.network.generate)(encoded, search)
                # A network that retrieves for itself lists all that it read.
                listed = (one.retrieved[:LISTED] or own for one, own in zip(prompts, encoded.retrieved(), strict=True))
                pairs = zip(found, listed, strict=True)
                replies = [self.layout.reply(best.tokens)._replace(retrieved=sources) for (best, *_), sources in pairs]
                outcome = outcome._replace(replies=replies, hypotheses=found)
        return outcome

    def _scored(self, outcome: Outcome, encoded: Encoded, targets: Sequence[Tokens]) -> Outcome:
        if len(targets) != len(encoded.prompts):
            raise UserError(f"Each state needs one target, but {len(encoded.prompts)} have {len(targets)}.")
        # Only the backbone's positions cut a target here, so that perplexity covers the same words for every model.
        longest = self.layout.framing.shape.longest_reply
        cut = [target[: longest(len(one.context))] for one, target in zip(encoded.prompts, targets, strict=True)]
        loss, correct = self.network.score(encoded, cut)
        assert correct is not None
        return outcome._replace(scores=list(map(Score, loss.tolist(), map(len, cut))), correct=correct.tolist())

    def searching(self, *, may_end: bool, on_text: OnText | None = None) -> SearchSettings:
        settings, ending = self.search, self.layout.session_end()
        if ending and not may_end:
            settings = replace(settings, blocked_phrases=(*settings.blocked_phrases, torch.tensor([ending[:1]])))
        if on_text:
            settings = replace(settings, on_tokens=lambda row, tokens: on_text(row, self.layout.settled_text(tokens)))
        return settings

    def reply(
        self, states: Sequence[DialogueState], *, may_end: bool = True, on_text: OnText | None = None
    ) -> list[Reply]:
        return self.run(self.prompts(states), None, self.searching(may_end=may_end, on_text=on_text)).replies

    def answer(
        self, states: Sequence[DialogueState], settings: Settings, *, may_end: bool, on_text: OnText | None = None
    ) -> list[Answer]:
        prompts, framing = self.prompts(states), self.layout.framing
        search = search_for(self.searching(may_end=may_end, on_text=on_text), settings, framing.shape)
        outcome, answers = self.run(prompts, None, search), []
        for state, prompt, reply, (best, *_) in zip(states, prompts, outcome.replies, outcome.hypotheses, strict=True):
            finish = "length" if len(best.tokens) >= search.max_length - 1 else "stop"
            warnings = unheeded(settings, framing.shape) + unread(state, prompt, self.prompts, framing)
            read = prompt.retrieved or reply.retrieved
            answers.append(Answer(reply, finish, len(prompt.context), len(best.tokens), warnings=warnings, read=read))
        return answers

    def score(self, states: Sequence[DialogueState], targets: Sequence[str]) -> list[Score]:
        return self.run(self.prompts(states), list(map(self.target, targets)), None).scores

    def score_and_reply(
        self, states: Sequence[DialogueState], targets: Sequence[str]
    ) -> tuple[list[Score], list[Reply]]:
        outcome = self.run(self.prompts(states), list(map(self.target, targets)), self.searching(may_end=False))
        return outcome.scores, outcome.replies

    def summarize(self, state: DialogueState) -> str | None:
        return self.retriever.summarize(state)

    def summaries_read(self, state: DialogueState) -> list[tuple[int, str]]:
        return [(one.session, one.text) for one in self.retriever.passages(self._as_read(state)) if one.turn is None]

    def input_key(self, state: DialogueState) -> Hashable:
        return self.prompts([state])[0].key()

    def read_past(self, state: DialogueState, shelf: Shelf) -> None:
        self.retriever.read_past(self._as_read(state), shelf)
        with self._inference():
            cache_vectors(self.network, [self.layout.past_pieces(one, state.speaker) for one in state.past], shelf)

    def fingerprint(self) -> str:
        precision = self.precision.of(self.network, training=False)
        settings = (self.name, precision, self.search.max_length, *self.layout.settings())
        return self.retriever.fingerprint() or sampled_digest(self.network.parameters(), *settings)

    def forget_text(self) -> None:
        self.retriever.forget_text()
        self.layout.forget_text()
        self.network.forget_text()
