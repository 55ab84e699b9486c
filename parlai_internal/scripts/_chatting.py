"""The flags and the model that `interactive` and `serve` share."""

from collections.abc import Callable

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.conversations.model import Kind, Model
from parlai_internal.errors import UserError
from parlai_internal.safety import open_filter
from parlai_internal.scripts._shared import load_model

MEMORY_HELP = "A SQLite file or a postgresql:// URL. Default: memory.db in your data folder"


def add_chat_flags(parser: ParlaiParser) -> Callable[..., object]:
    add = parser.add_argument_group("Multi-session chat").add_argument
    add("--memory", help=MEMORY_HELP)
    add("--filter", help='Hold back offensive replies: "words", a file of phrases, or a Hugging Face classifier')
    add("--filter-label", default="toxic", help="The classifier's label for what to hold back")
    return add


def load_chat_model(opt: Opt) -> tuple[Model, Callable[[str], bool] | None]:
    offends = open_filter(opt["filter"], opt["filter_label"], opt["datapath"]) if opt["filter"] else None
    model = load_model(opt)
    if model.kind is Kind.SUMMARIES:
        raise UserError("A summariser does not chat. Give it to ReBot with --summarizer.")
    return model, offends
