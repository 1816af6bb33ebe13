"""Renaming a record's columns, as `--map` says or as another tool's layout requires."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ragtrial.errors import InputError, suggest
from ragtrial.records import OWN_PREFIX, Row
from ragtrial.tables.columns import GOLD_TEXT, field_of, folded
from ragtrial.tables.conversations import with_conversation_split

Pairs = Mapping[str, str] | Sequence[str] | str | None  # {"input": "Frage"}, or ["input=Frage"]

PROMPTFOO_SYSTEM = "promptfoo_system"  # The column for a result's provider and prompt.

_ABSENT: Any = object()
_METADATA = ("additional_metadata", "additionalMetadata", "metadata")  # Where `export` stores the fields below.
_EXPORTED = {"id", "pattern", "expected", "evidence", "attack"}
_REFERENCE_ASSERTIONS = ("factuality", "context-recall", "similar", "equals")  # These hold a right answer in promptfoo.


def as_flags(pairs: Pairs) -> list[str]:
    if isinstance(pairs, Mapping):
        return [f"{ours}={theirs}" for ours, theirs in pairs.items()]
    return [pairs] if isinstance(pairs, str) else list(pairs or [])


class ColumnMap:
    """The `--map` options, checked and ready to apply to records."""

    def __init__(self, pairs: Pairs = None, also: Collection[str] = ()) -> None:
        """`also` lists names that may be mapped in addition to a row's fields."""
        self.theirs: dict[str, str] = {}  # The user's column for each mapped field.
        self._found: set[str] = set()
        names = [*Row.model_fields, GOLD_TEXT, *also]
        for flag in as_flags(pairs):
            left, equals, theirs = (part.strip() for part in flag.partition("="))
            ours = next((name for name in names if folded(name) == folded(left)), None) or field_of(left)
            if not (equals and left and theirs):
                raise InputError(f"--map {flag} is not OURS=THEIRS. Write it as in --map input=Frage.")
            if ours is None:
                hint = f"Our name comes first: --map {theirs}={left}." if field_of(theirs) else suggest(left, names)
                raise InputError(f"--map {flag}: '{left}' is not one of ragtrial's columns. {hint}")
            if self.theirs.setdefault(ours, theirs) != theirs:
                raise InputError(f"--map gives '{ours}' two columns, '{self.theirs[ours]}' and '{theirs}'. Keep one.")
        self._ours = {folded(theirs): ours for ours, theirs in self.theirs.items()}

    def field_of(self, column: str) -> str | None:
        return self._ours.get(folded(column)) or field_of(column)

    def apply(self, record: dict[str, Any]) -> dict[str, Any]:
        """Rename the record's columns. A column whose name a mapped one takes is kept as `user_<name>`."""
        if not self.theirs:
            return with_conversation_split(_from_other_tool(record))
        mapped = {}
        for ours, theirs in self.theirs.items():
            # A message may have suggested the name that a column has once another tool's layout is read.
            if (value := _lookup(record, theirs)) is _ABSENT:
                value = _lookup(_from_other_tool(record), theirs)
            if value is not _ABSENT:
                mapped[ours] = value
        self._found |= mapped.keys()
        for column, value in _from_other_tool({c: v for c, v in record.items() if folded(c) not in self._ours}).items():
            while (field_of(column) or column) in self.theirs or column in mapped:
                column = OWN_PREFIX + column
            mapped[column] = value
        return with_conversation_split(mapped)

    def check_found(self, name: str, columns: Collection[str]) -> None:
        """Raise InputError if a mapped column was in no record."""
        for ours, theirs in self.theirs.items():
            if ours not in self._found:
                raise InputError(f"--map {ours}={theirs}: {name} has no column '{theirs}'. {suggest(theirs, columns)}")


