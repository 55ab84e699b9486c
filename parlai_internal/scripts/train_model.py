"""`parlai train_model` and `multiprocessing_train`: our loop for our agents, ParlAI's for the rest."""

from typing import Any

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser
from parlai.core.script import register_script
from parlai.scripts import multiprocessing_train as stock_multiprocessing
from parlai.scripts import train_model as stock

from parlai_internal.agents.training_run import train
from parlai_internal.console import say
from parlai_internal.scripts._processes import run_here, run_in_processes
from parlai_internal.scripts._shared import uses_our_model


@register_script("train_model", aliases=["tm", "train"])
class TrainModel(stock.TrainModel):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = super().setup_args()
        parser.add_distributed_training_args()
        return parser

    def run(self) -> Any:
        return run_here(_train, self.opt) if uses_our_model(self.opt) else super().run()


@register_script("multiprocessing_train", aliases=["mp_train"])
class MultiProcessTrain(stock_multiprocessing.MultiProcessTrain):
    def run(self) -> Any:
        return run_in_processes(_train, self.opt) if uses_our_model(self.opt) else super().run()


def _train(opt: Opt) -> tuple[dict[str, Any], dict[str, Any]]:
    valid, test = train(opt)
    path, metric = opt["model_file"], opt["validation_metric"]
    if metric in valid:
        print(f"valid {metric} {valid[metric]:.4g} over {valid['exs']:,} examples, at step {valid['train_steps']:,}")
    say(f"The best model is {path}. Score it with `parlai eval_model -mf {path} -dt test` and the task's flags.")
    return valid, test
