"""Checking anyone's test set against its documents."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from ragtrial.call_options import CallOptions, takes_call_options
from ragtrial.config.section import listed
from ragtrial.corpus.load import Docs, listed_docs, read_corpus
from ragtrial.errors import InputError
from ragtrial.io.files import user_path, write_jsonl
from ragtrial.io.outputs import Output, check_outputs, first_keys
from ragtrial.judges import load_judge
from ragtrial.models.budget import Usage
from ragtrial.models.options import model_calls
from ragtrial.records import Question, Row
from ragtrial.tables.cells import as_list
from ragtrial.tables.column_map import Pairs
from ragtrial.tables.columns import GOLD_TEXT
from ragtrial.tables.load import Importable, import_rows
from ragtrial.text.display import counted

from .checks.verify import Verified, verify
from .settings import Settings

_FOLLOW_UP = "follow_up: not checked, as it has a history and the checks read a question alone"


@dataclass(frozen=True)
class Audit:
    rows: list[dict[str, Any]]  # as in the file: id, passed, reasons, input, checks, evidence
    failures: dict[str, int]  # by check, the most first
    warnings: list[str]
    usage: Usage
    follow_ups: int = 0  # the rows that were not checked because they have a history


@takes_call_options
def audit(
    data: Importable,
    docs: Docs,
    out: str | Path | None = None,
    *,
    judge: str = "local",
    embedding: str | None = None,
    map: Pairs = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    password: str | None = None,
    **call_options: Unpack[CallOptions],
) -> Audit:
    """Give each row the checks that generated questions get, and write a line for it to the file `out`.

    A row's `passed` is None where it could not be checked: a call failed, or the row has a `history`.

    Args:
        data: The test set: a table file, a set, hf:org/name, or the rows.
        docs: Files, folders, sites or documents in memory, as for `synthesize`.
        out: A JSONL file for the results.
        judge: The judge that checks.
        embedding: A local model that finds passages by meaning as well as by words.
        map: Your names for our columns, as {"input": "question"}.
        include: Read only the files that match these globs.
        exclude: Leave out the files that match these globs.
        password: Opens locked PDFs; also RAGTRIAL_PASSWORD.
    """
    dry_run = call_options.get("dry_run", False)
    docs = listed_docs(docs)
    check_outputs(Output(out, "an audit", _is_audit), inputs=[data, *docs])
    table = import_rows(data, map)
    table.check_as_questions()
    settings = Settings(model="", judge=judge, embedding=embedding)
    with model_calls(**call_options) as calls:
        checker = load_judge(judge, calls)
        corpus = read_corpus(docs, include=listed(include), exclude=listed(exclude), password=password, calls=calls)
        pool, warnings = settings.pool(corpus.documents, calls)
        if not pool.embedding:
            warnings.append("Passages were searched by their words alone. --embedding MODEL searches by meaning too.")
        sources = {row.id: _sources(row) for row in table.rows}
        questions = [_question(row) for row in table.rows if not row.is_variant]
        if variants := len(table.rows) - len(questions):
            warnings.append(f"Left out {counted(variants, 'variant')}: each stands or falls with its original.")
        alone = [question for question in questions if not question.history]
        if follow_ups := len(questions) - len(alone):
            warnings.append(f"Did not check {counted(follow_ups, 'follow-up')}: the checks can't read a history.")
        results = calls.with_current_models(lambda: verify(alone, pool, checker, sources=sources))
    results = [] if dry_run else results
    checked = (_line(result) for result in results)
    lines = [] if dry_run else [_unchecked(each) if each.history else next(checked) for each in questions]
    if out and not dry_run:
        write_jsonl(user_path(out), lines)
    failures = Counter(check for result in results for check in result.failures)
    warnings = [*table.notes, *corpus.problems, *warnings]
    return Audit(lines, dict(failures.most_common()), warnings, calls.budget.usage, follow_ups)


def _is_audit(path: Path) -> bool:
    return first_keys(path)[:3] == ["id", "passed", "reasons"]


def _sources(row: Row) -> list[str]:
    try:
        return [text for text in as_list(row.column(GOLD_TEXT)) if isinstance(text, str) and text.strip()]
    except ValueError as error:
        raise InputError(f"Row {row.id}: '{GOLD_TEXT}' {error}") from error


def _question(row: Row) -> Question:
    fields = {name: getattr(row, name) for name in Question.model_fields}
    if not row.pattern and "multi_hop" in str(getattr(row, "synthesizer_name", "")):  # as Ragas names them
        fields["pattern"] = "multi_hop"
    return Question(**fields)


def _line(result: Verified) -> dict[str, Any]:
    question = result.question
    verdict = {"id": question.id, "passed": result.passed, "reasons": result.reasons}
    return verdict | question.model_dump(include={"input", "checks", "evidence"})


def _unchecked(follow_up: Question) -> dict[str, Any]:
    return _line(Verified(follow_up, {})) | {"passed": None, "reasons": [_FOLLOW_UP], "checks": []}
