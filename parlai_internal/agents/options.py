"""An agent class's flags: their defaults, and how a message names one."""

from collections.abc import Callable
from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.errors import UserError
from parlai_internal.retrieval import RETRIEVERS


def flag(key: str, value: object) -> str:
    """As it would be typed."""
    return f"--{key.replace('_', '-')} {str(value).lower() if isinstance(value, bool) else value}"


def add_retriever_flag(add: Callable[..., object]) -> None:
    add("--retriever", choices=RETRIEVERS, default=RETRIEVERS[0], help="How the past is searched. lexical: no download")


def require_at_least(opt: Opt, **least: float) -> None:
    for key, bound in least.items():
        if not opt[key] >= bound:
            raise UserError(f"{flag(key, opt[key])}: must be at least {bound}.")


def defaults_of(agent: Any) -> dict[str, Any]:
    parser = agent.add_cmdline_args(ParlaiParser(True, True))
    return {action.dest: parser.get_default(action.dest) for action in parser._actions if action.dest != "help"}


def with_defaults(opt: Opt, agent: type) -> Opt:
    """ParlAI's Python API passes only what was saved, which leaves out the flags of a command and any newer ones."""
    return Opt(defaults_of(agent) | {"datatype": "valid", "override": {}} | dict(opt))
