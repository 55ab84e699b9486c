"""The flags and the model that `interactive` and `serve` share."""

from collections.abc import Callable

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.compat.shipped import CHAT_MODEL
from parlai_internal.conversations.model import Kind, Model
from parlai_internal.errors import UserError
from parlai_internal.memory.command import MEMORY_HELP
from parlai_internal.models.composed import ComposedModel
from parlai_internal.safety import open_filter
from parlai_internal.scripts._shared import load_model


def add_chat_flags(parser: ParlaiParser) -> Callable[..., object]:
    add = parser.add_argument_group("Multi-session chat").add_argument
    add("--memory", help=MEMORY_HELP)
    add("--filter", help='Hold back offensive replies: "words", a file of phrases, or a Hugging Face classifier')
    add("--filter-label", default="toxic", help="The classifier's label for what to hold back")
    add("--endpoint", help="An OpenAI-compatible URL, such as vLLM's, that runs this model once it is exported")
    add("--llm", help="With --endpoint, the server's name for the model")
    parser.set_defaults(default_model_file=CHAT_MODEL)
    return add


def load_chat_model(opt: Opt) -> tuple[Model, Callable[[str], bool] | None]:
    offends = open_filter(opt["filter"], opt["filter_label"], opt["datapath"]) if opt["filter"] else None
    model = load_model(opt)
    if model.kind is Kind.SUMMARIES:
        raise UserError("A summariser does not chat. Give it to ReBot with --summarizer.")
    if isinstance(model, ComposedModel) and opt["endpoint"]:
        from parlai_internal.agents.remote import write_at

        write_at(model, opt["endpoint"], opt["llm"])
    elif isinstance(model, ComposedModel) and opt["llm"]:
        raise UserError("--llm needs -m llm, or --endpoint.")
    return model, offends
