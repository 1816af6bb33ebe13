"""Exporting a set as a retrieval benchmark, in the BEIR or TREC format."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote

from ragtrial.errors import InputError
from ragtrial.records import Document, Question

QRELS = "qrels.txt"


def is_ranked(question: Question) -> bool:
    """Whether retrieval can be scored for the question: it must be answerable and have a relevant document."""
    return question.expected == "answer" and bool(question.relevant_ids)


def beir_files(questions: Sequence[Question], documents: Sequence[Document]) -> dict[str, str]:
    qrels = io.StringIO()
    writer = csv.writer(qrels, delimiter="\t", lineterminator="\n")
    writer.writerow(["query-id", "corpus-id", "score"])
    writer.writerows((question, document, 1) for question, document in _judged(questions))
    return {
        "corpus.jsonl": ascii_jsonl({"_id": each.doc_id, "title": each.title, "text": each.text} for each in documents),
        "queries.jsonl": ascii_jsonl({"_id": question.id, "text": question.input} for question in questions),
        "qrels/test.tsv": qrels.getvalue(),
    }


def trec_files(questions: Sequence[Question]) -> dict[str, str]:
    judged = _judged(questions)
    for ids in zip(*judged, strict=True):
        spelled = {trec_id(name): name for name in ids}
        if clash := next((name for name in ids if spelled[trec_id(name)] != name), None):
            raise InputError(f"'{clash}' and '{spelled[trec_id(clash)]}' are the same id in TREC's format. Rename one.")
    return {
        QRELS: "".join(f"{trec_id(question)} 0 {trec_id(document)} 1\n" for question, document in judged),
        "topics.tsv": "".join(f"{trec_id(each.id)}\t{' '.join(each.input.split())}\n" for each in questions),
    }


def trec_id(name: str) -> str:
    """Percent-encode white space, which separates the columns of TREC files."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def _judged(questions: Sequence[Question]) -> list[tuple[str, str]]:
    return [(question.id, name) for question in questions for name in question.answering_ids]


def ascii_jsonl(records: Iterable[Mapping[str, object]]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)
