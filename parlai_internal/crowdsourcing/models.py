"""The models of a study, each as something that replies to a `DialogueState`."""

from collections.abc import Sequence

from parlai.core.agents import Agent
from parlai.core.opt import Opt

from parlai_internal.conversations import DialogueState, Reply
from parlai_internal.conversations.values import SILENCE
from parlai_internal.crowdsourcing.study import REFERENCE, Study
from parlai_internal.evaluation.contestants import Contestant, located, parse_models
from parlai_internal.tasks.chat.dialogue import Responder


def contestants(study: Study, datapath: str) -> dict[str, Contestant]:
    options = dict(Opt.load_init(study.decoding)) if study.decoding else {}
    sources = {name: source for name, source in study.models.items() if source != REFERENCE}
    return {name: Contestant(name, located(source, datapath), options) for name, source in sources.items()}


def named_sources(models: str, datapath: str) -> dict[str, str]:
    """`--models` as a study file would have it."""
    entries = [entry.strip() for entry in models.split(",")]
    references = [entry for entry in entries if entry.rpartition("=")[2] == REFERENCE]
    others = ",".join(entry for entry in entries if entry not in references)
    named = {one.name: one.source for one in parse_models(others, {}, None, datapath)} if others else {}
    return named | {entry.partition("=")[0]: REFERENCE for entry in references}


def responder(agent: Agent) -> Responder:
    return agent if isinstance(agent, Responder) else StockResponder(agent)


class StockResponder:
    """One of ParlAI's own models, given the past as lines before the context. It cuts the oldest itself."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def reply(self, states: Sequence[DialogueState], *, may_end: bool = True) -> list[Reply]:
        return [self._reply(state) for state in states]

    def _reply(self, state: DialogueState) -> Reply:
        past = [turn.text for session in state.past for turn in session.turns]
        context = [turn.text for turn in state.turns] or [SILENCE]
        self._agent.reset()
        self._agent.observe({"text": "\n".join(past + context), "episode_done": True})
        return Reply(self._agent.act().get("text") or "")

    def summarize(self, state: DialogueState) -> str | None:
        return None
