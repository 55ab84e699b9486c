"""`parlai interactive`: a chat of several sessions for our models, ParlAI's own for the rest."""

import math
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from parlai.core.params import ParlaiParser
from parlai.core.script import register_script
from parlai.scripts import interactive as stock

from parlai_internal.compat.logs import quiet_unless
from parlai_internal.console import say
from parlai_internal.conversations import Conversation
from parlai_internal.conversations.native import to_line
from parlai_internal.errors import UserError
from parlai_internal.files import replacing
from parlai_internal.scripts._chatting import add_chat_flags, load_chat_model
from parlai_internal.scripts._shared import require_model, uses_our_model


@register_script("interactive", aliases=["i"])
class Interactive(stock.Interactive):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = super().setup_args()
        add = add_chat_flags(parser)
        add("--user", help="Whose memory to go on from and add to. Without it nothing is stored")
        add("--relationship", help='Between you and the bot, such as Neighbors or "Patient and Doctor"')
        add("--role", help="Your side of the relationship. Default: the first")
        add("--time-zone", help="Yours, such as Europe/Paris. Default: the one stored for --user, or this machine's")
        return parser

    def run(self) -> Any:
        opt = self.opt
        require_model(opt)
        if uses_our_model(opt):
            with quiet_unless(opt["verbose"]):
                return self._chat()
        for flag in ("user", "memory", "filter", "time_zone", "endpoint", "llm"):
            if opt[flag] is not None:
                typed = f"--{flag.replace('_', '-')}"
                raise UserError(f"{typed} needs one of this package's models. To start from this one, use --backbone.")
        return super().run()

    def _chat(self) -> None:
        from parlai_internal.memory.chat import Chat
        from parlai_internal.memory.speaker import Speaker
        from parlai_internal.memory.store import NOWHERE, MemoryStore, check_user
        from parlai_internal.tasks.chat.terminal import TerminalChat

        opt, is_stored = self.opt, self.opt["user"] is not None
        if is_stored and opt["outfile"]:
            raise UserError("With --user the chat is stored already. To write it out, use parlai memory export.")
        user = check_user(opt["user"]) if is_stored else f"chat-{uuid.uuid4().hex[:12]}"
        with MemoryStore(opt["memory"] if is_stored else NOWHERE, default_zone=opt["time_zone"]) as store:
            model, offends = load_chat_model(opt)
            chat = Chat(Speaker(model, store, offends), store, user, idle_minutes=math.inf)
            if opt["time_zone"]:
                chat.set_time_zone(opt["time_zone"])
            if store.read(user).current.turns or opt["relationship"] or opt["role"]:
                chat.new_session(None, opt["relationship"], opt["role"])
            if is_stored:
                say(f"The memory of {user} is in {store.database.name}.")
            else:
                kept = f"The chat goes to {opt['outfile']}, but no memory" if opt["outfile"] else "Nothing"
                say(f"{kept} is stored. With --user ID the bot remembers you next time.")
            TerminalChat(chat, _recorder(opt["outfile"], lambda: store.read(user).conversation())).run()


def _recorder(outfile: str | None, conversation: Callable[[], Conversation]) -> Callable[[], None]:
    earlier = Path(outfile).read_bytes().rstrip() if outfile and Path(outfile).exists() else b""

    def record() -> None:
        if outfile:
            chat = conversation()
            chat = chat._replace(sessions=tuple(session for session in chat.sessions if session.turns))
            with replacing(outfile) as file:
                file.write(earlier + b"\n" if earlier else b"")
                file.write(to_line(chat).encode() if chat.sessions else b"")

    return record
