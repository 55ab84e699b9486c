"""Reading torch files without running anything that they name."""

import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import torch

from parlai_internal.errors import UserError
from parlai_internal.zoo import packed

_NEEDED_FOR_TENSORS = {
    ("collections", "OrderedDict"),
    ("torch._utils", "_rebuild_tensor_v2"),
    ("torch._utils", "_rebuild_parameter"),
}


class _Inert(dict[Any, Any]):
    """Stands in for any other class or function. It keeps attributes, as keys, and does nothing."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            self.update(state)

    def extend(self, _: Any) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(module, name) if (module, name) in _NEEDED_FOR_TENSORS else _Inert


def _load(file: BinaryIO, **options: Any) -> Any:
    return _Unpickler(file, **options).load()


def _verify(path: Path, archive: zipfile.ZipFile) -> None:
    """Torch stores a CRC-32 with every tensor, unless told to write zeros, but never checks it."""
    if any(entry.CRC for entry in archive.infolist()) and archive.testzip():
        raise UserError(f"{path} is damaged: it does not match its checksums. Copy or train it again.")


def read_torch_file(path: Path) -> dict[str, Any]:
    """`weights_only` would refuse ParlAI's zoo and fairseq, whose files hold option objects we can ignore."""
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    if packed.is_packed(path):
        return packed.read(path)
    harmless_pickle = SimpleNamespace(__name__="harmless", Unpickler=_Unpickler, load=_load)
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if any(name.endswith("constants.pkl") for name in archive.namelist()):
                    raise UserError(f"{path} is a TorchScript program, not a checkpoint.")
                _verify(path, archive)
        content = torch.load(str(path), "cpu", harmless_pickle, weights_only=False)
    except (UserError, PermissionError, MemoryError):
        raise
    except Exception:  # A damaged pickle can raise nearly anything.
        content = None
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a model checkpoint, or is damaged or cut short.")
    return content
