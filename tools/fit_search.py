"""Fits the weights in retrieval/search.py to LoCoMo's first two conversations, and prints them."""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from parlai_internal.retrieval.index import Signs
from parlai_internal.retrieval.search import RERANKED, Search
from parlai_internal.tasks.locomo.agents import FILE, TUNING
from parlai_internal.tasks.locomo.reading import read_locomo

_PULL_TO_ZERO = 0.5


def fit(lists: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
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


def main(corpus: Path) -> None:
    search, asked, lists = Search(), [], []
    for question in read_locomo(corpus / FILE if corpus.is_dir() else corpus):
        if not (question.conversation in TUNING and question.meant_to_find and question.evidence):
            continue
        index, query, signs = search.signs(question.state.past, question.text)
        is_evidence = np.array([(turn.session, turn.turn) in question.evidence for turn in index.turns])
        asked.append((index, query))
        lists.append((np.column_stack(np.broadcast_arrays(*signs)).astype(float), is_evidence))
    lexical, hybrid = fit([(signs[:, :-1], is_evidence) for signs, is_evidence in lists]), fit(lists)
    print("LEXICAL =", Signs(*[*lexical.tolist(), 0.0]))
    print("HYBRID =", Signs(*hybrid.tolist()), flush=True)
    heads = []
    for (index, query), (table, is_evidence) in zip(asked, lists, strict=True):
        head = np.argsort(-table @ hybrid)[:RERANKED]
        heads.append((np.column_stack([table[head] @ hybrid, search.relevance(index, query, head)]), is_evidence[head]))
    print("FIRST_SCORE, RELEVANCE =", ", ".join(map(str, fit(heads))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
