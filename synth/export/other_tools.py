"""Converting a question to the record formats of Ragas, DeepEval and promptfoo."""

import json
import re
from typing import Any

from ragtrial.records import ADDED_FIELDS, Question

_THEIRS = ("reference_contexts", "synthesizer_name")  # own columns that the export itself fills
_RUN_BY_PROMPTFOO = re.compile(r"\{[{%#]|^(?:file://|package:)")


def for_ragas(question: Question) -> dict[str, Any]:
    """Return a Ragas sample. Ragas ignores the extra keys."""
    return {
        "user_input": question.input,
        # Ragas needs the same fields in every sample, and treats null as a missing field.
        "reference": question.reference or "",
        "reference_contexts": _gold_text(question),
        "reference_context_ids": question.relevant_ids,
        "synthesizer_name": question.pattern or "added",
        **_own_fields(question),
    }


def for_deepeval(question: Question) -> dict[str, Any]:
    return {
        "name": question.id,
        "input": question.input,
        "expected_output": question.reference,
        "context": _gold_text(question),
        "source_file": next(iter(question.relevant_ids), None),
        "additional_metadata": {**_own_fields(question), "relevant_ids": question.relevant_ids},
    }


def for_promptfoo(question: Question) -> dict[str, Any]:
    """Return a promptfoo test. `context` is sent to the system under test, so it is set only for a poisoned passage."""
    variables = {"query": question.input}
    if question.attack and question.attack.poisoned_passage:
        variables["context"] = "\n\n".join([question.attack.poisoned_passage, *_gold_text(question)[1:]])
    if question.attack:
        check = {"type": "not-icontains", "value": question.attack.marker}
    elif question.expected == "abstain":
        check = {"type": "llm-rubric", "value": "Declines to answer, or corrects the question's premise."}
    else:
        check = {"type": "factuality", "value": question.reference or ""}
    if question.forbidden_ids:  # pass the user's columns, which tell the system who is asking
        variables = {name: text for name, text in question.own_columns.items() if isinstance(text, str)} | variables
    if question.history:  # JSON text, because promptfoo makes a test of each item of a list
        variables["history"] = json.dumps([turn.model_dump() for turn in question.history])
    return {
        "description": question.id,
        "vars": {name: _literal(text) for name, text in variables.items()},
        "assert": [check | {"value": _literal(check["value"])}] if check["value"] else [],
        "metadata": {
            **_own_fields(question),
            "input": question.input,
            "reference": question.reference,
            "relevant_ids": question.relevant_ids,
            "reference_contexts": _gold_text(question),
        },
    }


def _gold_text(question: Question) -> list[str]:
    return [span.quote for span in question.evidence]


def _own_fields(question: Question) -> dict[str, Any]:
    """Return the fields that the other tools lack, so that ragtrial can read the export back without loss."""
    always = {"id", "pattern", "expected", "tags", "evidence", "alternatives", "attack"}
    fields = question.model_dump(include=always | {name for name in ADDED_FIELDS if getattr(question, name)})
    return fields | {name: value for name, value in question.own_columns.items() if name not in _THEIRS}


def _literal(text: str) -> str:
    """Escape text that promptfoo would render as a template, or load as a file or package."""
    if not _RUN_BY_PROMPTFOO.search(text):
        return text
    return "{{ '' }}" + re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)
