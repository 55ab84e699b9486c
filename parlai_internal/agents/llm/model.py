"""A prompted language model that is given the past."""

import hashlib
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, cast

from cachetools import LRUCache

from parlai_internal.agents.llm.prompting import Budget, Prompted, chat_messages, joined, transcript_lines
from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Reply, Session, Turn
from parlai_internal.conversations.answers import Answer, Relay, Settings
from parlai_internal.conversations.model import UNSCORED, Model, OnText, Score
from parlai_internal.conversations.notes import Note, Shelf
from parlai_internal.llm import Completion, Llm, LlmRefusal, LlmTrouble, Request
from parlai_internal.llm.thinking import ThinkingRoom
from parlai_internal.retrieval import Retriever
from parlai_internal.retrieval.listing import LISTED, best_first
from parlai_internal.retrieval.recollection import Recollection
from parlai_internal.retrieval.search import Search

if TYPE_CHECKING:
    from parlai_internal.llm.served import ServedLlm

_SUM_UP = "Sum up this chat in two sentences. Keep names and facts, and who they are about.\n\n"
_REQUESTS_AT_ONCE = 4
_SUMMARIES_KEPT = 8192
_ABOUT_THE_PAST = "Below is what you remember of earlier chats with this user. Draw on it where it fits."
# For the roles, the gap and the template's own words.
_FRAME_TOKENS = 128
_TOKENS_FOUND, _SPEAKER_TOKENS = 640, 3
_FINISHES = {"truncated": "length", "refused": "content_filter"}
_WHY_NO_TEXT = {"truncated": " It reached its token limit first.", "refused": " It refused the request."}


