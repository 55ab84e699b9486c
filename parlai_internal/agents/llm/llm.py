"""`-m llm`: a prompted language model that is given the past. It is not trained."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from parlai.core.agents import Agent
from parlai.core.message import Message
from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.torch_generator_agent import PPLMetric

from parlai_internal.agents.history import StateHistory
from parlai_internal.agents.llm.model import PromptedModel
from parlai_internal.agents.options import add_retriever_flag, require_at_least, with_defaults
from parlai_internal.agents.stock_flags import EVERYDAY
from parlai_internal.compat.help import shorten_help
from parlai_internal.conversations.model import Kind, require_kind
from parlai_internal.errors import UserError
from parlai_internal.llm import open_llm
from parlai_internal.retrieval.search import Search

_INSTRUCTIONS = (
    "You are one of two people who chat from time to time. Write only your next message, in one or two natural "
    "sentences. Draw on your earlier sessions where that fits."
)


def add_llm_flags(add: Callable[..., object]) -> None:
    add("--llm", help="A Hugging Face name or folder or, with --endpoint, the server's name for a model")
    add("--endpoint", help="An OpenAI-compatible URL, such as http://localhost:8000/v1. Its key: OPENAI_API_KEY")
    add("--past-as", choices=("turns", "summaries"), default="turns", help="How the LLM is given the past")
    add("--prompt-tokens", type=int, default=2048, help="The budget for the LLM's whole prompt")
    add_retriever_flag(add)


class LlmAgent(Agent):
    name = "llm"

    @classmethod
    def add_cmdline_args(cls, parser: ParlaiParser, partial_opt: Opt | None = None) -> ParlaiParser:
        add = parser.add_argument_group("Prompted LLM").add_argument
        add_llm_flags(add)
        add("--summaries", choices=("gold", "none"), default="gold", help="none: ignore the corpus's summaries")
        add("--instructions", default=_INSTRUCTIONS, help="How the system message begins")
        add("--reply-tokens", type=int, default=96, help="Most tokens in a reply")
        add("--inference", default="greedy", help="greedy and beam take the likeliest token; anything else samples")
        add("--temperature", type=float, default=0.7, help="When sampling")
        add("--skip-generation", type="bool", default=False, help="Only score the targets")
        add("--no-cuda", action="store_true", help="Run a local LLM on the CPU")
        add("-gpu", "--gpu", type=int, default=-1, help="The GPU for a local LLM")
        shorten_help(parser, {key: EVERYDAY[key] for key in ("task", "datatype", "model", "verbose")}, refused=())
        return parser

    @staticmethod
    def run_training(opt: Opt, *, in_processes: bool) -> NoReturn:
        raise UserError("-m llm is prompted, not trained. Use it in compare, interactive or serve.")

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        super().__init__(with_defaults(opt, type(self)), shared)
        self.id, self.skip_generation, self._history = self.name, self.opt["skip_generation"], StateHistory()
        self.core: PromptedModel = shared["core"] if shared else self._compose(self.opt)

    def _compose(self, opt: Opt) -> PromptedModel:
        if not opt["llm"]:
            raise UserError("-m llm needs --llm, such as --llm HuggingFaceTB/SmolLM2-360M-Instruct.")
        require_at_least(opt, prompt_tokens=192, reply_tokens=1, temperature=0)
        given, sums_up = opt["override"], opt["past_as"] == "summaries"
        # A server also searches the memory with it.
        if sums_up and "retriever" in given and "port" not in opt:
            raise UserError("--retriever does not apply to --past-as summaries.")
        flags = {"instructions": "instructions", "reply_tokens": "max_tokens", "inference": "temperature"}
        chosen = {setting for key, setting in (flags | {"temperature": "temperature"}).items() if key in given}
        samples = opt["inference"] not in ("greedy", "beam") or ("temperature" in given and "inference" not in given)
        return PromptedModel(
            llm=open_llm(opt["llm"], opt["endpoint"], no_cuda=opt["no_cuda"], gpu=opt["gpu"]),
            **{key: opt[key] for key in ("endpoint", "instructions", "prompt_tokens", "reply_tokens")},
            temperature=opt["temperature"] if samples else 0.0,
            chosen=frozenset(chosen),
            search=None if sums_up else Search(opt["retriever"]),
            reads_summaries=opt["summaries"] == "gold",
        )

    def share(self) -> dict[str, Any]:
        return super().share() | {"core": self.core}

    def reset(self) -> None:
        super().reset()
        self._history.reset()

    def observe(self, observation: Message) -> Message:
        require_kind(self.core, observation.get("kind", Kind.REPLIES))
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
            if labels and (score := self.core.score([one["state"]], labels[:1])[0]).tokens:
                act["metrics"] = {"ppl": PPLMetric(*score)}
        if not self.skip_generation:
            for (act, _), reply in zip(asked, self.core.reply([one["state"] for _, one in asked]), strict=True):
                act["text"] = reply.text
                if reply.retrieved:
                    act["retrieved"] = reply.retrieved
        return acts
