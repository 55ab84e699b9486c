"""Models that think before they reply: their thoughts are no part of the reply, but are paid for from its budget."""

import re

from parlai_internal.console import say_once
from parlai_internal.llm.values import Completion, Request

THINKING_TOKENS = 4096

OPENING, CLOSING = "<think>", "</think>"
_THOUGHTS = re.compile(r"\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
# Some templates write the opening tag themselves. A tag in quotes is only being talked about.
_UNOPENED_THOUGHTS = re.compile(r"""(?:(?!<think>).)*?(?<![`'"])</think>""", re.DOTALL)


def without_thoughts(text: str, *, is_streamed: bool = False) -> str:
    """Of a stream, each result begins with the one before."""
    thoughts = _THOUGHTS.match(text) or (None if is_streamed else _UNOPENED_THOUGHTS.match(text))
    if thoughts:
        return text[thoughts.end() :].strip()
    return "" if is_streamed and OPENING.startswith(text.strip()) else text.strip()


class ThinkingRoom:
    """Tokens beyond a request's own, from the first time that thinking cuts a reply short."""

    def __init__(self) -> None:
        self._tokens = 0

    def widened(self, request: Request) -> Request:
        return request._replace(max_tokens=request.max_tokens + self._tokens)

    def was_lacking(self, request: Request, sent: Request, completion: Completion) -> bool:
        """Whether to ask again, with the room that there now is."""
        if sent != request or completion.outcome != "truncated" or not completion.has_thought:
            return False
        say_once(f"The LLM thinks before it replies, so each call may take {THINKING_TOKENS:,} tokens more.")
        self._tokens = THINKING_TOKENS
        return True
