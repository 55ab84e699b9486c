"""Where an agent's weights come from, and how it is saved."""

from pathlib import Path
from typing import Any

import numpy as np
from parlai.core.opt import __AUTOCLEAN_KEYS__, Opt
from parlai.utils.distributed import is_primary_worker
from torch import Tensor

from parlai_internal.agents.dictionary import BackboneDictionary
from parlai_internal.agents.optimization import OptimizingAgent
from parlai_internal.errors import UserError
from parlai_internal.zoo import checkpoint
from parlai_internal.zoo.backbones import load_backbone
from parlai_internal.zoo.weights import read_torch_file

# These describe one command, not the model; saved, they would come back in the next.
_NOT_SAVED = {
    *__AUTOCLEAN_KEYS__,
    *("skip_generation", "compute_tokenized_bleu", "precision", "no_cuda", "gpu", "ddp_backend"),
    *("init_model", "init_opt", "dict_file", "datatype", "parlai_home", "summarizer", "distributed_world_size"),
}


class BackboneAgent(OptimizingAgent):
    """Opens its own saved model if there is one, and otherwise starts from `--backbone`."""

    name: str

    @staticmethod
    def dictionary_class() -> type[BackboneDictionary]:
        return BackboneDictionary

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        self.progress: dict[str, Any] = {}
        if shared:
            self.shape = shared["shape"]
        else:
            self._find_weights(opt)
            self.shape = self._backbone.shape
        super().__init__(opt, shared)

    def _find_weights(self, opt: Opt) -> None:
        start, own = opt.get("init_model"), opt.get("model_file")
        if own and start == f"{own}.checkpoint":
            own = start
        self._saved: dict[str, Any] = {}
        if own and Path(own).exists():
            self._source = own
            self._saved = read_torch_file(Path(own))
            if not checkpoint.is_ours(self._saved):
                raise UserError(f"{own} is not a saved {self.name} model. To start from it, use --backbone.")
            if self._saved["agent"] != self.name:
                raise UserError(f"{own} is a {self._saved['agent']} model, not {self.name}. Try --backbone.")
            self._backbone = checkpoint.as_backbone(Path(own), self._saved)
        else:
            flag, name = ("--init-model", start) if start else ("--backbone", opt["backbone"])
            self._source = f"{flag} {name}"
            self._backbone = load_backbone(name, opt["datapath"], flag)

    def _get_init_model(self, opt: Opt, shared: dict[str, Any] | None) -> tuple[str | None, bool]:
        return (None, False) if shared else (self._source, not self._saved)

    def build_dictionary(self) -> BackboneDictionary:
        return BackboneDictionary(self.opt, backbone=self._backbone)

    def share(self) -> dict[str, Any]:
        return super().share() | {"shape": self.shape}

    def load(self, path: str) -> dict[str, Any]:
        if path != self._source:
            self._find_weights(Opt(self.opt, model_file=path, init_model=path))
        weights, saved = self._backbone.weights, self._saved
        # The model has its own copy from here on.
        self._backbone, self._saved, self._source = self._backbone._replace(weights={}), {}, ""
        self._load_weights(path, weights, exactly=bool(saved))
        self.progress = saved.get("progress", {})
        return saved

    def _load_weights(self, source: str, weights: dict[str, Tensor], *, exactly: bool) -> None:
        own = self.model.state_dict()
        for name, tensor in weights.items():
            if name in own and own[name].shape != tensor.shape:
                raise UserError(f"{source}: {name} is {list(tensor.shape)}, not {list(own[name].shape)}.")
        missing, unused = self.model.load_state_dict(weights, strict=False)
        if exactly and (missing or unused):
            raise UserError(
                f"{source} does not match the options given (at {(missing + unused)[0]}). "
                "Options that shape a model are fixed when it is trained."
            )
        if lacking := [name for name in missing if self.model.needs_from_backbone(name)]:
            raise UserError(f"{source}: its weights lack {lacking[0]}.")
        self.model.forget_encodings()
        if missing:
            self.model.start_from_backbone()
            self.model.load_state_dict(weights, strict=False)

    def save(self, path: str | None = None, *, resumable: bool = True) -> None:
        path = path or self.opt.get("model_file")
        if not path:
            return
        states = self.state_dict() | {"agent": self.name, "progress": self.progress}
        if not is_primary_worker():
            return
        if not resumable:
            states = {key: states[key] for key in ("model", "agent", "progress")}
        options = {key: value for key, value in self.opt.items() if key not in _NOT_SAVED}
        options |= {"model": f"internal:{self.name}"}
        checkpoint.save(path, _without_numpy(states), self.shape, self.dict.codec.spec, options)


def _without_numpy(value: Any) -> Any:
    """The invsqrt schedule leaves NumPy scalars behind, which a safe load would drop."""
    if isinstance(value, dict):
        return {key: _without_numpy(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_numpy(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
