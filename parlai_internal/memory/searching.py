"""Searching a user's memory. A turn is embedded when it is first searched, and its vector is then kept beside it."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from parlai_internal.conversations.values import Retrieved
from parlai_internal.memory.records import Memory, StoredTurn
from parlai_internal.memory.schema import sessions, turns, vectors
from parlai_internal.memory.store import MemoryStore
from parlai_internal.retrieval.search import ENCODER, Search, check_query

# A long import is embedded in small parts, between which others get their turn at the encoder and the database.
_TURNS_AT_ONCE = 16


def search_memory(store: MemoryStore, search: Search, memory: Memory, query: str, top: int) -> list[Retrieved]:
    check_query(query, top)
    embed_turns(store, search, memory.user, list(memory.turns))
    return search.best(memory.local_sessions(), query, top, memory.name_of(False))


def embed_turns(
    store: MemoryStore, search: Search, user: str, wanted: Sequence[StoredTurn], most: int | None = None
) -> None:
    """Afterwards each has a vector, in the database and in the search's cache, or else the `most` newest do."""
    if not search.embeds or not wanted:
        return
    with store.database.transaction(user) as connection:
        stored = set(connection.scalars(_stored(user, vectors.c.turn_id)))
    load_vectors(store, search, user, [turn for turn in wanted if turn.id in stored])
    lacking = [turn for turn in reversed(wanted) if turn.id not in stored]
    search.put_off([turn.text for turn in lacking[most:]] if most else [])
    # Texts of one length need no padding.
    lacking = sorted(lacking[:most], key=lambda turn: len(turn.text))
    for start in range(0, len(lacking), _TURNS_AT_ONCE):
        _store_vectors(store, search, user, lacking[start : start + _TURNS_AT_ONCE])


def load_vectors(store: MemoryStore, search: Search, user: str, wanted: Sequence[StoredTurn]) -> None:
    """Into the search's cache, if it lacks any."""
    if search.embeds and not all(search.knows(turn.text) for turn in wanted):
        with store.database.transaction(user) as connection:
            rows = connection.execute(_stored(user, turns.c.text, vectors.c.vector)).all()
        search.learn({text: np.frombuffer(vector, "<f2") for text, vector in rows})


def _stored(user: str, *columns: sa.Column) -> sa.Select:
    own = (sessions.c.user_id == user) & (vectors.c.encoder == ENCODER)
    return sa.select(*columns).select_from(vectors.join(turns).join(sessions)).where(own)


def _store_vectors(store: MemoryStore, search: Search, user: str, new: Sequence[StoredTurn]) -> None:
    made = dict(zip(((turn.id, turn.text) for turn in new), search.vectors([turn.text for turn in new]), strict=True))
    ids = [turn.id for turn in new]
    with store.database.transaction(user) as connection:
        # Some may have been forgotten or corrected meanwhile.
        still_there = connection.execute(sa.select(turns.c.id, turns.c.text).where(turns.c.id.in_(ids)))
        rows = [
            {"turn_id": turn, "encoder": ENCODER, "vector": made[turn, text].astype("<f2").tobytes()}
            for turn, text in still_there
            if (turn, text) in made
        ]
        if rows:
            connection.execute(vectors.delete().where(vectors.c.turn_id.in_(ids)))
            connection.execute(vectors.insert(), rows)
