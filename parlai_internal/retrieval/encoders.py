"""The two small public models of a search. Importing this imports torch."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers

from parlai_internal.errors import UserError, first_line

_LONGEST = 256
_CPU_BATCH, _GPU_BATCH = 8, 256


@cache
def _load(kind: str, name: str, device: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = getattr(transformers, kind).from_pretrained(name)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not load {name} ({first_line(error)}). The lexical retriever needs no download."
        ) from None
    in_bf16 = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return model.eval().to(device, torch.bfloat16 if in_bf16 else torch.float32), tokenizer


@torch.no_grad()
def _run(
    kind: str, name: str, device: str, texts: Sequence[Any], read: Callable[[Any, torch.Tensor], torch.Tensor]
) -> np.ndarray:
    """Texts of about one length go together, and at round widths, since the CPU keeps a kernel for each shape."""
    (model, tokenizer), size = _load(kind, name, device), _CPU_BATCH if device == "cpu" else _GPU_BATCH
    order, found = np.argsort([len("".join(text)) for text in texts], kind="stable"), []
    for start in range(0, len(texts), size):
        batch = [texts[number] for number in order[start : start + size]]
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=_LONGEST, pad_to_multiple_of=8, return_tensors="pt"
        ).to(device)
        found.append(read(model(**inputs)[0].float(), inputs["attention_mask"]))
    return torch.cat(found).cpu().numpy()[order.argsort()]


def embed(name: str, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    """[texts, D], each of unit length."""

    def mean(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize((states * mask[..., None]).sum(1), dim=1)

    return _run("AutoModel", name, device, texts, mean)


def relevance(name: str, query: str, texts: Sequence[str], device: str = "cpu") -> np.ndarray:
    pairs = [(query, text) for text in texts]
    return _run("AutoModelForSequenceClassification", name, device, pairs, lambda logits, _: logits[:, 0])
