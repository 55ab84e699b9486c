"""Our saved models: MODEL holds the weights and shape, MODEL.dict the tokenizer, MODEL.opt the options.

A model with an adapter holds only what was trained, and names the backbone that has the rest and the tokenizer.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from parlai_internal.errors import UserError
from parlai_internal.files import replacing, write_json, write_text
from parlai_internal.zoo import packed
from parlai_internal.zoo.shapes import Shape, shape_from_json

VERSION = 2
_VERSION_KEY = "parlai_internal_version"
_SAMPLED_WEIGHTS = 1024


class Origin(NamedTuple):
    """Where weights can be had again. Only a model on the hub has a `revision`."""

    name: str
    revision: str | None
    digest: str


class Backbone(NamedTuple):
    """Weights, and all that is needed to run them. With a `lora_rank`, they hold an adapter beside `origin`'s own."""

    shape: Shape
    tokenizer: dict[str, Any]
    weights: dict[str, Tensor]
    origin: Origin | None = None
    lora_rank: int = 0


def is_ours(content: dict[str, Any]) -> bool:
    return _VERSION_KEY in content


def _digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()


def sampled_digest(weights: Iterable[Tensor], *settings: object) -> str:
    """Training moves every layer, so a sample of each tells two models apart in no time."""
    digest = hashlib.sha256(repr(settings).encode())
    for weight in weights:
        flat = weight.detach().flatten()
        digest.update(flat[:: max(1, len(flat) // _SAMPLED_WEIGHTS)].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:32]


def save(path: str, states: dict[str, Any], backbone: Backbone, options: dict[str, Any], *, pack: bool = False) -> None:
    """Each file is replaced whole, and the weights come last, so a model that exists can be opened."""
    vocabulary = json.dumps({} if backbone.lora_rank else backbone.tokenizer)
    write_text(f"{path}.dict", vocabulary)
    write_json(f"{path}.opt", options)
    header = {
        _VERSION_KEY: VERSION,
        "shape": backbone.shape.to_json(),
        "tokenizer_sha256": _digest(vocabulary.encode()),
    }
    if backbone.lora_rank and backbone.origin:
        header |= {"lora_rank": backbone.lora_rank, "backbone": backbone.origin._asdict()}
    if pack:
        packed.write(Path(path), header | {"agent": states["agent"]}, states["model"])
        return
    with replacing(path) as file:
        try:
            torch.save(header | states, file)
        except RuntimeError as error:
            raise UserError(f"Could not save {path}; is the disk full? The last good save is kept.") from error


def read(path: Path, content: dict[str, Any]) -> Backbone:
    """What the files themselves hold."""
    if content[_VERSION_KEY] > VERSION:
        raise UserError(f"{path} was saved by a later parlai_internal. Upgrade to open it.")
    shape = shape_from_json(_shape_of_version_1(content["shape"]) if content[_VERSION_KEY] == 1 else content["shape"])
    if content.get("lora_rank"):
        return Backbone(shape, {}, content["model"], Origin(**content["backbone"]), content["lora_rank"])
    vocabulary = Path(f"{path}.dict")
    if not vocabulary.is_file():
        raise UserError(f"{vocabulary} is missing. Copy a model together with its .dict and .opt files.")
    text = vocabulary.read_bytes()
    if _digest(text) != content["tokenizer_sha256"]:
        raise UserError(f"{vocabulary} is not the tokenizer that {path} was saved with.")
    return Backbone(shape, json.loads(text), content["model"])


def _shape_of_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It named no kind, and had T5's configuration under "t5"."""
    renamed = {"config" if key == "t5" else key: value for key, value in fields.items()}
    return renamed | {"kind": "t5" if "t5" in fields else "transformer"}