def _lookup(record: Any, name: str) -> Any:
    """Look up a column, or a nested value by a path such as `response.text`, `sources.0.url` or `sources.url`."""
    if isinstance(record, list):
        index, _, rest = name.partition(".")
        if index.isdecimal():
            item = record[int(index)] if int(index) < len(record) else _ABSENT
            return _lookup(item, rest) if rest else item
        values = [_lookup(item, name) for item in record]
        return (
            _ABSENT if values and all(v is _ABSENT for v in values) else [None if v is _ABSENT else v for v in values]
        )
    if not isinstance(record, dict):
        return _ABSENT
    if name in record:
        return record[name]
    for column, value in record.items():
        if folded(column) == folded(name):
            return value
    outer, _, inner = name.partition(".")
    # promptfoo keeps a test's columns in `vars`
    return _lookup(_lookup(record, outer), inner) if inner else _lookup(record.get("vars"), name)


def _from_other_tool(record: dict[str, Any]) -> dict[str, Any]:
    """Rename columns whose meaning depends on which tool wrote the record."""
    if "success" in record and "provider" in record and isinstance(record.get("vars"), dict):
        record = _from_promptfoo_result(record)
    if isinstance(record.get("vars"), dict) and "input" not in map(field_of, record):
        record = _from_promptfoo(record)
    for column in _METADATA:
        if isinstance(ours := _metadata(record.get(column)), dict) and ours.keys() >= _EXPORTED:
            kept = {
                name: value
                for name, value in record.items()
                if name not in (column, "context") and field_of(name) not in ours
            }
            return kept | ours | ({GOLD_TEXT: record["context"]} if "context" in record else {})
    if gold := _gold_column(tuple(record)):
        return {GOLD_TEXT if column == gold else column: value for column, value in record.items()}
    return record


def _metadata(cell: Any) -> Any:
    """Parse a metadata cell, which DeepEval's CSV files hold as JSON text."""
    if isinstance(cell, str) and '"evidence"' in cell:
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


@lru_cache(maxsize=256)
def _gold_column(columns: tuple[str, ...]) -> str | None:
    """In a test set from Ragas 0.1, `contexts` is the text that a question was written from."""
    generated = "evolution_type" in columns and "output" not in map(field_of, columns)
    return "contexts" if generated and "contexts" in columns and GOLD_TEXT not in columns else None


def _from_promptfoo_result(result: dict[str, Any]) -> dict[str, Any]:
    """The test that a result came from, with the provider's answer. promptfoo's own id and grades are dropped."""

    def at(path: str) -> Any:
        return None if (value := _lookup(result, path)) is _ABSENT else value

    latency = at("latencyMs")
    return {
        "vars": result["vars"],
        "assert": at("testCase.assert"),
        "metadata": at("testCase.metadata"),
        "output": at("response.output"),
        # The result's own `error` also holds the reason for a failed assertion, which is no failure to answer.
        "error": at("response.error") or (at("error") if at("response.output") is None else None),
        "latency": latency / 1000 if isinstance(latency, int | float) else None,
        "target_usage": {
            "input_tokens": at("response.tokenUsage.prompt"),
            "output_tokens": at("response.tokenUsage.completion"),
            "total_tokens": at("response.tokenUsage.total"),
            "cost": at("cost") or None,  # It is 0 where promptfoo knows no price.
        },
        PROMPTFOO_SYSTEM: f"{at('provider.label') or at('provider.id')} with {at('prompt.label')}",
    }


def _from_promptfoo(test: dict[str, Any]) -> dict[str, Any]:
    record = {"contexts" if name == "context" else name: value for name, value in test["vars"].items()}
    record |= {name: value for name, value in test.items() if name != "vars"}
    if isinstance(test.get("assert"), list) and "reference" not in map(field_of, record):
        values = {str(each.get("type")): each.get("value") for each in test["assert"] if isinstance(each, dict)}
        record["reference"] = next((values[kind] for kind in _REFERENCE_ASSERTIONS if kind in values), None)
    return record
