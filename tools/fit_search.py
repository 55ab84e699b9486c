"""Fits the weights in retrieval/search.py and prints them.

`python -m tools.fit_search LOCOMO CORPUS` uses LoCoMo's first two conversations and, for personal questions, also the
exercises' training material buried in the corpus's valid split.
"""

import sys
import tempfile
from itertools import chain, islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from parlai_internal.conversations.logs.files import open_any
from parlai_internal.conversations.logs.options import LogOptions
from parlai_internal.retrieval.index import Signs
from parlai_internal.retrieval.search import PERSONAL, RERANKED, Search
from parlai_internal.tasks.locomo.agents import FILE, TUNING
from parlai_internal.tasks.locomo.reading import read_locomo
from tools.buried_facts import buried_facts, buried_memories

_PULL_TO_ZERO = 0.5
_REAL_CONVERSATIONS, _MOST_MEMORIES = 15, 1500

Ranking = tuple[np.ndarray, np.ndarray]


def fit(lists: list[Ranking]) -> np.ndarray:
    """A softmax over each question's turns [N, signs], with the loss on those that are its evidence [N]."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = _PULL_TO_ZERO * weights @ weights / 2, _PULL_TO_ZERO * weights
        for signs, is_evidence in lists:
            if is_evidence.any():
                log_chances = log_softmax(signs @ weights)
                total -= log_chances[is_evidence].mean()
                gradient += np.exp(log_chances) @ signs - signs[is_evidence].mean(0)
        return total, gradient

    return minimize(loss, np.zeros(lists[0][0].shape[1]), jac=True, method="L-BFGS-B").x.round(2)


def _table(signs: Signs) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*signs)).astype(float)


def _personal(search: Search, corpus: Path, splits: tuple[str, ...], rounds: int) -> list[Ranking]:
    with tempfile.TemporaryDirectory() as indexes:
        real = list(open_any(corpus / "valid.jsonl", None, Path(indexes), LogOptions()))[:_REAL_CONVERSATIONS]
    lists = []
    facts = (one for split in splits for one in buried_facts(split, real, rounds))
    memories = (one for split in splits for one in islice(buried_memories(split, real), _MOST_MEMORIES))
    for past, question, evidence in chain(facts, memories):
        index, _, signs = search.signs(past, question)
        lists.append((_table(signs), np.array([evidence in turn.text for turn in index.turns])))
    return lists


def main(locomo: Path, corpus: Path) -> None:
    search, asked, lists = Search(), [], []
    for question in read_locomo(locomo / FILE if locomo.is_dir() else locomo):
        if not (question.conversation in TUNING and question.meant_to_find and question.evidence):
            continue
        index, query, signs = search.signs(question.state.past, question.text)
        asked.append((index, query))
        lists.append((_table(signs), np.array([(one.session, one.turn) in question.evidence for one in index.turns])))
    lexical, hybrid = (fit([(signs[:, :-unused], is_evidence) for signs, is_evidence in lists]) for unused in (3, 2))
    hybrid = np.append(hybrid, [0.0, 0.0])
    print("LEXICAL =", Signs(*[*lexical.tolist(), 0.0, 0.0, 0.0]))
    print("HYBRID =", Signs(*hybrid.tolist()))
    personal = fit(lists + _personal(search, corpus, ("train",), 1))
    print("PERSONAL =", Signs(*personal.tolist()), flush=True)
    held_out = _personal(search, corpus, ("valid", "test"), 3)
    for name, weights in (("HYBRID", hybrid), ("PERSONAL", personal), ("PERSONAL in use", PERSONAL)):
        ranks = np.array([is_evidence[np.argsort(-table @ weights)].argmax() for table, is_evidence in held_out])
        among = ", ".join(f"{np.mean(ranks < top):.1%} among {top} turns" for top in (5, 8))
        print(f"{name}: of {len(ranks)} held out, {among}", flush=True)
    heads = []
    for (index, query), (table, is_evidence) in zip(asked, lists, strict=True):
        head = np.argsort(-table @ hybrid)[:RERANKED]
        heads.append((np.column_stack([table[head] @ hybrid, search.relevance(index, query, head)]), is_evidence[head]))
    print("FIRST_SCORE, RELEVANCE =", ", ".join(map(str, fit(heads))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
