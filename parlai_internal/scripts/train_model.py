"""`parlai train_model`: our loop for our agents, ParlAI's for the rest."""

from typing import Any

from parlai.core.script import register_script
from parlai.scripts import train_model as stock

from parlai_internal.agents.training_run import train
from parlai_internal.console import say
from parlai_internal.scripts._shared import uses_our_model


@register_script("train_model", aliases=["tm", "train"])
class TrainModel(stock.TrainModel):
    def run(self) -> Any:
        if not uses_our_model(self.opt):
            return super().run()
        valid, test = train(self.opt)
        path, metric = self.opt["model_file"], self.opt["validation_metric"]
        if metric in valid:
            print(
                f"valid {metric} {valid[metric]:.4g} over {valid['exs']:,} examples, at step {valid['train_steps']:,}"
            )
        say(f"The best model is {path}. Score it with `parlai eval_model -mf {path} -dt test` and the task's flags.")
        return valid, test
