"""Hugging Face's decoder-only language models. `transformers` reads them, and later runs them."""

import json
from typing import Any

import torch

from parlai_internal.errors import UserError, first_line
from parlai_internal.zoo.chat_template import chat_tokens
from parlai_internal.zoo.checkpoint import Backbone
from parlai_internal.zoo.hub import ModelFiles, quiet_transformers
from parlai_internal.zoo.shapes import CausalShape

LLAMA_FAMILY = ("llama", "mistral", "qwen2")
_UPGRADE = "pip install --upgrade transformers"
# For a model with no limit of its own.
_POSITIONS = 2048


def is_causal(config: dict[str, Any]) -> bool:
    return any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config.get("architectures") or ())


def causal_config(config: dict[str, Any]) -> Any:
    """From a config.json, as it was published."""
    transformers = quiet_transformers()
    # Before version 5, rope_parameters would be passed over without a word.
    is_misread = "rope_parameters" in config and transformers.__version__.startswith("4.")
    if is_misread or config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise UserError(
            f"transformers {transformers.__version__} cannot run this {config.get('model_type')} model. Try: {_UPGRADE}"
        )
    return transformers.CONFIG_MAPPING[config["model_type"]].from_dict(json.loads(json.dumps(config)))


def from_causal(files: ModelFiles, config: dict[str, Any]) -> Backbone:
    transformers, settings = quiet_transformers(), causal_config(config)
    if "quantization_config" in config:
        raise UserError("its weights are quantised. Name the model that they were made from.")
    source = {"revision": files.revision, "trust_remote_code": False}
    # For the engine, these are left as their file has them, whatever the configuration says. Others may mix types.
    dtype, settings.torch_dtype = "auto" if config["model_type"] in LLAMA_FAMILY else torch.float32, None
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(files.name, **source)
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            files.name, config=settings, torch_dtype=dtype, output_loading_info=True, **source
        )
    except MemoryError:
        raise
    except Exception as error:  # The tokenizers and safetensors libraries raise plain exceptions.
        raise UserError(f"transformers {transformers.__version__} could not load it ({first_line(error)}).") from None
    if report["missing_keys"]:
        raise UserError(f"its weights lack {min(report['missing_keys'])}.")
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.added_tokens_decoder):
        raise UserError("it has no tokenizer.json.")
    if tokenizer.eos_token_id is None:
        raise UserError("its tokenizer has no end token.")
    if template := files.find("chat_template.jinja"):
        tokenizer.chat_template = template.read_text("utf-8")

    spec = _tokenizer_spec(tokenizer)
    framing, end = chat_tokens(tokenizer, spec["control"])
    stops = model.generation_config.eos_token_id
    stops = {tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])} & set(spec["control"])
    vocabulary, width = model.get_output_embeddings().weight.shape
    shape = CausalShape(
        config=config,
        vocabulary_size=vocabulary,
        embedding_size=width,
        n_positions=getattr(settings, "max_position_embeddings", None) or _POSITIONS,
        ends=[end, *sorted(stops - {end})],
        delimiter="\n",
        **framing,
    )
    spec |= dict.fromkeys(("pad", "start", "end", "unknown"), end)
    return Backbone(shape, spec, model.state_dict(prefix="lm."))


def _tokenizer_spec(tokenizer: Any) -> dict[str, Any]:
    """Tokens such as <think> and [INST] steer a model, whether or not its tokenizer calls them special."""
    text = tokenizer.backend_tokenizer.to_str()
    added = json.loads(text)["added_tokens"]
    control = [one["id"] for one in added if one["special"] or one["content"][0] + one["content"][-1] in ("<>", "[]")]
    named = {key: str(token) for key, token in tokenizer.special_tokens_map.items() if key.endswith("_token")}
    return {"json": text, "control": control, "settings": named | {"chat_template": tokenizer.chat_template}}
