"""`make demo`: chat with the shipped model, then briefly tune it and the shipped HAHT, and compare them."""

import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from multiprocessing import get_context
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from parlai_internal.api import DialogueState, Model

OUT = Path("runs/demo")
MODELS = {"recall": OUT / "model", "haht": OUT / "haht" / "model"}
PARLAI = Path(sys.executable).with_name("parlai")
TASK = "-t internal:sample --speakers second --sessions 2,3"
# By the clock, so that a slow machine takes no longer.
TRAINING = "-bs 2 --group-size 2 -lr 2e-4 --lr-scheduler none --max-train-time 25 -vme 4"
COMPARING = "--max-conversations 4 --max-targets 12 --max-replies 4 --recall-pairs 0 -bs 4"

# Each session's time, and the user's turns.
Script = Mapping[datetime, Sequence[str]]
CHAT: Script = {
    datetime(2027, 3, 6, 18): (
        "Hi! I came home with a rabbit yesterday. Her name is Clover.",
        "I live in Leeds, and my brother Tom lives in Cardiff.",
    ),
    datetime(2027, 3, 20, 18): ("Hello again!", "She's fine. Big news: I've moved to Bristol!"),
    datetime(2027, 4, 17, 18): (
        "What is my rabbit called?",
        "When did I get her?",
        "Where do I live?",
        "And where does Tom live?",
        "What is my favourite film?",
    ),
}


def parlai(arguments: str) -> None:
    print(f"\n$ parlai {arguments}", flush=True)
    if status := subprocess.run([PARLAI, *shlex.split(arguments)], check=False).returncode:
        raise SystemExit(status)


def transcript(model: "Model", state: "DialogueState", user: str, script: Script) -> Iterator[str]:
    from parlai_internal.api import Gap

    before = None
    for number, (time, lines) in enumerate(script.items(), 1):
        if before:
            state = state.next_session(Gap.of((time - before).total_seconds()))
        state, before = state._replace(time=time.isoformat()), time
        yield f"Session {number}, {time.day} {time:%B}"
        for line in lines:
            state = state.with_turn(user, line)
            state = state.with_turn(state.speaker, model.reply([state])[0].text)
            yield f"  You: {line}\n  Bot: {state.turns[-1].text}"


def chat() -> None:
    from parlai_internal.api import DialogueState, UserError, load_model

    try:
        model = load_model("zoo:internal/recall/model", interactive_mode=True)
        for lines in transcript(model, DialogueState(), "A", CHAT):
            print(lines, flush=True)
    except UserError as error:
        raise SystemExit(str(error)) from None


def main() -> None:
    print("A chat with the shipped model. Its backbone is downloaded the first time.\n", flush=True)
    # In a process of its own, whose memory is free again before the training.
    (process := get_context("spawn").Process(target=chat)).start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)
    for name, path in MODELS.items():
        parlai(f"train_model --init-model zoo:internal/{name}/model -mf {path} {TASK} {TRAINING}")
    named = ",".join(f"{name}={path}" for name, path in MODELS.items())
    parlai(f"compare --models {named} {TASK} {COMPARING} --out {OUT / 'report'}")
    print(f"\nThe report is {OUT / 'report' / 'report.html'}. To chat with the shipped model:")
    print("  .venv/bin/parlai interactive --user YOUR_NAME")


if __name__ == "__main__":
    main()
