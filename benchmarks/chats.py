"""`python -m benchmarks.chats`: in how many scripted chats a second session brings back a detail of the first."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import yaml

from parlai_internal.api import DialogueState, Gap, Model, load_model


def _talk(model: Model, states: Sequence[DialogueState], scripts: Sequence[list[str]]) -> list[DialogueState]:
    for lines in zip(*scripts, strict=True):
        asked = [state.with_turn("A", line) for state, line in zip(states, lines, strict=True)]
        replies = model.reply(asked, may_end=False)
        states = [state.with_turn(state.speaker, reply.text) for state, reply in zip(asked, replies, strict=True)]
    return list(states)


def _mentions(state: DialogueState, detail: str) -> bool:
    return any(detail.casefold() in text.casefold() for _, text in state.turns)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chats", description=__doc__)
    parser.add_argument("--models", nargs="+", required=True, help="Saved models")
    parser.add_argument("--show", action="store_true", help="Print each second session")
    options = parser.parse_args()
    chats = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    details, firsts, seconds = ([chat[key] for chat in chats] for key in ("detail", "first", "second"))
    for name in options.models:
        model = load_model(name, inference="greedy", beam_size=1, beam_block_ngram=3)
        later = [state.next_session(Gap("3 days")) for state in _talk(model, [DialogueState()] * len(chats), firsts)]
        # After another chat's first session, the right detail can only be a guess.
        own, swapped = (_talk(model, states, seconds) for states in (later, later[1:] + later[:1]))
        for state, detail in zip(own, details, strict=True) if options.show else ():
            print(f"  [{detail}]", " / ".join(text for _, text in state.turns))
        right, guessed = (sum(map(_mentions, states, details)) for states in (own, swapped))
        print(f"{right} of {len(chats)}, and {guessed} with a swapped past: {name}", flush=True)


if __name__ == "__main__":
    main()
