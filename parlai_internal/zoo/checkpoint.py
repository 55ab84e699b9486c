"""Our saved models: MODEL holds the weights and shape, MODEL.dict the tokenizer, MODEL.opt the options."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from parlai_internal.errors import UserError
from parlai_internal.files import replacing, write_json, write_text

VERSION = 1
_VERSION_KEY = "parlai_internal_version"


class Backbone(NamedTuple):
    """Weights under ParlAI's names, and all that is needed to run them.

    `shape` holds ParlAI's transformer options, and how the weights expect text to be framed:
    `prefix`, `suffix` and `decoder_start` (tokens) and `delimiter` (text between turns).
    """

    shape: dict[str, Any]
    tokenizer: dict[str, Any]
    weights: dict[str, Tensor]


def is_ours(content: dict[str, Any]) -> bool:
    return _VERSION_KEY in content


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def save(
    path: str,
    states: dict[str, Any],
    shape: dict[str, Any],
    tokenizer: dict[str, Any],
    options: dict[str, Any],
) -> None:
    """Each file is replaced whole, and the weights come last, so a model that exists can be opened."""
    vocabulary = json.dumps(tokenizer)
    write_text(f"{path}.dict", vocabulary)
    write_json(f"{path}.opt", options)
    header = {_VERSION_KEY: VERSION, "shape": shape, "tokenizer_sha256": _digest(vocabulary.encode())}
    with replacing(path) as file:
        try:
            torch.save(header | states, file)
        except RuntimeError as error:
            raise UserError(f"Could not save {path}; is the disk full? The last good save is kept.") from error


def as_backbone(path: Path, content: dict[str, Any]) -> Backbone:
    if content[_VERSION_KEY] > VERSION:
        raise UserError(f"{path} was saved by a later parlai_internal. Upgrade to open it.")
    vocabulary = Path(f"{path}.dict")
    if not vocabulary.is_file():
        raise UserError(f"{vocabulary} is missing. Copy a model together with its .dict and .opt files.")
    text = vocabulary.read_bytes()
    if _digest(text) != content["tokenizer_sha256"]:
        raise UserError(f"{vocabulary} is not the tokenizer that {path} was saved with.")
    return Backbone(content["shape"], json.loads(text), content["model"])
