"""What HAHT reads of a state."""

from dataclasses import dataclass
from typing import NamedTuple

from parlai_internal.nn.network import Prompt
from parlai_internal.zoo.tokenizers import Tokens

# The utterances that become one memory: a past session's, or a stretch of one speaker's in it.
Stretch = tuple[Tokens, ...]


class Said(NamedTuple):
    """The tokens of one session, by whether the one who speaks next said them."""

    own: Tokens
    others: Tokens


class Source(NamedTuple):
    """`age` counts sessions back, from 1."""

    is_own: bool
    age: int


@dataclass(frozen=True)
class HahtPrompt(Prompt):
    """`sources` has one for each of `past`, and `said` one for each past session."""

    past: tuple[Stretch, ...] = ()
    sources: tuple[Source, ...] = ()
    said: tuple[Said, ...] = ()
