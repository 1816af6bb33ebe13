"""Records from JSON: an object on each line, indented objects, one array, or an object around one array."""

from collections.abc import Iterable, Iterator
from typing import Any

from ragtrial.io.json_lines import BadJson, is_json_lines, json_lines, json_values
from ragtrial.io.text import TextFile
from ragtrial.tables.columns import GOLD_TEXT
from ragtrial.tables.formats.grid import Naming, Placed
from ragtrial.tables.problems import Faults


def read_json(text: TextFile, name: str, field_of: Naming, faults: Faults) -> Iterator[Placed]:
    """JSON lines are streamed, and a faulty line does not hide those after it. Other layouts are read whole."""
    values: Iterable[tuple[int, Any]]
    if is_json_lines(text):
        values = json_lines(text.lines())
    else:
        values = list(json_values(text.whole()))
        if len(values) == 1:
            items = _test_results(values[0][1])
            if items is not None or (items := _items_of(values[0][1], field_of)) is not None:
                return numbered_records(items, f"{name} item", faults)
    placed = (
        (value.place(name, line) if isinstance(value, BadJson) else f"{name} line {line}", value)
        for line, value in values
    )
    return _objects(placed, faults)


def numbered_records(items: Iterable[Any], prefix: str, faults: Faults) -> Iterator[Placed]:
    return _objects(((f"{prefix} {number}", item) for number, item in enumerate(items, 1)), faults)


def _objects(items: Iterable[tuple[str, Any]], faults: Faults) -> Iterator[Placed]:
    for place, item in items:
        if isinstance(item, dict):
            yield place, item
        elif isinstance(item, BadJson):
            faults.add(place, item.problem)
        else:
            faults.add(place, 'is not an object. Write each row as {"input": "...", "output": "..."}.')


def _test_results(value: Any) -> list[Any] | None:
    """The rows of a DeepEval test run or of a promptfoo results file; None for any other JSON."""
    match value:
        case {"testRunData": dict(inner)} | {"results": {"results": list()} as inner}:
            return _test_results(inner)
        case {"testCases": list(cases)}:
            conversations = value.get("conversationalTestCases")
            return [
                {GOLD_TEXT if key == "context" else key: cell for key, cell in case.items()}
                if isinstance(case, dict)
                else case
                for case in cases + (conversations if isinstance(conversations, list) else [])
            ]
        case {"results": [{"promptIdx": _} | {"testCase": _} | {"vars": _}, *_] as results}:
            return list(results)
    return None


def _items_of(value: Any, field_of: Naming) -> list[Any] | None:
    """The rows in an array, in a wrapper such as {"results": [...]}, or in columns. None if it is a single row."""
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
