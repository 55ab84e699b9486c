"""`parlai experiment`."""

from pathlib import Path
from typing import Any

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.errors import UserError


@register_script("experiment")
class Experiment(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = ParlaiParser(False, False, "Train what a recipe lacks, then compare its models")
        add = parser.add_argument_group("Experiment").add_argument
        add("--recipe", help="A YAML file; see recipes/")
        add("--out", help="Folder for the models and the report. The same folder resumes")
        add("--only", default="", help="Train and compare only these of the recipe's models, separated by commas")
        add("--train-only", type="bool", default=False, help="Leave the comparison for a later run")
        add("--backbone", help="In place of every model's backbone")
        add("--corpus", help="In place of the recipe's corpus")
        add("--precision", choices=("fp32", "bf16", "int8"), help="For training and scoring. int8: scores are in fp32")
        return parser

    def run(self) -> dict[str, Any]:
        from parlai_internal.evaluation.experiment import run_experiment
        from parlai_internal.evaluation.recipe import read_recipe

        opt = self.opt
        if not (opt["recipe"] and opt["out"]):
            raise UserError("Give both --recipe FILE.yaml and --out DIR.")
        data, train = ({key: opt[key] for key in (own, "precision") if opt[key]} for own in ("corpus", "backbone"))
        if opt["precision"] == "int8":
            del data["precision"]
        only = opt["only"].replace(",", " ").split()
        recipe = read_recipe(Path(opt["recipe"]), data=data, train=train)
        return run_experiment(recipe, Path(opt["out"]), only, train_only=opt["train_only"])
