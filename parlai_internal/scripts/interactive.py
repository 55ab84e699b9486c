"""`parlai interactive`: a chat of several sessions for our models, ParlAI's own for the rest."""

import uuid
from pathlib import Path
from typing import Any

from parlai.core.params import ParlaiParser
from parlai.core.script import register_script
from parlai.scripts import interactive as stock

from parlai_internal.compat.logs import quiet_unless
from parlai_internal.conversations.native import to_line
from parlai_internal.errors import UserError
from parlai_internal.files import replacing
from parlai_internal.scripts._shared import load_model, require_model, uses_our_model
from parlai_internal.tasks.chat.dialogue import Dialogue, read_relationship
from parlai_internal.tasks.chat.terminal import TerminalChat


@register_script("interactive", aliases=["i"])
class Interactive(stock.Interactive):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = super().setup_args()
        add = parser.add_argument_group("Multi-session chat").add_argument
        add("--relationship", help='Between you and the bot, such as Neighbors or "Patient and Doctor"')
        add("--role", help="Your side of the relationship. Default: the first")
        return parser

    def run(self) -> Any:
        opt = self.opt
        require_model(opt)
        if not uses_our_model(opt):
            return super().run()
        dialogue = Dialogue()
        dialogue.relate(opt["relationship"] and read_relationship(opt["relationship"]), opt["role"])
        name, outfile = f"chat-{uuid.uuid4().hex[:12]}", opt["outfile"]
        earlier = Path(outfile).read_bytes().rstrip() if outfile and Path(outfile).exists() else b""

        def record() -> None:
            conversation = dialogue.conversation(name)
            if outfile and conversation.sessions:
                with replacing(outfile) as file:
                    file.write(earlier + b"\n" * bool(earlier) + to_line(conversation).encode())

        with quiet_unless(opt["verbose"]):
            model = load_model(opt)
            if model.writes_summaries:
                raise UserError("A summariser does not chat. Give it to ReBot with --summarizer.")
            TerminalChat(model, dialogue, record).run()
        return None
