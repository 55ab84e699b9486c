"""The model-written texts that exercises are made of. Each split has its own."""

import json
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
        lines = [line for path in sorted(_FOLDER.glob(f"{kind}*.jsonl")) for line in path.read_bytes().splitlines()]
        return [json.loads(line) for n, line in enumerate(lines) if _SPLITS[n % len(_SPLITS)] == split]

    phrases = yaml.safe_load((_FOLDER / "phrases.yaml").read_bytes())
    return Material(items("facts"), items("stories"), items("scenes"), items("memories"), phrases)
