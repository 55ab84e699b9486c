"""ParlAI's ROUGE silently disappears unless NLTK's punkt has been downloaded."""

from typing import Any

from parlai.core.metrics import RougeMetric


def score_without_punkt() -> None:
    """Punkt only splits sentences, and py-rouge has removed all punctuation by then."""
    stock = RougeMetric.compute_many

    def compute_many(*args: Any, **kwargs: Any) -> Any:
        # Importing NLTK takes a second, so it waits for the first score.
        import nltk
        import rouge

        rouge.Rouge.tokenize_text = staticmethod(lambda text: nltk.word_tokenize(text, preserve_line=True))
        return stock(*args, **kwargs)

    RougeMetric.compute_many = staticmethod(compute_many)
