"""One step of ParlAI's decoder, and its output layer, as a graph."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from parlai_internal.nn.engine.program import Call, Program
from parlai_internal.nn.kernels import matrix_of
from parlai_internal.nn.reply_cache import ReplyCache
from parlai_internal.nn.rotation import block_size, in_blocks
from parlai_internal.zoo.shapes import TransformerShape

if TYPE_CHECKING:
    from parlai_internal.nn.engine.graph import Graph

_ACTIVATIONS = {"gelu": "Gelu", "relu": "Relu"}
_HIDDEN = -1e9


def fits_the_engine(shape: TransformerShape) -> bool:
    # Its attention needs heads of such a size.
    return shape.embedding_size // shape.n_heads % 8 == 0 and shape.activation in _ACTIVATIONS


def decoder_program(decoder: Any, shape: TransformerShape) -> Program:
    return Program(lambda graph: _write(graph, decoder, shape))


def _write(graph: "Graph", decoder: Any, shape: TransformerShape) -> None:
    """From `embedded` [hypotheses, 1, D] to `hidden` and `logits`. `by_example` is the shape [examples, beams, D]."""
    places = graph.input("last_places", torch.int32), graph.input("longest", torch.int32)
    by_example, bias = graph.input("by_example", torch.int64), graph.input("source_bias")
    by_hypothesis, heads = graph.constant([-1, 1, shape.embedding_size]), shape.n_heads

    def product(x: str, weight: Tensor, bias: Tensor | None = None) -> str:
        block = block_size(features := weight.shape[1])
        return graph.linear(graph.in_blocks(x, features, block), in_blocks(weight, block), bias)

    def linear(x: str, *layers: Any) -> str:
        return product(x, torch.cat([matrix_of(one) for one in layers]), torch.cat([one.bias for one in layers]))

    def normed(x: str, norm: Any) -> str:
        return graph.node("LayerNormalization", x, *map(graph.constant, (norm.weight, norm.bias)), epsilon=norm.eps)

    def to_reply(x: str, layer: Any, number: int) -> str:
        attention = layer.self_attention
        attended = graph.node(
            "GroupQueryAttention",
            *(linear(x, attention.q_lin, attention.k_lin, attention.v_lin), "", ""),
            *(graph.input(f"keys{number}"), graph.input(f"values{number}"), *places),
            also=[graph.output(f"new_keys{number}"), graph.output(f"new_values{number}")],
            num_heads=heads,
            kv_num_heads=heads,
        )
        return linear(attended, attention.out_lin)

    def to_source(x: str, layer: Any, number: int) -> str:
        queries = graph.node("Reshape", linear(x, layer.encoder_attention.q_lin), by_example)
        source = graph.input(f"source_keys{number}"), graph.input(f"source_values{number}")
        attended = graph.node("MultiHeadAttention", queries, *source, "", "", bias, num_heads=heads)
        return linear(graph.node("Reshape", attended, by_hypothesis), layer.encoder_attention.out_lin)

    def feed_forward(x: str, layer: Any, _: int) -> str:
        return linear(graph.node(_ACTIVATIONS[shape.activation], linear(x, layer.ffn.lin1)), layer.ffn.lin2)

    x, normalises_first = graph.input("embedded"), shape.variant == "prelayernorm"
    for number, layer in enumerate(decoder.layers):
        for norm, block in ((layer.norm1, to_reply), (layer.norm2, to_source), (layer.norm3, feed_forward)):
            x = graph.node("Add", x, block(normed(x, norm) if normalises_first else x, layer, number))
            x = x if normalises_first else normed(x, norm)
    x = normed(x, decoder.norm_embeddings) if normalises_first else x
    graph.output("hidden", x)
    graph.output("logits", product(x, decoder.embeddings.weight))


class Steps:
    """Runs the program for one batch. `source` is each layer's keys and values, and `mask` [examples, L] says which."""

    def __init__(self, program: Program, vocabulary: int) -> None:
        self._program, self._vocabulary = program, vocabulary
        self._bound_to: Tensor | None = None
        self._mask: Tensor | None = None

    def _bound(self, replies: ReplyCache, source: list[list[Tensor]], mask: Tensor) -> Call:
        def named(layers: Any, prefix: str = "") -> dict[str, Tensor]:
            pairs = ((n, zip(("keys", "values"), layer, strict=True)) for n, layer in enumerate(layers))
            return {f"{prefix}{name}{number}": part for number, parts in pairs for name, part in parts}

        _, _, hypotheses, heads, _, size = replies.layers.shape
        beams = hypotheses // len(mask)
        fixed = {
            "by_example": torch.tensor([len(mask), beams, heads * size]),
            "source_bias": torch.where(mask, 0.0, _HIDDEN)[:, None, None].repeat(1, 1, beams, 1),
        }
        inputs = named(replies.layers) | named(source, "source_") | fixed
        return self._program.bound(inputs, named(replies.layers, "new_"))

    def take(
        self, embedded: Tensor, replies: ReplyCache, source: list[list[Tensor]], mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """States and logits, for each hypothesis."""
        if self._bound_to is not replies.layers or self._mask is not mask:
            self._call, self._bound_to, self._mask = self._bound(replies, source, mask), replies.layers, mask
        count, width = embedded.shape
        inputs = {
            "embedded": embedded[:, None],
            "last_places": torch.full((count,), replies.length - 1, dtype=torch.int32),
            "longest": torch.tensor(replies.length, dtype=torch.int32),
        }
        hidden, logits = torch.empty(count, 1, width), torch.empty(count, 1, self._vocabulary)
        self._call.run(inputs, {"hidden": hidden, "logits": logits})
        return hidden[:, 0], logits[:, 0]
