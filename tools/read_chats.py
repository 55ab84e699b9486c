"""Holds the fifty chats of chats.yaml with a model, and prints them for someone to read.

`python -m tools.read_chats MODEL [CORPUS]`. With a corpus, two sessions of its valid split follow each of a chat's own.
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

CHATS = yaml.safe_load(Path(__file__).with_name("chats.yaml").read_text(encoding="utf-8"))
START, APART, FILLERS = datetime(2027, 3, 1, 18), timedelta(days=9), 2


def transcript(model: Model, chat: dict[str, Any], fillers: Sequence[Session], chance: Random) -> Iterator[str]:
    relationship, instructions = chat.get("relationship"), chat.get("instructions")
    user, bot = cast(relationship, None)
    buried = FILLERS if fillers else 0
    step = APART / (buried + 1)
    gap = Gap.of(step.total_seconds())
    state = DialogueState(speaker=bot, relationship=relationship, instructions=instructions)
    yield from filter(None, (relationship, instructions))
    for number, lines in enumerate(chat["sessions"]):
        time = START + number * APART
        state = state._replace(time=stamp(time))
        yield f"{time.day} {time:%B}"
        for line in lines.split(" | "):
            state = state.with_turn(user, line)
            state = state.with_turn(bot, model.reply([state])[0].text)
            yield f"  You: {line}\n  Bot: {state.turns[-1].text}"
        state = state.next_session(gap)
        for place, filler in enumerate(chance.sample(fillers, buried), 1):
            names = {who: user if who == filler.turns[0].speaker else bot for who, _ in filler.turns}
            state = state._replace(turns=filler.renamed(names).turns, time=stamp(time + place * step)).next_session(gap)


def main(model_file: str, corpus: str | None = None) -> None:
    model = load_model(model_file, interactive_mode=True)
    with tempfile.TemporaryDirectory() as index:
        real = open_any(Path(corpus, "valid.jsonl"), None, Path(index), LogOptions()) if corpus else ()
        fillers = [session for one in real for session in one.sessions if session.turns]
    for number, chat in enumerate(CHATS, 1):
        print(f"\nChat {number}", *transcript(model, chat, fillers, Random(number)), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
