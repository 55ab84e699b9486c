"""OpenAI's chat completions, with `user` choosing a memory."""

import hashlib
import json
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, Field

from parlai_internal.conversations import DialogueState, Turn
from parlai_internal.errors import UserError
from parlai_internal.memory.chat import Incoming, check_text
from parlai_internal.memory.records import Memory, StoredSession, StoredTurn
from parlai_internal.memory.speaker import Question
from parlai_internal.web.chat.service import ChatService, Listener
from parlai_internal.web.keys import require_key

_MAX_MESSAGES = 5000


class Part(BaseModel):
    type: Literal["text"]
    text: str


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[Part] | str | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class Completion(BaseModel):
    """Decoding is set when the server starts, so other fields are accepted and have no effect."""

    messages: list[ChatMessage] = Field(max_length=_MAX_MESSAGES)
    user: str | None = None
    stream: bool | None = None
    n: Literal[1] | None = None


def _transcript(messages: Sequence[ChatMessage]) -> list[Incoming]:
    """Each turn is known by a hash of the transcript up to it."""
    digest, turns = hashlib.sha256(), []
    spoken = [message for message in messages if message.role in ("user", "assistant")]
    if not spoken or spoken[-1].role != "user" or not spoken[-1].text.strip():
        raise UserError('messages: the last must have the role "user", and some text.')
    for message in spoken:
        if message.text.strip():
            text = check_text(message.text)
            digest.update(json.dumps([message.role, text]).encode())
            turns.append(Incoming(text, f"said:{digest.hexdigest()[:32]}", by_bot=message.role == "assistant"))
    return turns


def _what_is_new(turns: list[Incoming], memory: Memory, session: StoredSession) -> list[Incoming] | StoredTurn:
    if not memory.has_turns:
        return turns
    start = max((number + 1 for number, turn in enumerate(turns) if turn.by_bot), default=0)
    asked = [turn for turn in session.turns if turn.speaker != memory.bot]
    # Some clients send only the newest message. Such a one is a retry only if nothing has come between.
    stored = {turn.request: turn for turn in (asked if start else asked[-1:])}
    if turns[-1].request in stored:
        return stored[turns[-1].request]
    seen = (number + 1 for number, turn in enumerate(turns) if turn.request in stored)
    return turns[max(start, max(seen, default=0)) :]


def openai_routes(service: ChatService, key: str | None) -> APIRouter:
    router, started = APIRouter(), int(time.time())

    def answer(user: str | None, turns: list[Incoming], request: str | None, tell: Listener) -> str:
        if user is None:
            state = DialogueState(turns=tuple(Turn("B" if turn.by_bot else "A", turn.text) for turn in turns))
            return service.speaker.answer(Question(state, on_text=tell)).text
        if request:
            turns = [*turns[:-1], turns[-1]._replace(request=request)]
        return service.chat(user).exchange(partial(_what_is_new, turns), request=request, on_text=tell).reply.text

    @router.get("/models")
    async def models(request: Request) -> dict[str, Any]:
        require_key(request, key)
        model = {"id": service.model_name, "object": "model", "created": started, "owned_by": "parlai_internal"}
        return {"object": "list", "data": [model]}

    @router.post("/chat/completions")
    async def complete(
        request: Request, asked: Completion, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
    ) -> Any:
        require_key(request, key, asked.user)
        work = partial(answer, asked.user, _transcript(asked.messages), idempotency_key and f"id:{idempotency_key}")
        job = service.start(work, streamed=bool(asked.stream))
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": service.model_name}
        if not asked.stream:
            message = {"role": "assistant", "content": await job.outcome}
            return head | {
                "object": "chat.completion",
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            }
        role = iter([{"role": "assistant"}])

        def chunk(text: str | None) -> dict[str, Any]:
            delta = {} if text is None else next(role, {}) | {"content": text}
            choice = {"index": 0, "delta": delta, "finish_reason": "stop" if text is None else None}
            return head | {"object": "chat.completion.chunk", "choices": [choice]}

        def ending(text: str, sent: str) -> Iterator[Any]:
            yield from (chunk(text.removeprefix(sent)), chunk(None), "[DONE]")

        return await job.stream(chunk, ending)

    return router
