"""What `parlai memory` does."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from parlai_internal.console import printable, say
from parlai_internal.conversations import Conversation
from parlai_internal.conversations.logs.options import LogOptions
from parlai_internal.conversations.native import to_line
from parlai_internal.errors import UserError
from parlai_internal.files import replacing
from parlai_internal.memory.display import found_lines, memory_lines
from parlai_internal.memory.merging import bot_of, merge
from parlai_internal.memory.records import Memory, NotFound
from parlai_internal.memory.store import NOWHERE, MemoryStore, check_user, default_location
from parlai_internal.memory.zones import check_zone


def _existing(location: str | None) -> MemoryStore:
    """Looking makes no database, and a mistyped path is not taken for an empty memory."""
    if location is None:
        return MemoryStore(None if default_location().exists() else NOWHERE)
    if "://" not in location and not Path(location).expanduser().exists():
        raise UserError(f"--memory {location}: no such file.")
    return MemoryStore(location)


def _known(memory: Memory) -> Memory:
    if memory.revision is None:
        raise NotFound(f'There is no user "{memory.user}". parlai memory list shows who there is.')
    return memory


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def list_users(location: str | None, user: str | None) -> None:
    with _existing(location) as store:
        if user is not None:
            _known(store.read(user))
        rows = [row for row in store.users() if user in (None, row.user)]
    if not rows:
        print("No users yet.")
        return
    width = max(4, *(len(row.user) for row in rows))
    print(f"{'User':<{width}}  Sessions   Turns  Last turn (UTC)")
    for name, sessions, turns, last in rows:
        print(printable(f"{name:<{width}}  {sessions:>8}  {turns:>6}  {(last or '-')[:16].replace('T', ' ')}"))


def _read_in(store: MemoryStore, user: str, time_zone: str | None) -> Memory:
    """Looking from another zone does not change the user's."""
    memory = _known(store.read(user))
    return memory if time_zone is None else replace(memory, time_zone=check_zone(time_zone))


def show(location: str | None, user: str, session: int | None, time_zone: str | None) -> None:
    with _existing(location) as store:
        memory = _read_in(store, user, time_zone)
        lines = list(memory_lines(store, memory, only=None if session is None else memory.session_numbered(session)))
    print("\n".join(lines) or "Nothing has been said yet.")


def search(
    location: str | None, user: str, query: str, top: int | None, retriever: str | None, time_zone: str | None
) -> None:
    from parlai_internal.memory.searching import search_memory
    from parlai_internal.retrieval.search import Search

    with _existing(location) as store:
        memory, engine = _read_in(store, user, time_zone), Search(retriever) if retriever else Search()
        found = search_memory(store, engine, memory, query, 5 if top is None else top)
    print("\n".join(found_lines(memory, found)) or "Nothing was found.")


def set_time_zone(location: str | None, user: str, time_zone: str) -> None:
    with _existing(location) as store, store.editing(user) as editor:
        _known(editor.memory)
        editor.set_time_zone(time_zone)
    print(printable(f"The time zone of {user} is {time_zone}."))


def forget(location: str | None, user: str, session: int | None, turn: int | None, yes: bool | None) -> None:
    if turn is not None and session is None:
        raise UserError("--turn needs --session.")
    with _existing(location) as store:
        if session is None and not yes:
            _confirm(_known(store.read(user)))
        with store.editing(user) as editor:
            _known(editor.memory)
            editor.forget_numbered(session, turn)
    parts = [f"{name} {number} of " for name, number in (("turn", turn), ("session", session)) if number]
    print(printable(f"Forgot {''.join(parts)}{user}."))


def _confirm(memory: Memory) -> None:
    turns = _counted(sum(len(session.turns) for session in memory.sessions), "turn")
    if sys.stdin.isatty():
        print(printable(f"Forget {memory.user} and {turns} for good? [y/N] "), end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError(f"Nothing was forgotten. To forget {memory.user} without being asked, add --yes true.")


def export(location: str | None, user: str | None, file: str | None) -> None:
    with _existing(location) as store:
        names = [row.user for row in store.users()] if user is None else [_known(store.read(user)).user]
        lines = (to_line(store.read(name).conversation()).encode() for name in names)
        if file is None:
            sys.stdout.buffer.writelines(lines)
            return
        if Path(file).exists() and Path(store.database.name).exists() and os.path.samefile(file, store.database.name):
            raise UserError(f"--file {file} is the memory database itself.")
        with replacing(file, private=True) as out:
            out.writelines(lines)
    say(f"Wrote {_counted(len(names), 'user')} to {file}.")


def import_file(location: str | None, user: str | None, file: str, time_zone: str | None, options: LogOptions) -> None:
    from parlai_internal.conversations.logs.files import read_contents

    # All of it is read before any is stored, so that a bad line changes nothing.
    contents = read_contents(Path(file), options)
    conversations = _for_user([contents.read(number) for number in range(len(contents.ids))], user, file)
    for notice in contents.notices(file):
        say(notice)
    merged = []
    with MemoryStore(location, default_zone=time_zone) as store:
        for conversation in conversations:
            with store.editing(conversation.id) as editor:
                merged.append(merge(editor, conversation))
                editor.set_time_zone(time_zone or editor.memory.time_zone)
    if guessed := [one for one in conversations if not one.bot and bot_of(one) in one.speakers]:
        say(f'Where the file names no "bot", it is the assistant or the second speaker, such as {bot_of(guessed[0])}.')
    users = _counted(len({conversation.id for conversation in conversations}), "user")
    print(f"Added {_counted(sum(one.added for one in merged), 'new turn')} for {users}.")
    if kept_out := sum(one.kept_out for one in merged):
        print(f"Left out {_counted(kept_out, 'turn')} that had been forgotten, corrected or replaced.")
    if restored := [one.id for one, result in zip(conversations, merged, strict=True) if result.is_restored]:
        print(printable(f"Restored {_counted(len(restored), 'user')} who had been erased: {', '.join(restored)}."))


def _for_user(conversations: list[Conversation], user: str | None, file: str) -> list[Conversation]:
    names = {conversation.id for conversation in conversations}
    if not names:
        raise UserError(f"{file} holds no conversation.")
    if user is not None and len(names) > 1 and user not in names:
        raise UserError(
            f'{file} holds {len(names):,} users, and none is "{user}". Leave --user out to import them all.'
        )
    if user is not None:
        conversations = [one._replace(id=user) for one in conversations if len(names) == 1 or one.id == user]
    for conversation in conversations:
        try:
            check_user(conversation.id)
        except UserError as error:
            raise UserError(f'{file}, conversation "{conversation.id[:40]}": {error}') from None
    return conversations


ACTIONS: dict[str, Callable[..., None]] = {
    "list": list_users,
    "show": show,
    "search": search,
    "set": set_time_zone,
    "forget": forget,
    "export": export,
    "import": import_file,
}
