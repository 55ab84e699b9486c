"""From whatever `--backbone` names to a `Backbone`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from parlai.core.build_data import modelzoo_path
from parlai.zoo.model_list import model_list

from parlai_internal.compat.shipped import located
from parlai_internal.errors import UserError, first_line
from parlai_internal.zoo import checkpoint
from parlai_internal.zoo.causal import is_causal
from parlai_internal.zoo.checkpoint import Backbone, Origin, sampled_digest
from parlai_internal.zoo.fairseq import from_fairseq
from parlai_internal.zoo.hub import ModelFiles
from parlai_internal.zoo.huggingface import from_huggingface
from parlai_internal.zoo.parlai_models import from_parlai
from parlai_internal.zoo.weights import read_torch_file

DEFAULT_BACKBONE = "zoo:blender/blender_90M/model"
_ZOO = ("zoo:", "models:")
# In the name of a zoo model's agent.
_NO_PLAIN_GENERATOR = re.compile("encoder|poly|ranker|classifier|retriever|transresnet|rag|fid|seeker|bb3", re.I)


def load_backbone(name: str, datapath: str, flag: str = "--backbone", revision: str | None = None) -> Backbone:
    try:
        return _load(name, datapath, revision)
    except UserError as error:
        cause = str(error).removeprefix(f"{name}: ")
        raise UserError(f"{flag} {name}: {cause}") from error


def names_causal_model(name: str) -> bool:
    """Whether it is a decoder-only model of Hugging Face's, found without reading its weights."""
    with suppress(UserError):
        return (
            not name.startswith(_ZOO) and not Path(name).is_file() and is_causal(ModelFiles(name).json("config.json"))
        )
    return False


def load_saved(path: Path, content: dict[str, Any], datapath: str, moved_to: str | None = None) -> Backbone:
    """One of our models, whole. An adapter's backbone is looked for where it was, and then at `moved_to`."""
    saved = checkpoint.read(path, content)
    if saved.origin is None:
        return saved
    name, revision, digest = saved.origin
    try:
        base = _with_digest(digest, load_backbone(name, datapath, "its backbone", revision), name)
    except UserError as error:
        with suppress(UserError):
            if moved_to and moved_to != name:
                return _adapted(_with_digest(digest, load_backbone(moved_to, datapath), moved_to), saved)
        raise UserError(f"{path} is an adapter, and needs {error} If it has moved, name it with --backbone.") from None
    return _adapted(base, saved)


def _with_digest(digest: str, backbone: Backbone, name: str) -> Backbone:
    if backbone.lora_rank or not backbone.origin or backbone.origin.digest != digest:
        raise UserError(f"its backbone {name} as it was: the weights there have changed.")
    return backbone


def _adapted(base: Backbone, adapter: Backbone) -> Backbone:
    return adapter._replace(tokenizer=base.tokenizer, weights=base.weights | adapter.weights, origin=base.origin)


def _load(name: str, datapath: str, revision: str | None) -> Backbone:
    name = located(name)
    path = Path(_download_from_zoo(name, datapath) if name.startswith(_ZOO) else name)
    if path.is_file():
        backbone = _from_file(path, datapath)
    else:
        files = ModelFiles(name, revision)
        backbone, revision = from_huggingface(files), files.revision
    if backbone.origin:
        return backbone
    lasting_name = str(path.resolve()) if path.exists() and not name.startswith(_ZOO) else name
    digest = sampled_digest(tensor for _, tensor in sorted(backbone.weights.items()))
    return backbone._replace(origin=Origin(lasting_name, revision, digest))


def _from_file(path: Path, datapath: str) -> Backbone:
    content = read_torch_file(path)
    if checkpoint.is_ours(content):
        return load_saved(path, content, datapath)
    weights = content.get("model")
    if isinstance(weights, dict) and "encoder.embed_tokens.weight" in weights:
        return from_fairseq(path, content)
    if isinstance(weights, dict) and "decoder.layers.0.encoder_attention.q_lin.weight" in weights:
        return from_parlai(path, weights, datapath)
    raise UserError("not a ParlAI transformer generator or a fairseq BART checkpoint.")


def _refuse_before_download(name: str) -> None:
    """By what ParlAI's list says of it, since the download runs to gigabytes."""
    listed = (one.get("agent") for one in model_list if one["path"] == f"zoo:{name.partition(':')[2]}")
    agent = next(listed, None) or ""
    if agent == "bart":
        raise UserError("ParlAI's BART has a tokenizer that is not read. Use --backbone facebook/bart-large.")
    if _NO_PLAIN_GENERATOR.search(agent):
        raise UserError(f"it is a {agent} model, not a transformer generator.")


def _download_from_zoo(name: str, datapath: str) -> str:
    _refuse_before_download(name)
    try:
        path = modelzoo_path(datapath, name)
    except ImportError:
        raise UserError("ParlAI's zoo has no such model.") from None
    except (OSError, RuntimeError, AssertionError, ValueError) as error:
        cause = f"could not be downloaded ({first_line(error)})"
        raise UserError(f"{cause}. Try again, or use --backbone facebook/bart-base.") from None
    if not Path(path).is_file():
        raise UserError(f"its download holds no file {path}. Try --backbone facebook/bart-base.")
    return path
