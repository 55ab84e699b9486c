"""Training an adapter on a decoder-only model, against `transformers` with PEFT."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from benchmarks.batches import training_world
from benchmarks.timing import medians, show
from parlai_internal.compat.options import saved_options
from parlai_internal.nn.kernels import has_int8_kernels
from parlai_internal.nn.lora import SCALE, is_adapter
from parlai_internal.zoo.hub import quiet_transformers

_TOGETHER = 4
_IGNORED = -100


def against_peft(name: str, corpus: Path) -> None:
    """PEFT is given the very examples of each of our steps, one target each, and the same precision and layers."""
    import peft

    world = training_world(corpus, "--init-model", name, text_truncate=768)
    agent = world.world.get_model_agent()
    rank, backbone = (saved_options(name)[key] for key in ("lora_rank", "backbone"))
    layers = {weight.split(".")[-3] for weight in agent.model.state_dict() if is_adapter(weight)}
    precision = agent.core.precision.of(agent.model, training=True)
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    plain = quiet_transformers().AutoModelForCausalLM.from_pretrained(backbone, torch_dtype=dtype)
    model = peft.get_peft_model(plain, peft.LoraConfig(r=rank, lora_alpha=SCALE * rank, target_modules=sorted(layers)))
    optimizer = torch.optim.AdamW([weight for weight in model.train().parameters() if weight.requires_grad], 1e-5)
    dealt: list[Any] = []
    batchify = agent.batchify
    agent.batchify = lambda *arguments, **options: dealt.append(batchify(*arguments, **options)) or dealt[-1]  # type: ignore[func-returns-value]

    def step() -> None:
        for tokens, labels in _padded(dealt[-1]):
            model(input_ids=tokens, labels=labels, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    rivals = {precision: world.parley, "PEFT": step}
    if precision == "fp32" and has_int8_kernels():
        rivals["int8"] = training_world(corpus, "--init-model", name, "--precision", "int8", text_truncate=768).parley
    seconds = medians(rivals, 3)
    show("Adapter training, 12 targets of real talk", {"PEFT": seconds.pop("PEFT"), **seconds})


def _padded(batch: Any) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """A few of about one length at a time, since a CPU pays for padding."""
    pairs = zip((prompt.context for prompt in batch.prompts), batch.targets, strict=True)
    examples = sorted(pairs, key=lambda pair: len(pair[0]))
    for start in range(0, len(examples), _TOGETHER):
        some = examples[start : start + _TOGETHER]
        tokens = [torch.tensor(context + target) for context, target in some]
        labels = [torch.tensor((_IGNORED,) * len(context) + target) for context, target in some]
        yield pad_sequence(tokens, True), pad_sequence(labels, True, _IGNORED)
