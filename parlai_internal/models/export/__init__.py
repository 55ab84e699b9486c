"""A model as a folder that `transformers` alone can load: whole, or as an adapter for PEFT."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from parlai_internal.conversations import DialogueState, Gap
from parlai_internal.errors import UserError
from parlai_internal.models.composed import ComposedModel
from parlai_internal.models.export.networks import Counterpart, counterpart
from parlai_internal.models.export.tokenizers import save_tokenizer
from parlai_internal.nn.lora import SCALE, is_adapter, merge_adapters
from parlai_internal.zoo.checkpoint import Backbone
from parlai_internal.zoo.shapes import EncoderDecoderShape

_EXAMPLE = (
    DialogueState()
    .with_turn("A", "I just adopted a dog.")
    .with_turn("B", "What is its name?")
    .next_session(Gap("3 days"))
    .with_turn("A", "Hello again!")
)
_EXAMPLE_REPLY = "How is the dog?"


def require_new_folder(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"--out {out} already holds something. Choose a new folder.")


def export(model: ComposedModel, backbone: Backbone, out: Path, *, adapter: bool = False) -> None:
    """The folder appears whole or not at all. Unless `adapter`, the model's own is merged into its weights."""
    network = model.network
    if own := sorted({name.split(".")[0] for name in network.state_dict() if not network.is_from_backbone(name)}):
        cure = " Train it with --pointer false." if own == ["pointer"] else ""
        raise UserError(f"{model.name} has layers of its own that transformers cannot run: {', '.join(own)}.{cure}")
    require_new_folder(out)
    write: Callable[[ComposedModel, Backbone, Path], None] = _write_adapter if adapter else _write_whole
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f"{out.name}.partial") as scratch:
        folder = Path(scratch, "export")
        folder.mkdir()
        write(model, backbone, folder)
        (folder / "README.md").write_text(_card(model, backbone), "utf-8")
        folder.rename(out.resolve())


def _write_whole(model: ComposedModel, backbone: Backbone, folder: Path) -> None:
    save_tokenizer(backbone, folder)
    (expected,) = model.score([_EXAMPLE], [_EXAMPLE_REPLY])
    merge_adapters(model.network)
    twin = counterpart(model.network, backbone)
    if abs(_loss(twin, model) - expected.loss) > 1e-3 * max(expected.loss, 1):
        raise UserError(f"transformers does not compute what this {model.name} model does, so it was not exported.")
    twin.model.save_pretrained(folder)


@torch.no_grad()
def _loss(twin: Counterpart, model: ComposedModel) -> float:
    shape, context = model.layout.framing.shape, model.prompts([_EXAMPLE])[0].context
    reply = model.target(_EXAMPLE_REPLY)[: shape.longest_reply(len(context))]
    inputs: dict[str, Any] = {"input_ids": (*context, *reply[:-1])}
    if isinstance(shape, EncoderDecoderShape):
        inputs = {"input_ids": context, "decoder_input_ids": (*shape.decoder_start, *reply[:-1])}
    logits = twin.model.eval()(**{key: torch.tensor([ids]) for key, ids in inputs.items()}).logits[0, -len(reply) :]
    logits[:, twin.model.generation_config.suppress_tokens or []] = -torch.inf
    return float(torch.nn.functional.cross_entropy(logits, torch.tensor(reply), reduction="sum"))


def _write_adapter(model: ComposedModel, backbone: Backbone, folder: Path) -> None:
    from safetensors.torch import save_file

    origin, rank = backbone.origin, backbone.lora_rank
    if not rank or not origin:
        raise UserError("--adapter needs a model that was trained with --lora-rank.")
    if not origin.revision and not Path(origin.name, "config.json").is_file():
        raise UserError(f"PEFT cannot open this adapter's backbone, {origin.name}. Leave out --adapter.")
    layers = counterpart(model.network, backbone).layers
    weights = {
        f"base_model.model.{layers[layer]}.lora_{part}": tensor.contiguous()
        for name, tensor in model.network.state_dict().items()
        if is_adapter(name)
        for layer, part in [name.split(".lora_")]
    }
    save_file(weights, folder / "adapter_model.safetensors", {"format": "pt"})
    config = {
        "peft_type": "LORA",
        "task_type": "SEQ_2_SEQ_LM" if isinstance(backbone.shape, EncoderDecoderShape) else "CAUSAL_LM",
        "base_model_name_or_path": origin.name,
        "revision": origin.revision,
        "r": rank,
        "lora_alpha": SCALE * rank,
        "target_modules": sorted({name.split(".")[-3] for name in weights}),
        "fan_in_fan_out": any(getattr(module, "is_transposed", False) for module in model.network.modules()),
    }
    (folder / "adapter_config.json").write_text(json.dumps(config, indent=2) + "\n", "utf-8")


def _card(model: ComposedModel, backbone: Backbone) -> str:
    example = model.layout.framing.tokenizer.spell(model.prompts([_EXAMPLE])[0].context)
    source = f" over `{backbone.origin.name}`, whose licence applies" if backbone.lora_rank and backbone.origin else ""
    return (
        f"# {model.name}\n\nA `{model.name}` model of parlai_internal{source}.\n\n"
        "These files hold the network alone. Choosing passages of the past and laying them out is up to the caller. "
        f"Three days after a first session of two turns, the model reads:\n\n```\n{example}\n```\n"
    )
