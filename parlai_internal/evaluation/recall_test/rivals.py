"""False words for a hard pair: those of the same past that a reader of it could tell from the true one."""

import re

from parlai_internal.conversations import DialogueState
from parlai_internal.evaluation.recall_test.words import Lexicon, stem, stems, words

SAME_SPEAKER, OTHER_SPEAKER = "the same speaker", "the other speaker"
_SENTENCE_END = re.compile(r"[.!?]")
_FIRST_PERSON = re.compile(r"\b(i|me|my|mine|we|our)\b", re.IGNORECASE)
_SECOND_PERSON = re.compile(r"\b(you|your|yours)\b", re.IGNORECASE)


def rivals(
    state: DialogueState, before: str, word: str, after: str, lexicon: Lexicon, taken: set[str]
) -> dict[str, str]:
    """Each with whose it is: a word belongs to whoever said it first. No stem in `taken` is offered.

    Something must decide between the two. Either the sentence is about the true word's owner and the rival is someone
    else's, or it has a topic that the past mentions with the true word and never with the rival.
    """
    turns = [turn for session in state.past for turn in session.turns]
    owners: dict[str, str] = {}
    company: dict[str, set[str]] = {}
    for who, text in turns:
        said = stems([text])
        for root in said:
            owners.setdefault(root, who)
            company.setdefault(root, set()).update(said)
    sentence = f"{_SENTENCE_END.split(before)[-1]} {_SENTENCE_END.split(after)[0]}"
    owner = owners[stem(word)]
    names_owner = (_FIRST_PERSON if owner == state.speaker else _SECOND_PERSON).search(sentence)
    topics = stems(filter(lexicon.is_topical, words([sentence]))) & company[stem(word)] - {stem(word)}
    found = {}
    for rival in dict.fromkeys(words(text for _, text in turns)):
        root = stem(rival)
        is_others = owners[root] != owner
        if root not in taken and lexicon.is_topical(rival) and ((is_others and names_owner) or topics - company[root]):
            found[rival] = OTHER_SPEAKER if is_others else SAME_SPEAKER
    return found
