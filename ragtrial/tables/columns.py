"""Recognising a row's fields under the column names that other tools use."""

import re
from functools import lru_cache

from ragtrial.records import Row

OWN_PREFIX = "user_"  # for a user's column that has the name of one of our fields
GOLD_TEXT = "reference_contexts"  # the passages that a question was written from, which are kept but not scored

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
    "contexts": ("retrieved_contexts", "retrieved_context", "retrieval_context"),
    "retrieved_ids": ("retrieved_context_ids",),
    "relevant_ids": ("reference_context_ids",),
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
