"""Aggregates one metric over a run or a slice: its mean, pass rate, intervals and counts."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ragtrial.records import Row, Status

from ..run.schema import Figure, Labelling, PassRate
from ..run.score_index import IndexedRow, IndexedScore
from ..stats.intervals import Estimate, mean_interval, numbered
from .corrected_rates import Corrected, correct
from .coverage import counts_for

Readings = NDArray[np.float64] | None  # NaN for a row that has none; None if no row has any

SLICES: dict[str, Callable[[IndexedRow], Sequence[str]]] = {
    "pattern": lambda row: [row.pattern] if row.pattern else [],
    "tag": lambda row: row.tags,
    "document": lambda row: row.relevant_ids,
    "technique": lambda row: [row.attack.technique] if row.attack else [],
    "channel": lambda row: [row.attack.channel] if row.attack else [],
}
_STATUSES = get_args(Status)


def slices_of(row: IndexedRow, kind: str) -> list[str]:
    """The row's values for a kind of slice, which is one of `SLICES` or the name of a short column."""
    return [*(SLICES[kind](row) if kind in SLICES else ()), *(value for name, value in row.columns if name == kind)]


def cluster_of(row: Row | IndexedRow) -> Hashable:
    """Return the row's cluster for intervals: its first relevant document, or else the row by itself."""
    return row.relevant_ids[0] if row.relevant_ids else (row.id,)


def ceiling_for(values: ArrayLike, bounded: bool) -> float:
    """Return the upper limit to assume for the values: 1, or twice the largest if the metric is unbounded."""
    return 1.0 if bounded else 2 * max(float(np.max(values)), 0.5)


class Column:
    """One metric's results as arrays, so that thousands of slices can be aggregated quickly."""

    def __init__(self, rows: Sequence[IndexedRow], name: str, bounded: bool, clusters: NDArray[np.intp]) -> None:
        self._rows, self._name, self._bounded, self._clusters = rows, name, bounded, clusters
        scores = [row.scores[name] for row in rows]
        distinct, codes = list(dict.fromkeys(scores)), numbered(scores)

        def read(part: Callable[[IndexedScore], float | None]) -> Readings:
            values = [part(score) for score in distinct]
            return None if all(value is None for value in values) else np.array(values, float)[codes]

        self._value, self._passed = read(lambda score: score.value), read(lambda score: score.passed)
        self._flipped, self._agreed = read(lambda score: score.flipped), read(lambda score: score.agreed)
        self._status = np.array([_STATUSES.index(score.status) for score in distinct])[codes]
        labels = [score.label if score.label and score.status == "scored" else None for score in distinct]
        self._labels = np.array(labels, object)[codes] if any(labels) else None
        self._in_document = np.array([bool(row.relevant_ids) for row in rows])
        self._counts = np.array([counts_for(row, name) for row in rows], bool)

    def figure(self, within: NDArray[np.intp] | None = None, labelling: Labelling | None = None) -> Figure:
        """Aggregate the rows at the positions `within`, or else all rows.

        Variants are left out as in `rows_for`. `labelling` corrects the pass rate, and is given only for a whole run.
        """
        among = np.flatnonzero(self._counts) if within is None else within[self._counts[within]]
        among = among if within is None or len(among) else within
        status, clusters = self._status[among], self._clusters[among]
        counts = dict(zip(_STATUSES, np.bincount(status, minlength=len(_STATUSES)).tolist(), strict=True))

        def over(readings: Readings, bounded: bool = True, disputes_as: bool | None = None) -> Estimate | None:
            if readings is None and disputes_as is None:
                return None
            values = np.full(len(status), np.nan) if readings is None else readings[among]
            if disputes_as is not None:
                values = np.where(status == _STATUSES.index("disputed"), disputes_as, values)
            if not (known := ~np.isnan(values)).any():
                return None
            return mean_interval(values[known], clusters[known], 1 if bounded else ceiling_for(values[known], False))

        mean, passes = over(self._value, self._bounded), over(self._passed)
        corrected, accuracy = _corrected(self._rows, self._name, labelling) if labelling and passes else (None, None)
        labels = Counter(filter(None, () if self._labels is None else self._labels[among]))
        return Figure(
            **(dict(mean) if mean else {}),
            **counts,
            documents=len(set(clusters[(status == _STATUSES.index("scored")) & self._in_document[among]].tolist())),
            pass_rate=PassRate(**dict(passes), corrected=corrected, judge=accuracy) if passes else None,
            pass_rate_if_disputes_fail=over(self._passed, disputes_as=False) if counts["disputed"] else None,
            pass_rate_if_disputes_pass=over(self._passed, disputes_as=True) if counts["disputed"] else None,
            flip_rate=over(self._flipped),
            agreement=over(self._agreed),
            labels=dict(labels.most_common()),
        )


def _corrected(rows: Sequence[IndexedRow], name: str, labelling: Labelling) -> Corrected:
    scored = [row for row in rows if row.scores[name].passed is not None and counts_for(row, name)]
    return correct({row.id: bool(row.scores[name].passed) for row in scored}, list(map(cluster_of, scored)), labelling)
