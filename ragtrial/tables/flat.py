"""Questions and scored rows as flat columns, for pandas, `datasets` and sheets."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ragtrial.records import OWN_PREFIX, Question, Row, usage_amount
from ragtrial.tables.cells import jsonable
from ragtrial.tables.columns import GOLD_TEXT
from ragtrial.tables.usage import USAGE_NAMES

if TYPE_CHECKING:
    import datasets
    import pandas

Columns = dict[str, list[Any]]
# These columns are always present. Others appear only if a row fills them.
_ALWAYS = ("id", "input", "output", "reference", "pattern", "expected", "cause")
_LATER = ("variant", "variant_of", "tags", "review", "latency", "error", "blocked", "trace_id")
_LISTS = ("relevant_ids", "forbidden_ids", "retrieved_ids", "contexts", "history")


class Tabular:
    """Adds `to_pandas` and `to_dataset` to a class that defines `to_columns`."""

    def to_columns(self) -> Columns:
        raise NotImplementedError

    def to_pandas(self) -> "pandas.DataFrame":
        """Return a DataFrame with a row for each question."""
        import pandas

        columns = self.to_columns()
        flags = [name for name, values in columns.items() if _types(values) == {bool}]
        # Use the nullable type, so that a missing value is not read as False.
        return pandas.DataFrame(columns).astype(dict.fromkeys(flags, "boolean"))

    def to_dataset(self) -> "datasets.Dataset":
        """Return a Hugging Face dataset with a row for each question."""
        import datasets

        return datasets.Dataset.from_dict(self.to_columns())


def flat_columns(rows: Iterable[Question], constants: Mapping[str, Any] | None = None) -> Columns:
    """Flatten the rows. A metric gives its value, and `_passed`, `_label` and `_reason` columns if it has those.

    `constants` are columns with one value for all rows. A user's column gets `OWN_PREFIX` if its name is taken.
    """
    parts = [(_first(row), _scores(row), _rest(row) | dict(constants or {}), row.own_columns) for row in rows]
    first, scores, rest, own = (_by_column([each[at] for each in parts]) for at in range(4))
    rest = {name: values for name, values in rest.items() if any(each not in (None, []) for each in values)}
    columns = first
    for name, values in scores.items():
        if not name.endswith(("_passed", "_label", "_reason")) or _types(values):
            columns[f"{name}_score" if name in first or name in rest else name] = values
    columns |= rest
    for name, values in own.items():
        while name in columns:
            name = OWN_PREFIX + name
        columns[name] = _of_one_type(values)
    return columns


def _first(row: Question) -> dict[str, Any]:
    return {name: row.column(name) for name in _ALWAYS if name in type(row).model_fields}


def _scores(row: Question) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, score in row.scores.items() if isinstance(row, Row) else ():
        reason = score.reason if score.status == "scored" else f"{score.status.replace('_', ' ')}: {score.reason}"
        cells |= {name: score.value, f"{name}_passed": score.passed}
        cells |= {f"{name}_label": score.label, f"{name}_reason": reason}
    return cells


def _rest(row: Question) -> dict[str, Any]:
    cells = {name: row.column(name) for name in _LATER if name in type(row).model_fields}
    if isinstance(row, Row):
        cells |= {"blocked": row.blocked or None} | {key: usage_amount(row.target_usage, key) for key in USAGE_NAMES}
    cells["attack_technique"] = row.attack and row.attack.technique
    cells[GOLD_TEXT] = [span.quote for span in row.evidence]
    return cells | {name: row.column(name) for name in _LISTS if name in type(row).model_fields}


def _by_column(records: list[dict[str, Any]]) -> Columns:
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [jsonable(record.get(name)) for record in records] for name in names}


def _types(values: Iterable[Any]) -> set[type]:
    return {type(value) for value in values if value is not None}


def _of_one_type(values: list[Any]) -> list[Any]:
    """Turn a column of mixed or nested values into text, because Arrow needs one type for each column."""
    types = _types(values)
    numbers = types <= {int, float} and all(abs(value or 0) < 2**53 for value in values)
    texts = types == {list} and _types(item for value in values for item in value or ()) <= {str}
    if numbers or texts or types in ({str}, {bool}):
        return values
    return [each if each is None or isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values]
