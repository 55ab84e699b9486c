"""Stage 5: a session's text as turns, or the reason why its episode is dropped."""

import re

from parlai_internal.conversations import Turn
from parlai_internal.conversations.chronicles import role_of
from parlai_internal.conversations.relationships import letters, roles

TOO_MANY, UNCLEAR = "more than two speakers", "unclear alignment of speaker and line"
OUTSIDER, DIRECTIONS = "a speaker outside the relationship", "stage directions"

# "Wife: text", "**Wife:** text" or "[Wife] text".
_LINE = re.compile(r"(?:\*{0,2}\[([^\]]{1,40})\]:?\*{0,2}:?|\*{0,2}([^:.!?\"]{1,40}?)\*{0,2}:\*{0,2})\s*(.*)")
# In round brackets, an aside such as "the agency (NASA) said" is speech: a direction stands between sentences or
# begins with what someone does.
_DIRECTION = re.compile(
    r"\[[^\]]*\]|(?<![\w*])\*[^\s*][^*]*\*(?=\s*$|\s+[A-Z])|(?:^|[.!?,]\s*)[(*][^)*]*[)*]"
    r"|[(*](?:[a-z]+ly )?[a-z]+(?:s|ing|ly)\b[^)*]{0,40}[)*]"
)


class Rejected(Exception):
    """Its argument is the cause."""


def parse_session(text: str, relationship: str) -> list[Turn]:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    matches = [_LINE.fullmatch(line) for line in lines]
    spoken = [(found[1] or found[2], found[3].strip()) for found in matches if found]
    speakers = [role_of(re.sub(r"(?<=.)\(.*\)", "", label), relationship) or letters(label) for label, _ in spoken]
    if any(
        re.fullmatch(r"[\[(*].*[\])*]", line)
        for line, found in zip(lines, matches, strict=True)
        if not found or not found[3]
    ):
        raise Rejected(DIRECTIONS)
    if len(set(speakers)) > 2:
        raise Rejected(TOO_MANY)
    if set(speakers) - set(roles(relationship)):
        raise Rejected(OUTSIDER)
    inner_label = re.compile(rf"[.!?]\s+\[?(?:{'|'.join(map(re.escape, roles(relationship)))})[\]:]")
    if not all(matches) or len(set(speakers)) < 2 or any(not said or inner_label.search(said) for _, said in spoken):
        raise Rejected(UNCLEAR)
    if any("(" in label[1:] or _DIRECTION.search(said) for label, said in spoken):
        raise Rejected(DIRECTIONS)
    return [Turn(who, _unquoted(said)) for who, (_, said) in zip(speakers, spoken, strict=True)]


def _unquoted(said: str) -> str:
    return said[1:-1] if re.fullmatch(r'"[^"]+"', said) else said
