"""From whatever `--backbone` names to a `Backbone`."""

from pathlib import Path

from parlai.core.build_data import modelzoo_path

from parlai_internal.errors import UserError, first_line
from parlai_internal.zoo import checkpoint
from parlai_internal.zoo.checkpoint import Backbone
from parlai_internal.zoo.fairseq import from_fairseq
from parlai_internal.zoo.huggingface import from_huggingface
from parlai_internal.zoo.parlai_models import from_parlai
from parlai_internal.zoo.weights import read_torch_file

DEFAULT_BACKBONE = "zoo:blender/blender_90M/model"


def load_backbone(name: str, datapath: str, flag: str = "--backbone") -> Backbone:
    try:
        return _load(name, datapath)
    except UserError as error:
        cause = str(error).removeprefix(f"{name}: ")
        raise UserError(f"{flag} {name}: {cause}") from error


def _load(name: str, datapath: str) -> Backbone:
    path = Path(_download_from_zoo(name, datapath) if name.startswith(("zoo:", "models:")) else name)
    if not path.is_file():
        return from_huggingface(name)
    content = read_torch_file(path)
    if checkpoint.is_ours(content):
        return checkpoint.as_backbone(path, content)
    weights = content.get("model")
    if isinstance(weights, dict) and "encoder.embed_tokens.weight" in weights:
        return from_fairseq(path, content)
    if isinstance(weights, dict) and "decoder.layers.0.encoder_attention.q_lin.weight" in weights:
        return from_parlai(path, weights, datapath)
    raise UserError("not a ParlAI transformer generator or a fairseq BART checkpoint.")


def _download_from_zoo(name: str, datapath: str) -> str:
    try:
        path = modelzoo_path(datapath, name)
    except ImportError:
        raise UserError("ParlAI's zoo has no such model.") from None
    except (OSError, RuntimeError, AssertionError, ValueError) as error:
        raise UserError(f"could not be downloaded ({first_line(error)}). Try --backbone facebook/bart-base.") from None
    if not Path(path).is_file():
        raise UserError(f"its download holds no file {path}. Try --backbone facebook/bart-base.")
    return path
