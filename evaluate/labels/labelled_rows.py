"""Reading rows that people have labelled, to measure a judge on."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import Any

from ragtrial.errors import InputError
from ragtrial.records import Row
from ragtrial.tables.cells import jsonable, means_nothing, truth_of
from ragtrial.tables.column_map import ColumnMap, Pairs
from ragtrial.tables.columns import field_of, folded
from ragtrial.tables.formats.grid import Placed
from ragtrial.tables.load import Importable, source_of, table_of
from ragtrial.tables.problems import Faults

from ..metrics.catalog import built_in, traits_of

_PASSED = {"pass": True, "passed": True, "fail": False, "failed": False}


def as_passed(value: Any, place: str) -> bool:
    passed = _passed(value)
    if passed is None:
        raise InputError(f"{place}: 'passed' is {value!r}. Give true or false.")
    return passed


def name_of(data: Importable) -> str:
    return fspath(data) if isinstance(data, str | PathLike) else "rows"


def read_labelled(data: Importable, metric: str, mapping: Pairs = None) -> list[tuple[Row, bool]]:
    """Each row, and whether its label says that it should pass the metric."""
    columns = ColumnMap(mapping, also=("label", "passed"))
    source = source_of(data, columns)
    declared = built_in(metric)
    needs_no_question = declared and declared.stage == "safety" and "input" not in declared.needs
    labels: list[bool] = []

    def labelled(faults: Faults) -> Iterator[Placed]:
        labels.clear()
        for place, record in source(faults):
            named = columns.apply(record)
            try:
                labels.append(_label(named, metric))
            except ValueError as error:
                faults.add(place, str(error))
            # A safety file may hold only the text to judge, with no question.
            only_text = needs_no_question and "input" not in map(field_of, named)
            yield place, {"input": "(none)", **record} if only_text else record

    rows = table_of(labelled, name_of(data), columns).rows
    return list(zip(rows, labels, strict=True))


def _passed(value: Any) -> bool | None:
    return _PASSED.get(_spelled(value), truth_of(value))


def _spelled(value: Any) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", str(value)).strip().lower().removesuffix("."))


def _label(record: Mapping[str, Any], metric: str) -> bool:
    columns = {folded(name): jsonable(record[name]) for name in record if folded(name) in ("label", "passed")}
    if not means_nothing(columns.get("passed")):
        if (passed := _passed(columns["passed"])) is None:
            raise ValueError(f"'passed' is {columns['passed']!r}. Give true or false.")
        return passed
    passing, failing = traits_of(metric).pass_labels, traits_of(metric).fail_labels
    known = dict.fromkeys((*passing, "pass"), True) | dict.fromkeys((*failing, "fail"), False)
    if (label := _spelled(columns.get("label"))) not in known:
        # A bare 1 or true is not guessed at: some files use it for "good", others for "flagged".
        found = "empty" if columns.get("label") is None else repr(columns["label"])
        raise ValueError(
            f"'label' is {found}. For {metric}, give one of {', '.join(known)}, or true and false in a column 'passed' "
            "(--map passed=COLUMN)."
        )
    return known[label]
