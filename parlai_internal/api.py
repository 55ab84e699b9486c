"""The Python API. Nothing else in the package is public."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any, Protocol

from parlai_internal import compat
from parlai_internal.agents.base import MultiSessionAgent
from parlai_internal.agents.loading import is_saved_model, open_model
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.conversations import DialogueState, Gap, Reply, Session, Turn
from parlai_internal.errors import UserError

__all__ = ["DialogueState", "Gap", "Model", "Reply", "Session", "Turn", "UserError", "load_model"]


class Model(Protocol):
    def reply(self, states: Sequence[DialogueState], *, may_end: bool = True) -> list[Reply]:
        """The next turn in each state. ReBot ends a session only if `may_end`."""

    def summarize(self, state: DialogueState) -> str | None:
        """The current session's summary, or None from a model that writes none."""


def load_model(path: str | PathLike[str], **options: Any) -> Model:
    """A saved model. `options` are its flags, with underscores, as in `beam_size=10`."""
    compat.install()
    file = fspath(path)
    if not is_saved_model(file):
        raise UserError(f"{file} is not a saved model with its .opt file beside it.")
    with quiet_unless(False):
        model = open_model(model_file=file, **options)
    if not isinstance(model, MultiSessionAgent):
        raise UserError(f"{file} is one of ParlAI's own models. To start from it, use --backbone.")
    return model
