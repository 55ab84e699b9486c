"""What a corpus the size of Conversation Chronicles' train file adds to a command's start and memory."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from parlai_internal.conversations.chronicles import ORDINALS, parse_episode
from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.native import to_line
from parlai_internal.conversations.relationships import RELATIONSHIPS, roles

_TURNS_A_SESSION = 12
WORDS = ["we", "should", "really", "talk", "about", "that", "garden", "before", "the", "weekend"]
# Runs the task as training does, and reports when the first example came.
_READER = """
import sys, time
from parlai.core.params import ParlaiParser
from parlai.core.teachers import create_task_agent_from_taskname
teacher, = create_task_agent_from_taskname(ParlaiParser().parse_args(sys.argv[1:]))
teacher.act()
print(time.time())
for _ in range(20_000):
    teacher.act()
"""


def official_line(episode: dict[str, Any]) -> str:
    return json.dumps(episode) + "\n"


def native_line(episode: dict[str, Any]) -> str:
    return to_line(parse_episode(episode, Counter()))


def write_corpus(folder: Path, episodes: int, line: Callable[[dict[str, Any]], str]) -> Path:
    chance = random.Random(0)
    sentences = [" ".join(chance.choices(WORDS, k=15)) for _ in range(1000)]
    folder.mkdir()
    with (folder / "train.jsonl").open("w", encoding="utf-8") as file:
        for number in range(episodes):
            relationship = chance.choice(RELATIONSHIPS)
            episode = {
                "dataID": f"episode-{number}",
                "relationship": relationship,
                "time_interval": ["Start", *chance.choices(INTERVALS, k=4)],
                "summary": chance.choices(sentences, k=5),
            }
            for ordinal in ORDINALS:
                episode[f"{ordinal}_session_dialogue"] = chance.choices(sentences, k=_TURNS_A_SESSION)
                episode[f"{ordinal}_session_speakers"] = list(roles(relationship)) * (_TURNS_A_SESSION // 2)
            file.write(line(episode))
    return folder


def read(task: str, corpus: Path) -> tuple[float, float]:
    """Seconds to the first example, and peak megabytes after 20,000 more."""
    flags = ["-t", task, "--corpus", str(corpus), "-dt", "train", "--datapath", str(corpus.parent / "data")]
    started = time.time()
    with subprocess.Popen([sys.executable, "-c", _READER, *flags], stdout=subprocess.PIPE) as reader:
        assert reader.stdout
        first_example = float(reader.stdout.read().split()[-1])
        _, status, usage = os.wait4(reader.pid, 0)
    if status:
        raise SystemExit(f"Reading {corpus} failed.")
    return first_example - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200_000)
    episodes = parser.parse_args().episodes
    print("| Task | File | First run adds | Later runs add |\n|---|---|---|---|")
    for task, line in (("internal:chronicles", official_line), ("internal:conversations", native_line)):
        with tempfile.TemporaryDirectory() as scratch:
            small = write_corpus(Path(scratch, "small"), 10, line)
            large = write_corpus(Path(scratch, "large"), episodes, line)
            first, (seconds, megabytes), later = read(task, large), read(task, small), read(task, large)
            added = " | ".join(f"{run[0] - seconds:.1f} s, {run[1] - megabytes:.0f} MB" for run in (first, later))
            print(f"| `{task}` | {(large / 'train.jsonl').stat().st_size / 1e9:.2f} GB | {added} |", flush=True)


if __name__ == "__main__":
    main()
