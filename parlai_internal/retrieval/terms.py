"""Text as the stems that a search matches."""

import re
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

_WORD = re.compile(r"\w+")
_FILLER = """
    a an the and or but if of to in on at by for with from as about into over is am are was were be been being
    do does did done have has had having i me my mine we us our you your he him his she her it its they them their
    this that these those what which who whom whose when where why how would could should will can may might
    not no so than then there s t m re ve d ll kind type likely
"""
_STOP_WORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@lru_cache(2**16)
def stem(word: str) -> str:
    # A stemmer has state, so threads cannot share one.
    return snowballstemmer.stemmer("english").stemWord(word)


def stems(text: str, without: frozenset[str] = frozenset()) -> list[str]:
    return [stem(word) for word in words(text) if word not in _STOP_WORDS and word not in without]


def excerpt(text: str, query: str, longest: int) -> str:
    """Whole if it is short, and otherwise the stretch of that many characters with most of the query's stems."""
    if len(text) <= longest:
        return text
    wanted, starts = set(stems(query)), range(0, len(text) - longest // 2, longest // 2)
    start = max(starts, key=lambda place: len(wanted.intersection(stems(text[place : place + longest]))))
    return "..." * (start > 0) + text[start : start + longest] + "..." * (start + longest < len(text))


def pairs(terms: list[str]) -> list[str]:
    return [" ".join(pair) for pair in pairwise(terms)]
