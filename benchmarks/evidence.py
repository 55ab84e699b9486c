"""`python -m benchmarks.evidence`: how often the turns that a model picks hold LoCoMo's labelled evidence."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import fmean

from nltk.stem import PorterStemmer
from rank_bm25 import BM25Okapi

from parlai_internal.api import DialogueState, Model, Session, Turn, load_model
from parlai_internal.conversations.logs.files import read_contents
from parlai_internal.conversations.logs.options import LogOptions

_TOP = 5
_stem = cache(PorterStemmer().stem)

Places = set[tuple[int, int | None]]


def _questions(folder: Path) -> Iterator[tuple[DialogueState, Places]]:
    contents = read_contents(folder / "test.jsonl", LogOptions())
    conversations = {name: contents.read(number) for number, name in enumerate(contents.ids)}
    for line in (folder / "questions.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        conversation, places = conversations[record["id"]], re.findall(r"D(\d+):(\d+)", " ".join(record["evidence"]))
        asker, answerer = conversation.speakers[:2]
        if places:
            past = tuple(Session(session.turns) for session in conversation.sessions)
            state = DialogueState(past, (Turn(asker, record["question"]),), answerer)
            yield state, {(int(session), int(turn)) for session, turn in places}


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in re.findall(r"\w+", text)]


@cache
def _index(past: tuple[Session, ...]) -> BM25Okapi:
    return BM25Okapi([_terms(text) for session in past for _, text in session.turns])


def _bm25(state: DialogueState) -> Places:
    places = [(n, turn) for n, session in enumerate(state.past, 1) for turn in range(1, len(session.turns) + 1)]
    return set(_index(state.past).get_top_n(_terms(state.turns[0].text), places, _TOP))


def _picked_by(model: Model) -> Callable[[DialogueState], Places]:
    return lambda state: {(one.session, one.turn) for one in model.reply([state])[0].retrieved[:_TOP]}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.evidence", description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="A folder with test.jsonl and questions.jsonl")
    parser.add_argument("--models", nargs="*", default=[], help="Saved models that retrieve by turn")
    options = parser.parse_args()
    questions = list(_questions(options.corpus))
    print(f"Of {len(questions):,} questions, those with evidence among the first {_TOP} turns picked:")
    for name in ("BM25", *options.models):
        pick = _bm25 if name == "BM25" else _picked_by(load_model(name, label_truncate=1, precision="int8"))
        print(f"{fmean(bool(pick(state) & evidence) for state, evidence in questions):7.1%}  {name}", flush=True)


if __name__ == "__main__":
    main()
