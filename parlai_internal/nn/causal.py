"""A decoder-only language model of `transformers` as a network."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from parlai_internal.errors import UserError
from parlai_internal.nn import block_attention
from parlai_internal.nn.engine.causal import CausalEngine, EngineDecoding
from parlai_internal.nn.engine.llama import is_llama
from parlai_internal.nn.engine.program import torch_on_one_thread
from parlai_internal.nn.heap import release_free_memory
from parlai_internal.nn.kernels import int8_kernels
from parlai_internal.nn.lora import as_projections
from parlai_internal.nn.network import LOOK_BACK, Encoded, Network, Prompt, Scores, Written, scores_of
from parlai_internal.nn.packing import pack, with_filler
from parlai_internal.nn.search import Hypothesis, SearchSettings, search
from parlai_internal.nn.transformer import Dropouts
from parlai_internal.nn.trees import Tree, plant
from parlai_internal.zoo.causal import causal_config
from parlai_internal.zoo.hub import quiet_transformers
from parlai_internal.zoo.shapes import CausalShape
from parlai_internal.zoo.tokenizers import Tokens

# The CPU compiles and keeps a kernel for each shape, so widths must repeat.
_ROUND_WIDTH = 64
_TOKENS_PER_PASS, _TOKENS_PER_GPU_PASS = 2048, 16384
_ATTENTION_DROPOUTS = ("attention_dropout", "attn_pdrop")
_BLOCK_OUTPUTS = ("o_proj", "down_proj", "c_proj", "out_proj", "fc2", "dense", "dense_4h_to_h")


def _rounded(length: int) -> int:
    return -(-length // _ROUND_WIDTH) * _ROUND_WIDTH


class CausalLm(Network):
    """The weights under `lm` have the names that `transformers` gives them."""

    affords_a_copy = False

    def __init__(self, shape: CausalShape, weights: dict[str, Tensor], dropouts: Dropouts, *, for_int8: bool) -> None:
        super().__init__()
        self.shape, config = shape, causal_config(shape.config)
        # Without the engine's rotations, int8 raises a decoder-only model's loss by several percent.
        self.keeps_quality_in_int8 = self.runs_whole_in_engine = is_llama(config)
        # Such weights stay in their file, which the engine reads once.
        self._is_narrow = for_int8 and self.runs_whole_in_engine
        _set_dropouts(config, dropouts)
        # Given its weights, a large model is spared the minutes that random ones take.
        own = {name.removeprefix("lm."): tensor for name, tensor in weights.items() if name.startswith("lm.")}
        build = quiet_transformers().MODEL_FOR_CAUSAL_LM_MAPPING[type(config)].from_pretrained
        dtype = own["model.embed_tokens.weight"].dtype if self._is_narrow else torch.float32
        self.lm = build(None, config=config, state_dict=own, torch_dtype=dtype).requires_grad_(True)
        block_attention.use_in(self.lm, quiet_transformers())
        for name, projection in as_projections(self.lm).items():
            projection.dropout = dropouts.dropout if name.endswith(_BLOCK_OUTPUTS) else 0.0
        # A mask of our own would replace the model's window.
        self._longest_branching = getattr(config, "sliding_window", None) or shape.n_positions
        # Recent releases of `transformers` have renamed it.
        self.cache_argument = "cache" if "cache" in inspect.signature(self.lm.forward).parameters else "past_key_values"
        self._takes_trees = not self._is_narrow and self._reads_a_tree_rightly()

    def widen(self) -> None:
        if self._is_narrow:
            self.float()
            self._is_narrow, self._takes_trees = False, self._reads_a_tree_rightly()

    def _engine(self) -> CausalEngine | None:
        kernels = int8_kernels() if self.runs_whole_in_engine else None
        return kernels.engine(lambda: CausalEngine(self.lm)) if kernels else None

    def forget_text(self) -> None:
        super().forget_text()
        if engine := self.kernels(int8=True).built_engine:
            with engine.in_use():
                engine.slots.forget()

    @torch.no_grad()
    def _reads_a_tree_rightly(self) -> bool:
        """Recurrent layers, ALiBi and old releases of `transformers` do not, and get one branch at a time."""
        self.eval()
        sequences, lengths = [(3, 4, 5, 6, 7, 8), (3, 4, 5, 9, 10)], [1, 1]
        apart, _ = self._read(plant(sequences, may_branch=False), lengths, width=8)
        try:
            together, _ = self._read(plant(sequences, may_branch=True), lengths, width=8)
        except (ValueError, RuntimeError, TypeError, IndexError, AssertionError):
            return False
        return bool((apart - together).norm() < 1e-4 * apart.norm())

    def backbone_layers(self) -> list[nn.Module]:
        return [layer for layer in self.lm.modules() if type(layer).__name__ in (self.lm._no_split_modules or ())]

    def checkpoint_activations(self) -> None:
        self.lm.gradient_checkpointing_enable({"use_reentrant": False})

    def encode(self, prompts: Sequence[Prompt]) -> Encoded:
        return Encoded(prompts, adjust=self._adjustment(prompts, self._output_weights()))

    def _output_weights(self) -> Tensor:
        weights = self.lm.get_output_embeddings().weight
        return weights if self._head() is None else weights.float()

    def run(self, wanted: Tensor, **inputs: Any) -> tuple[Tensor, Tensor, Any]:
        """Logits and states at only the `wanted` places of the flattened input, and the keys and values."""
        hidden: list[Tensor] = []

        def narrow(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            hidden.append(arguments[0].flatten(0, 1)[wanted])
            return (with_filler(hidden[0]) if not inputs.get("use_cache") else hidden[0])[None]

        # Through the whole model, because some scale or cap what their output layer gives.
        with self.lm.get_output_embeddings().register_forward_pre_hook(narrow):
            output = self.lm(**inputs)
        return output.logits[0, : len(wanted)].float(), hidden[0], output.get("cache", output.get("past_key_values"))

    def _read(self, trees: list[Tree], lengths: Sequence[int], width: int) -> tuple[Tensor, Tensor]:
        """Logits and states at the last `lengths[n]` tokens of each sequence n, in the order of the trees' paths."""
        paths = ((row, number, path) for row, tree in enumerate(trees) for number, path in tree.paths.items())
        wanted = [row * width + place for row, number, path in paths for place in path[-lengths[number] :]]

        def padded(rows: list[list[int]]) -> Tensor:
            return torch.tensor([row + [0] * (width - len(row)) for row in rows], device=self.device)

        inputs = {"input_ids": padded([tree.tokens for tree in trees])}
        if any(tree.has_branches for tree in trees):
            visible = torch.stack([tree.visible(width, self.device) for tree in trees])[:, None]
            inputs["attention_mask"] = torch.where(visible, 0.0, -torch.inf)
            inputs["position_ids"] = padded([tree.positions for tree in trees])
        logits, hidden, _ = self.run(torch.tensor(wanted, device=self.device), use_cache=False, **inputs)
        return logits, hidden

    def _width(self, tree: Tree) -> int:
        width = _rounded(len(tree.tokens))
        return min(width, self.shape.n_positions) if len(tree.tokens) <= self.shape.n_positions else width

    def _groups(self, prompts: Sequence[Prompt], replies: Sequence[Tokens]) -> list[list[Tree]]:
        """The trees of each pass, the widest last."""
        sequences = [(*prompt.context, *reply[:-1]) for prompt, reply in zip(prompts, replies, strict=True)]
        may_branch = self._takes_trees and max(map(len, sequences)) <= self._longest_branching
        trees = sorted(plant(sequences, may_branch=may_branch), key=self._width)
        # Sharded layers must run once in every process.
        if self.training and dist.is_initialized():
            return [trees]
        # A CPU pays for padding, and a GPU for passes.
        if self.device.type != "cpu":
            return self._filled_passes(trees)
        groups: list[list[Tree]] = []
        for width, alike in groupby(trees, self._width):
            members, size = list(alike), max(1, _TOKENS_PER_PASS // width)
            groups += (members[start : start + size] for start in range(0, len(members), size))
        return groups

    def _filled_passes(self, trees: list[Tree]) -> list[list[Tree]]:
        groups, left = [], len(trees)
        while left:
            size = min(left, max(1, _TOKENS_PER_GPU_PASS // self._width(trees[left - 1])))
            groups.append(trees[left - size : left])
            left -= size
        return groups[::-1]

    def passes(self, prompts: Sequence[Prompt], replies: Sequence[Tokens]) -> list[Sequence[int]]:
        return [[number for tree in group for number in tree.paths] for group in self._groups(prompts, replies)]

    def score(self, encoded: Encoded, replies: Sequence[Tokens]) -> Scores:
        if engine := self._engine():
            with engine.in_use():
                return _joined([self._score_in(engine, encoded, row, reply) for row, reply in enumerate(replies)])
        groups = self._groups(encoded.prompts, replies)
        scores: list[Scores] = []
        for group in groups:
            if self.device.type == "cpu" and len(group) * self._width(group[-1]) > _TOKENS_PER_PASS // 2:
                release_free_memory()
            logits, hidden = self._read(group, [len(reply) for reply in replies], self._width(group[-1]))
            numbers = [number for tree in group for number in tree.paths]
            tokens, packing = pack([replies[number] for number in numbers], self.device)
            rows, previous = tokens.new_tensor(numbers)[packing.rows], packing.preceding(tokens, LOOK_BACK)
            log_probs = self._adjusted(logits, hidden, encoded, rows, previous).log_softmax(1)
            scores.append(scores_of(log_probs, tokens, packing, count_correct=not self.training))
        order = torch.tensor([n for group in groups for tree in group for n in tree.paths]).argsort().to(self.device)
        return _joined(scores, order)

    def _score_in(self, engine: CausalEngine, encoded: Encoded, row: int, reply: Tokens) -> Scores:
        sequence = (*encoded.prompts[row].context, *reply[:-1])
        logits, hidden = engine.read(sequence, engine.first_slot(sequence, 1, len(sequence)), range(0), len(reply))
        tokens, packing = pack([reply], self.device)
        adjusted = self._adjusted(logits, hidden, encoded, packing.rows + row, packing.preceding(tokens, LOOK_BACK))
        return scores_of(adjusted.log_softmax(1), tokens, packing, count_correct=True)

    def next_token(self, logits: Tensor, hidden: Tensor, encoded: Encoded, written: Written) -> Tensor:
        """Log-probabilities for a search, which knows one end token: it stands for the likeliest of them."""
        log_probs = self._adjusted(logits, hidden, encoded, written.rows, written.previous).log_softmax(1)
        end, *others = self.shape.ends
        if others:
            log_probs[:, end] = log_probs[:, [end, *others]].amax(1)
            log_probs[:, others] = -torch.inf
        return log_probs

    def generate(self, encoded: Encoded, settings: SearchSettings) -> list[list[Hypothesis]]:
        contexts = [prompt.context for prompt in encoded.prompts]
        if not (engine := self._engine()):
            return search(_Decoding(self, encoded, settings.max_length), contexts, self.shape.ends[0], settings)
        together = max(1, engine.slots.most(max(map(len, contexts)) + settings.max_length) // settings.beam_size)
        parts = (range(len(contexts))[start : start + together] for start in range(0, len(contexts), together))
        with engine.in_use():
            return [found for rows in parts for found in self._generate_in(engine, encoded, rows, settings)]

    def _generate_in(
        self, engine: CausalEngine, encoded: Encoded, rows: range, settings: SearchSettings
    ) -> list[list[Hypothesis]]:
        contexts, written = [encoded.prompts[row].context for row in rows], Written(len(rows), self.device)
        written.rows += rows.start
        next_token = partial(self.next_token, encoded=encoded, written=written)
        decoding = EngineDecoding(engine, contexts, written, next_token, settings.beam_size, settings.max_length)
        if listener := settings.on_tokens:
            settings = replace(settings, on_tokens=lambda row, tokens: listener(rows[row], tokens))
        with torch_on_one_thread():
            return search(decoding, contexts, self.shape.ends[0], settings)


def _joined(scores: list[Scores], order: Tensor | slice = slice(None)) -> Scores:
    correct = [one.correct for one in scores if one.correct is not None]
    return Scores(torch.cat([one.loss for one in scores])[order], torch.cat(correct)[order] if correct else None)


def _set_dropouts(config: Any, dropouts: Dropouts) -> None:
    """Each family has its own names and defaults for them. The flags alone count."""
    if dropouts.relu_dropout:
        raise UserError("--relu-dropout does not apply to a decoder-only backbone.")
    rates = [key for key, value in config.to_dict().items() if key.endswith(("dropout", "pdrop")) and value is not None]
    if dropouts.attention_dropout and not set(rates) & set(_ATTENTION_DROPOUTS):
        raise UserError(f"--attention-dropout does not apply to a {config.model_type} backbone.")
    config.update({key: dropouts.attention_dropout if key in _ATTENTION_DROPOUTS else 0.0 for key in rates})


class _Decoding:
    """A batch of replies in the making, as the search sees it. Prompts are padded on the left."""

    def __init__(self, network: CausalLm, encoded: Encoded, longest_reply: int) -> None:
        self._network, self._encoded, self._cache = network, encoded, None
        self._written = Written(len(encoded.prompts), network.device)
        contexts = [prompt.context for prompt in encoded.prompts]
        longest = max(map(len, contexts))
        width = max(longest, min(_rounded(longest), network.shape.longest_prompt(longest_reply)))
        padded = torch.tensor([(-1,) * (width - len(one)) + one for one in contexts], device=network.device)
        self._prompts, self._mask = padded.clamp(min=0), (padded >= 0).long()

    def first(self) -> Tensor:
        return self._feed(self._prompts)

    def next(self, tokens: Tensor, parents: Tensor | None, examples: Tensor | None) -> Tensor:
        if parents is not None:
            self._mask, self._cache = self._mask[parents], _following(self._cache, parents)
        self._written.extend(tokens, parents)
        self._mask = torch.cat([self._mask, torch.ones_like(tokens[:, None])], 1)
        return self._feed(tokens[:, None])

    def _feed(self, tokens: Tensor) -> Tensor:
        count, width = tokens.shape
        logits, hidden, self._cache = self._network.run(
            torch.arange(1, count + 1, device=tokens.device) * width - 1,
            input_ids=tokens,
            attention_mask=self._mask,
            position_ids=(self._mask.cumsum(1)[:, -width:] - 1).clamp(min=0),
            use_cache=True,
            **{self._network.cache_argument: self._cache},
        )
        return self._network.next_token(logits, hidden, self._encoded, self._written)


def _following(cache: Any, parents: Tensor) -> Any:
    # As transformers 4.35 has it.
    if isinstance(cache, tuple):
        return tuple(tuple(part[parents] for part in layer) for layer in cache)
    cache.reorder_cache(parents)
    return cache
