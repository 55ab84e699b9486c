"""The model-written texts that exercises are made of. Each split has its own."""

import json
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import yaml

_FOLDER = Path(__file__).parent
_SPLITS = (*["train"] * 18, "valid", "test")

Item = dict[str, Any]


class Material(NamedTuple):
    facts: list[Item]
    stories: list[Item]
    scenes: list[Item]
    memories: list[Item]
    phrases: dict[str, list[str]]


def material(split: str) -> Material:
    def items(kind: str) -> list[Item]:
        """By the line's place in its own file, so that a new file moves nothing between splits."""
        files = (path.read_bytes().splitlines() for path in sorted(_FOLDER.glob(f"{kind}*.jsonl")))
        return [json.loads(line) for lines in files for line, own in zip(lines, cycle(_SPLITS)) if own == split]

    phrases = yaml.safe_load((_FOLDER / "phrases.yaml").read_bytes())
    return Material(items("facts"), items("stories"), items("scenes"), items("memories"), phrases)