@dataclass(kw_only=True, eq=False, repr=False)
class PromptedModel(Model):
    """It reads what `search` finds or, with none, summaries: a session's own if it `reads_summaries`, else the LLM's.

    `chosen` names the settings that the operator gave. A client's own request gets no others, since the defaults are
    for a short chat in character.
    """

    name = "llm"

    llm: Llm
    endpoint: str | None
    instructions: str
    prompt_tokens: int
    reply_tokens: int
    temperature: float
    search: Search | None
    reads_summaries: bool
    chosen: frozenset[str] = frozenset()
    _summaries: LRUCache[tuple[str, ...], str] = field(default_factory=lambda: LRUCache(_SUMMARIES_KEPT))
    _summaries_in_use: threading.Lock = field(default_factory=threading.Lock)
    _room: ThinkingRoom = field(default_factory=ThinkingRoom)

    def __post_init__(self) -> None:
        self.is_remote, self.sums_up, self.retriever = bool(self.endpoint), not self.search, Retriever()
        if self.search:
            room = self.prompt_tokens - _FRAME_TOKENS
            self.retriever = Recollection(self.search, self._cost, room, _TOKENS_FOUND, steady=True)

    def _cost(self, text: str) -> int:
        return self.llm.count(text) + _SPEAKER_TOKENS

    def _given_summary(self, session: Session) -> str | None:
        return session.summary if self.reads_summaries else None

    def _instructions(self, state: DialogueState, *, is_relayed: bool) -> str:
        is_own = "instructions" in self.chosen or not (is_relayed or state.instructions)
        about = _ABOUT_THE_PAST if state.past and not is_own else None
        return "\n\n".join(filter(None, (self.instructions if is_own else None, state.instructions, about)))

    def prompt(self, state: DialogueState, relay: Relay | None = None) -> Prompted:
        """The instructions and the newest turn go whole, and beside the budget if they would fill it.

        The turns that a `relay` stands for are searched by, but left out.
        """

        def summary_of(session: Session) -> str:
            return self._given_summary(session) or self._summary(session.turns, state.speaker)

        passages = self.retriever.passages(state.without_summaries())
        if relay:
            # With nothing to remember, a client's request goes on as it came.
            state = state._replace(turns=state.turns[: -relay.turns], time=state.time if state.past else None)
        instructions, count, tokens = (
            self._instructions(state, is_relayed=bool(relay)),
            self.llm.count,
            self.prompt_tokens,
        )
        whole = count(instructions) + sum(count(turn.text) for turn in state.turns[-1:])
        if relay:
            tokens += whole
        elif whole + _FRAME_TOKENS > tokens:
            say_once("A prompt went over --prompt-tokens, so that a long message could be sent whole.")
            tokens += whole
        return chat_messages(state, instructions, tokens, count, passages, summary_of if self.sums_up else None)

    def summaries_read(self, state: DialogueState) -> list[tuple[int, str]]:
        """Found in the prompt, so that none is written only to be shown."""
        prompt, found = self.prompt(state).messages[0]["content"] if self.sums_up else "", []
        for number, session in enumerate(state.past, 1):
            written = self._summaries.get(tuple(transcript_lines(session.turns, state.speaker)))
            if (summary := self._given_summary(session) or written) and summary in prompt:
                found.append((number, summary))
        return found

    def score(self, states: Sequence[DialogueState], targets: Sequence[str]) -> list[Score]:
        pairs = zip(states, targets, strict=True)
        return [Score(*self.llm.loss(self.prompt(state).messages, target) or UNSCORED) for state, target in pairs]

    def _call(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        """With no seed, since nothing here is to be repeated."""
        endpoint, sent = cast("ServedLlm", self.llm), self._room.widened(request)
        shown: list[str] = []

        def tell(text: str) -> None:
            shown[:] = [text]
            if on_text:
                on_text(text)

        fields = {"max_tokens": sent.max_tokens, "temperature": sent.temperature}
        completion = endpoint.call(request.messages, fields, on_text=tell if on_text else None)
        if self._room.was_lacking(request, sent, completion) and not shown:
            return self._call(request, on_text)
        return completion

    def _complete(self, requests: list[Request]) -> list[Completion]:
        if self.is_remote:
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
                return list(threads.map(self._call, requests))
        sent = list(map(self._room.widened, requests))
        completions = self.llm.complete(sent)
        return (
            self._complete(requests) if any(map(self._room.was_lacking, requests, sent, completions)) else completions
        )

    def _request(self, prompt: Prompted, settings: Settings) -> Request:
        temperature = self.temperature if settings.temperature is None else settings.temperature
        most = settings.max_tokens or self.reply_tokens
        return Request(prompt.messages, most, temperature, random.getrandbits(31))

    def reply(
        self, states: Sequence[DialogueState], *, may_end: bool = True, on_text: OnText | None = None
    ) -> list[Reply]:
        """Replies come whole, so `on_text` is never told."""
        prompts = [self.prompt(state) for state in states]
        completions = self._complete([self._request(prompt, Settings()) for prompt in prompts])
        for outcome in {one.outcome for one in completions} - {"ok"}:
            where = " at --reply-tokens" if outcome == "truncated" else ""
            say_once(f"A reply of {self.llm.name} was {outcome}{where}.")
        texts = ("" if one.outcome == "refused" else one.text for one in completions)
        return [Reply(text, retrieved=best_first(one.read)[:LISTED]) for text, one in zip(texts, prompts, strict=True)]

    def answer(
        self, states: Sequence[DialogueState], settings: Settings, *, may_end: bool, on_text: OnText | None = None
    ) -> list[Answer]:
        prompts = [self.prompt(state, settings.relay) for state in states]
        if self.is_remote:
            tells = [partial(on_text, number) if on_text else None for number in range(len(states))]
            completions = [self._ask(prompt, settings, tell) for prompt, tell in zip(prompts, tells, strict=True)]
        else:
            completions = self._complete([self._request(prompt, settings) for prompt in prompts])
        if not (settings.relay or settings.max_tokens) and any(one.outcome == "truncated" for one in completions):
            say_once(f"A reply of {self.llm.name} was truncated at --reply-tokens.")
        warnings = () if settings.top_p is None else ("This model cannot act on top_p.",)
        return [self._answer(*pair)._replace(warnings=warnings) for pair in zip(completions, prompts, strict=True)]

    def _ask(self, prompt: Prompted, settings: Settings, on_text: Callable[[str], None] | None) -> Completion:
        if settings.relay:
            completion = self._relay(prompt, settings.relay, on_text)
        else:
            try:
                completion = self._call(self._request(prompt, settings), on_text)
            except LlmRefusal as error:
                # The request was of our making, not the client's.
                raise LlmTrouble(str(error)) from None
        if not completion.text and not completion.tool_calls:
            raise LlmTrouble(f"The endpoint's reply was empty.{_WHY_NO_TEXT.get(completion.outcome, '')}")
        return completion

    def _relay(self, prompt: Prompted, relay: Relay, on_text: Callable[[str], None] | None) -> Completion:
        own = {"max_tokens": self.reply_tokens, "temperature": self.temperature}
        chosen = {name: value for name, value in own.items() if name in self.chosen}
        return cast("ServedLlm", self.llm).call(joined(prompt.messages, relay.messages), chosen, relay.fields, on_text)

    def _answer(self, completion: Completion, prompted: Prompted) -> Answer:
        text, outcome, tokens, prompt, calls, _ = completion
        prompt = tokens - min(tokens, self.llm.count(text)) if prompt is None else prompt
        finish = _FINISHES.get(outcome, "tool_calls" if calls else "stop")
        read = best_first(prompted.read)
        return Answer(Reply(text, retrieved=read[:LISTED]), finish, prompt, tokens - prompt, calls, read=read)

    def _summary(self, turns: tuple[Turn, ...], me: str) -> str:
        lines = tuple(transcript_lines(turns, me))
        with self._summaries_in_use:
            summary = self._summaries.get(lines)
        if summary is None:
            fitting = Budget(self.prompt_tokens - 64, self.llm.count).newest(lines, may_cut=True)
            summary = self._complete([Request([{"role": "user", "content": _SUM_UP + "\n".join(fitting)}], 128)])[
                0
            ].text
            self._keep_summary(lines, summary)
        return summary

    def _keep_summary(self, lines: Sequence[str], summary: str) -> None:
        with self._summaries_in_use:
            self._summaries[tuple(lines)] = summary

    def summarize(self, state: DialogueState) -> str | None:
        return self._summary(state.turns, state.speaker) if self.sums_up and state.turns else None

    def read_past(self, state: DialogueState, shelf: Shelf) -> None:
        """Summaries are paid for, so the memory keeps them."""
        if not self.sums_up:
            return
        bare = {n: one for n, one in enumerate(state.past) if one.turns and not self._given_summary(one)}
        kept = shelf.take(list(bare))
        for number, session in bare.items():
            if summary := kept.get(number, Note()).summary:
                self._keep_summary(transcript_lines(session.turns, state.speaker), summary)
            else:
                shelf.put(number, Note(summary=self._summary(session.turns, state.speaker)))

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.name, self.llm.name, self.endpoint)).encode()).hexdigest()[:32]

    def forget_text(self) -> None:
        self.retriever.forget_text()
        with self._summaries_in_use:
            self._summaries.clear()
