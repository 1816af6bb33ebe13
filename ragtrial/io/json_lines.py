"""Reading JSON lines. A faulty line is returned as `BadJson`, so that each caller can refuse the file or skip it."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jiter

from ragtrial.errors import InputError, Unreadable
from ragtrial.io import limits
from ragtrial.io.text import TextFile

_VISIBLE = re.compile(r"[^\s\ufeff]")  # Files that were concatenated may each bring a byte order mark.
_COMMON_MISTAKES = {
    ("//", "/*", "#"): "a comment",
    ("```",): "a Markdown code fence",
    ("'", "“", "„"): 'a quote other than "',
    ("True", "False", "None"): "Python's spelling of true, false or null",
    ("\u00a0",): "a no-break space",
}


@dataclass(frozen=True)
class BadJson:
    """Takes the place of a value that can't be parsed."""

    problem: str  # The rest of a sentence that starts "rows.jsonl line 3", with the remedy.
    column: int | None = None
    unfinished: bool = False  # True for a last line with no line end, whose writer may have been interrupted.

    def place(self, name: object, line: int) -> str:
        return f"{name} line {line}, column {self.column}" if self.column else f"{name} line {line}"


class StrictObject(dict[str, Any]):
    """An object that passed the strict parser: finite numbers, valid Unicode and limited nesting throughout."""


def json_lines(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and its value or `BadJson`. Blank lines are skipped."""
    for number, line in enumerate(lines, 1):
        if (record := _strict_object(line.encode(errors="surrogatepass"))) is not None:
            yield number, record
        else:
            yield from json_values(line, number)


def read_jsonl(path: Path, *, missing_ok: bool = False) -> list[dict[str, Any]]:
    """Read a file with an object on every line, and raise InputError at any other line."""
    try:
        found = list(json_lines(TextFile.at(path).lines(limits.TABLE_BYTES)))
    except (OSError, Unreadable, limits.OverLimit) as error:
        if missing_ok and isinstance(error, FileNotFoundError | NotADirectoryError):
            return []
        raise InputError(f"Can't read {path}: {getattr(error, 'strerror', error)}") from error
    for number, value in found:
        if not isinstance(value, dict):
            raise InputError(f"{path} line {number} is not a JSON object. Repair or delete that line.")
    return [dict(value) for _, value in found]


def is_json_lines(text: TextFile, max_length: int | None = None) -> bool:
    """True if most of the first lines each begin an object, unlike those of an indented document."""
    if not text.head.lstrip().startswith("{"):
        return False
    starts: list[bool] = []
    try:
        for line in text.lines(max_length):
            if line.strip():
                if not starts and line.rstrip().endswith(("{", "[")):
                    return False
                starts.append(line.lstrip("\ufeff \t").startswith("{"))
            if len(starts) == 10:
                break
    except limits.OverLimit:
        if not starts:  # One very long line may be a single object around all the rows.
            return False
        raise
    return sum(starts) > max(1, len(starts) / 2)


def json_values(text: str, first_line: int = 1) -> Iterator[tuple[int, Any]]:
    """Yield consecutive values, which may span lines, each with its line number. A `BadJson` is the last one."""
    line, start, end = first_line, 0, 0
    while found := _VISIBLE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            unfinished = text[start] in "{[" and text.find("\n", start) < 0
            if _ends_early(error, start):
                yield line, BadJson(_not_valid("it ends too early"), unfinished=unfinished)
            else:
                yield first_line + error.lineno - 1, BadJson(_not_valid(_cause(error)), error.colno, unfinished)
            return
        except RecursionError:
            yield line, BadJson(f"can't be read: {limits.too_deep()}")
            return
        except ValueError as error:
            yield line, BadJson(f"can't be read: {error}. Correct or remove it.")
            return
        yield line, value


def _strict_object(line: bytes) -> StrictObject | None:
    """Parse a well-formed line quickly. Others are left to the standard parser, which is slower but more lenient."""
    with suppress(ValueError):
        value = jiter.from_json(line, allow_inf_nan=False, catch_duplicate_keys=True)
        if isinstance(value, dict) and _is_finite(value.values()):
            return StrictObject(value)
    return None


def _is_finite(values: Iterable[Any]) -> bool:
    """False if any number overflowed. Some databases write infinity as 9e999."""
    for value in values:
        if (kind := type(value)) is float:
            if math.isinf(value):
                return False
        elif kind in (list, dict) and not _is_finite(value.values() if kind is dict else value):
            return False
    return True


def _not_valid(cause: str) -> str:
    return f"is not valid JSON ({cause}). Correct or remove it."


def _ends_early(error: json.JSONDecodeError, start: int) -> bool:
    """True if an object was cut off at the end of its line. The parser notices that only on the next line."""
    rest = error.doc[error.pos : error.pos + 2]
    return rest == "\n" or (error.colno == 1 and rest[:1] in ("{", "") and error.doc[start] == "{")


def _cause(error: json.JSONDecodeError) -> str:
    """Name the writer's mistake if it is a common one. The parser only says what it expected."""
    before, rest = error.doc[max(error.pos - 200, 0) : error.pos].rstrip(), error.doc[error.pos : error.pos + 5]
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "a comma after the last item"
    mistake = next((name for starts, name in _COMMON_MISTAKES.items() if rest.startswith(starts)), None)
    return mistake or error.msg.removesuffix(" at").removesuffix(" starting")


def _checked_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key that is given two different values."""
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f"the key '{key}' has two values")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_checked_object, strict=False)  # Allows a raw tab inside a string.
