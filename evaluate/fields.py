"""Checking that rows have what their metrics need, before anything is paid for."""

from collections.abc import Collection, Sequence

from ragtrial.errors import InputError
from ragtrial.evaluate.metrics.declaration import Metric
from ragtrial.evaluate.scoring import exemption
from ragtrial.records import Row

FROM_SYSTEM = frozenset({"output", "contexts", "retrieved_ids"})
_REMEDIES = {
    "output": "Add the system's answer, or name a --target to ask",
    "contexts": "Add the retrieved passages' text ([] if there were none), or have the target return it",
    "retrieved_ids": "Add the ids of what was retrieved, or have the target return them",
    "reference": "Add the right answer",
    "evidence": "Use a set from `ragtrial synth`, which records it",
    "relevant_ids": "Add the ids of the documents that should be retrieved",
}


def _gaps(rows: Sequence[Row], metric: Metric, to_come: Collection[str]) -> list[tuple[Row, list[str]]]:
    """Each row that the metric applies to, with the needs that it does not meet and will not."""
    return [
        (row, [need for need in metric.missing(row) if not any(field in to_come for field in need.split("|"))])
        for row in rows
        if not exemption(metric, row) and not row.error
    ]


def require_fields(rows: Sequence[Row], metrics: Sequence[Metric], source: str, to_come: Collection[str] = ()) -> None:
    for metric in metrics:
        if faulty := [(row, needs) for row, needs in _gaps(rows, metric, to_come) if needs]:
            row, needs = faulty[0]
            fields = needs[0].split("|")
            others = f" So do {len(faulty) - 1} more rows." if len(faulty) > 1 else ""
            raise InputError(
                f"{source}, row {rows.index(row) + 1} (id {row.id}) lacks {' or '.join(map(repr, fields))}, which "
                f"{metric.name} needs.{others} {_REMEDIES.get(fields[0], 'Add that column')}, or leave the metric out."
            )


def possible(
    rows: Sequence[Row], metrics: Sequence[Metric], to_come: Collection[str] = ()
) -> tuple[list[Metric], dict[str, str]]:
    """The metrics that some row allows, and why each of the others is left out."""
    left_out = {}
    for metric in metrics:
        gaps = _gaps(rows, metric, to_come)
        applies = [row for row in rows if not exemption(metric, row)]
        if not applies:
            meant = [row for row in rows if row.expected in metric.applies_to]
            expected = " or ".join(metric.applies_to)
            left_out[metric.name] = (meant and exemption(metric, meant[0])) or f"no row has expected = {expected}"
        elif gaps and all(needs for _, needs in gaps):
            left_out[metric.name] = f"no row has {gaps[0][1][0].replace('|', ' or ')}"
    return [metric for metric in metrics if metric.name not in left_out], left_out
