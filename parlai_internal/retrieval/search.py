"""The turns that best answer a query, by their words, meaning, speaker and date."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from cachetools import LRUCache
from scipy.special import softmax

from parlai_internal.conversations import Session
from parlai_internal.conversations.values import USER, Retrieved
from parlai_internal.errors import UserError
from parlai_internal.retrieval import RETRIEVERS
from parlai_internal.retrieval.index import Index, Signs, products
from parlai_internal.retrieval.query import Query, read_query
from parlai_internal.retrieval.terms import stem

ENCODER, RERANKER = "intfloat/e5-small-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
MAX_QUERY_CHARACTERS = 2000
RERANKED = 20
_CACHED_TURNS, _CACHED_QUERIES = 100_000, 1024

# From tools/fit_search.py. A turn's score is then the log-odds of its being the evidence.
LEXICAL = Signs(
    terms_nearby=3.75,
    terms_in_stretch=1.14,
    terms_in_session=1.16,
    terms_in_question_before=1.51,
    word_pairs=1.57,
    by_the_one_asked_about=2.58,
    by_the_first_of_several=0.86,
    near_the_date=3.23,
    tells_when=1.92,
    is_question=-0.48,
    opens_session=1.19,
    rare_words=0.37,
    meaning=0.0,
    is_commonplace=0.0,
    by_the_asker=0.0,
)
HYBRID = Signs(
    terms_nearby=1.98,
    terms_in_stretch=1.3,
    terms_in_session=0.83,
    terms_in_question_before=1.56,
    word_pairs=1.05,
    by_the_one_asked_about=2.64,
    by_the_first_of_several=0.72,
    near_the_date=3.1,
    tells_when=1.75,
    is_question=-0.54,
    opens_session=0.93,
    rare_words=0.3,
    meaning=0.89,
    is_commonplace=0.0,
    by_the_asker=0.0,
)
# People ask about their own past in other words than they told it in, and tell it in one turn.
PERSONAL = Signs(
    terms_nearby=0.99,
    terms_in_stretch=-0.07,
    terms_in_session=0.35,
    terms_in_question_before=0.46,
    word_pairs=1.24,
    by_the_one_asked_about=3.11,
    by_the_first_of_several=0.69,
    near_the_date=2.75,
    tells_when=1.08,
    is_question=-0.8,
    opens_session=0.51,
    rare_words=0.9,
    meaning=1.68,
    is_commonplace=-1.11,
    by_the_asker=1.79,
)
FIRST_SCORE, RELEVANCE = 0.85, 0.09


class Search:
    """Sessions that it has seen are not indexed again, and no text is embedded twice."""

    def __init__(self, retriever: str = RETRIEVERS[0], device: str = "cpu") -> None:
        self.name, self.device = check_retriever(retriever), device
        self.embeds, self._reranks = retriever != "lexical", retriever == "reranked"
        self._indexes: LRUCache[object, Index] = LRUCache(_CACHED_TURNS, lambda one: min(len(one.turns), _CACHED_TURNS))
        self._vectors: LRUCache[str, np.ndarray] = LRUCache(_CACHED_TURNS)
        self._put_off: LRUCache[str, None] = LRUCache(_CACHED_TURNS)
        self._query_vector = lru_cache(_CACHED_QUERIES)(self._embed_query)
        self._lock = threading.RLock()

    def best(self, sessions: Sequence[Session], text: str, top: int, asker: str | None = None) -> list[Retrieved]:
        """Best first. "My" in `text` means `asker`: by default the user or, where there is none, the first speaker."""
        check_query(text, top)
        if not any(session.turns for session in sessions):
            return []
        with self._lock:
            index, query, signs = self.signs(sessions, text, asker)
            weights = LEXICAL if not self.embeds else PERSONAL if query.own_speaker else HYBRID
            scores = np.sum(np.broadcast_arrays(*map(np.multiply, weights, signs)), 0)
            if not self.embeds:
                scores[signs.terms_in_stretch + signs.near_the_date == 0] = -np.inf
            # Of equals, the newest.
            order = np.lexsort((-np.arange(len(scores)), -scores))[: np.isfinite(scores).sum()]
            if not len(order):
                return []
            chances = softmax(scores)
            if self._reranks:
                head = order[:RERANKED]
                second = FIRST_SCORE * scores[head] + RELEVANCE * self.relevance(index, query, head)
                chances[head] = chances[head].sum() * softmax(second)
                order[:RERANKED] = head[np.argsort(-second, kind="stable")]
        falling = np.minimum.accumulate(chances[order[:top]]).tolist()
        found = zip((index.turns[number] for number in order), falling, strict=False)
        return [Retrieved(turn.session, turn.turn, chance, turn.text) for turn, chance in found]

    def signs(self, sessions: Sequence[Session], text: str, asker: str | None = None) -> tuple[Index, Query, Signs]:
        key = tuple((tuple(session.turns), tuple(session.times)) for session in sessions)
        if (index := self._indexes.get(key)) is None:
            index = self._indexes[key] = Index(sessions)
        query = read_query(text, index.speakers, asker or (USER if USER in index.speakers else index.speakers[0]))
        if not self.embeds:
            return index, query, index.signs(query, None)
        return index, query, index.signs(query, self._similarities(index, self._query_vector(query.as_said)))

    def _similarities(self, index: Index, query: np.ndarray) -> np.ndarray | None:
        """A turn that is put off counts as average."""
        if index.vectors is not None:
            return products(index.vectors, query)
        ready = [n for n, turn in enumerate(index.turns) if self.knows(turn.text) or turn.text not in self._put_off]
        if not ready:
            return None
        vectors = np.stack(self.vectors([index.turns[number].text for number in ready])).astype(np.float32)
        index.vectors, known = vectors if len(ready) == len(index.turns) else None, products(vectors, query)
        similarities = np.full(len(index.turns), known.mean())
        similarities[ready] = known
        return similarities

    def put_off(self, texts: Sequence[str]) -> None:
        """Until they are embedded, a search goes by their words alone."""
        with self._lock:
            self._put_off.update(dict.fromkeys(texts))

    def _embed_query(self, text: str) -> np.ndarray:
        from parlai_internal.retrieval.encoders import embed

        return embed(ENCODER, [f"query: {text}"], self.device)[0]

    def relevance(self, index: Index, query: Query, numbers: np.ndarray) -> np.ndarray:
        from parlai_internal.retrieval.encoders import relevance

        turns = [f"{index.turns[n].speaker}: {index.turns[n].text}" for n in numbers]
        return relevance(RERANKER, query.text, turns, self.device)

    def vectors(self, texts: Sequence[str]) -> list[np.ndarray]:
        """In float16, as a memory stores them."""
        with self._lock:
            known = {text: self._vectors.get(text) for text in texts}
            found = {text: vector for text, vector in known.items() if vector is not None}
            if new := [text for text in known if text not in found]:
                from parlai_internal.retrieval.encoders import embed

                made = embed(ENCODER, [f"passage: {text}" for text in new], self.device).astype(np.float16)
                found |= zip(new, made, strict=True)
                self.learn({text: found[text] for text in new})
            return [found[text] for text in texts]

    def knows(self, text: str) -> bool:
        return text in self._vectors

    def learn(self, vectors: Mapping[str, np.ndarray]) -> None:
        with self._lock:
            self._vectors.update(vectors)

    def forget_text(self) -> None:
        with self._lock:
            self._indexes.clear()
            self._vectors.clear()
            self._put_off.clear()
            self._query_vector.cache_clear()
            stem.cache_clear()


def check_retriever(name: str) -> str:
    if name not in RETRIEVERS:
        raise UserError(f"There is no retriever {name}. Choose from {', '.join(RETRIEVERS)}.")
    return name


def check_query(text: str, top: int) -> None:
    if not text.strip():
        raise UserError("The query is empty.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise UserError(f"A query has at most {MAX_QUERY_CHARACTERS:,} characters.")
    if top < 1:
        raise UserError(f"The number of turns to find must be at least 1, not {top}.")


shared_search = cache(Search)
