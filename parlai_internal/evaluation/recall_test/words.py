"""Words as the recall test counts them: by their stems, and rare where few conversations use them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from nltk.stem import PorterStemmer

from parlai_internal.conversations import Session
from parlai_internal.conversations.corpus import Corpus

WORD = re.compile(r"[^\W\d_]{3,}(?!['\u2019]t)\b")
_COUNTED_CONVERSATIONS = 500
# A word is rare if no more conversations than this share use it, or than this number in a small corpus.
_RARE_SHARE, _RARE_COUNT = 0.05, 2
# Up to the first share, a word still names a detail. Up to the second, it still says what a turn is about.
_SPECIFIC_SHARE, _TOPICAL_SHARE = 0.2, 0.5

stem: Callable[[str], str] = lru_cache(2**16)(PorterStemmer().stem)


def words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in WORD.findall(text)]


def stems(texts: Iterable[str]) -> set[str]:
    return set(map(stem, words(texts)))


def texts_of(sessions: Iterable[Session]) -> Iterator[str]:
    for session in sessions:
        yield from (session.summary or "", *(text for _, text in session.turns))


class Lexicon:
    def __init__(self, corpus: Corpus) -> None:
        used = [set(words(texts_of(one.sessions))) for one in islice(corpus, _COUNTED_CONVERSATIONS)]
        self._spread, self._size = Counter(root for some in used for root in set(map(stem, some))), len(used)
        self.rare_words = sorted(filter(self.is_rare, set().union(*used)))

    def spread(self, word: str) -> int:
        """How many conversations use it."""
        return self._spread[stem(word)]

    def is_rare(self, word: str) -> bool:
        return self.spread(word) <= max(_RARE_COUNT, _RARE_SHARE * self._size)

    def is_specific(self, word: str) -> bool:
        return self.spread(word) <= max(_RARE_COUNT, _SPECIFIC_SHARE * self._size)

    def is_topical(self, word: str) -> bool:
        return self.spread(word) <= max(_RARE_COUNT, _TOPICAL_SHARE * self._size)
