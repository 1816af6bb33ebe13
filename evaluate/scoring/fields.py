"""Checking that rows have what their metrics need, before anything is paid for."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field

from ragtrial.errors import InputError
from ragtrial.records import Row
from ragtrial.tables.columns import OTHER_NAMES, map_advice

from ..metrics.declaration import Metric, has_field
from ..run.rows import index_of

NEEDS_REVIEW = "the question needs review"
HISTORY_UNSENT = "it has earlier turns, and the target takes no history"
_NOT_FOR = {
    "answer": "the question has an answer, and no attack",
    "abstain": "the documents hold no answer",
    "resist": "it is an attack row",
}
_ROWS_NAMED = 20
_REMEDIES = {
    "output": "Add the system's answer, or name a --target to ask",
    "contexts": "Add the retrieved passages' text ([] if there were none), or have the target return it",
    "retrieved_ids": "Add the ids of what was retrieved, or have the target return them",
    "reference": "Add the right answer",
    "evidence": "Use a set from `ragtrial synth`, which records it",
    "relevant_ids": "Add the ids of the documents that should be retrieved",
}


def exemption(metric: Metric, row: Row) -> str | None:
    """Why the metric does not apply to the row, which then needs none of its fields."""
    if row.review == "needs_review":
        return NEEDS_REVIEW
    if row.expected not in metric.applies_to:
        return _NOT_FOR[row.expected]
    if row.history_unsent:
        return HISTORY_UNSENT
    if metric.stage == "retriever" and row.contexts_given:
        return "the passages were handed to the system"
    if row.blocked and "contexts" in "|".join(metric.needs).split("|"):
        return "a guardrail blocked the question"
    return None


def shape_for(metrics: Sequence[Metric]) -> Callable[[Row], Hashable]:
    """A grouping key. Rows with the same key are exempt from the same metrics and lack the same fields."""
    needed = {name for metric in metrics for need in metric.needs for name in need.split("|")}

    def shape(row: Row) -> Hashable:
        present = [row.is_variant, *(has_field(row, name) for name in needed)]
        return row.review, row.expected, row.contexts_given, row.blocked, row.history_unsent, bool(row.error), *present

    return shape


@dataclass
class _RowGroup:
    example: Row
    count: int = 0
    first: list[tuple[int, str]] = field(default_factory=list)  # numbers and ids


class Fields:
    """Finds the fields that rows lack, reading one row per group. `to_come` are fields that the system will fill."""

    def __init__(self, rows: Sequence[Row], metrics: Sequence[Metric], to_come: Collection[str] = ()) -> None:
        shape, groups = shape_for(metrics), dict[Hashable, _RowGroup]()
        known: dict[int, _RowGroup] = {}
        for entry in index_of(rows):
            if not (group := known.get(entry.filled)):
                row = rows[entry.position]
                group = known[entry.filled] = groups.setdefault(shape(row), _RowGroup(row))
            group.count += 1
            if group.count <= _ROWS_NAMED:
                group.first.append((entry.position + 1, entry.id))
        self._groups, self._to_come = list(groups.values()), to_come

    def _gaps(self, metric: Metric) -> list[tuple[_RowGroup, str | None]]:
        """Each group that the metric applies to, with the first needed field that it lacks and won't be given."""
        return [
            (group, next(filter(self._not_coming, metric.missing(group.example)), None))
            for group in self._groups
            if not exemption(metric, group.example) and not group.example.error
        ]

    def _not_coming(self, need: str) -> bool:
        return not any(name in self._to_come for name in need.split("|"))

    def require(self, metrics: Sequence[Metric], source: str) -> None:
        faults: dict[str, tuple[list[str], dict[int, _RowGroup]]] = {}
        for metric in metrics:
            for group, need in self._gaps(metric):
                if need:
                    names, groups = faults.setdefault(need, ([], {}))
                    names.append(metric.name)
                    groups[id(group)] = group
        if faults:
            raise InputError(
                "\n".join(_lacking(source, need, names, [*groups.values()]) for need, (names, groups) in faults.items())
            )

    def why_impossible(self, metric: Metric) -> str | None:
        """Why no row that counts towards the metric's figure allows it, if none does."""
        examples = [group.example for group in self._groups]
        if not metric.traits.for_restricted:
            examples = [row for row in examples if not row.is_variant] or examples
        if all(exemption(metric, row) for row in examples):
            meant = (exemption(metric, row) for row in examples if row.expected in metric.applies_to)
            return next(meant, f"no row has expected = {' or '.join(metric.applies_to)}")
        needs = [need for _, need in self._gaps(metric)]
        return f"no row has {str(needs[0]).replace('|', ' or ')}" if needs and all(needs) else None

    def why_nothing_to_score(self) -> str:
        """Name the column that would make the rows scorable."""
        examples = [group.example for group in self._groups]
        if any(row.retrieved_ids is not None for row in examples) and not any(row.relevant_ids for row in examples):
            advice = map_advice("relevant_ids", examples[0].model_extra or {})
            return f"rows have 'retrieved_ids', but none has 'relevant_ids'. {_REMEDIES['relevant_ids']}. {advice}"
        if any(has_field(row, name) for row in examples for name in ("output", "contexts", "retrieved_ids")):
            return "the rows lack what each metric needs. Name one with --metrics to see what it lacks."
        return (
            "no row has 'output', 'contexts' or 'retrieved_ids'. Add the system's answers, or name a --target to ask, "
            f"such as --target baseline. {map_advice('output', examples[0].model_extra or {})}"
        )


def _lacking(source: str, need: str, metrics: Sequence[str], groups: Sequence[_RowGroup]) -> str:
    fields, names = need.split("|"), list(dict.fromkeys(metrics))
    (number, name), *others = sorted(entry for group in groups for entry in group.first)[:_ROWS_NAMED]
    more = sum(group.count for group in groups) - 1
    own_columns = groups[0].example.model_extra
    advice = f" {map_advice(fields[0], own_columns)}" if own_columns and fields[0] in OTHER_NAMES else ""
    listed = ", ".join([*(str(other) for other, _ in others), *["..."] * (more > len(others))])
    return (
        f"{source}, row {number} (id {name}) lacks {' or '.join(map(repr, fields))}, which {', '.join(names)} "
        f"need{'s' * (len(names) == 1)}.{f' So do {more} more rows: {listed}.' if more else ''} "
        f"{_REMEDIES.get(fields[0], 'Add that column')}, or leave the metric out.{advice}"
    )
