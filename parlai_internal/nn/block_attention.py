"""Causal attention on a CPU, where torch's own is slow in bf16, and under a tree's mask works out all that it hides.

Queries go in blocks, each against only the keys that one of them sees.
The heads that share keys share one matrix product.
G is the batch times the key heads, R the query heads to each, and L the length.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

NAME = "parlai_internal_blocks"
_BLOCK = 64
# Finite, because padding may see nothing at all.
_HIDDEN = -1e30


def _blocks(queries: Tensor, keys: Tensor, bias: Tensor | None) -> Iterator[tuple[slice, Any, Tensor, Tensor]]:
    """Each block's place, that of its keys, its queries [G, block * R, D], and their attention."""
    groups, length, heads, _ = queries.shape
    future = queries.new_full((_BLOCK, _BLOCK), -torch.inf).triu(1)[:, None]
    for start in range(0, length, _BLOCK):
        rows = slice(start, start + _BLOCK)
        block, seen = queries[:, rows].flatten(1, 2), slice(rows.stop) if bias is None else _seen(bias[:, 0, rows])
        scores = block @ keys[:, seen].mT
        if bias is None:
            scores.view(groups, _BLOCK, heads, -1)[..., rows] += future
        else:
            scores.view(len(bias), -1, _BLOCK, heads, scores.shape[2]).add_(bias[:, :, rows, None][..., seen])
        yield rows, seen, block, scores.softmax(2)


def _seen(bias: Tensor) -> Tensor:
    """In whole blocks, so that shapes repeat."""
    is_seen = bias.flatten(0, 1).amax(0).view(-1, _BLOCK).amax(1) > _HIDDEN / 2
    return is_seen.repeat_interleave(_BLOCK).nonzero()[:, 0]


class _Attention(torch.autograd.Function):
    """Queries [G, L, R, D], already scaled; keys and values [G, L, D]. The weights are computed again, not kept."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(queries, keys, values, bias)
        mixed = [weights @ values[:, seen] for _, seen, _, weights in _blocks(queries, keys, bias)]
        return torch.cat(mixed, 1).unflatten(1, queries.shape[1:3])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        queries, keys, values, bias = context.saved_tensors
        to_queries, gradient = [], gradients[0].contiguous()
        to_keys, to_values = (torch.zeros_like(part, dtype=torch.float32) for part in (keys, values))
        for rows, seen, block, weights in _blocks(queries, keys, bias):
            own = gradient[:, rows].flatten(1, 2)
            to_scores = torch._softmax_backward_data(own @ values[:, seen].mT, weights, 2, weights.dtype)
            to_queries.append(to_scores @ keys[:, seen])
            to_keys[:, seen] += to_scores.mT @ block
            to_values[:, seen] += weights.mT @ own
        return torch.cat(to_queries, 1).view_as(queries), to_keys.to(keys.dtype), to_values.to(values.dtype), None


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float) -> Tensor:
    """[B, heads, L, D] each -> [B, L, heads, D], in the keys' dtype. A `mask` [B, 1, L, L] must hide the future too."""
    batch, key_heads = key.shape[:2]
    queries = (query * scale).to(key.dtype).unflatten(1, (key_heads, -1)).transpose(2, 3).flatten(0, 1).contiguous()
    if mask is not None:
        mask = (torch.where(mask, 0.0, _HIDDEN) if mask.dtype == torch.bool else mask).to(key.dtype)
    mixed = _Attention.apply(queries, key.flatten(0, 1).contiguous(), value.flatten(0, 1).contiguous(), mask)
    return mixed.unflatten(0, (batch, key_heads)).transpose(1, 2).flatten(2, 3)


def use_in(lm: Any, transformers: Any) -> None:
    """Wherever it applies, in a model that would use torch's attention and lets it be replaced."""
    if getattr(lm.config, "_attn_implementation", None) != "sdpa" or not hasattr(lm, "set_attn_implementation"):
        return
    stock = transformers.AttentionInterface()["sdpa"]

    def attention(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
        length = query.shape[2]
        is_plain = not options.get("dropout") and options.get("position_bias") is None
        is_whole = length == key.shape[2] and length % _BLOCK == 0
        in_bf16 = torch.is_autocast_enabled("cpu")
        if not (query.is_cpu and (in_bf16 or mask is not None) and is_plain and is_whole):
            return stock(module, query, key, value, mask, **options)
        key, value = (key.bfloat16(), value.bfloat16()) if in_bf16 else (key, value)
        scale = options.get("scaling") or query.shape[3] ** -0.5
        return attend(query, key, value, mask, scale), None

    transformers.AttentionInterface.register(NAME, attention)
    transformers.AttentionMaskInterface.register(NAME, transformers.AttentionMaskInterface()["sdpa"])
    lm.set_attn_implementation(NAME)
