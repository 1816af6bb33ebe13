"""Recognizing a spreadsheet's automatic reformatting of a cell, so that it is not mistaken for a reviewer's edit."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = rf"(?i:\d{{1,4}}|(?:{'|'.join(_MONTHS)})[a-z]{{0,6}})"
_DATE = re.compile(rf"{_PART}(?:[-/., ]+{_PART}){{1,2}}")
_DAY_ZERO = date(1899, 12, 30)  # day 0 of Excel's serial dates
_NUMBER = re.compile(r"([$€£¥]?) ?([-+]?(?:\d+(?:,\d{3})*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?([%€]?)")
_TIME = re.compile(r"(\d\d?):(\d\d)(?::00)?(?: ?([AP])M)?", re.IGNORECASE)
_CSV_ENCODINGS = ("ascii", "mac-roman", *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 936, 949, 950)))


def is_respelled(stored: str, given: str) -> bool:
    """Whether `given` is just `stored` as a spreadsheet would rewrite it.

    Examples: 5.0 for 5, TRUE for True, 1/2/2024 for 2024-01-02, 09:30:00 for 9:30, and `?` for a character that the
    file's encoding lacks. A date whose numbers are swapped in the same format is a person's edit.
    """
    is_swapped = value_of(stored).startswith("date ") and re.sub(r"\d+", "0", stored) == re.sub(r"\d+", "0", given)
    return value_of(given) in saved_values(stored) and not is_swapped


def saved_values(text: str) -> set[str]:
    """Each `value_of` that a cell with this text may have after a spreadsheet has saved it."""
    spellings = {text, *(text.encode(encoding, "replace").decode(encoding) for encoding in _CSV_ENCODINGS)}
    with suppress(ValueError):
        spellings.add(str((date.fromisoformat(text) - _DAY_ZERO).days))
    return set(map(value_of, spellings))


def value_of(text: str) -> str:
    """One spelling for all the ways to write a number, a time, a date or a truth value. Other text stays."""
    if number := _NUMBER.fullmatch(text):
        return f"{float(number[2].replace(',', ''))} {number[1]}{number[3]}"
    if time := _TIME.fullmatch(text):
        hour = int(time[1]) % 12 + 12 * (time[3] in "Pp") if time[3] else int(time[1])
        return f"{hour}:{time[2]}"
    if _DATE.fullmatch(text):
        parts = (_MONTHS.index(it[:3].lower()) + 1 if it.isalpha() else int(it) for it in re.findall(_PART, text))
        return f"date {sorted(part % 2000 for part in parts)}"
    return text.upper() if text.upper() in ("TRUE", "FALSE") else text
