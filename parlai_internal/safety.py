"""Telling offensive text, by a word list or a classifier."""

import re
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from parlai_internal.errors import UserError, first_line

Filter = Callable[[str], bool]


def open_filter(name: str, label: str, datapath: str, flag: str = "--filter") -> Filter:
    """`name` is "words" for ParlAI's list, a file of phrases, or a Hugging Face classifier that has `label`."""
    try:
        if name == "words" or name.endswith(".txt") or Path(name).is_file():
            return _word_filter(name, datapath)
        return _classifier(name, label, flag)
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(f"{flag} {name}: could not be loaded ({first_line(error)}).") from None


def _words(text: str) -> str:
    """ParlAI's own splitting leaves quotes and dashes on a word, which would then slip through."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def _word_filter(name: str, datapath: str) -> Filter:
    from parlai.utils.safety import OffensiveStringMatcher

    with redirect_stdout(None):
        matcher = OffensiveStringMatcher(datapath) if name == "words" else None
    path = Path(matcher.datafile if matcher else name)
    phrases = [words for line in path.read_text("utf-8-sig").splitlines() if (words := _words(line))]
    if not phrases:
        raise ValueError("it lists no words")
    return lambda text: bool(matcher and text in matcher) or any(f" {one} " in f" {_words(text)} " for one in phrases)


def _classifier(name: str, label: str, flag: str) -> Filter:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    classify = transformers.pipeline("text-classification", name, top_k=None, truncation=True)
    labels = list(classify.model.config.id2label.values())
    if label.lower() not in map(str.lower, labels):
        raise ValueError(f'it has no label "{label}"; choose from {", ".join(labels)} with {flag}-label')
    return lambda text: any(one["label"].lower() == label.lower() and one["score"] > 0.5 for one in classify([text])[0])
