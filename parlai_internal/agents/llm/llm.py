"""`-m llm`: a prompted language model that is given the past. It is not trained."""

import hashlib
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cachetools import LRUCache
from parlai.core.agents import Agent
from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.torch_generator_agent import PPLMetric

from parlai_internal.agents.history import StateHistory
from parlai_internal.agents.llm.prompting import Budget, chat_messages, transcript_lines
from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Reply, Session, Turn
from parlai_internal.conversations.notes import Note, Shelf
from parlai_internal.errors import UserError
from parlai_internal.llm import Completion, Llm, Request, open_llm

_INSTRUCTIONS = (
    "You are one of two people who chat from time to time. Write only your next message, in one or two natural "
    "sentences. Draw on your earlier sessions where that fits."
)
_SUM_UP = "Sum up this chat in two sentences. Keep names and facts, and who they are about.\n\n"
_REQUESTS_AT_ONCE = 4
_SUMMARIES_KEPT = 8192


def add_llm_flags(add: Callable[..., object]) -> None:
    add("--llm", help="A Hugging Face name or folder or, with --endpoint, the server's name for a model")
    add("--endpoint", help="An OpenAI-compatible URL, such as http://localhost:8000/v1. Its key: OPENAI_API_KEY")
    add("--past-as", choices=("turns", "summaries"), default="turns", help="How the LLM is given the past")
    add("--prompt-tokens", type=int, default=2048, help="The budget for the LLM's whole prompt")


class LlmAgent(Agent):
    name = "llm"
    writes_summaries = False

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        add = parser.add_argument_group("Prompted LLM").add_argument
        add_llm_flags(add)
        add("--instructions", default=_INSTRUCTIONS, help="How the system message begins")
        add("--reply-tokens", type=int, default=96, help="Most tokens in a reply")
        add("--inference", default="greedy", help="greedy and beam take the likeliest token; anything else samples")
        add("--temperature", type=float, default=0.7, help="When sampling")
        add("--skip-generation", type="bool", default=False, help="Only score the targets")
        return parser

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(opt, shared)
        if not opt.get("llm"):
            raise UserError("-m llm needs --llm, such as --llm HuggingFaceTB/SmolLM2-360M-Instruct.")
        for key, least in (("prompt_tokens", 192), ("reply_tokens", 1), ("temperature", 0)):
            if not opt[key] >= least:
                raise UserError(f"--{key.replace('_', '-')} {opt[key]}: must be at least {least}.")
        self.id, self.skip_generation, self._history = self.name, opt["skip_generation"], StateHistory()
        self._llm: Llm = shared["llm"] if shared else open_llm(opt["llm"], opt.get("endpoint"))
        self._summaries: LRUCache[tuple[str, ...], str] = shared["summaries"] if shared else LRUCache(_SUMMARIES_KEPT)

    def share(self) -> dict[str, Any]:
        return super().share() | {"llm": self._llm, "summaries": self._summaries}

    def reset(self) -> None:
        super().reset()
        self._history.reset()

    def observe(self, observation: Message) -> Message:
        if observation.get("wants_summary"):
            raise UserError("-m llm needs a task of replies, not summaries.")
        self._history.update_history(observation)
        self.observation = Message({**observation, "state": self._history.state})
        return self.observation

    def self_observe(self, own: Message) -> None:
        if (self.observation or {}).get("episode_done"):
            self._history.reset()
        elif said := [*(self.observation or {}).get("eval_labels", ()), own.get("text")][0]:
            self._history.add_reply(said)

    def act(self) -> Message:
        (own,) = self.batch_act([self.observation])
        self.self_observe(own)
        return own

    def batch_act(self, observations: Sequence[Message]) -> list[Message]:
        acts = [Message(id=self.id, episode_done=False) for _ in observations]
        asked = [(act, one) for act, one in zip(acts, observations, strict=True) if not one.is_padding()]
        for act, one in asked:
            labels = one.get("eval_labels") or one.get("labels")
            if labels and (loss := self._llm.loss(self._messages(one["state"]), labels[0])):
                act["metrics"] = {"ppl": PPLMetric(*loss)}
        if not self.skip_generation:
            for (act, _), reply in zip(asked, self.reply([one["state"] for _, one in asked]), strict=True):
                act["text"] = reply.text
        return acts

    def _messages(self, state: DialogueState) -> list[dict[str, str]]:
        def summary_of(session: Session) -> str | None:
            wanted = self.opt["past_as"] == "summaries"
            return (session.summary or self._summary(session.turns, state.speaker)) if wanted else None

        return chat_messages(state, self.opt["instructions"], self.opt["prompt_tokens"], self._llm.count, summary_of)

    def _complete(self, requests: list[Request]) -> list[Completion]:
        if self._llm.batches:
            return self._llm.complete(requests)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            return list(threads.map(lambda request: self._llm.complete([request])[0], requests))

    def reply(
        self,
        states: Sequence[DialogueState],
        *,
        may_end: bool = True,
        on_text: Callable[[int, str], None] | None = None,
    ) -> list[Reply]:
        """Replies come whole, so `on_text` is never told."""
        opt = self.opt
        temperature = 0.0 if opt["inference"] in ("greedy", "beam") else opt["temperature"]
        requests = [
            Request(self._messages(one), opt["reply_tokens"], temperature, random.getrandbits(31)) for one in states
        ]
        completions = self._complete(requests)
        for outcome in {one.outcome for one in completions} - {"ok"}:
            say_once(f"A reply of {opt['llm']} was {outcome}{' at --reply-tokens' * (outcome == 'truncated')}.")
        return [Reply(one.text) for one in completions]

    def _summary(self, turns: tuple[Turn, ...], me: str) -> str:
        lines = tuple(transcript_lines(turns, me))
        if lines not in self._summaries:
            fitting = Budget(self.opt["prompt_tokens"] - 64, self._llm.count).newest(lines, may_cut=True)
            request = Request([{"role": "user", "content": _SUM_UP + "\n".join(fitting)}], 128)
            self._summaries[lines] = self._llm.complete([request])[0].text
        return self._summaries[lines]

    def summarize(self, state: DialogueState) -> str | None:
        wanted = self.opt["past_as"] == "summaries" and state.turns
        return self._summary(state.turns, state.speaker) if wanted else None

    def read_past(self, state: DialogueState, shelf: Shelf) -> None:
        """Summaries are paid for, so the memory keeps them."""
        if self.opt["past_as"] != "summaries":
            return
        bare = {n: one for n, one in enumerate(state.past) if one.turns and not one.summary}
        kept = shelf.take(list(bare))
        for number, session in bare.items():
            if summary := kept.get(number, Note()).summary:
                self._summaries[tuple(transcript_lines(session.turns, state.speaker))] = summary
            else:
                shelf.put(number, Note(summary=self._summary(session.turns, state.speaker)))

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.name, self.opt["llm"], self.opt.get("endpoint"))).encode()).hexdigest()[:32]

    def forget_text(self) -> None:
        self._summaries.clear()
