"""The page that `compare` writes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragtrial.html.render import render

from ..analysis.comparison import Comparison
from ..run.score_index import IndexedRow
from ..run.store import Run
from . import charts, headlines, phrases
from .row_data import Listing, about_run


@dataclass(frozen=True)
class _ChangedRow:
    """A question whose scores differ between two runs. `runs` holds their positions in the comparison."""

    runs: tuple[int, int]
    rows: tuple[IndexedRow, IndexedRow]
    changes: dict[str, int]  # by metric: 1 if it improved, -1 if it regressed

    def _pass_fail_changes(self) -> list[int]:
        """The changes between pass and fail, as opposed to a score that only moved."""
        return [
            way for name, way in self.changes.items() if {r.scores[name].passed for r in self.rows} == {True, False}
        ]

    @property
    def kind(self) -> str:
        ways = set(self._pass_fail_changes())
        return "moved" if not ways else "mixed" if len(ways) > 1 else "improved" if 1 in ways else "regressed"

    def worst_first(self) -> tuple[int, int, int]:
        place = ("regressed", "mixed", "moved", "improved").index(self.kind)
        return place, -len(self._pass_fail_changes()), sum(self.changes.values())


def comparison_page(comparison: Comparison, runs: Sequence[Run]) -> Iterator[str]:
    flips, listing = sorted(_changed_rows(comparison, runs), key=_ChangedRow.worst_first), Listing()
    for flip in flips:
        if listing.full:
            break
        sides = [
            listing.share(listing.view(runs[place].rows[row.position], runs[place].summary))
            for place, row in zip(flip.runs, flip.rows, strict=True)
        ]
        pair = f"{flip.runs[0]}-{flip.runs[1]}"
        item = {"id": flip.rows[0].id, "pair": pair, "kind": flip.kind, "changes": list(flip.changes.items())}
        listing.add(item | {"runs": flip.runs, "sides": sides})
    left_out = (
        f"To stay quick, this page lists and searches {len(listing):,} of {len(flips):,} changed rows, regressions "
        "first. The figures above count every row, and `ragtrial compare --json` names them all."
    )
    about = [about_run(run.summary) | {"name": name} for name, run in zip(comparison.runs, runs, strict=True)]
    return render(
        [__package__],
        "compare.html",
        ["list.js", "marks.js", "row.js", "compare.js"],
        comparison=comparison,
        summaries={name: run.summary for name, run in zip(comparison.runs, runs, strict=True)},
        phrases=phrases,
        headlines=headlines,
        charts=charts,
        left_out=f"{left_out if len(listing) < len(flips) else ''} {listing.abridgement}".strip(),
        data=listing.pieces(runs=about),
    )


def _changed_rows(comparison: Comparison, runs: Sequence[Run]) -> Iterator[_ChangedRow]:
    by_id = [{entry.id: entry for entry in run.rows.indexed} for run in runs]
    for names, differences in comparison.by_pair().items():
        before, after = map(comparison.runs.index, names)
        changes: dict[str, dict[str, int]] = defaultdict(dict)
        for difference in differences:
            for way, ids in ((1, difference.improved), (-1, difference.regressed)):
                for row_id in ids:
                    changes[row_id][difference.metric] = way
        for row_id, own in changes.items():
            yield _ChangedRow((before, after), (by_id[before][row_id], by_id[after][row_id]), own)
