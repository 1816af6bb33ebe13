"""JSON, read by what it holds: an object a line, indented objects, one array, or an object around one array."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import jiter

from ragtrial.io import limits
from ragtrial.tables.cells import Storable
from ragtrial.tables.formats.grid import Naming, Placed
from ragtrial.tables.formats.text_file import TextFile
from ragtrial.tables.problems import Faults

_VISIBLE = re.compile(r"[^\s\ufeff]")  # files joined end to end may each bring a byte order mark

_SLIPS = {
    ("//", "/*", "#"): "a comment",
    ("```",): "a Markdown code fence",
    ("'", "“", "„"): 'a quote other than "',
    ("True", "False", "None"): "Python's spelling of true, false or null",
    ("\u00a0",): "a no-break space",
}


def read_json(text: TextFile, name: str, field_of: Naming, faults: Faults) -> Iterator[Placed]:
    values: Iterable[tuple[int, Any]]
    if _has_a_row_a_line(text):
        values = (value for at, line in enumerate(text.lines(), 1) for value in _line(line, at, name, faults))
    else:
        values = list(_values(text.whole(), 1, name, faults))
        if len(values) == 1 and (items := _items_of(values[0][1], field_of)) is not None:
            return numbered(items, f"{name} item", faults)
    return _objects(((f"{name} line {line}", value) for line, value in values), faults)


def numbered(items: Iterable[Any], prefix: str, faults: Faults) -> Iterator[Placed]:
    return _objects(((f"{prefix} {number}", item) for number, item in enumerate(items, 1)), faults)


def _objects(items: Iterable[tuple[str, Any]], faults: Faults) -> Iterator[Placed]:
    for place, item in items:
        if isinstance(item, dict):
            yield place, item
        else:
            faults.add(place, 'is not an object. Write each row as {"input": "...", "output": "..."}.')


def _has_a_row_a_line(text: TextFile) -> bool:
    """Then the file is streamed, and a faulty line does not hide those after it."""
    if not text.head.lstrip().startswith("{"):
        return False
    starts: list[bool] = []
    try:
        for line in text.lines():
            if line.strip():
                if not starts and line.rstrip().endswith(("{", "[")):
                    return False
                starts.append(line.lstrip("\ufeff \t").startswith("{"))
            if len(starts) == 10:
                break
    except limits.OverLimit:
        if not starts:  # one long line may be an object around all the rows
            return False
        raise
    return sum(starts) > max(1, len(starts) / 2)


def strict_record(line: bytes) -> Storable | None:
    """The object on a flawless line, which is spared the later checks."""
    with suppress(ValueError):
        value = jiter.from_json(line, allow_inf_nan=False, catch_duplicate_keys=True)
        if isinstance(value, dict) and _is_finite(value.values()):
            return Storable(value)
    return None


def _is_finite(values: Iterable[Any]) -> bool:
    """Some databases write infinity as 9e999."""
    for value in values:
        if (kind := type(value)) is float:
            if math.isinf(value):
                return False
        elif kind in (list, dict) and not _is_finite(value.values() if kind is dict else value):
            return False
    return True


def _line(text: str, line: int, name: str, faults: Faults) -> Iterable[tuple[int, Any]]:
    record = strict_record(text.encode(errors="surrogatepass"))
    return _values(text, line, name, faults) if record is None else [(line, record)]


def _values(text: str, line: int, name: str, faults: Faults) -> Iterator[tuple[int, Any]]:
    """Values one after another, each with its line, up to the first fault."""
    first, start, end = line, 0, 0
    while found := _VISIBLE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line that was cut short is only noticed on the next one.
            cut_short = error.colno == 1 and text[error.pos : error.pos + 1] in ("{", "") and text[start] == "{"
            cut_short = cut_short or text[error.pos :] == "\n"
            where = f"line {line}" if cut_short else f"line {first + error.lineno - 1}, column {error.colno}"
            problem = "it ends too early" if cut_short else _cause(error)
            faults.add(f"{name} {where}", f"is not valid JSON ({problem}). Correct or remove it.")
            return
        except RecursionError:
            faults.add(f"{name} line {line}", f"can't be read: {limits.too_deep()}")
            return
        except ValueError as error:
            faults.add(f"{name} line {line}", f"can't be read: {error}. Correct or remove it.")
            return
        yield line, value


def _cause(error: json.JSONDecodeError) -> str:
    """The parser says what it expected, which is seldom what the writer did."""
    before, rest = error.doc[max(error.pos - 200, 0) : error.pos].rstrip(), error.doc[error.pos : error.pos + 5]
    if before.endswith(",") and rest.startswith(("]", "}")):
        return "a comma after the last item"
    slip = next((slip for starts, slip in _SLIPS.items() if rest.startswith(starts)), None)
    return slip or error.msg.removesuffix(" at").removesuffix(" starting")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f"the key '{key}' has two values")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def _items_of(value: Any, field_of: Naming) -> list[Any] | None:
    """The rows of an array, of a wrapper such as {"results": [...]}, or of columns. None for a lone row."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    questions = next((column for key, column in value.items() if field_of(key) == "input"), None)
    # Columns, as Dataset.to_dict and DataFrame.to_json give them.
    if isinstance(questions, list) and all(isinstance(c, list) and len(c) == len(questions) for c in value.values()):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
    if isinstance(questions, dict) and all(
        isinstance(c, dict) and c.keys() == questions.keys() for c in value.values()
    ):
        return [{key: column[index] for key, column in value.items()} for index in questions]
    names, cells = value.get("columns"), value.get("data")  # orient="split"
    if isinstance(names, list) and isinstance(cells, list) and len(set(map(str, names))) == len(names):
        fits = all(isinstance(row, list) and len(row) == len(names) for row in cells)
        return [dict(zip(map(str, names), row, strict=True)) for row in cells] if fits else None
    if "vars" in value or any(field_of(key) in ("input", "output", "contexts") for key in value):
        return None
    lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return lists[0] if len(lists) == 1 else None
