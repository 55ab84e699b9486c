"""The JSON API that the chat page uses (docs/serving.md). Every route takes `?user=`."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from parlai_internal.conversations.native import to_line
from parlai_internal.conversations.relationships import RELATIONSHIPS, roles
from parlai_internal.conversations.values import Retrieved
from parlai_internal.memory.chat import Chat, Exchange, check_text
from parlai_internal.memory.records import Memory, Source, StoredTurn
from parlai_internal.memory.timeline import Spoken
from parlai_internal.web.chat.service import ChatService, Listener
from parlai_internal.web.keys import require_key, user_token

_MOST_TURNS = 200


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewMessage(Body):
    text: str | None = Field(description="null lets the bot speak next")
    stream: bool = False
    request_id: str | None = Field(None, max_length=200, description="A retry with the same one is stored once")


class NewTurn(Body):
    side: Literal["user", "bot"] = Field("user", alias="from")
    text: str
    time: str | None = Field(None, description="ISO 8601, in UTC unless it has a zone. Default: now")


class NewTurns(Body):
    turns: list[NewTurn] = Field(min_length=1, max_length=_MOST_TURNS)


class NewSession(Body):
    gap: str | None = Field(None, description="An empty one takes back the gap given for a session with no turns")
    relationship: str | None = None
    role: str | None = None


class Correction(Body):
    text: str


class NewSummary(Body):
    summary: str | None


class Preferences(Body):
    time_zone: str | None = Field(max_length=200, description="Such as Europe/Paris. null: the server's")


def _turn(turn: StoredTurn | None, memory: Memory) -> dict[str, Any] | None:
    return turn and {
        "id": turn.id,
        "from": "bot" if turn.speaker == memory.bot else "user",
        "text": turn.text,
        "time": turn.time,
        "request_id": _request_id(turn),
    }


def _found(found: Retrieved, memory: Memory) -> dict[str, Any]:
    turn = _turn(memory.turn_numbered(found.session, found.turn or 1), memory) or {}
    return turn | {"session": memory.session_numbered(found.session).id, "probability": found.probability}


def _request_id(turn: StoredTurn) -> str | None:
    """The client's own, by which it can tell that a message arrived."""
    request = turn.request or ""
    return request.removeprefix("id:") if request.startswith("id:") else None


def _public_address(request: Request) -> str:
    """A proxy may serve the page under another name and path. Only the caller is told, so it can mislead no other."""
    url, headers = request.base_url, request.headers
    scheme, host, prefix = (
        headers.get(f"x-forwarded-{part}", own).partition(",")[0].strip()
        for part, own in (("proto", url.scheme), ("host", url.netloc), ("prefix", url.path))
    )
    return f"{scheme}://{host}{prefix.rstrip('/')}/"


def _drew_on(sources: dict[int, Source], memory: Memory) -> dict[int, list[dict[str, Any]]]:
    """By the reply's id."""
    homes = {turn.id: session.id for session in memory.sessions for turn in session.turns}
    known = ((reply, source) for reply, source in sources.items() if source.turn in homes)
    return {reply: [{"session": homes[source.turn], **source._asdict()}] for reply, source in known}


def _outcome(exchange: Exchange, sources: dict[int, Source]) -> dict[str, Any]:
    memory, answered = exchange.memory, exchange.answered
    retrieved = [
        {
            "session": memory.session_numbered(session).id,
            "turn": turn and memory.turn_numbered(session, turn).id,
            "probability": probability,
        }
        for session, turn, probability, _ in exchange.reply.retrieved
    ]
    return {
        "text": exchange.reply.text,
        "turn": _turn(exchange.asked, memory),
        "reply": _turn(answered, memory),
        "drew_on": _drew_on(sources, memory).get(answered.id, []) if answered else [],
        "retrieved": retrieved,
        "warnings": exchange.answer.warnings,
    }


