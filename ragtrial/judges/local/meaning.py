"""How close texts are in meaning."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ragtrial.errors import Stopped
from ragtrial.models.calls import DRY_RUN, Calls, Failure
from ragtrial.models.local.embeddings import DEFAULT_EMBEDDER, embed


class Meanings:
    def __init__(self, texts: Sequence[str], vectors: NDArray[np.float32]) -> None:
        self._rows = {text: row for row, text in enumerate(texts)}
        self._vectors = vectors

    def similarities(self, text: str, others: Sequence[str]) -> list[float]:
        vectors = self._vectors[[self._rows[other] for other in others]]
        return [float(cosine) for cosine in vectors @ self._vectors[self._rows[text]]]


def meanings(texts: Iterable[str], calls: Calls, model: str = DEFAULT_EMBEDDER) -> Meanings | Failure:
    unique = sorted(set(texts))
    try:
        return Meanings(unique, embed(unique, calls, model))
    except Stopped as error:
        return DRY_RUN if calls.dry_run else Failure(str(error))
