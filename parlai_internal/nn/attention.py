"""Fused attention over the weights of ParlAI's `MultiHeadAttention`, on packed tokens."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from parlai.agents.transformer.modules import MultiHeadAttention as Attention
from torch import Tensor

from parlai_internal.nn.kernels import project, project_each
from parlai_internal.nn.packing import Packing, with_filler
from parlai_internal.nn.reply_cache import ReplyCache


def _heads(attention: Attention, x: Tensor) -> Tensor:
    """[B, L, D] -> [B, H, L, D / H]."""
    return x.unflatten(2, (attention.n_heads, -1)).transpose(1, 2)


def _attend(
    attention: Attention, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, causal: bool = False
) -> Tensor:
    """Heads in, [B, L, D] out. `mask` is [B, keys]."""
    if q.is_cpu and q.dtype == torch.bfloat16:
        # The CPU's fused attention is about twice as fast in fp32.
        with torch.autocast("cpu", enabled=False):
            return _attend(attention, q.float(), k.float(), v.float(), mask, causal)
    attended = F.scaled_dot_product_attention(
        q,
        k,
        v,
        attn_mask=None if mask is None else mask[:, None, None],
        dropout_p=attention.attn_dropout.p if attention.training else 0.0,
        is_causal=causal,
    )
    return attended.transpose(1, 2).flatten(2)


def _project(attention: Attention, x: Tensor) -> Sequence[Tensor]:
    return project_each(x, attention.q_lin, attention.k_lin, attention.v_lin)


def attend_within_sequences(attention: Attention, x: Tensor, packing: Packing) -> Tensor:
    """The encoder's self-attention, one length bucket at a time."""
    masks, spread, collect = packing.buckets
    sizes = [mask.numel() for mask in masks]
    q, k, v = (part.index_select(0, spread).split(sizes) for part in _project(attention, x))
    attended = []
    for mask, *bucket in zip(masks, q, k, v, strict=True):
        queries, keys, values = (_heads(attention, part.unflatten(0, mask.shape)) for part in bucket)
        attended.append(_attend(attention, queries, keys, values, mask).flatten(0, 1))
    return project(with_filler(torch.cat(attended).index_select(0, collect)), attention.out_lin)


def _source_heads(attention: Attention, source: Tensor, packing: Packing) -> list[Tensor]:
    keys_and_values = project_each(with_filler(source), attention.k_lin, attention.v_lin)
    return [_heads(attention, packing.pad(part)) for part in keys_and_values]


class DecoderView(Protocol):
    """What a decoder layer can see. The layer is the same whether replies are scored or written."""

    def attend_to_reply(self, attention: Attention, x: Tensor) -> Tensor: ...

    def attend_to_source(self, attention: Attention, x: Tensor) -> Tensor: ...


class WholeReplies:
    """Teacher forcing: every token of every reply at once."""

    def __init__(self, replies: Packing, source: Tensor, source_packing: Packing) -> None:
        self._replies, self._source, self._source_packing = replies, source, source_packing

    def attend_to_reply(self, attention: Attention, x: Tensor) -> Tensor:
        q, k, v = (_heads(attention, self._replies.pad(part)) for part in _project(attention, x))
        return self._finish(attention, _attend(attention, q, k, v, causal=True))

    def attend_to_source(self, attention: Attention, x: Tensor) -> Tensor:
        q = _heads(attention, self._replies.pad(project(x, attention.q_lin)))
        k, v = _source_heads(attention, self._source, self._source_packing)
        return self._finish(attention, _attend(attention, q, k, v, self._source_packing.mask))

    def _finish(self, attention: Attention, padded: Tensor) -> Tensor:
        return project(with_filler(self._replies.unpad(padded)), attention.out_lin)


class GrowingReplies:
    """Decoding: one token of each hypothesis. An example's beams share its source keys and values."""

    def __init__(self, layers: Sequence[Any], source: Tensor, packing: Packing) -> None:
        attentions = [(layer.self_attention, layer.encoder_attention) for layer in layers]
        self._numbers = {attention: number for number, pair in enumerate(attentions) for attention in pair}
        self.source = [[part.contiguous() for part in _source_heads(one, source, packing)] for _, one in attentions]
        examples, heads, _, size = self.source[0][0].shape
        self.mask, self.replies = packing.mask, ReplyCache(self.source[0][0], len(layers), examples, heads, size)

    def attend_to_reply(self, attention: Attention, x: Tensor) -> Tensor:
        q, k, v = (_heads(attention, part[:, None]) for part in _project(attention, x))
        keys, values = self.replies.layers[self._numbers[attention], ..., : self.replies.length, :]
        keys[:, :, -1:], values[:, :, -1:] = k, v
        return project(_attend(attention, q, keys, values)[:, 0], attention.out_lin)

    def attend_to_source(self, attention: Attention, x: Tensor) -> Tensor:
        beams = _heads(attention, project(x, attention.q_lin).unflatten(0, (len(self.mask), -1)))
        k, v = self.source[self._numbers[attention]]
        return project(_attend(attention, beams, k, v, self.mask).flatten(0, 1), attention.out_lin)

    def keep(self, examples: Tensor) -> None:
        self.source = [[part.index_select(0, examples) for part in layer] for layer in self.source]
        self.mask = self.mask[examples]
