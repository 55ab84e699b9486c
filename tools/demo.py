"""`make demo`: train recall and HAHT on the sample, compare them, and hold a chat of two sessions."""

import gc
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

from parlai.core.params import ParlaiParser

from parlai_internal import compat
from parlai_internal.api import DialogueState, Gap, UserError, load_model
from parlai_internal.zoo.backbones import DEFAULT_BACKBONE, load_backbone

OUT = Path("runs/demo")
MODELS = {"recall": OUT / "model", "haht": OUT / "haht" / "model"}
PARLAI = Path(sys.executable).with_name("parlai")
TASK = "-t internal:sample --speakers second"
TRAINING = "-bs 9 --group-size 9 -lr 1e-4 --warmup-updates 5 --lr-scheduler linear --max-train-steps 110 -vme 90"

# The sample knows both animals, but has neither line of this first session.
FIRST_SESSION = ("Hi there!", "I came home with a {} yesterday.")
SECOND_SESSION = ("Hello again!", "Do you remember what pet I have?")
OWN_PET, OTHER_PET = "rabbit", "horse"


def parlai(arguments: str) -> None:
    print(f"\n$ parlai {arguments}", flush=True)
    if status := subprocess.run([PARLAI, *shlex.split(arguments)], check=False).returncode:
        raise SystemExit(status)


def reachable_backbone() -> str:
    print("Fetching BlenderBot 90M.", flush=True)
    try:
        # ParlAI's download prints a page of ASCII art.
        with redirect_stdout(None):
            load_backbone(DEFAULT_BACKBONE, ParlaiParser().parse_args([])["datapath"])
    except UserError:
        print("BlenderBot 90M could not be downloaded, so the demo starts from facebook/bart-base.", flush=True)
        return "facebook/bart-base"
    return DEFAULT_BACKBONE


def show_chat(name: str, path: Path) -> None:
    model = load_model(path)

    def answered(state: DialogueState) -> DialogueState:
        return state.with_turn(state.speaker, model.reply([state])[0].text)

    def after_first_session(pet: str) -> DialogueState:
        state = DialogueState()
        for line in FIRST_SESSION:
            state = answered(state.with_turn("A", line.format(pet)))
        return state.next_session(Gap("a few days"))

    state, swapped = after_first_session(OWN_PET), after_first_session(OTHER_PET)
    print(f"\nSession 1, with {name}")
    for speaker, text in state.past[0].turns:
        print(f"  {'Bot' if speaker == state.speaker else 'You'}: {text}")
    print(f"Session 2, a few days later. In the swapped past, you came home with a {OTHER_PET}.")
    for line in SECOND_SESSION:
        asked = state.with_turn("A", line)
        state, otherwise = answered(asked), answered(asked._replace(past=swapped.past))
        print(f"  You: {line}\n  Bot: {state.turns[-1].text:<44} | swapped past: {otherwise.turns[-1].text}")


def main() -> None:
    compat.install()
    training = f"--backbone {reachable_backbone()} {TASK} {TRAINING}"
    # Frees the trial weights, and closes the progress bar that a failed download leaves open.
    gc.collect()
    for name, path in MODELS.items():
        parlai(f"train_model -m {name} -mf {path} {training}")
    named = ",".join(f"{name}={path}" for name, path in MODELS.items())
    parlai(f"compare --models {named} {TASK} --sessions 2,3 --max-replies 60 --out {OUT / 'report'}")
    for name, path in reversed(MODELS.items()):
        show_chat(name, path)
    print(f"\nThe report is {OUT / 'report' / 'report.html'}. To chat with recall:")
    print(f"  .venv/bin/parlai interactive -mf {MODELS['recall']}")


if __name__ == "__main__":
    main()
