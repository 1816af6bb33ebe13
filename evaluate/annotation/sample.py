"""The rows to label. The draw is recorded, so that the labels are known to be a random sample."""

import random
from dataclasses import dataclass
from pathlib import Path

from ragtrial.errors import InputError, suggest
from ragtrial.io.files import digest, write_json
from ragtrial.records import Row

from ..analysis.coverage import counts_for
from ..analysis.gates import named_gates
from ..labels.draws import DRAW, Draw, answer_hash, read_draw
from ..metrics.catalog import canonical, traits_of
from ..run.score_index import IndexedRow
from ..run.store import Run, read_run


@dataclass(frozen=True)
class Sample:
    run: Run
    folder: Path
    draw: Draw
    rows: list[Row]  # to label now, in the order drawn
    ever_drawn: dict[str, Row]  # by id

    def asked_of(self, row: Row) -> list[str]:
        """Return the metrics to ask about for this row: those that it passed or failed."""
        entry = IndexedRow.of(row, 0)
        return [name for name in self.draw.metrics if row.scores[name].passed is not None and counts_for(entry, name)]

    def question(self, name: str) -> str:
        """Return the question that a person answers for this metric. Yes always means a pass."""
        metric, question = self.run.metrics[name], traits_of(name).label_question
        if not question or metric.stage == "custom":
            return f"Should this row pass {name}?"
        return question.format(share=f"{metric.threshold or 0:.0%}")


def draw_sample(folder: Path, count: int | None = None, metrics: str | None = None, seed: int | None = None) -> Sample:
    """Draw the rows to label, and record the draw. An argument that is not given keeps its last value.

    A larger count extends the same order, so earlier labels still count.
    """
    run = read_run(folder)
    earlier = read_draw(folder) or Draw(seed=random.randrange(10**6))
    if count is not None and count < 1:
        raise InputError(f"--count is {count}. Give 1 or more.")
    count, seed = count or earlier.count, earlier.seed if seed is None else seed
    names = _metrics(run, metrics, earlier)
    ordered = sorted(run.rows.indexed, key=lambda entry: digest([seed, entry.id]))
    drawn = [each for each in ordered if any(each.scores[n].passed is not None and counts_for(each, n) for n in names)][
        :count
    ]
    kept = {*(each.id for each in drawn), *(earlier.rows if seed == earlier.seed else ())}
    rows = {each.id: run.rows[each.position] for each in ordered if each.id in kept}
    draw = Draw(seed=seed, count=count, metrics=names, rows={row.id: answer_hash(row) for row in rows.values()})
    write_json(folder / DRAW, draw.model_dump())
    return Sample(run, folder, draw, [rows[each.id] for each in drawn], rows)


def _metrics(run: Run, wanted: str | None, earlier: Draw) -> list[str]:
    """Choose the metrics to label. Each adds a question to every row, so the default is the main and gated ones."""
    possible = [name for name, metric in run.metrics.items() if metric.pass_rate]
    if not possible:
        raise InputError(
            f"No row of {run.path} passes or fails a metric, so there is nothing to label. "
            "Score it on a judged metric, such as correctness."
        )
    if names := [canonical(name.strip()) for name in (wanted or "").split(",") if name.strip()]:
        if unknown := [name for name in names if name not in possible]:
            raise InputError(f"{run.path} has no pass rate for '{unknown[0]}'. {suggest(unknown[0], possible)}")
        return list(dict.fromkeys(names))
    judged = [name for name in possible if run.metrics[name].judges]
    gated = {gate.metric for gate in named_gates(run.summary.setup.options.gates)}
    foremost = [
        name for name in judged if traits_of(name).labelled_by_default or (name in gated and run.metrics[name].yes_no)
    ]
    return [name for name in earlier.metrics if name in possible] or foremost or judged or possible
