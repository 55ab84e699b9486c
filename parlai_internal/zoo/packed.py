"""An adapter for giving away: safetensors in half precision, with no optimiser and no record of its training."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from parlai_internal.errors import UserError, first_line
from parlai_internal.files import replacing

_HEADER_KEY = "parlai_internal"
# Safetensors begins with the length of its JSON header.
_LENGTH_BYTES = 8


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_LENGTH_BYTES + 2)[_LENGTH_BYTES:] == b'{"'


def write(path: Path, header: dict[str, Any], weights: dict[str, Tensor]) -> None:
    halves = {name: tensor.detach().half().contiguous() for name, tensor in weights.items()}
    if too_large := [name for name, tensor in halves.items() if not tensor.isfinite().all()]:
        raise UserError(f"{too_large[0]} does not fit in half precision, so the model was not packed.")
    with replacing(path) as file:
        file.write(safetensors.torch.save(halves, {_HEADER_KEY: json.dumps(header)}))


def read(path: Path) -> dict[str, Any]:
    """As a saved model's torch file is read."""
    try:
        with safetensors.safe_open(str(path), "pt") as file:
            header = json.loads((file.metadata() or {}).get(_HEADER_KEY, "{}"))
            weights = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError) as error:
        raise UserError(f"{path} is damaged or cut short ({first_line(error)}).") from None
    return header | {"model": weights, "progress": {}}
