"""Holds the fifty chats of chats.yaml with a model, and prints them for someone to read.

`python -m tools.read_chats MODEL [CORPUS]`. With a corpus, each chat follows four sessions of its valid split.
"""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import yaml

from parlai_internal.api import DialogueState, Gap, Model, Session, load_model
from parlai_internal.conversations.logs.files import open_any
from parlai_internal.conversations.logs.options import LogOptions
from parlai_internal.conversations.relationships import cast
from parlai_internal.conversations.times import stamp
from tools.demo import transcript

CHATS = yaml.safe_load(Path(__file__).with_name("chats.yaml").read_text(encoding="utf-8"))
START, APART, EARLIER = datetime(2027, 3, 1, 18), timedelta(days=9), 4


def held(model: Model, chat: dict[str, Any], earlier: Sequence[Session]) -> Iterator[str]:
    relationship, instructions = chat.get("relationship"), chat.get("instructions")
    (user, bot), gap = cast(relationship, None), Gap.of(APART.total_seconds())
    state = DialogueState(speaker=bot, relationship=relationship, instructions=instructions)
    for number, session in enumerate(earlier, -len(earlier)):
        names = {who: user if who == session.turns[0].speaker else bot for who, _ in session.turns}
        state = state._replace(turns=session.renamed(names).turns, time=stamp(START + number * APART)).next_session(gap)
    yield from filter(None, (relationship, instructions))
    script = {START + number * APART: lines.split(" | ") for number, lines in enumerate(chat["sessions"])}
    yield from transcript(model, state, user, script)


def main(model_file: str, corpus: str | None = None) -> None:
    model = load_model(model_file, interactive_mode=True)
    with tempfile.TemporaryDirectory() as index:
        real = open_any(Path(corpus, "valid.jsonl"), None, Path(index), LogOptions()) if corpus else ()
        sessions = [session for one in real for session in one.sessions if session.turns]
    for number, chat in enumerate(CHATS, 1):
        earlier = Random(number).sample(sessions, min(EARLIER, len(sessions)))
        print(f"\nChat {number}", *held(model, chat, earlier), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
