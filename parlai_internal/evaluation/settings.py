"""A recipe's keys as a command's flags. A fault is named by its line."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from parlai.core.opt import Opt
from parlai.core.params import ParlaiParser

from parlai_internal.errors import UserError
from parlai_internal.yaml_file import unknown_key

ALIASES = {"preset": "init-opt"}
_SET_BY_THE_EXPERIMENT = ("model-file", "models", "out")


class Setting(NamedTuple):
    """Several `values` are joined by commas, unless the flag is swept."""

    values: tuple[str, ...]
    place: str

    @property
    def text(self) -> str:
        return ",".join(self.values)


Settings = dict[str, Setting]


class Flags:
    """Those of a command, given the model, preset and task that `settings` name."""

    def __init__(self, make_parser: Callable[[], ParlaiParser], settings: Settings) -> None:
        self._make_parser, self._parser = make_parser, make_parser()
        for key in sorted({"init-opt", "model", "task"} & set(settings)):
            try:
                self._parser.add_extra_args([f"--{key}", settings[key].text])
            except (ImportError, AttributeError, FileNotFoundError):
                kind = "preset" if key == "init-opt" else key
                raise UserError(f'{settings[key].place}: there is no {kind} "{settings[key].text}".') from None
        self._actions = {flag[2:]: action for flag, action in self._parser._option_string_actions.items()}

    def swept(self, settings: Settings) -> Settings:
        """The lists that are given for a flag of one number, boolean or choice."""
        return {key: one for key, one in settings.items() if len(one.values) > 1 and self._takes_one(key)}

    def _takes_one(self, key: str) -> bool:
        action = self._actions.get(key)
        return bool(action and (action.type in (int, float, "bool") or action.choices or action.nargs == 0))

    def parse(self, settings: Settings) -> tuple[Opt, list[str]]:
        """With the arguments that give those options."""
        for key, setting in self.swept(settings).items():
            raise UserError(f'{setting.place}: "{key}" takes one value here. Only training flags can be swept.')
        arguments = [argument for key, setting in sorted(settings.items()) for argument in self._typed(key, setting)]
        return self._make_parser().parse_args(arguments), arguments

    def _typed(self, key: str, setting: Setting) -> list[str]:
        if key in _SET_BY_THE_EXPERIMENT:
            raise UserError(f'{setting.place}: "{key}" is set by the experiment.')
        if key not in self._actions:
            raise unknown_key(key, setting.place, [*self._actions, *ALIASES, "untrained", "seeds"])
        action = self._actions[key]
        if action.nargs == 0:
            if setting.text.lower() not in ("true", "false"):
                raise UserError(f'{setting.place}: "{key}" is true or false.')
            return [f"--{key}"] if setting.text.lower() == "true" else []
        try:
            self._parser._check_value(action, self._parser._get_value(action, setting.text))
        except argparse.ArgumentError as error:
            raise UserError(f'{setting.place}: "{key}": {error.message}.') from None
        return [f"--{key}={setting.text}"]
