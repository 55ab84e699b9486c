"""The flags of `parlai memory`, for ParlAI's parser or a plain one."""

from collections.abc import Mapping
from typing import Any

from parlai_internal.conversations.logs.options import LogOptions, add_log_flags
from parlai_internal.errors import UserError

DESCRIPTION = "List, show, search, forget, export or import users' stored sessions"
MEMORY_HELP = "A SQLite file or a postgresql:// URL. Default: memory.db in your data folder"
# The flags that each action takes, beside --memory.
_ACTIONS = {
    "list": ("user",),
    "show": ("user", "session", "time_zone"),
    "search": ("user", "query", "top", "retriever", "time_zone"),
    "set": ("user", "time_zone"),
    "forget": ("user", "session", "turn", "yes"),
    "export": ("user", "file"),
    "import": ("user", "file", "time_zone"),
}
_NEEDED = {
    "show": ("user",),
    "search": ("user", "query"),
    "set": ("user", "time_zone"),
    "forget": ("user",),
    "import": ("file",),
}


def add_flags(parser: Any) -> None:
    add = parser.add_argument_group("Memory").add_argument
    add("action", nargs="?", help=" | ".join(_ACTIONS))
    add("--memory", help=MEMORY_HELP)
    add("--user", help="Whose memory. Default, for list, export and import: everyone's")
    add("--session", type=int, help="A session's number, from show")
    add("--turn", type=int, help="A turn's number within --session")
    add("--file", help="A conversations file or, for import, a chat log. Default, for export: standard output")
    add("--query", help="What to search for")
    add("--top", type=int, help="How many turns to find. Default: 5")
    add("--retriever", help="hybrid, the default; lexical, which needs no download; or reranked")
    add("--time-zone", help="The user's, such as Europe/Paris. set and import store it; show and search only use it")
    add("--yes", type="bool", default=None, help="true: do not ask before forgetting a user")
    add_log_flags(parser)


def run(opt: Mapping[str, Any]) -> None:
    from parlai_internal.memory import actions

    action = opt["action"]
    if action not in _ACTIONS:
        raise UserError(f"Say what to do: parlai memory {'|'.join(_ACTIONS)}.")
    for flag in ("session", "turn", "file", "query", "top", "retriever", "time_zone"):
        if opt[flag] is not None and flag not in _ACTIONS[action]:
            raise UserError(f"--{flag.replace('_', '-')} does not apply to memory {action}.")
    for needed in _NEEDED.get(action, ()):
        if opt[needed] is None:
            raise UserError(f"memory {action} needs --{needed.replace('_', '-')}.")
    options = LogOptions.of(opt)
    if action != "import":
        options.allow_only((), f"memory {action}")
    reading = {"options": options} if action == "import" else {}
    actions.ACTIONS[action](opt["memory"], **{flag: opt[flag] for flag in _ACTIONS[action]}, **reading)
