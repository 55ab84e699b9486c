"""Reading an experiment's recipe. Every flag is checked, by its line, before anything is trained."""

import math
import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import yaml
from parlai.core.opt import Opt
from parlai.scripts.train_model import setup_args as train_parser

from parlai_internal.errors import UserError
from parlai_internal.evaluation.options import compare_parser
from parlai_internal.evaluation.runs import Training
from parlai_internal.evaluation.settings import ALIASES, Flags, Setting, Settings
from parlai_internal.yaml_file import YamlFile, unknown_key

VERSION = "1"
_SECTIONS = ("version", "seeds", "data", "train", "sweep", "warm-start", "models", "compare")
_MOST_TRIALS = 100
# Trials that differed in these would not be scored on the same thing.
_DECIDE_THE_SCORE = (
    *("openings-only", "past", "max-conversations", "end-targets"),
    *("validation-max-exs", "validation-metric-mode", "group-size"),
)


class Candidate(NamedTuple):
    """One value for each swept flag. `trial` is the run that scores them on valid."""

    values: dict[str, str]
    full: Training
    trial: Training


class Plan(NamedTuple):
    """With nothing to sweep, it has one candidate."""

    candidates: list[Candidate]
    seeds: list[int]


@dataclass
class Recipe:
    models: dict[str, Plan]
    compare: Opt
    warm_start: Plan | None


def read_recipe(path: Path, *, data: dict[str, str], train: dict[str, str]) -> Recipe:
    """`data` and `train` are flags from the command line, which win over the file's."""
    reader = _Reader(path)
    sections = reader.sections()
    common, typed = reader.settings(sections.get("data")), _typed(data | train)
    if "task" not in common:
        raise UserError(f'{path}: "data" needs a task, such as "task: internal:msc".')
    comparison = common | reader.settings(sections.get("compare")) | _typed(data)
    shared, shortened = common | reader.settings(sections.get("train")), reader.settings(sections.get("sweep"))
    shortened = {key: typed.get(key, setting) for key, setting in shortened.items()}
    seeds = {"seeds": shared.pop("seeds")} if "seeds" in shared else {}
    if "seeds" in sections:
        if seeds:
            raise UserError(f'{seeds["seeds"].place}: "seeds" is also given at the top of the recipe.')
        seeds["seeds"] = reader.setting("seeds", reader.place_of(["seeds"]), sections["seeds"])
    models = {}
    for name, (place, node) in reader.mapping(sections.get("models")).items():
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise UserError(f"{place}: a model's name is also a folder's, so \"{name}\" will not do.")
        own = reader.settings(node)
        if "warm-start" in sections and "backbone" in own:
            raise UserError(f'{own["backbone"].place}: with a "warm-start", every model starts from that.')
        models[name] = _plan(name, place, shared | seeds, own | typed, shortened)
    if not models:
        raise UserError(f'{path}: "models" names no model.')
    plans, warm_start = list(models.values()), None
    if "warm-start" in sections:
        own = reader.settings(sections["warm-start"])
        if "seeds" in own:
            raise UserError(f'{own["seeds"].place}: the warm start is trained once. Give it a "seed".')
        warm_start = _plan("the warm start", reader.place_of(["warm-start"]), shared, own | typed, shortened)
        plans.append(warm_start)
    if shortened and all(len(plan.candidates) == 1 for plan in plans):
        raise UserError(f'{reader.place_of(["sweep"])}: "sweep" shortens trials, but no flag has a list to try.')
    return Recipe(models, Flags(compare_parser, comparison).parse(comparison)[0], warm_start)


