"""A YAML file read as text values that know their line, so that "no" stays a word and a fault has a place."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import yaml

from parlai_internal.errors import UserError, first_line

_MAX_BYTES = 2**20
_MAX_VALUES, _MAX_DEPTH = 100_000, 20


def unknown_key(key: str, place: str, known: Iterable[str]) -> UserError:
    close = difflib.get_close_matches(key, list(known), 1)
    return UserError(f'{place}: unknown key "{key}".' + (f' Did you mean "{close[0]}"?' if close else ""))


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path, self._values = path, 0
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path}: over the limit of 1 MB.")
        try:
            self.root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise UserError(f"{self._place(error.problem_mark)}: not valid YAML ({error.problem}).") from None
        except (yaml.YAMLError, RecursionError) as error:
            raise UserError(f"{path}: not YAML in UTF-8 ({first_line(error)}).") from None

    def _place(self, mark: yaml.Mark | None) -> str:
        return f"{self.path}, line {mark.line + 1}" if mark else str(self.path)

    def mapping(self, node: yaml.Node | None) -> dict[str, tuple[str, yaml.Node]]:
        """Each key's place and value."""
        if node is None or node.tag.endswith(":null"):
            return {}
        if not isinstance(node, yaml.MappingNode):
            raise UserError(f'{self._place(node.start_mark)}: expected "key: value" lines.')
        entries: dict[str, tuple[str, yaml.Node]] = {}
        for key, value in node.value:
            place = self._place(key.start_mark)
            if not isinstance(key, yaml.ScalarNode) or key.value in entries:
                raise UserError(f"{place}: each key must be one word, given once.")
            entries[key.value] = place, value
        return entries

    def plain(self, node: yaml.Node, depth: int = 0) -> Any:
        """Dictionaries, lists and text. Aliases could make a small file unfold without end."""
        self._values += 1
        if self._values > _MAX_VALUES or depth > _MAX_DEPTH:
            raise UserError(f"{self.path}: over the limit of {_MAX_VALUES:,} values or {_MAX_DEPTH} levels.")
        if isinstance(node, yaml.MappingNode):
            return {key: self.plain(value, depth + 1) for key, (_, value) in self.mapping(node).items()}
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(value, depth + 1) for value in node.value]
        return node.value.encode(errors="replace").decode().strip()

    def place_of(self, keys: Sequence[str | int]) -> str:
        """Of the deepest of these nested keys that the file has."""
        place, node = str(self.path), self.root
        for key in keys:
            if isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                node = node.value[key]
                place = self._place(node.start_mark)
            elif isinstance(node, yaml.MappingNode) and key in (entries := self.mapping(node)):
                place, node = entries[str(key)]
        return place
