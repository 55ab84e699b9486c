"""A reply against a question's answer: LoCoMo's F1 (Maharana et al., 2024), and whether it abstains."""

import re
import string
from collections import Counter
from collections.abc import Callable
from functools import cache
from statistics import fmean

from parlai_internal.tasks.questions.values import Verdict

MULTI_HOP, OPEN_DOMAIN, ADVERSARIAL = "1", "3", "5"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_NOT = r"(?:\bnot|n't|\bcannot|\bnever|\bdont|\bdidnt|\bhavent|\bunable to|\byet to)"
_TOLD = (
    r"(?:t(?:ell|old)|mention\w*|sa(?:y|id)|shared?|specif\w+|stated?|discuss\w*|talk(?:ed)? about|c[oa]me up"
    r"|br(?:ing|ought)(?: \w+)? up|provided?|g[ia]ven? me|let me know|heard)"
)
_ABSTAINS = re.compile(
    rf"{_NOT}(?: (?:really|actually|quite|exactly|yet|ever|even|been|seem to|explicitly|currently|able to))* "
    rf"(?:{_TOLD}|known?|recall|remember|sure|certain|aware|available|answer|determine|find"
    r"|(?:have|got|see) (?:that|this|it|your"
    r"|(?:\w+ ){0,2}(?:info\w*|details?|records?|memory|idea|notes?|clue|access)))\b"
    rf"|{_NOT} (?:think|believe|something|anything) (?:\S+ ){{0,4}}?(?:{_TOLD}|know)\b"
    r"|\b(?:no|not enough) (?:\w+ )?(?:info\w*|idea|clue|mention|records?|memory|recollection|way (?:of|to) know\w*)\b"
    r"|\b(?:unknown|unsure|unspecified|unanswerable|dunno|news to me)\b"
)
_GUESSES = re.compile(
    r"\b(?:probably|my guess|i(?:'d| would)? guess|i bet|(?:but|though) i (?:think|believe) (?!you)"
    r"|(?:maybe|perhaps) (?!you|we|i\b|tell|ask|remind))"
)


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem import PorterStemmer

    return cache(PorterStemmer().stem)


def _stems(text: str) -> Counter[str]:
    words = re.sub(r"\b(?:a|an|the|and)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()
    return Counter(map(_stemmer(), words))


def _f1(reply: str, answer: str) -> float:
    said, wanted = _stems(reply), _stems(answer)
    shared = (said & wanted).total()
    return 2 * shared / (said.total() + wanted.total()) if shared else 0.0


def scored_part(answer: str, category: str) -> str:
    """An open-domain answer gives its reasons after a semicolon."""
    return answer.partition(";")[0] if category == OPEN_DOMAIN else answer


def answer_f1(reply: str, answer: str, category: str) -> float:
    """A multi-hop answer is a list."""
    if category == MULTI_HOP:
        return fmean(max(_f1(part, wanted) for part in reply.split(",")) for wanted in answer.split(","))
    return _f1(reply, scored_part(answer, category))


def plain(text: str) -> str:
    return " ".join(text.casefold().replace("\u2019", "'").split())


def abstains(reply: str) -> bool:
    """It says that it does not know, and does not guess all the same."""
    return bool(_ABSTAINS.search(plain(reply))) and not _GUESSES.search(plain(reply))


def verdict(answer: str, category: str, reply: str) -> Verdict:
    if category == ADVERSARIAL:
        return Verdict({"abstention": float(abstains(reply))})
    return Verdict({"answer-f1": answer_f1(reply, answer, category), "false-abstention": float(abstains(reply))})
