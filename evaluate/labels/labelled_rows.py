"""Reading rows that people have labelled, to measure a judge on."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.records import Row
from ragtrial.tables.cells import jsonable, means_nothing, truth_of
from ragtrial.tables.column_map import ColumnMap, Pairs
from ragtrial.tables.columns import field_of, folded
from ragtrial.tables.formats.grid import Placed
from ragtrial.tables.load import Importable, source_of, table_of
from ragtrial.tables.problems import Faults
from ragtrial.tables.sources import read_records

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
    folder = _ragtruth_folder(data)
    source = (lambda _: _ragtruth(folder)) if folder else source_of(data, columns)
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


def _ragtruth_folder(data: Importable) -> Path | None:
    if not isinstance(data, str | PathLike):
        return None
    path = user_path(fspath(data))
    folder = path.parent if path.name == "response.jsonl" else path
    return folder if (folder / "source_info.jsonl").is_file() else None


def _ragtruth(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The test split of RAGTruth's own two files, or every row if they name no such split."""
    sources = {str(record.get("source_id")): record for _, record in read_records(folder / "source_info.jsonl")}
    responses = read_records(folder / "response.jsonl")
    for place, response in [entry for entry in responses if entry[1].get("split") == "test"] or responses:
        try:
            source = sources[str(response["source_id"])]
            info = source["source_info"]
            if source["task_type"] == "QA":
                question, contexts = info["question"], [part for part in info["passages"].split("\n\n") if part.strip()]
            else:
                question = "Summarize the following." if source["task_type"] == "Summary" else "Describe this."
                contexts = [info if isinstance(info, str) else json.dumps(info, ensure_ascii=False)]
            row = {"id": response["id"], "input": question, "contexts": contexts, "output": response["response"]}
            yield place, row | {"source_id": response["source_id"], "passed": not response["labels"]}
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{place} or its source lacks {error}. Give RAGTruth's files unchanged.") from error
