"""An inverted index that counts the terms which a text shares with each of many others."""

from collections import defaultdict
from collections.abc import Sequence, Set

import numpy as np
from numpy.typing import NDArray


class TermIndex:
    def __init__(self, texts: Sequence[Set[str]]) -> None:
        """Each text is given as the set of its terms."""
        places = defaultdict(list)
        for place, text in enumerate(texts):
            for term in text:
                places[term].append(place)
        self._places = {term: np.array(found) for term, found in places.items()}
        self.sizes = np.array([len(text) for text in texts], dtype=np.int64)

    def shared(self, terms: Set[str]) -> NDArray[np.int64]:
        """For each indexed text, count how many of these terms it contains."""
        counts = np.zeros_like(self.sizes)
        for term in filter(self._places.__contains__, terms):
            counts[self._places[term]] += 1
        return counts
