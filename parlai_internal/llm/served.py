"""A model behind an OpenAI-compatible endpoint."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

from parlai_internal.console import say_once
from parlai_internal.conversations.answers import Json
from parlai_internal.errors import UserError
from parlai_internal.llm.reading import read_stream, read_whole
from parlai_internal.llm.values import Completion, LlmRefusal, LlmTrouble, Messages, Request, estimated_tokens

KEY_VARIABLE = "OPENAI_API_KEY"
_CAUSE_CHARACTERS = 500
_BAD_REQUESTS = (400, 413, 422)
# Ours to choose, and so to do without. OpenAI's reasoning models refuse a temperature, and Gemini a seed.
_DISPENSABLE = ("temperature", "seed", "stream_options")


class ServedLlm:
    batches = False

    def __init__(self, name: str, endpoint: str, retries: int, timeout: float) -> None:
        self.name, self._key = name, os.environ.get(KEY_VARIABLE, "").strip()
        if not endpoint.startswith(("http://", "https://")) or "@" in urlsplit(endpoint).netloc:
            raise UserError(f"--endpoint is a URL such as http://localhost:8000/v1. A key goes in {KEY_VARIABLE}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UserError(f"{KEY_VARIABLE} holds a character that no key has.")
        # The client would log every request.
        for logger in ("openai", "httpx", "httpx2"):
            logging.getLogger(logger).setLevel(logging.WARNING)
        self._client = openai.OpenAI(
            base_url=endpoint, api_key=self._key or "none", max_retries=retries, timeout=timeout
        )
        self._completions = self._client.chat.completions
        self._refused: set[str] = set()

    @contextmanager
    def _explained(self, kinds: tuple[type[Exception], ...] = (openai.OpenAIError, ValueError)) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            status = getattr(error, "status_code", None)
            # Some servers repeat a key that they refuse.
            cause = _cause(error).replace(self._key, "***") if self._key else _cause(error)
            hint = f" Check {KEY_VARIABLE}." if isinstance(error, openai.AuthenticationError) else ""
            failed = f"answered {status}" if status else "failed"
            kind = LlmRefusal if status in _BAD_REQUESTS else LlmTrouble
            raise kind(f"The endpoint {failed}: {cause[:_CAUSE_CHARACTERS].rstrip('.')}.{hint}") from None

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        return [
            self.call(messages, {"max_tokens": most, "temperature": temperature, "seed": seed})
            for messages, most, temperature, seed in requests
        ]

    def call(
        self,
        messages: Sequence[Json],
        own: Json,
        given: Json | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Completion:
        """Our `own` fields are left out where the endpoint refuses them. Those `given` by a client never are."""
        streaming = {"stream_options": {"include_usage": True}} if on_text else {}
        with self._explained():
            answer = self._send(messages, {**own, **streaming}, given or {}, is_streamed=bool(on_text))
            if answer is None:
                return Completion("", "refused", 0)
            if not on_text:
                return read_whole(_as_json(answer), messages)
            # Not every server that is asked to stream does.
            if "json" in answer.response.headers.get("content-type", "").partition(";")[0]:
                return read_whole(self._whole(answer), messages)
        with answer:
            return read_stream(self._chunks(answer), messages, on_text)

    def _send(self, messages: Sequence[Json], own: Json, given: Json, *, is_streamed: bool) -> Any:
        """None if the endpoint's filter objects to the messages."""
        fields = {name: value for name, value in own.items() if name not in self._refused or name == "max_tokens"}
        fields |= given
        if "max_tokens" in fields and ("max_tokens" in self._refused or "max_completion_tokens" in fields):
            fields.setdefault("max_completion_tokens", fields.pop("max_tokens"))
        streams = {"stream": True} if is_streamed else {}
        try:
            return self._completions.create(model=self.name, messages=messages, extra_body=fields, **streams)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if error.code in ("content_filter", "content_policy_violation"):
                return None
            named = set(re.findall(r"\w+", f"{error.param} {_cause(error)}"))
            refused = {name for name in _DISPENSABLE if name in named and name in fields and name not in given}
            for name in refused - {"stream_options"}:
                say_once(f"The endpoint refuses a {name} from us, so none is sent.")
            # Most servers know only the old name, and OpenAI's newer models only the new.
            if "max_tokens" in fields and "max_completion_tokens" in named:
                refused.add("max_tokens")
            if not refused:
                raise
        self._refused |= refused
        return self._send(messages, own, given, is_streamed=is_streamed)

    # The client wraps none of its HTTP library's errors once a stream has begun.
    def _chunks(self, stream: Any) -> Iterator[Any]:
        with self._explained((Exception,)):
            yield from map(_as_json, stream)

    def _whole(self, stream: Any) -> Any:
        with self._explained((Exception,)), stream:
            return json.loads(stream.response.read())

    def continuation(self, tokens: Sequence[int], fields: Json) -> Iterator[str]:
        """The text so far, each time that it grows."""
        with self._explained():
            stream = self._client.completions.create(model=self.name, prompt=tokens, stream=True, extra_body=fields)
        text, has_ended = "", False
        with stream, self._explained((KeyError, TypeError, ValueError)):
            for choice in (choice for chunk in self._chunks(stream) for choice in chunk["choices"]):
                has_ended = has_ended or bool(choice.get("finish_reason"))
                yield (text := text + choice["text"])
            if not has_ended:
                raise ValueError("its reply broke off")

    def flags(self, texts: Sequence[str]) -> bool:
        """Whether the endpoint's moderation objects to any of them."""
        with self._explained():
            results = getattr(self._client.moderations.create(input=list(texts)), "results", None)
            if not results:
                raise ValueError("its answer is not a moderation result")
        return any(result.flagged for result in results)

    def count(self, text: str) -> int:
        return estimated_tokens(text)

    def loss(self, messages: Messages, reply: str) -> None:
        """Chat completions give probabilities only for what the model itself wrote."""


def _as_json(answer: Any) -> Any:
    return answer.to_dict(warnings=False) if isinstance(answer, openai.BaseModel) else answer


def _cause(error: Exception) -> str:
    """On one line. Each server wraps its message in its own way."""
    body = getattr(error, "body", None) or error
    body = body[0] if isinstance(body, list) else body
    for wrapper in ("error", "message"):
        body = body.get(wrapper) or body if isinstance(body, dict) else body
    return " ".join(str(body).split()) or type(error).__name__
