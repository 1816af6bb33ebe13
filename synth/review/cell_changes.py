"""Recognizing a spreadsheet's automatic reformatting of a cell, so that it is not mistaken for a reviewer's edit."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = rf"(?i:\d{{1,4}}|(?:{'|'.join(_MONTHS)})[a-z]{{0,6}})"
_DATE = re.compile(rf"{_PART}(?:[-/., ]+{_PART}){{1,2}}")
_DAY_ZERO = date(1899, 12, 30)  # day 0 of Excel's serial dates


def is_respelled(stored: str, given: str) -> bool:
    """Whether `given` is just `stored` as a spreadsheet would rewrite it.

    Examples: 5.0 for 5, TRUE for True, 1/2/2024 for 2024-01-02, 09:30:00 for 9:30, and `?` for a character that the
    file's encoding lacks.
    """
    stored, given = " ".join(stored.split()), " ".join(given.split())
    with suppress(ValueError):
        return float(re.sub(r"(?<=\d),(?=\d{3}\b)", "", stored)) == float(given)
    if re.fullmatch(r"\d\d?:\d\d", stored):
        return given.zfill(8) == f"{stored}:00".zfill(8) or given.zfill(5) == stored.zfill(5)
    if stored.upper() == given in ("TRUE", "FALSE") or _is_same_date(stored, given):
        return True
    pairs = zip(stored, given, strict=False)
    return len(stored) == len(given) and all(one == other or (other == "?" and one > "\x7f") for one, other in pairs)


def _is_same_date(stored: str, given: str) -> bool:
    """Whether both are one date in two formats. Swapped numbers in the same format are a person's edit."""
    with suppress(ValueError):
        return (date.fromisoformat(stored) - _DAY_ZERO).days == int(given)
    if not (_DATE.fullmatch(stored) and _DATE.fullmatch(given)):
        return False
    return _parts(stored) == _parts(given) and re.sub(r"\d+", "0", stored) != re.sub(r"\d+", "0", given)


def _parts(text: str) -> list[int]:
    parts = re.findall(_PART, text)
    return sorted(int(part) % 2000 if part.isdigit() else _MONTHS.index(part[:3].lower()) + 1 for part in parts)
