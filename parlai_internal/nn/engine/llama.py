"""A model of the Llama family as a graph.

Its states are kept rotated throughout. The rotations are folded into the weights, so only one costs time.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from parlai_internal.nn.heap import page_out
from parlai_internal.nn.rotation import block_size, in_blocks, rotated
from parlai_internal.zoo.causal import LLAMA_FAMILY

if TYPE_CHECKING:
    from parlai_internal.nn.engine.graph import Graph

# Those whose frequencies are fixed, and all in `inv_freq`.
_ROTARY_KINDS = ("default", "llama3")
_ROWS_AT_ONCE = 8192


def is_llama(config: Any) -> bool:
    rotary = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    has_window = getattr(config, "sliding_window", None) and getattr(config, "use_sliding_window", True)
    return (
        config.model_type in LLAMA_FAMILY
        and config.hidden_act == "silu"
        and rotary.get("rope_type", rotary.get("type", "default")) in _ROTARY_KINDS
        and not has_window
        # The engine's rotary embedding needs it.
        and head_size(config) % 16 == 0
    )


def head_size(config: Any) -> int:
    return getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads


def write_llama(graph: "Graph", lm: Any) -> None:
    """From `embedded` [B, T, D] to `logits` [B, n, V] and `normed` [B, n, D], at the n `wanted` of the T places."""
    config, size = lm.config, head_size(lm.config)
    frequencies = next(buffer for name, buffer in lm.named_buffers() if name.endswith("inv_freq"))
    angles = torch.outer(torch.arange(config.max_position_embeddings).float(), frequencies.float())
    places = graph.input("last_places", torch.int32), graph.input("longest", torch.int32)
    tables, ones = map(graph.constant, (angles.cos(), angles.sin())), graph.constant(torch.ones(config.hidden_size))
    shared = (*places, *tables)

    def normed(x: str) -> str:
        return graph.node("SimplifiedLayerNormalization", x, ones, epsilon=config.rms_norm_eps, axis=-1)

    x = graph.input("embedded")
    for number, layer in enumerate(lm.model.layers):
        attention, mlp = layer.self_attn, layer.mlp
        q, k, v = (
            _reading(one, layer.input_layernorm) for one in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        v = in_blocks(v[0].T, size).T, None if v[1] is None else in_blocks(v[1], size)
        attended = graph.node(
            "GroupQueryAttention",
            *(graph.linear(normed(x), *_joined([q, k, v])), "", ""),
            *(graph.input(f"keys{number}"), graph.input(f"values{number}"), *shared),
            also=[graph.output(f"new_keys{number}"), graph.output(f"new_values{number}")],
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            do_rotary=1,
        )
        x = graph.node("Add", x, graph.linear(attended, *_writing(attention.o_proj, size)))

        product = graph.rounded(normed(x))
        gate, up = (product(*_reading(one, layer.post_attention_layernorm)) for one in (mlp.gate_proj, mlp.up_proj))
        gated = graph.node("Mul", graph.node("QuickGelu", gate, alpha=1.0), up)
        block = block_size(config.intermediate_size)
        spread = graph.in_blocks(gated, config.intermediate_size, block)
        x = graph.node("Add", x, graph.linear(spread, *_writing(mlp.down_proj, block)))
        page_out(layer.parameters())

    final = normed(graph.node("Gather", x, graph.input("wanted", torch.int64), axis=1))
    product, gain = graph.rounded(final), lm.model.norm.weight.float()
    parts = [product(rotated(rows.float() * gain), None) for rows in lm.lm_head.weight.split(_ROWS_AT_ONCE)]
    graph.output("logits", graph.node("Concat", *parts, axis=-1))
    graph.output("normed", final)
    page_out(lm.parameters())


def _bias(layer: Any) -> Tensor | None:
    return None if layer.bias is None else layer.bias.float()


def _reading(layer: Any, norm: Any) -> tuple[Tensor, Tensor | None]:
    """Of a layer that reads the states through `norm`, whose gains it takes over."""
    return rotated(layer.matrix() * norm.weight.float()), _bias(layer)


def _writing(layer: Any, block: int) -> tuple[Tensor, Tensor | None]:
    """Of a layer that adds to the states, and whose input is rotated in blocks."""
    bias = _bias(layer)
    return rotated(in_blocks(layer.matrix(), block).T).T, None if bias is None else rotated(bias)


def _joined(layers: Sequence[tuple[Tensor, Tensor | None]]) -> tuple[Tensor, Tensor | None]:
    weights, biases = zip(*layers, strict=True)
    return torch.cat(weights), None if biases[0] is None else torch.cat(biases)
