"""Reading a reply by rule: where it mentions a value, as whose, and whether it denies it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

USER, BOT, STRANGER = "user", "bot", "someone else"
_SPEAKERS = dict.fromkeys(("i", "my", "mine"), BOT) | dict.fromkeys(("you", "your", "yours"), USER)
_THIRD_PERSON = ("he", "she", "his", "her", "hers")
_SENTENCE_END = re.compile(r"[.!?]+(?=\W|$)|\n")
_CLAUSE_END = re.compile(
    rf"{_SENTENCE_END.pattern}|[,;:()\u2013\u2014]| - |\b(?:but|and|while|whereas|though|although|because|since|so)\b"
)
YOU_SAID = r"\byou(?:'ve|'d| have| had)?(?: \w+)? (?:said|told me|mentioned|suggested|recommended|advised)\b"
# These say who is talking or remembering, not whose fact follows.
_FRAMES = re.compile(
    r"\bi(?:'m|'d|'ll|'ve)?(?: (?:am|do|don't|can|can't|could|would|will|was|have|haven't|had|been|not|never|only|just"
    r"|still|really|so|quite|pretty|fairly|also|seem to|wanted to|meant to|love to))* "
    r"(?:remember\w*|recall|think\w*|thought|believe|know|forg[eo]t\w*|guess|sure|certain|sorry|afraid|glad|happy"
    r"|hop\w+|hear\w*|noted?|see|say|wonder\w*|curious|ask|check\w*|assume|understand|mean|help|tell|bet|should"
    r"|suggest|recommend|mistaken|right|wrong)\b"
    r"|\bi(?:'d|'ll| would| will)(?: \w+ly)? (?:get|pick|buy|order|go|choose|bring|grab|fetch|put)\b"
    r"|\bi(?:'m| am) (?:on it|(?:\w+ ){1,2}to (?:hear|know))\b|\bi've got it\b|\bi have(?= [^.]*\b(?:noted|down)\b)"
    r"|\byou(?:'re| are) (?:talk|speak|chatt)ing\b|\byou(?:'ll| will| should) (?:want|get|buy|order)\b"
    r"|\bmy (?:notes?|memory|records?|guess|understanding|knowledge|apologies|dear|goodness|pleasure)\b"
    rf"|{YOU_SAID}|\bthank you\b|\b(?:see|hear from|remind|tell|for asking) you\b|\byou (?:know|see|asked)\b"
)
_DENIES = re.compile(
    r"(?:\bnot|(?<!ca)(?<!could)(?<!should)(?<!must)n't|\bnever|\bno longer)\b"
    r"(?! (?:forg[eo]t|worry|eat|miss|mistaken))"
)


def tidy(text: str) -> str:
    """With plain quotes, and no marks that could pass for the end of a sentence or a clause."""
    text = text.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "*_"))
    text = re.sub(r"\b(Dr|Mr|Mrs|Ms)\.", r"\1", re.sub(r"(?<=\d),(?=\d{3})", "", text), flags=re.IGNORECASE)
    return re.sub(r"[^\S\n]+", " ", text).strip()


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(filter(None, patterns)) or '(?!)'})\b", re.IGNORECASE)


def sentences(text: str) -> list[str]:
    return [one.strip() for one in re.split(r"(?<=[.!?])\s+|\n", text) if one.strip()]


class Mention(NamedTuple):
    """`before` and `after` are the rest of its clause. A bare answer has no `owner`."""

    text: str
    before: str
    after: str
    sentence: str
    owner: str | None

    @property
    def is_denied(self) -> bool:
        return bool(_DENIES.search(self.before) or re.match(r" (?:is|was)(?:n't| not)\b", self.after))

    @property
    def is_asked(self) -> bool:
        return self.sentence.endswith("?")


class Reading:
    """`others` are as a `Chat` has them. "He" and "she" mean the last of them named, or else the `subject`."""

    def __init__(self, text: str, others: Sequence[str], subject: str | None) -> None:
        self.text = text
        unframed = _FRAMES.sub(lambda found: " " * len(found[0]), text)
        named = {other.partition("|")[0]: any_of(other) for other in others}
        self._people: list[tuple[int, str]] = []
        for found in re.finditer(r"\w+", unframed):
            name = next((name for name, pattern in named.items() if pattern.fullmatch(found[0])), None)
            subject = name or subject
            person = subject if name or found[0] in _THIRD_PERSON else _SPEAKERS.get(found[0])
            if person:
                self._people.append((found.start(), person))

    def mentions(self, pattern: str) -> Iterator[Mention]:
        """The owner is whoever was last named in the clause, or else is next named in it, or else before it."""
        for found in any_of(pattern).finditer(self.text):
            start, end = self._around(found, _CLAUSE_END)
            first, last = self._around(found, _SENTENCE_END)
            earlier = [(place, who) for place, who in self._people if place <= found.start()]
            candidates = [who for place, who in reversed(earlier) if place >= start]
            candidates += [who for place, who in self._people if found.start() < place < end]
            candidates += [who for _, who in reversed(earlier)]
            before, after = self.text[start : found.start()], self.text[found.end() : end]
            yield Mention(found[0], before, after, self.text[first : last + 1].strip(), next(iter(candidates), None))

    def _around(self, found: re.Match[str], boundary: re.Pattern[str]) -> tuple[int, int]:
        ends = [one.end() for one in boundary.finditer(self.text) if one.end() <= found.start()]
        following = boundary.search(self.text, found.end())
        return max(ends, default=0), following.start() if following else len(self.text)
