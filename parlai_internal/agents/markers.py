"""ReBot's markers are ordinary text, so what people say must be kept from spelling one."""

import re
from collections.abc import Iterable

from parlai_internal.conversations import Turn

_SQUARE_MARKER = re.compile(r"\[(\s*(?:end|now)\s*)\]", re.IGNORECASE)
# Every marker begins with a letter or an underscore, which leaves "<3" alone.
_ANGLE_MARKER = re.compile(r"<(?!\s*\d)([^<>]*)(>?)")


def plain(text: str) -> str:
    """The same words in round brackets: "[END]" becomes "(END)", "<relationship>" "(relationship)"."""
    text = _SQUARE_MARKER.sub(r"(\1)", text)
    return _ANGLE_MARKER.sub(lambda found: f"({found[1]}{')' * len(found[2])}", text)


def tag(name: str) -> str:
    name = plain(name).replace("<", "(").replace(">", ")")
    # A name such as "1" would make a marker that `plain` lets through; this one would be another marker.
    return f"<_{name}>" if name[:1].isdigit() or name.lower() == "relationship" else f"<{name}>"


def tagged(turns: Iterable[Turn]) -> list[tuple[str, str]]:
    return [(tag(speaker), plain(text)) for speaker, text in turns]
