"""A vocabulary's tokens, grouped so that "dog", " Dog" and " dogs" count as one word."""

import numpy as np

from parlai_internal.zoo.tokenizers import Tokenizer

# Vocabularies list their commonest tokens first. A word is common or rare from these shares of the way down.
_COMMON, _RARE = 0.003, 0.1


def rarities(size: int) -> np.ndarray:
    """From 0 to 1, for each token of a vocabulary."""
    return np.clip(np.log((np.arange(size) + 1) / (size * _COMMON)) / np.log(_RARE / _COMMON), 0, 1)


class Words:
    """A word's number is that of its first token."""

    def __init__(self, tokenizer: Tokenizer, size: int) -> None:
        from nltk.stem import PorterStemmer

        stem, first = PorterStemmer().stem, dict[str, int]()
        stems = (stem(tokenizer.decode([token]).casefold()) for token in range(size))
        self.size = size
        self.of_token = np.array([first.setdefault(one, token) if one else token for token, one in enumerate(stems)])
        self.rarity = rarities(size)
