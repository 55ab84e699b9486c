"""A sentence in the first person, put into any other. A star marks a verb whose subject is "I"."""

import re
from typing import NamedTuple

_SELF = re.compile(r"\b(?:i(?:'(?:m|ve|ll|d))?|me|myself|my|mine)\b(?!')", re.IGNORECASE)
_VERB = re.compile(r"\*([\w']+)")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?] ))[a-z]")
_FORMS = ("i", "me", "my", "mine", "myself", "i'm", "i've", "i'll", "i'd")
_YOU = ("you", "you", "your", "yours", "yourself", "you're", "you've", "you'll", "you'd")
_SHE = ("she", "her", "her", "hers", "herself", "she's", "she's", "she'll", "she'd")
_HE = ("he", "him", "his", "his", "himself", "he's", "he's", "he'll", "he'd")
_AFTER_A_NAME = ("", "", "'s", "'s", "", " is", " has", " will", " would")
_WITH_YOU = {"am": "are", "was": "were", "wasn't": "weren't"}
_WITH_A_NAME = {"am": "is", "have": "has", "haven't": "hasn't", "don't": "doesn't", "was": "was", "wasn't": "wasn't"}
_COMMON_STARTS = (
    "my|the|a|an|it|it's|she|he|they|we|you|your|you're|you've|what|what's|who|who's|whose|where|when|why|how|which"
)
_QUESTION_WORD = r"(?:wh\w+|how)\b[\w ]*?"


class Other(NamedTuple):
    """Someone who is first called `name`, such as "Dana" or "my sister"."""

    name: str
    is_woman: bool


def names_self(text: str) -> bool:
    return bool(_SELF.search(text))


def capitalized(text: str) -> str:
    return _SENTENCE_START.sub(lambda found: found[0].upper(), text)


def within_a_sentence(text: str) -> str:
    """Without its first capital, unless that may be a name's."""
    return re.sub(rf"^(?:{_COMMON_STARTS}|do|does|did|am|is|are|was)\b", lambda m: m[0].lower(), text, flags=re.I)


def first(text: str) -> str:
    return text.replace("*", "")


def starred(text: str) -> str:
    """Enough for the second person, from a text that has no stars."""
    return re.sub(r"\b([Ii] (?:\w+ly |also |still |once )?)(am|was|wasn't)\b", r"\1*\2", first(text))


def second(text: str) -> str:
    text = _VERB.sub(lambda found: _WITH_YOU.get(found[1].lower(), found[1]), text)
    return _SELF.sub(lambda found: _YOU[_FORMS.index(found[0].lower())], text)


def third(text: str, other: Other) -> str:
    named: list[str] = []

    def called(found: re.Match[str]) -> str:
        form = _FORMS.index(found[0].lower())
        named.append(found[0])
        return other.name + _AFTER_A_NAME[form] if len(named) == 1 else (_SHE if other.is_woman else _HE)[form]

    return _SELF.sub(called, _VERB.sub(lambda found: _conjugated(found[1].lower()), text))


def _conjugated(verb: str) -> str:
    if verb in _WITH_A_NAME:
        return _WITH_A_NAME[verb]
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if re.search("(?:[sxzo]|[cs]h)$", verb) else f"{verb}s"


def indirect(question: str) -> str | None:
    """ "Where *do I live?" as "where I *live", if it is of a form that can be turned round."""
    text = within_a_sentence(question.rstrip("?"))
    for pattern, turned in (
        (rf"({_QUESTION_WORD}) \*do [Ii] (\w+)(?<!ly)\b(.*)", r"\1 I *\2\3"),
        (rf"({_QUESTION_WORD}) \*(am|was) [Ii]\b(.*)", r"\1 I *\2\3"),
        (r"(what|who|where)(?:'s| is) (my [\w']+(?: [\w']+)?)(?<!called)(?<!named)", r"\1 \2 is"),
        (r"(who \w+ed\b.*)", r"\1"),
    ):
        if found := re.fullmatch(pattern, text):
            return found.expand(turned)
    return None
