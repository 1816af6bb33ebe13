"""A run's report.html."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ragtrial.html.render import render, spaced

from ..analysis.aggregate import slices_of
from ..analysis.diagnosis import CAUSES
from ..metrics.catalog import traits_of
from ..run.score_index import IndexedRow
from ..run.store import ROWS, Run
from . import charts, headlines, phrases, variant_text
from .row_data import Listing, about_run
from .row_status import Standing, worst_first

_BROKE_SHOWN = 3  # how many broken questions are shown for each kind of variant


class _CountedRows:
    """The filters that keep a link's list to the rows that its figure counts, which are mostly the originals."""

    def __init__(self, run: Run) -> None:
        self.originals = {"variant": "original"} if run.summary.variants else {}
        rows = [row for row in run.rows.indexed if not row.variant] if self.originals else []
        self._slices = {(kind, value) for row in rows for kind in run.summary.slices for value in slices_of(row, kind)}

    def for_causes(self, *causes: str) -> dict[str, str]:
        """A leak counts on a variant too."""
        return {"variant": "original_or_leak"} if self.originals and "leaked" in causes else self.originals

    def for_metric(self, name: str) -> dict[str, str]:
        return {} if traits_of(name).for_restricted else self.originals

    def for_slice(self, kind: str, value: str, metric: str) -> dict[str, str]:
        """In a slice that has no originals, the variants count."""
        return self.for_metric(metric) if (kind, value) in self._slices else {}


def report_page(run: Run) -> Iterator[str]:
    """Yield the page in pieces. To save memory, only the listed rows are read in full, a few at a time."""
    summary, listing = run.summary, Listing()
    ordered = worst_first(run.rows.indexed, summary.metrics)
    own = {name for entry in run.rows.indexed for name, _ in entry.columns} - {"pattern", "tag", "document"}
    columns = [name for name in summary.slices if name in own]
    broke = {row_id for each in summary.variants for row_id in each.broke}
    shown = {row_id for each in summary.variants for row_id in each.broke[:_BROKE_SHOWN]}
    for (entry, standing), row in zip(ordered, run.rows.at(each.position for each, _ in ordered), strict=True):
        if listing.full:
            break
        view = listing.view(row, summary)
        view |= {"columns": [pair for pair in entry.columns if pair[0] in columns]} if columns else {}
        view |= {"broke": True} if entry.id in broke else {}
        listing.add(view | {"position": entry.position, "standing": standing})
    return render(
        [__package__],
        "report.html",
        ["list.js", "marks.js", "row.js", "report.js"],
        summary=summary,
        verdict=headlines.of_run(summary),
        phrases=phrases,
        charts=charts,
        meaning=lambda name: traits_of(name).meaning,
        own_columns=columns,
        causes=CAUSES,
        only=_CountedRows(run),
        variant_text=variant_text,
        asked={each.id: run.rows[each.position].input for each in run.rows.indexed if each.id in shown},
        left_out=f"{_left_out(run, ordered[len(listing) :])} {listing.abridgement}".strip(),
        data=listing.pieces(run=about_run(summary), columns=columns),
    )


def _left_out(run: Run, rest: Sequence[tuple[IndexedRow, Standing]]) -> str:
    if not rest:
        return ""
    kinds = Counter(standing for _, standing in rest)
    counted = ", ".join(f"{count:,} “{spaced(kind)}”" for kind, count in kinds.items())
    return (
        f"To stay quick, this page lists and searches the worst {len(run.rows) - len(rest):,} of {len(run.rows):,} "
        f"rows. It leaves out {counted}. The figures above count every row, and {ROWS} holds them all."
    )
