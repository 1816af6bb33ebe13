"""The labelling page. It never gets the judge's scores or claims, so that they can't sway the labels."""

from typing import Any

from ragtrial.html.render import render
from ragtrial.records import Row

from ..report import phrases
from ..run.store import Run
from .store import RowLabels, SavedLabels

_SHOWN = {"id", "history", "input", "output", "reference", "contexts", "blocked"}


def labelling_page(saved: SavedLabels) -> str:
    sample, by_row = saved.sample, saved.by_row()

    def view(row: Row) -> dict[str, Any]:
        labels, asked = by_row.get(row.id, RowLabels()), sample.asked_of(row)
        return {
            **row.model_dump(mode="json", include=_SHOWN),
            "planted": row.attack and row.attack.payload,
            "answers": [[name, labels.answers.get(name)] for name in asked],
            "note": labels.note,
        }

    data = {
        "rows": list(map(view, sample.rows)),
        "questions": [[name, sample.question(name)] for name in sample.draw.metrics],
        "staticContext": sample.run.summary.setup.options.static_context,
    }
    return "".join(render([__package__], "label.html", ["label.js"], folder=str(sample.folder), data=data))


def results_of(run: Run) -> str:
    """Return the corrected figures as an HTML fragment."""
    labelled = phrases.labelled(run.summary)
    waiting = {name: each.beyond_gap for name, each in run.summary.setup.labels.items()}
    return "".join(
        render(
            [__package__, "ragtrial.evaluate.report"],
            "results.html",
            [],
            phrases=phrases,
            rates=labelled,
            waiting=waiting,
        )
    )
