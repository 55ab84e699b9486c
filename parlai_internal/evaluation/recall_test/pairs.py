"""The recall test's pairs: real turns that reuse a rare word of an earlier session, and a word to put in its place."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from parlai_internal.conversations import Session, Turn
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.evaluation.recall_test.rivals import rivals
from parlai_internal.evaluation.recall_test.words import WORD, Lexicon, stem, stems, texts_of
from parlai_internal.tasks.targets import Example

ELSEWHERE = "another conversation"

# Given the text before a word, the word, the text after it and other words: one that fits as well, or None.
Replacer = Callable[[str, str, str, Sequence[str]], str | None]


class Pair(NamedTuple):
    """`distance` is the number of sessions since `word` was last said, and `source` whose `replacement` is."""

    example: int
    word: str
    replacement: str
    distance: int
    source: str = ELSEWHERE

    @property
    def is_hard(self) -> bool:
        return self.source != ELSEWHERE


def find_pairs(
    corpus: Corpus, examples: Sequence[Example], replacer: Replacer, *, hard: bool = False
) -> Iterator[Pair]:
    """In a seeded order, with each word of a conversation once. A `hard` pair's two words are of the same past."""
    lexicon = Lexicon(corpus)
    done: set[tuple[int, str]] = set()
    for number in random.Random(0).sample(range(len(examples)), len(examples)):
        position, _, state, target, _ = examples[number]
        earlier = [stems(text for _, text in session.turns) for session in reversed(state.past)]
        at_hand = stems([*(text for _, text in state.turns), state.speaker, state.relationship or ""])
        for found in sorted(WORD.finditer(target), key=lambda one: lexicon.spread(one[0])):
            before, word, after = target[: found.start()], found[0], target[found.end() :]
            distance = next((back for back, said in enumerate(earlier, 1) if stem(word) in said), None)
            if distance and lexicon.is_rare(word) and stem(word) not in at_hand and (position, stem(word)) not in done:
                done.add((position, stem(word)))
                if hard:
                    sources = rivals(state, before, word, after, lexicon, at_hand | stems([target]))
                else:
                    own = stems(texts_of(corpus.read(position).sessions))
                    sources = {one: ELSEWHERE for one in lexicon.rare_words if stem(one) not in own}
                others = [one for one in sources if one.istitle() == word.istitle()]
                # Where an everyday word fits best, it is seldom of the same kind, and the altered past is nonsense.
                if (replacement := replacer(before, word, after, others)) and lexicon.is_specific(replacement):
                    yield Pair(number, word, replacement, distance, sources[replacement])
                break


def probes(example: Example, pair: Pair) -> list[Example]:
    """Under the true past, the true turn and the altered one; then under the altered past, the same two.

    To alter a text is to exchange the two words, so a hard pair's past holds both either way.
    """
    exchanged = {stem(pair.word): pair.replacement, stem(pair.replacement): pair.word}

    def exchange(found: re.Match[str]) -> str:
        return exchanged.get(stem(found[0]), found[0])

    def altered_session(session: Session) -> Session:
        turns = tuple(Turn(who, WORD.sub(exchange, text)) for who, text in session.turns)
        return session._replace(turns=turns, summary=session.summary and WORD.sub(exchange, session.summary))

    other_past = example.state._replace(past=tuple(map(altered_session, example.state.past)))
    targets = (example.target, WORD.sub(exchange, example.target))
    return [example._replace(state=state, target=target) for state in (example.state, other_past) for target in targets]


def credit(true_true: float, true_altered: float, altered_true: float, altered_altered: float) -> float:
    """From the losses of `probes`. A model that is blind to the past is right exactly once in the two."""
    margins = (true_altered - true_true, altered_true - altered_altered)
    return sum(0.5 if margin == 0 else float(margin > 0) for margin in margins) / 2