def memory_routes(service: ChatService, key: str | None) -> APIRouter:
    router, store = APIRouter(), service.store

    async def own_chat(request: Request, user: str) -> Chat:
        require_key(request, key, user)
        return service.chat(user)

    Own = Annotated[Chat, Depends(own_chat)]

    def shown(memory: Memory) -> dict[str, Any]:
        written, drew_on = store.written_summaries(memory.user), _drew_on(store.sources(memory.user), memory)
        sessions = [
            {
                "id": session.id,
                "gap": session.gap,
                "relationship": session.relationship,
                "summary": session.summary or written.get(session.id),
                "summary_by_model": not session.summary and session.id in written,
                "turns": [
                    {**(_turn(turn, memory) or {}), "drew_on": drew_on.get(turn.id, [])} for turn in session.turns
                ],
            }
            for session in memory.sessions
        ]
        relationship = memory.current.relationship
        cast = {"relationship": relationship, "role": memory.roles[0], "roles": roles(relationship)}
        return {"user": memory.user, "time_zone": memory.time_zone, **cast, "sessions": sessions}

    @router.get("/about")
    async def about() -> dict[str, Any]:
        return {"needs_key": key is not None, "relationships": {name: roles(name) for name in RELATIONSHIPS}}

    @router.post("/messages")
    async def send_message(chat: Own, message: NewMessage) -> Any:
        text = None if message.text is None else check_text(message.text)
        request = message.request_id and f"id:{message.request_id}"

        def work(tell: Listener) -> dict[str, Any]:
            return _outcome(chat.say(text, request=request or None, on_text=tell), store.sources(chat.user))

        job = service.start(work, streamed=message.stream)
        if not message.stream:
            return await job.outcome
        return await job.stream(lambda piece: {"delta": piece}, lambda outcome, _: [outcome])

    @router.post("/turns")
    def add_turns(chat: Own, new: NewTurns) -> dict[str, Any]:
        memory, added = chat.add([Spoken(turn.side == "bot", turn.text, turn.time) for turn in new.turns])
        return {"turns": [_turn(turn, memory) for turn in added]}

    @router.get("/memory")
    def read_memory(chat: Own) -> dict[str, Any]:
        return shown(store.read(chat.user))

    @router.patch("/memory")
    def set_time_zone(chat: Own, preferences: Preferences) -> dict[str, Any]:
        return shown(chat.set_time_zone(preferences.time_zone))

    @router.get("/search")
    async def search(chat: Own, q: str, top: int = 5) -> dict[str, Any]:
        memory, found = await service.start(lambda _: chat.search(q, top), streamed=False).outcome
        return {"turns": [_found(one, memory) for one in found]}

    @router.post("/sessions")
    async def start_session(chat: Own, session: NewSession) -> dict[str, Any]:
        def work(_: object) -> dict[str, Any]:
            memory = chat.new_session(session.gap, session.relationship, session.role)
            chat.summary_of_last_session(memory)
            return shown(memory)

        return await service.start(work, streamed=False).outcome

    @router.patch("/turns/{turn}")
    def correct_turn(chat: Own, turn: int, correction: Correction) -> dict[str, Any]:
        with store.editing(chat.user) as editor:
            editor.correct_turn(turn, check_text(correction.text))
        return shown(editor.memory)

    @router.patch("/sessions/{session}")
    def correct_summary(chat: Own, session: int, new: NewSummary) -> dict[str, Any]:
        with store.editing(chat.user) as editor:
            editor.set_summary(session, check_text(new.summary) if new.summary else None)
        return shown(editor.memory)

    @router.delete("/turns/{turn}")
    def forget_turn(chat: Own, turn: int) -> dict[str, Any]:
        with store.editing(chat.user) as editor:
            editor.forget_turn(turn)
        return shown(editor.memory)

    @router.delete("/sessions/{session}")
    def forget_session(chat: Own, session: int) -> dict[str, Any]:
        with store.editing(chat.user) as editor:
            editor.forget_session(session)
        return shown(editor.memory)

    @router.delete("/memory")
    def forget_user(chat: Own) -> dict[str, Any]:
        with store.editing(chat.user) as editor:
            editor.forget_user()
        return shown(editor.memory)

    @router.get("/export")
    def export(chat: Own) -> Response:
        return Response(to_line(store.read(chat.user).conversation()), media_type="application/jsonl")

    @router.get("/link")
    async def personal_link(chat: Own, request: Request) -> dict[str, str | None]:
        """After the #, so that it reaches no server's log."""
        token = user_token(key, chat.user) if key else None
        fragment = urlencode({"user": chat.user} | ({"token": token} if token else {}))
        return {"url": f"{_public_address(request)}#{fragment}", "token": token}

    return router
