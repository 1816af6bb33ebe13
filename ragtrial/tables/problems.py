"""Collecting what is wrong with a table, so that one message lists every faulty row."""

import re
from itertools import groupby

from ragtrial.errors import InputError

_SHOWN_IN_FULL = 50  # faults beyond this many are listed by row number only
_RANGES = 200


class Faults:
    """The errors and notes from one pass over a table."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._further: list[str] = []
        self._noted: dict[str, tuple[str, int]] = {}  # For each warning, its first place and its count.

    def add(self, place: str, cause: str) -> None:
        """Record an error at a place such as "rows.csv row 7". A `cause` in lower case continues that phrase."""
        if len(self._lines) < _SHOWN_IN_FULL:
            self._lines.append(f"{place} {cause}" if cause[0].islower() else f"{place}: {cause}")
        else:
            self._further.append(place)

    def note(self, place: str, warning: str) -> None:
        """Record a warning that does not stop the reading. Repeats are counted."""
        first, count = self._noted.get(warning, (place, 0))
        self._noted[warning] = first, count + 1

    @property
    def notes(self) -> list[str]:
        return [
            f"{place}{f' and {count - 1:,} more' if count > 1 else ''}: {warning}"
            for warning, (place, count) in self._noted.items()
        ]

    def __bool__(self) -> bool:
        return bool(self._lines)

    def raise_any(self) -> None:
        if len(self._lines) == 1:
            raise InputError(self._lines[0])
        if self._lines:
            further = [f"{len(self._further):,} more, at {_numbers(self._further)}."] if self._further else []
            count = len(self._lines) + len(self._further)
            raise InputError("\n  ".join([f"There are {count:,} faults:", *self._lines, *further]))


def _numbers(places: list[str]) -> str:
    """The places' row numbers as ranges, such as "3, 7-9"."""
    numbers = sorted({int(found[1]) for place in places if (found := re.search(r"(?:row|line|item) (\d+)", place))})
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_RANGES])
    return listed + (" and further on" if len(runs) > _RANGES else "") or ", ".join(places[:_RANGES])
