"""What a client of the server may ask of one reply, and what it is told beside the text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from parlai_internal.conversations.values import Reply, Retrieved

Json = Mapping[str, Any]


class Relay(NamedTuple):
    """A client's request in OpenAI's form, for an endpoint. `messages` stand for the state's last `turns`."""

    messages: Sequence[Json]
    turns: int
    fields: Json


class Settings(NamedTuple):
    """None leaves the model's own. A model that runs here gets the first four, and an endpoint the `relay`."""

    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: tuple[str, ...] = ()
    relay: Relay | None = None


class Answer(NamedTuple):
    """`finish` is OpenAI's finish reason. Each of the `warnings` names something that was asked and not done.

    `read` is all the passages of which the reply lists the best.
    """

    reply: Reply
    finish: str = "stop"
    prompt_tokens: int = 0
    reply_tokens: int = 0
    tool_calls: Sequence[Json] = ()
    warnings: tuple[str, ...] = ()
    read: tuple[Retrieved, ...] = ()

    def saying(self, text: str) -> "Answer":
        return self._replace(reply=self.reply._replace(text=text))


def before_stop(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def surely_before_stop(so_far: str, stops: Sequence[str]) -> str:
    """Of a reply that is being written, whose end may be the start of a stop."""
    text = before_stop(so_far, stops)
    begun = (length for stop in stops for length in range(1, len(stop)) if text.endswith(stop[:length]))
    return text[: len(text) - max(begun, default=0)].rstrip()
