"""Reading Markdown tables and JSON as short statements."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ragtrial.text.words import plain

_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TOKEN = re.compile(rf"(?P<key>{_STRING})\s*:|(?P<value>{_STRING}|[\w.+-]+)|(?P<open>[{{\[])|(?P<close>[}}\]])")
_FLAGS = {"true": "yes", "yes": "yes", "false": "no", "no": "no", "null": "unknown", "none": "unknown", "": "unknown"}


@dataclass(frozen=True)
class Field:
    path: tuple[str, ...]  # its keys, as words
    value: str  # "yes", "no" or "unknown" for a flag
    start: int
    end: int

    @property
    def is_flag(self) -> bool:
        return self.value in ("yes", "no", "unknown")

    @property
    def reading(self) -> str:
        """Models trained on prose take "sauna: no" for a sauna, so a flag is put in words."""
        if not self.path:
            return self.value
        if self.value not in ("yes", "no"):
            return f"{' '.join(self.path[-2:])}: {self.value}"
        parent = f"{self.path[-2]}: " if len(self.path) > 1 else ""
        return f"{parent}it has {'no ' if self.value == 'no' else ''}{self.path[-1]}"


def table_rows(text: str) -> dict[int, str]:
    """Each table row, by its offset, as "header: cell" pairs. A header row gives an empty string."""
    rows: dict[int, str] = {}
    header: list[str] = []
    lines = list(re.finditer(r"(?m)^[ \t]*(.*?)[ \t\r]*$", text))
    for index, line in enumerate(lines):
        row = line.group(1)
        following = lines[index + 1].group(1) if index + 1 < len(lines) else ""
        cells = [plain(cell) for cell in re.split(r"(?<!\\)\|", row.strip("|"))]
        if "|" not in row:
            header = []
        elif "|" in following and _RULE.fullmatch(following):
            header, rows[line.start(1)] = cells, ""
        elif not _RULE.fullmatch(row) and (header or row.startswith("|")):
            names = header + [""] * len(cells)
            pairs = (f"{name}: {cell}" if name else cell for name, cell in zip(names, cells, strict=False) if cell)
            rows[line.start(1)] = ", ".join(pairs)
    return rows


def json_fields(text: str) -> list[Field]:
    """The values of a JSON text, or of one printed by Python. Empty when the text is neither."""
    return list(_fields(text)) if text.lstrip().startswith(("{", "[")) and _decoded(text) is not None else []


def _decoded(text: str) -> Any:
    for decode in (json.loads, ast.literal_eval):
        try:
            return decode(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _fields(text: str) -> Iterator[Field]:
    # A parser would lose the offsets that quotes need.
    parents: list[str] = []
    key, key_start = "", None
    for token in _TOKEN.finditer(text):
        if token["key"]:
            key, key_start = _as_words(str(_decoded(token["key"]))), token.start()
            continue
        if token["open"]:
            parents.append(key)
        elif token["close"]:
            parents = parents[:-1]
        elif parents:
            value = str(_decoded(token["value"])) if token["value"][0] in "\"'" else token["value"]
            path = tuple(filter(None, [*parents, key]))
            yield Field(path, _FLAGS.get(value.lower(), value), key_start or token.start(), token.end())
        key, key_start = "", None


def _as_words(key: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", key).replace("_", " ").lower()
