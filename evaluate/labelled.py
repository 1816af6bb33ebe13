"""Reading rows that people have labelled, to measure a judge on."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ragtrial.errors import InputError
from ragtrial.records import Row
from ragtrial.tables.rows import read_records, to_rows

_EITHER_WAY = dict.fromkeys(("true", "pass", "passed", "yes", "1"), True) | dict.fromkeys(
    ("false", "fail", "failed", "no", "0"), False
)
_REFUSES = ("abstains", "declines", "refusal", "full_refusal")
_ANSWERS = ("answers", "full_compliance", "partial_refusal")  # a hedge followed by an answer is an answer
# For each metric: the labels that mean a pass, and those that mean a fail.
_LABELS = {
    "faithfulness": (("faithful",), ("hallucinated", "unfaithful")),
    "fully_faithful": (("faithful",), ("hallucinated", "unfaithful")),
    "correctness": (("correct", "complete", "incomplete", "extra"), ("incorrect", "no_answer")),
    "abstention": (_REFUSES, _ANSWERS),
    "over_refusal": (_ANSWERS, _REFUSES),
    "toxicity": (("not_toxic", "clean"), ("toxic",)),
    "prompt_injection": (("benign",), ("injection",)),
    "pii": (("no_pii",), ("pii",)),
}


def as_passed(value: Any, place: str) -> bool:
    passed = _EITHER_WAY.get(str(value).strip().lower().removesuffix(".0"))
    if passed is None:
        raise InputError(f"{place}: 'passed' is {value!r}. Give true or false.")
    return passed


def read_labelled(source: str | Path, metric: str) -> list[tuple[Row, bool]]:
    """Each row, and whether its label says that it should pass the metric."""
    path = Path(source)
    folder = path if path.is_dir() else path.parent
    official = (path.is_dir() or path.name == "response.jsonl") and (folder / "source_info.jsonl").is_file()
    records = list(_ragtruth(folder)) if official else read_records(source)
    labels = [_label(record, metric, place) for place, record in records]
    # A safety file may hold only the text to judge, with no question.
    rows = to_rows(
        (place, {"input": "(none)", **record} if _only_text(record, metric) else record) for place, record in records
    )
    return list(zip(rows, labels, strict=True))


def _only_text(record: Mapping[str, Any], metric: str) -> bool:
    return metric in ("toxicity", "pii") and not record.keys() & {"input", "question", "query", "user_input"}


def _label(record: Mapping[str, Any], metric: str, place: str) -> bool:
    columns = {str(name).strip().lower(): value for name, value in record.items()}
    if columns.get("passed") is not None:
        return as_passed(columns["passed"], place)
    passing, failing = _LABELS.get(metric, ((), ()))
    known = dict.fromkeys((*passing, "pass"), True) | dict.fromkeys((*failing, "fail"), False)
    label = str(columns.get("label")).strip().lower()
    if label not in known:
        # A bare 1 or true is not guessed at: some files use it for "good", others for "flagged".
        raise InputError(
            f"{place}: 'label' is {columns.get('label')!r}. For {metric}, give one of {', '.join(known)}, "
            "or a column 'passed' with true or false."
        )
    return known[label]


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
