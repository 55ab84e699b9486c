"""Where an agent's weights come from, and how it is saved."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from parlai.core.opt import __AUTOCLEAN_KEYS__, Opt
from parlai.utils.distributed import is_primary_worker
from torch import Tensor

from parlai_internal.agents.dictionary import BackboneDictionary
from parlai_internal.agents.optimization import OptimizingAgent
from parlai_internal.agents.options import defaults_of, flag
from parlai_internal.compat.options import saved_options
from parlai_internal.console import say_once
from parlai_internal.errors import UserError
from parlai_internal.nn.lora import is_adapter, merging
from parlai_internal.zoo import checkpoint
from parlai_internal.zoo.backbones import load_backbone, load_saved
from parlai_internal.zoo.weights import read_torch_file

# These describe one command, not the model; saved, they would come back in the next.
_NOT_SAVED = {
    *__AUTOCLEAN_KEYS__,
    *("skip_generation", "compute_tokenized_bleu", "precision", "no_cuda", "gpu", "ddp_backend"),
    *("init_model", "init_opt", "dict_file", "datatype", "parlai_home", "summarizer", "distributed_world_size"),
}
_PACKED = {
    *("lora_rank", "dropout", "end_targets", "inference", "temperature", "topk", "topp", "beam_delay"),
    *("beam_size", "beam_min_length", "beam_block_ngram", "beam_context_block_ngram", "beam_length_penalty"),
    "beam_block_full_context",
}


class BackboneAgent(OptimizingAgent):
    """Opens its own saved model if there is one, and otherwise starts from `--init-model` or `--backbone`."""

    name = ""

    @staticmethod
    def dictionary_class() -> type[BackboneDictionary]:
        return BackboneDictionary

    @classmethod
    def model_flag(cls) -> str:
        """What `-m` finds this very class by, in any process."""
        is_built_in = cls.__module__ == f"parlai_internal.agents.{cls.name}.{cls.name}"
        return f"internal:{cls.name}" if is_built_in else f"{cls.__module__}:{cls.__qualname__}"

    @classmethod
    def title(cls) -> str:
        return cls.model_flag().removeprefix("internal:")

    @classmethod
    def _can_be(cls, saved: str) -> bool:
        """A subclass may open its parents' models, but they never open its own."""
        lineage = (parent.title() for parent in cls.__mro__ if issubclass(parent, BackboneAgent))
        return saved.removeprefix("internal:") in (cls.name, *lineage)

    @classmethod
    def model_options(cls) -> set[str]:
        """Those that make a model what it is, as opposed to how it is trained or run."""
        return set()

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        self.progress: dict[str, Any] = {}
        if shared:
            self.shape = shared["shape"]
        else:
            self._find_weights(opt)
            self.shape = self.backbone.shape
            if not self._saved:
                self._take_over_options(opt)
            self.settle_options(opt)
        super().__init__(opt, shared)

    def settle_options(self, opt: Opt) -> None:
        """Fill in and check what depends on `self.shape`."""

    def _find_weights(self, opt: Opt) -> None:
        start, own = opt.get("init_model"), opt.get("model_file")
        if own and start == f"{own}.checkpoint":
            own = start
        self._saved: dict[str, Any] = {}
        if own and Path(own).exists():
            self._source = own
            self._saved = read_torch_file(Path(own))
            if not checkpoint.is_ours(self._saved):
                raise UserError(f"{own} is not a saved {self.title()} model. To start from it, use --backbone.")
            if not self._can_be(self._saved["agent"]):
                raise UserError(f"{own} is a {self._saved['agent']} model, not {self.title()}. Try --backbone.")
            self.backbone = load_saved(Path(own), self._saved, opt["datapath"], opt["backbone"])
            if opt["lora_rank"] != (rank := self.backbone.lora_rank):
                raise UserError(f"{own} was trained with --lora-rank {rank}. To change that, start from it anew.")
        else:
            option, name = ("--init-model", start) if start else ("--backbone", opt["backbone"])
            self._source = f"{option} {name}"
            self.backbone = load_backbone(name, opt["datapath"], option)

    def _take_over_options(self, opt: Opt) -> None:
        """`--init-model` goes on with a model as it is. `--backbone` takes its weights alone."""
        start = opt.get("init_model")
        earlier = saved_options(start or opt["backbone"])
        keys = self.model_options() if earlier and self._can_be(earlier["model"]) else set()
        untyped = (key for key in sorted(keys | {"lora_rank"}) if key not in opt["override"])
        defaults = defaults_of(type(self))
        others = {key: earlier[key] for key in untyped if opt[key] == defaults[key] != earlier.get(key, opt[key])}
        if start:
            opt.update(others)
        elif lost := [flag(key, value) for key, value in others.items() if defaults[key] is not None]:
            say_once(f"{self._source} gives its weights, not its {', '.join(lost)}. --init-model would give both.")
        if (rank := self.backbone.lora_rank) and opt["lora_rank"] not in (0, rank):
            raise UserError(f"{self._source} is an adapter of rank {rank}. Use --lora-rank {rank}, or 0 to merge it.")

    def _get_init_model(self, opt: Opt, shared: dict[str, Any] | None) -> tuple[str | None, bool]:
        return (None, False) if shared else (self._source, not self._saved)

    def build_dictionary(self) -> BackboneDictionary:
        return BackboneDictionary(self.opt, backbone=self.backbone)

    def share(self) -> dict[str, Any]:
        return super().share() | {"shape": self.shape}

    def load(self, path: str) -> dict[str, Any]:
        if path != self._source:
            self._find_weights(Opt(self.opt, model_file=path, init_model=path))
        weights, rank, saved = self.backbone.weights, self.backbone.lora_rank, self._saved
        # The model has its own copy from here on.
        self.backbone = self.backbone._replace(weights={}, lora_rank=self.opt["lora_rank"])
        self._saved, self._source = {}, ""
        if saved and (odd := set(saved["model"]) ^ set(self._own_weights())):
            raise UserError(
                f"{path} does not match the options given (at {min(odd)}). "
                "Options that shape a model are fixed when it is trained."
            )
        is_merged = rank and not self.opt["lora_rank"]
        with merging(self.model, rank, self.model.new_layers()) if is_merged else nullcontext():
            self._load_weights(path, weights)
        self.model.forget_encodings()
        self.progress = saved.get("progress", {})
        return saved

    def _load_weights(self, source: str, weights: dict[str, Tensor]) -> None:
        own = self.model.state_dict()
        for name, tensor in weights.items():
            if name in own and own[name].shape != tensor.shape:
                raise UserError(f"{source}: {name} is {list(tensor.shape)}, not {list(own[name].shape)}.")
        missing, _ = self.model.load_state_dict(weights, strict=False)
        if lacking := [name for name in missing if self.model.is_from_backbone(name) and not is_adapter(name)]:
            raise UserError(f"{source}: its weights lack {lacking[0]}.")
        if any(not is_adapter(name) for name in missing):
            self.model.start_from_backbone()
            self.model.load_state_dict(weights, strict=False)

    def _own_weights(self) -> dict[str, Tensor]:
        """Those that a saved model holds. Beside an adapter, the frozen ones come from the backbone."""
        weights = self.model.state_dict()
        if not self.opt["lora_rank"]:
            return weights
        trained = {name for name, weight in self.model.named_parameters() if weight.requires_grad}
        buffers = {name for name, _ in self.model.named_buffers() if not self.model.is_from_backbone(name)}
        return {name: tensor for name, tensor in weights.items() if name in trained | buffers}

    def state_dict(self) -> dict[str, Any]:
        return self.parallel.assembled(super().state_dict() | {"model": self._own_weights()})

    def save(self, path: str | None = None, *, resumable: bool = True) -> None:
        path = path or self.opt.get("model_file")
        if not path:
            return
        states = self.state_dict() | {"agent": self.title(), "progress": self.progress}
        if not is_primary_worker():
            return
        if not resumable:
            states = {key: states[key] for key in ("model", "agent", "progress")}
        checkpoint.save(path, _without_numpy(states), self.backbone, self._options(self.opt.keys() - _NOT_SAVED))

    def pack(self, path: str) -> None:
        """With only the options that make it what it is and say how it decodes: no path, no task."""
        if not self.opt["lora_rank"]:
            raise UserError("Only an adapter can be packed. Train one with --lora-rank.")
        options = self._options((self.model_options() | _PACKED) - _NOT_SAVED)
        checkpoint.save(path, {"model": self._own_weights(), "agent": self.title()}, self.backbone, options, pack=True)

    def _options(self, keys: set[str]) -> dict[str, Any]:
        options = {key: value for key, value in self.opt.items() if key in keys}
        options |= {"model": self.model_flag(), "backbone_kind": self.shape.kind}
        options |= {"dict_class": f"{BackboneDictionary.__module__}:{BackboneDictionary.__name__}"}
        if self.backbone.lora_rank and self.backbone.origin:
            options["backbone"] = self.backbone.origin.name
        return options


def _without_numpy(value: Any) -> Any:
    """The invsqrt schedule leaves NumPy scalars behind, which a safe load would drop."""
    if isinstance(value, dict):
        return {key: _without_numpy(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_numpy(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
