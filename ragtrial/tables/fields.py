"""Reading each of a row's fields from a cell. A ValueError says what is wrong and what to do."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn, get_args

from pydantic import TypeAdapter, ValidationError

from ragtrial.errors import describe_invalid
from ragtrial.records import Attack, Evidence, Expected, Row, TargetUsage
from ragtrial.tables.cells import as_id, as_list, as_number, as_text, means_nothing, truth_of, unpacked
from ragtrial.tables.conversations import read_turns
from ragtrial.tables.usage import read_usage

# Fields with names so common that a user's own column may have the same one. Such a column is read as our field only if
# its values have the field's type or, for objects, its keys.
_OURS_IF_TYPED = frozenset(
    [
        "pattern",
        "tags",
        "checks",
        "lineage",
        "origin",
        "review",
        "latency",
        "target_usage",
        "history_unsent",
        "error",
        "blocked",
        "contexts_given",
        "matching",
        "scores",
        "cause",
        "history",
        "variant",
        "variant_of",
    ]
)
_OURS_IF_KEYED = {"evidence": {"doc_id", "quote"}, "alternatives": {"quote"}, "attack": {"marker", "payload"}}
MAYBE_FOREIGN = _OURS_IF_TYPED | _OURS_IF_KEYED.keys()
_TEXT_KEYS = ("text", "page_content", "pageContent", "content")
SOURCE_KEYS = ("source", "url", "file_path", "file_name", "path", "doc_id")  # where a passage came from
_ID_KEYS = ("doc_id", "id")
# These fields' readers return the right type, so pydantic need not check it.
_PLAIN = frozenset(["id", "input", "output", "reference", "contexts", "retrieved_ids", "relevant_ids", "tags"])
_BARE_ITEMS = re.compile(
    r"""np\.\w+\(.*\)|"[^"]*"(?:, *"[^"]*")+|'[^']*'(?:, *'[^']*')+"""
)  # a list without its brackets
# Items with no quotes: typed as [a.md, b.md], a tuple of numbers, or an array as PostgreSQL exports it.
_IN_BRACKETS = re.compile(r"\[[^\]]*\]|\([^(),]*,[^()]*\)|\{[^{},]*,[^{}]*\}|\{[^{}]*\.\w+\}|(?:set)?\(\)")
_ID_SHAPES = (r".*\w\.[A-Za-z]\w{1,7}(?:#\S*)?", r"\w+://\S+", r"(?!000)[\w#:.-]*\d[\w#:.-]*")


def is_missing(field: str, value: Any) -> bool:
    """True if a cell gives the field no value. An empty answer is a value, and so is "None" in a text field."""
    if field == "output":
        return value is None
    if field in ("id", "input", "reference"):
        return value is None or value == [] or (isinstance(value, str) and not value.strip())
    return means_nothing(value)


def is_foreign(field: str, value: Any) -> bool:
    """True if the value can't be of this field, so its column is the user's own and only shares the name."""
    try:
        if field in _OURS_IF_KEYED:
            items = as_list(value)
            return bool(items) and not any(isinstance(i, dict) and _OURS_IF_KEYED[field] & i.keys() for i in items)
        if field in _OURS_IF_TYPED:
            read_field(field, value)
    except ValueError:
        is_meant_as_messages = field == "history" and re.search(r"""["']role["']:""", str(value))
        return field in _OURS_IF_TYPED and not is_meant_as_messages
    return False


def read_field(field: str, value: Any) -> Any:
    """Convert a cell's value to the field's type."""
    if field in _PLAIN:
        return _READERS[field](value)
    try:
        return _adapter(field).validate_python(_READERS.get(field, _as_given)(value))
    except ValidationError as error:
        shape = {"evidence": Evidence.model_fields, "attack": Attack.model_fields}.get(field)
        remedy = f"It takes {', '.join(shape)}." if shape else "Correct it."
        raise ValueError(f"is not valid ({describe_invalid(error)}). {remedy}") from error


def ids_of_contexts(value: Any) -> list[str] | None:
    """The ids inside the passage objects, or None unless every passage has one."""
    ids = [_id_of(item) if isinstance(item, dict) else None for item in _passages(value)]
    return [as_id(name) for name in ids] if ids and None not in ids else None


def _id_of(passage: dict[str, Any]) -> Any:
    metadata = passage["metadata"] if isinstance(passage.get("metadata"), dict) else {}
    found = (_first_of(passage, _ID_KEYS), _first_of(metadata, SOURCE_KEYS), _first_of(passage, SOURCE_KEYS))
    return next((name for name in found if isinstance(name, str | int | float)), None)


def grades_of(value: Any) -> dict[str, float] | None:
    """The relevance grade of each id, or None if the cell is not such a mapping."""
    value = unpacked(value)
    if not isinstance(value, dict):
        return None
    # Parquet gives every row the keys of all rows, with null for those that it lacks.
    return {as_id(name): as_number(grade) for name, grade in value.items() if grade is not None}


@cache
def _adapter(field: str) -> TypeAdapter[Any]:
    annotation: Any = Row.model_fields[field].annotation
    return TypeAdapter(annotation)


def _as_given(value: Any) -> Any:
    return value


def _first_of(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _reference(value: Any) -> str:
    if isinstance(value, list) and len(value) > 1:
        raise ValueError(f"holds {len(value)} answers. Keep one, or join them into one text.")
    return as_text(value[0] if isinstance(value, list) else value)


def _expected(value: Any) -> str:
    name = value.strip().lower() if isinstance(value, str) else None
    if name is None or name not in get_args(Expected):
        raise ValueError(
            "must be answer, abstain or resist. If it holds the right answer, give --map reference=expected."
        )
    return name


def _passages(value: Any) -> list[Any]:
    items = unpacked(value)
    if isinstance(value, str) and isinstance(items, dict) and _first_of(items, _TEXT_KEYS) is None:
        return [value]  # a passage that happens to be JSON
    items = items if isinstance(items, list) else [items]
    # LlamaIndex wraps each retrieved passage with its score.
    return [item["node"] if isinstance(item, dict) and isinstance(item.get("node"), dict) else item for item in items]


def _contexts(value: Any) -> list[str]:
    if isinstance(value, list) and all(type(item) is str for item in value):
        return value
    texts = []
    for item in _passages(value):
        if isinstance(item, dict) and (item := _first_of(item, _TEXT_KEYS)) is None:
            raise ValueError("holds an object with no text. Name the passage's key text, page_content or content.")
        texts.append(as_text(item))
    return texts


def _names(value: Any) -> list[str]:
    if isinstance(value, list):
        return list(map(as_id, value))
    items = as_list(f"[{value}]" if isinstance(value, str) and _BARE_ITEMS.fullmatch(value.strip()) else value)
    if items == [value] and isinstance(value, str) and (listed := _IN_BRACKETS.fullmatch(value.strip())):
        items = [item.strip(' "') for item in listed[0].removeprefix("set")[1:-1].split(",") if item.strip()]
    elif items == [value] and isinstance(value, str):
        pieces = [piece.strip() for piece in re.split(r"[,;|\n]", value) if piece.strip()]
        # One id may hold a comma too, so the pieces must all be file names, all addresses or all numbered.
        if len(pieces) > 1 and any(
            all(len(it) < 500 and re.fullmatch(shape, it) for it in pieces) for shape in _ID_SHAPES
        ):
            items = pieces
    return [as_id(item) for item in items]


def _tags(value: Any) -> list[str]:
    names = _names(value)
    typed = isinstance(value, str) and names == [value.strip()]
    return [tag.strip() for tag in re.split(r"[,;\n]", value) if tag.strip()] if typed else names


def _relevant_ids(value: Any) -> list[str]:
    grades = grades_of(value)
    return _names(value) if grades is None else [name for name, grade in grades.items() if grade > 0]


def _grades(value: Any) -> dict[str, float]:
    if (grades := grades_of(value)) is None:
        raise ValueError('must map ids to grades. Write it as {"a.md": 2, "b.md": 1}.')
    return grades


def _labels(value: Any) -> list[float]:
    items = as_list(value)
    if items == [value] and isinstance(value, str):
        items = re.findall(r"[^\s,;|\[\]()]+", value)
    return [as_number(item) for item in items]


def _flag(value: Any) -> bool:
    if (truth := truth_of(value)) is None:
        raise ValueError("is neither yes nor no. Give true or false.")
    return truth


def _usage(value: Any) -> TargetUsage | None:
    given = unpacked(value)
    usage = read_usage(given)
    if not isinstance(given, dict) or (not usage and any(each is not None for each in given.values())):
        raise ValueError('holds no tokens or cost. Write it as {"input_tokens": 120, "output_tokens": 30}.')
    return usage or None


def _cause(value: Any) -> NoReturn:
    raise ValueError("is found by scoring, which would replace it. Give the column another name.")


def _error(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"(?i)\s*(?:true|false|yes|no|ok|-|-?[01](?:[.,]\d+)?)\s*", value):
        raise ValueError("is a flag or a measure, not a message.")  # CSV gives flags and numbers as text
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "id": as_id,
    "input": as_text,
    "output": as_text,
    "reference": _reference,
    "pattern": as_id,
    "expected": _expected,
    "evidence": as_list,
    "alternatives": as_list,
    "lineage": as_list,
    "matching": unpacked,
    "attack": unpacked,
    "contexts": _contexts,
    "retrieved_ids": _names,
    "relevant_ids": _relevant_ids,
    "relevance_grades": _grades,
    "retrieval_relevance": _labels,
    "tags": _tags,
    "checks": _names,
    "trace_id": as_id,
    "span_id": as_id,
    "latency": as_number,
    "target_usage": _usage,
    "blocked": _flag,
    "contexts_given": _flag,
    "history_unsent": _flag,
    "cause": _cause,
    "error": _error,
    "scores": unpacked,
    "history": read_turns,
    "variant": as_id,
    "variant_of": as_id,
    "forbidden_ids": _names,
}
