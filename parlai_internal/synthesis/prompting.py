"""The three prompts: ours, or the user's files of the same names."""

from pathlib import Path
from string import Template

from parlai_internal.conversations.logs.text import text_lines
from parlai_internal.errors import UserError

_OURS = Path(__file__).with_name("prompts")
_FIELDS = {
    "relationship": ("events", "relationships"),
    "session": ("first", "second", "relationship", "history", "event"),
    "summary": ("dialogue",),
}


class Prompts:
    def __init__(self, folder: str | None) -> None:
        theirs = {path.stem: path for path in Path(folder).iterdir() if path.suffix == ".txt"} if folder else {}
        if folder and (not theirs or set(theirs) - set(_FIELDS)):
            raise UserError(f"--prompts {folder}: its .txt files must be among {', '.join(_FIELDS)}.")
        self._templates = {}
        for name, fields in _FIELDS.items():
            path = theirs.get(name, _OURS / f"{name}.txt")
            lines = (line.rstrip("\r\n") for line in text_lines(path, "utf-8"))
            template = self._templates[name] = Template("\n".join(lines).strip())
            try:
                template.substitute(dict.fromkeys(fields, ""))
            except (KeyError, ValueError):
                raise UserError(f"{path} may use only ${', $'.join(fields)}. Write $$ for a dollar sign.") from None

    def fill(self, name: str, **fields: str) -> list[dict[str, str]]:
        return [{"role": "user", "content": self._templates[name].substitute(fields)}]
