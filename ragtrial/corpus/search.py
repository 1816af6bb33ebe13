"""Keyword (BM25), embedding and hybrid search over passages."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from threading import Lock
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from ragtrial.errors import InputError, suggest
from ragtrial.models.calls import Calls
from ragtrial.models.local.embeddings import DEFAULT_EMBEDDER, embed
from ragtrial.text.words import terms

Method = Literal["bm25", "dense", "hybrid"]

_FUSION_OFFSET = 60  # the usual constant of reciprocal rank fusion
_FUSION_DEPTH = 100  # how far down each ranking counts


class Search:
    """An index over texts. Safe to call from several threads."""

    def __init__(
        self,
        texts: Sequence[str],
        method: Method = "bm25",
        calls: Calls | None = None,
        embedding_model: str = DEFAULT_EMBEDDER,
    ) -> None:
        if method not in get_args(Method):
            raise InputError(f"There is no search method '{method}'. {suggest(method, get_args(Method))}")
        self._texts = list(texts)
        self._method = method
        self._calls = calls
        self._embedding_model = embedding_model
        self._index = None if method == "dense" else _bm25_index(self._texts)
        self._vectors: NDArray[np.float32] | None = None  # Computed at the first query, to load no model before.
        self._embedding = Lock()

    def top(self, queries: Sequence[str], k: int) -> list[list[int]]:
        """For each query, return the positions of the best `k` texts, best first. Ties go to the earlier text."""
        if k <= 0 or not queries or not self._texts:
            return [[] for _ in queries]
        if self._method == "bm25":
            return self._by_words(queries, k)
        if self._method == "dense":
            return self._by_meaning(queries, k)
        depth = max(k, _FUSION_DEPTH)
        rankings = zip(self._by_words(queries, depth), self._by_meaning(queries, depth), strict=True)
        return [_fused(pair)[:k] for pair in rankings]

    def _by_words(self, queries: Sequence[str], k: int) -> list[list[int]]:
        rankings = []
        for query in queries:
            known = [term for term in terms(query) if term in self._index.vocab_dict] if self._index else []
            scores = self._index.get_scores(known) if self._index and known else np.zeros(0)
            rankings.append([position for position in _best(scores, k) if scores[position] > 0])
        return rankings

    def _by_meaning(self, queries: Sequence[str], k: int) -> list[list[int]]:
        with self._embedding:
            self._calls = self._calls or Calls()
            if self._vectors is None:
                self._vectors = embed(self._texts, self._calls, self._embedding_model)
            vectors, asked = self._vectors, embed(queries, self._calls, self._embedding_model)
        return [_best(vectors @ query, k) for query in asked]


def _bm25_index(texts: Sequence[str]) -> Any:
    """Build the index, or return None if the texts have no searchable words."""
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG on import
    terms_of = cache(terms)  # Terms never contain a space, so each distinct word is analysed only once.
    tokens = [list(chain.from_iterable(map(terms_of, text.split()))) for text in texts]
    if not any(tokens):
        return None
    index = bm25s.BM25()
    index.index(tokens, show_progress=False)
    return index


def _best(scores: NDArray[np.floating[Any]], k: int) -> list[int]:
    candidates = np.arange(len(scores))
    if len(scores) > k:
        candidates = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    return [int(position) for position in candidates[np.argsort(-scores[candidates], kind="stable")][:k]]


def _fused(rankings: Iterable[Sequence[int]]) -> list[int]:
    """Merge rankings by reciprocal rank fusion."""
    scores: defaultdict[int, float] = defaultdict(float)
    for ranking in rankings:
        for rank, position in enumerate(ranking, 1):
            scores[position] += 1 / (_FUSION_OFFSET + rank)
    return sorted(scores, key=lambda position: (-scores[position], position))
