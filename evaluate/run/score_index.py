"""The in-memory index of a run: each row's id and scores, without its texts. Summaries and comparisons read it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from sys import intern
from typing import Self

from ragtrial.records import Attack, Expected, Row, Score, Status, TargetUsage

from ..metrics.declaration import has_field

_NO_ANSWER_LABELS = frozenset({"refusal", "no_answer", "declines"})
SHORT_FIELDS = ("expected", "origin", "review")  # our own fields that a gate can filter on
_SHORT = 60  # the longest value, in characters, that rows can be sliced by


@dataclass(frozen=True, slots=True, eq=False)
class IndexedScore:
    """A score without the judge's details."""

    status: Status
    value: float | None
    passed: bool | None
    label: str | None
    reason: str | None
    flipped: bool | None  # whether the verdict changed when the passages were reversed
    agreed: bool | None  # whether all judges agreed
    unit: str | None  # what a rank metric counted


_shared_score = lru_cache(maxsize=4096)(IndexedScore)  # equal scores share one object, to save memory


def _indexed_score(score: Score) -> IndexedScore:
    details = score.details
    unit = str(details.get("unit")) if "ranks" in details else None
    return _shared_score(
        score.status,
        score.value,
        score.passed,
        score.label,
        score.reason,
        details.get("flipped"),
        details.get("agreed"),
        unit,
    )


def _filled(row: Row) -> int:
    values = vars(row).values()
    own = [name for name in row.model_extra or () if has_field(row, name)]
    return hash((row.review, row.expected, has_field(row, "reference"), *own, *map(type, values), *map(bool, values)))


def short_values(row: Row) -> tuple[tuple[str, str], ...]:
    """The name and text of each short value that rows can be sliced by. A list gives one for each of its items."""
    columns = {name: row.column(name) for name in (*SHORT_FIELDS, "variant")} | row.own_columns
    texts = (
        (name, item.strip() if isinstance(item, str) else json.dumps(item).removesuffix(".0"))
        for name, value in columns.items()
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, str | int | float)
    )
    return _shared_values(tuple((name, text) for name, text in texts if 0 < len(text) <= _SHORT and "\n" not in text))


@lru_cache(maxsize=4096)
def _shared_values(values: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    """Return one shared object for equal tuples, to save memory."""
    return values


def _unanswered(row: Row) -> bool:
    silent = row.output is not None and not row.output.strip()
    return bool(row.blocked) or silent or any(score.label in _NO_ANSWER_LABELS for score in row.scores.values())


@dataclass(slots=True)
class IndexedRow:
    """One row's entry in the index: what summaries, gates and comparisons need, without the row's texts."""

    position: int  # among the run's rows
    id: str
    wording: int  # a hash of the question, its history and the reference, valid only in this process
    filled: int  # a hash of which fields are filled and what is expected, also only for this process
    expected: Expected
    unanswered: bool  # the system declined, was blocked or said nothing
    pattern: str | None
    tags: tuple[str, ...]
    relevant_ids: tuple[str, ...]
    attack: Attack | None
    latency: float | None
    target_usage: TargetUsage | None
    cause: str | None
    scores: Mapping[str, IndexedScore]
    columns: tuple[tuple[str, str], ...] = ()  # from `short_values`
    history_unsent: bool = False
    variant: str | None = None  # None for an original
    variant_of: str | None = None
    restricted: bool = False  # it has `forbidden_ids`

    @classmethod
    def of(cls, row: Row, position: int) -> Self:
        return cls(
            position,
            row.id,
            hash((row.input, row.reference, *row.history)),
            _filled(row),
            row.expected,
            _unanswered(row),
            row.pattern and intern(row.pattern),
            tuple(map(intern, row.tags)),
            tuple(map(intern, row.relevant_ids)),
            row.attack,
            row.latency,
            row.target_usage,
            row.cause,
            {intern(name): _indexed_score(score) for name, score in row.scores.items()},
            short_values(row),
            row.history_unsent,
            row.variant if row.is_variant else None,
            row.variant_of if row.is_variant else None,
            bool(row.forbidden_ids),
        )

    @property
    def key(self) -> tuple[str, int]:
        """Equal in two runs for the same question."""
        return self.id, self.wording


def rank_units(rows: Iterable[IndexedRow]) -> list[str]:
    """What the rank metrics of these rows counted."""
    used = {score.unit for row in rows for score in row.scores.values()}
    return [unit for unit in ("documents", "passages") if unit in used]
