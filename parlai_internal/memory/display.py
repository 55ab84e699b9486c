"""A memory as people read it in a terminal."""

from collections.abc import Iterable, Iterator

from parlai_internal.console import printable
from parlai_internal.conversations.transcript import heading
from parlai_internal.conversations.values import Retrieved
from parlai_internal.memory.records import Memory, StoredSession
from parlai_internal.memory.store import MemoryStore


def memory_lines(
    store: MemoryStore, memory: Memory, *, as_you: bool = False, only: StoredSession | None = None
) -> Iterator[str]:
    """Each turn has its place, such as 2.3, by which it can be forgotten."""
    written_summaries, sources, places = (
        store.written_summaries(memory.user),
        store.sources(memory.user),
        memory.places(),
    )
    for number, session in enumerate(memory.sessions, 1):
        if not session.turns or only not in (None, session):
            continue
        began = session.turns[0].time
        yield heading(number, session.as_session()) + (f" {_with_offset(memory.local(began))}" if began else "")
        for place, turn in enumerate(session.turns, 1):
            name = ("Bot" if turn.speaker == memory.bot else "You") if as_you else turn.speaker
            yield printable(f"{f'{number}.{place}':>6}  {name}: {turn.text}".replace("\n", "\n" + " " * 10))
            if turn.id in sources and (drawn := places.get(sources[turn.id].turn)):
                yield f"        (Drew on {drawn[0]}.{drawn[1]})"
        if summary := session.summary or written_summaries.get(session.id):
            yield printable(f"        (Summary{'' if session.summary else ', model-written'}: {summary})")


def _with_offset(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC{time[-6:].replace('+00:00', '')}"


def found_lines(memory: Memory, found: Iterable[Retrieved]) -> Iterator[str]:
    for session, place, *_ in found:
        turn = memory.turn_numbered(session, place or 1)
        day = f"{memory.local(turn.time)[:10]}  " if turn.time else ""
        yield printable(f"{f'{session}.{place}':>6}  {day}{turn.speaker}: {turn.text}".replace("\n", "\n" + " " * 10))
