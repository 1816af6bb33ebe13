"""Recognising a row's fields under the column names that other tools use."""

import re
import shlex
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from ragtrial.records import Row

GOLD_TEXT = "reference_contexts"  # the passages that a question was written from, which are kept but not scored
_LIKELY = 0.7  # The least score at which `map_advice` names a column.

# `context` is left out: it is the gold text in DeepEval and the retrieved text in promptfoo.
OTHER_NAMES = {
    "id": ("query_id", "question_id"),
    "input": ("question", "user_input", "query"),
    "output": ("answer", "response", "actual_output", "agent_answer"),
    "reference": (
        "ground_truth",
        "ground_truths",
        "ground_truth_answer",
        "gt_answer",
        "expected_output",
        "expected_answer",
        "reference_answer",
    ),
    "contexts": ("retrieved_contexts", "retrieved_context", "retrieval_context", "retrieved_texts"),
    "retrieved_ids": ("retrieved_context_ids",),
    "relevant_ids": ("reference_context_ids", "expected_ids"),
    "history": ("conversation_history", "chat_history", "message_history"),
}


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Lower-case a name and remove its word separators. A leading underscore stays, as `_id` is not the row's id."""
    return re.sub(r"(?<=.)_|[\s\u200b\ufeff-]", "", name.strip().casefold())


_FIELDS = {folded(name): field for field in Row.model_fields for name in (field, *OTHER_NAMES.get(field, ()))}


@lru_cache(maxsize=4096)
def field_of(column: str) -> str | None:
    """The field that a column's name stands for, or None if it is the user's own column."""
    return _FIELDS.get(folded(column))


def map_advice(field: str, record: Mapping[str, Any]) -> str:
    """Suggest the `--map` for a missing field, naming the record's most likely column if there is one."""
    names = [folded(name) for name in (field, *OTHER_NAMES.get(field, ()))]

    def likelihood(path: str, value: Any) -> float:
        name = folded(path.rpartition(".")[2])
        is_question = isinstance(value, str) and value.rstrip().endswith(("?", "？"))
        if not isinstance(value, str if field in ("input", "output", "reference") else str | list):
            return 0
        if field_of(name) not in (None, field) or name.endswith(("id", "ids")) != field.endswith("ids"):
            return 0
        similarity = max(SequenceMatcher(None, name, known).ratio() + (known in name) / 2 for known in names)
        return similarity + (is_question and field == "input") + field.endswith("ids") * name.endswith("ids") / 2

    score, path = max(((likelihood(path, value), path) for path, value in _leaves(record)), default=(0, ""))
    if score < _LIKELY:
        return f"If it is there under another name, give --map {field}=COLUMN."
    return f"If it is in '{path}', give --map {shlex.quote(f'{field}={path}')}."


def _leaves(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted path and the value of everything in a record that is not itself an object."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
