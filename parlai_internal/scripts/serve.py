"""`parlai serve`: the chat page and the HTTP API."""

from pathlib import Path

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.agents.options import add_retriever_flag
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.errors import UserError
from parlai_internal.scripts._chatting import add_chat_flags, load_chat_model
from parlai_internal.scripts._shared import require_model, uses_our_model


@register_script("serve")
class Serve(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = ParlaiParser(True, True, "Serve a chat page and an HTTP API that remember each user")
        add = add_chat_flags(parser)
        add("--host", default="127.0.0.1", help="Any address but loopback needs a key in PARLAI_SERVE_KEY")
        add("--port", type=int, default=8000, help="0: any free one")
        add("--idle-minutes", type=float, default=30.0, help="Silence after which a session is over")
        add("--max-batch", type=int, help="Most replies written at once. Default: 16, or no limit for an endpoint")
        add("--max-queue", type=int, default=128, help="Most requests waiting for a reply; more are refused")
        add("--time-zone", help="For users who have set none, such as Europe/Paris. Default: this machine's")
        add_retriever_flag(add)
        parser.set_params(interactive_mode=True)
        return parser

    def run(self) -> None:
        from parlai_internal.memory.batching import BatchingSpeaker
        from parlai_internal.memory.store import MemoryStore
        from parlai_internal.web.chat.app import chat_app
        from parlai_internal.web.chat.service import ChatService
        from parlai_internal.web.keys import server_key
        from parlai_internal.web.running import listen, run

        opt = self.opt
        require_model(opt)
        if not uses_our_model(opt):
            raise UserError("serve needs one of this package's models. To start from this one, use --backbone.")
        for flag in ("idle_minutes", "max_batch", "max_queue"):
            if opt[flag] is not None and not opt[flag] > 0:
                raise UserError(f"--{flag.replace('_', '-')} {opt[flag]}: must be above 0.")
        # Unless the flag is given, a saved model has its own.
        key, retriever = server_key(opt["host"]), opt["override"].get("retriever")
        with (
            listen(opt["host"], opt["port"]) as socket,
            MemoryStore(opt["memory"], is_served=True, default_zone=opt["time_zone"]) as store,
            quiet_unless(opt["verbose"]),
        ):
            model, offends = load_chat_model(opt)
            path = Path(opt["model_file"] or model.name).resolve()
            name = path.parent.name if path.name == "model" else path.name
            speaker = BatchingSpeaker(model, store, offends, opt["max_batch"], retriever)
            with ChatService(name, speaker, store, opt["idle_minutes"], opt["max_queue"]) as service:
                run(
                    chat_app(service, key),
                    socket,
                    f"Serving {name} at {{url}} with the memory in {store.database.name}.",
                )