def _plan(name: str, place: str, shared: Settings, own: Settings, shortened: Settings) -> Plan:
    settings = shared | own
    setting = settings.pop("untrained", Setting(("false",), place))
    if setting.text.lower() not in ("true", "false"):
        raise UserError(f'{setting.place}: "untrained" is true or false.')
    if not {"model", "init-opt"} & set(settings):
        raise UserError(f'{place}: {name} needs a "model" or a "preset".')
    untrained, flags = setting.text.lower() == "true", Flags(train_parser, settings)
    seeds = _seeds(settings)
    settings.pop("seeds", None)
    swept = flags.swept(settings)
    if untrained:
        if lists := sorted({*swept, "seeds"} & set(own)):
            raise UserError(f'{own[lists[0]].place}: {name} is untrained, so "{lists[0]}" cannot take a list.')
        settings |= {key: one._replace(values=one.values[:1]) for key, one in swept.items()}
        seeds, swept = [], {}
    _check_sweep(swept, shortened, flags)
    candidates = []
    for combination in product(*(one.values for one in swept.values())):
        values = dict(zip(swept, combination, strict=True))
        fixed = settings | {key: Setting((value,), swept[key].place) for key, value in values.items()}
        full = Training(*flags.parse(fixed), untrained)
        trial = Training(*flags.parse(fixed | shortened), untrained) if swept and shortened else full
        candidates.append(Candidate(values, full, trial.seeded(seeds[0]) if seeds else trial))
    return Plan(candidates, seeds)


def _seeds(settings: Settings) -> list[int]:
    if "seeds" not in settings:
        return []
    values, place = settings["seeds"]
    if "seed" in settings:
        raise UserError(f'{settings["seed"].place}: give "seed" or "seeds", not both.')
    seeds = [int(value) for value in values if re.fullmatch("[0-9]{1,9}", value)]
    if not seeds or len(set(seeds)) < len(values):
        raise UserError(f'{place}: "seeds" takes different whole numbers, such as [1, 2, 3].')
    return seeds


def _check_sweep(swept: Settings, shortened: Settings, flags: Flags) -> None:
    for key, (_, place) in flags.swept(shortened).items():
        raise UserError(f'{place}: "sweep" only shortens trials. List the values of "{key}" under "train" or a model.')
    for key in sorted({"seed", "seeds"} & set(shortened)):
        raise UserError(f'{shortened[key].place}: trials take the seed of the full run, so "{key}" does not apply.')
    for key, (values, place) in swept.items():
        if key in ("seed", "teacher-seed"):
            raise UserError(f'{place}: a seed is not to be chosen. "seeds" takes a list, and reports their mean.')
        if key in _DECIDE_THE_SCORE:
            raise UserError(f'{place}: "{key}" cannot be swept, because it changes what is scored on valid.')
        if key in shortened:
            raise UserError(f'{shortened[key].place}: "{key}" is swept, so "sweep" cannot fix it for the trials.')
        if len(set(values)) < len(values):
            raise UserError(f'{place}: "{key}" lists a value twice.')
        if (trials := math.prod(len(one.values) for one in swept.values())) > _MOST_TRIALS:
            raise UserError(f"{place}: these lists make {trials:,} trials of one model. The limit is {_MOST_TRIALS}.")


def _typed(flags: dict[str, str]) -> Settings:
    return {key: Setting((value,), f"--{key}") for key, value in flags.items()}


class _Reader(YamlFile):
    def sections(self) -> dict[str, yaml.Node]:
        sections = self.mapping(self.root)
        for key, (place, node) in sections.items():
            if key not in _SECTIONS:
                raise unknown_key(key, place, _SECTIONS)
            if key == "version" and node.value != VERSION:
                raise UserError(f"{place}: this parlai_internal reads recipes of version {VERSION}.")
        return {key: node for key, (_, node) in sections.items()}

    def settings(self, node: yaml.Node | None) -> Settings:
        return {
            ALIASES.get(key, key.replace("_", "-")): self.setting(key, place, value)
            for key, (place, value) in self.mapping(node).items()
        }

    def setting(self, key: str, place: str, node: yaml.Node) -> Setting:
        parts = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(part, yaml.ScalarNode) and part.value for part in parts):
            raise UserError(f'{place}: "{key}" takes a value or a list of values.')
        return Setting(tuple(part.value for part in parts), place)
