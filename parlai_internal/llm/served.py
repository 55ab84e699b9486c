"""A model behind an OpenAI-compatible endpoint."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

from parlai_internal.errors import UserError, first_line
from parlai_internal.llm.values import Completion, LlmTrouble, Messages, Request, estimated_tokens

KEY_VARIABLE = "OPENAI_API_KEY"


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
        self._length_field = "max_tokens"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (openai.OpenAIError, ValueError) as error:
            # Some servers repeat a key that they refuse.
            cause = first_line(Exception(str(error).replace(self._key, "***") if self._key else error)).rstrip(".")
            hint = f" Check {KEY_VARIABLE}." if isinstance(error, openai.AuthenticationError) else ""
            raise LlmTrouble(f"The endpoint failed: {cause}.{hint}") from None

    def complete(self, requests: Sequence[Request]) -> list[Completion]:
        with self._explained():
            return [self._complete(request) for request in requests]

    def _complete(self, request: Request) -> Completion:
        field = self._length_field
        options: dict[str, Any] = {"messages": request.messages, "temperature": request.temperature}
        try:
            answer = self._client.chat.completions.create(
                model=self.name, seed=request.seed, **options, **{field: request.max_tokens}
            )
        except openai.BadRequestError as error:
            if error.code in ("content_filter", "content_policy_violation"):
                return Completion("", "refused", 0)
            # Most servers know only the old name, and OpenAI's newer models only the new.
            if field != "max_tokens" or "max_completion_tokens" not in error.message:
                raise
            self._length_field = "max_completion_tokens"
            return self._complete(request)
        if not getattr(answer, "choices", None) or not answer.choices[0].message:
            raise ValueError("its answer is not a chat completion")
        choice = answer.choices[0]
        text = (choice.message.content or "").encode(errors="replace").decode().strip()
        counted = answer.usage and answer.usage.total_tokens
        tokens = counted or sum(map(estimated_tokens, [text, *(one["content"] for one in request.messages)]))
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return Completion("", "refused", tokens)
        return Completion(text, "truncated" if choice.finish_reason == "length" else "ok" if text else "empty", tokens)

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
