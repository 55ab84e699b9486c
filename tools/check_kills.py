"""Kills one training run again and again, mostly inside a save, and resumes it with the same command.

It passes if every restart goes on from the last checkpoint, and the run ends with an unbroken run's weights.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

KILLS, STEPS = 20, 150
BACKBONE = Path(__file__).parents[1] / "tests/fixtures/checkpoint-v1/model"
FLAGS = (
    f"-m haht -t internal:sample --max-conversations 20 -bs 4 -lr 1e-3 --lr-scheduler linear --warmup-updates 10 "
    f"--max-train-steps {STEPS} -vstep 5 -vme 4 -vp -1 --save-every-n-secs 0.0001 --no-cuda"
)


def start(model: Path) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "parlai", "train_model", *FLAGS.split(), "--backbone", BACKBONE, "-mf", model]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def checkpoint(model: Path) -> dict[str, Any]:
    return torch.load(f"{model}.checkpoint", weights_only=True)


def wait_for(condition: Callable[[], object], run: subprocess.Popen[str]) -> None:
    while not condition():
        if run.poll() is not None:
            raise SystemExit(f"The run ended before it was killed:\n{run.communicate()[1]}")


def kill_once(model: Path, chance: random.Random) -> tuple[str, bool]:
    """What the run said, and whether it died with a file half written."""
    latest = Path(f"{model}.checkpoint")

    def stamp() -> int:
        return latest.stat().st_mtime_ns if latest.exists() else 0

    before, run = stamp(), start(model)
    wait_for(lambda: stamp() != before, run)
    saving = chance.choice(["model.checkpoint", "model.checkpoint", "model.checkpoint.*", "model*", None])
    if saving:
        wait_for(lambda: any(model.parent.glob(f"{saving}.{run.pid}.partial")), run)
    else:
        time.sleep(chance.uniform(0, 0.1))
    run.kill()
    return run.communicate()[1], any(model.parent.glob("*.partial"))


def main() -> None:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken = Path(scratch, "whole/model"), Path(scratch, "broken/model")
        step = in_saves = 0
        for number in range(1, KILLS + 1):
            said, in_save = kill_once(broken, chance)
            assert not step or f"Resuming from step {step}." in said, said
            step, in_saves = checkpoint(broken)["progress"]["train_steps"], in_saves + in_save
            print(f"Kill {number}: {'inside' if in_save else 'outside'} a save, checkpoint at step {step}", flush=True)
        for model in (broken, whole):
            run = start(model)
            said = run.communicate()[1]
            assert run.returncode == 0 and (model == whole or f"Resuming from step {step}." in said), said
        torch.testing.assert_close(checkpoint(broken)["model"], checkpoint(whole)["model"], rtol=0, atol=0)
    print(f"{KILLS} of {KILLS} resumed ({in_saves} killed inside a save), and ended with an unbroken run's weights.")


if __name__ == "__main__":
    main()
