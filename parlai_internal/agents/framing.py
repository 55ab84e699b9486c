"""Turns as tokens, framed as the backbone expects. What does not fit is always the oldest."""

from collections.abc import Iterable, Sequence
from typing import Any

from parlai_internal.conversations import DialogueState, Turn
from parlai_internal.conversations.values import SILENCE
from parlai_internal.nn.generator import Tokens
from parlai_internal.zoo.tokenizers import Tokenizer

# A marker, such as who speaks, and the text that it introduces.
Piece = tuple[Tokens, Tokens]


class Framing:
    def __init__(self, tokenizer: Tokenizer, shape: dict[str, Any], limit: int) -> None:
        self.encode = tokenizer.encode
        self.delimiter = self.encode(shape["delimiter"])
        self._prefix, self._suffix = tuple(shape["prefix"]), tuple(shape["suffix"])
        self.room = limit - len(self._prefix) - len(self._suffix)

    def framed(self, tokens: Tokens) -> Tokens:
        return self._prefix + tokens + self._suffix

    def turns(self, turns: Iterable[Turn], assistant: str, *, tagged: bool = True) -> list[Piece]:
        if not tagged:
            return [((), self.encode(text)) for _, text in turns]
        return [
            (self.encode("Assistant:" if who == assistant else "User:"), self.encode(f" {text}")) for who, text in turns
        ]

    def context(self, state: DialogueState, *, tagged: bool = True) -> list[Piece]:
        return self.turns(state.turns, state.speaker, tagged=tagged) or [((), self.encode(SILENCE))]

    def joined(self, pieces: Sequence[Piece], room: int | None = None) -> Tokens:
        return newest(pieces, self.room if room is None else room, self.delimiter)


def newest(pieces: Sequence[Piece], room: int, delimiter: Tokens = ()) -> Tokens:
    """As much of the end of `pieces` as fits. The piece that is cut keeps its marker, if it can."""
    kept: list[Tokens] = []
    for marker, text in reversed(pieces):
        joint = delimiter if kept else ()
        room -= len(joint)
        if len(marker) + len(text) > room:
            if room > len(marker):
                kept.append(marker + text[len(marker) - room :] + joint)
            elif not kept and room > 0:
                kept.append((marker + text)[-room:])
            break
        kept.append(marker + text + joint)
        room -= len(marker) + len(text)
    return tuple(token for piece in reversed(kept) for token in piece)
