"""Helpers for the tests of review and refresh: a copy of the sample set, and filled-in review sheets."""

import csv
import shutil
from pathlib import Path

import ragtrial
from ragtrial.corpora import sample_folder
from ragtrial.testset.store import read_set

SET, DOCS = Path("set"), Path("docs")


def copy_sample(sample_set):
    shutil.copytree(sample_set, SET)
    shutil.copytree(sample_folder(), DOCS)


def files(folder=SET):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stored():
    return {question.id: question for question in read_set(SET).questions}


def with_a_figure(pattern="factual"):
    """A question whose evidence is one sentence of a Markdown file, and that no other question shares."""
    questions = stored().values()
    quotes = [span.quote for question in questions for span in question.evidence]
    return next(
        question
        for question in questions
        if question.pattern == pattern and len(question.evidence) == 1
        for span in question.evidence
        if span.doc_id.endswith(".md") and quotes.count(span.quote) == 1 and any(map(str.isdigit, span.quote))
    )


def rewrite(doc_id, old, new):
    text = (DOCS / doc_id).read_text(encoding="utf-8")
    assert old in text
    (DOCS / doc_id).write_text(text.replace(old, new), encoding="utf-8")


def change_the_figure(question):
    [span] = question.evidence
    digit = next(filter(str.isdigit, span.quote))
    edited = span.quote.replace(digit, f"7{digit}", 1)
    rewrite(span.doc_id, span.quote, edited)
    return edited


def sheet_rows(path="review.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def filled_sheet(edits=None, added=(), path="review.csv"):
    """Write a review sheet and fill it in. `edits` holds the changed cells by question id."""
    rows = sheet_rows(ragtrial.write_review(SET, path, overwrite=True))
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows([*(row | (edits or {}).get(row["id"], {}) for row in rows), *added])
    return path


def review(edits=None, added=(), **options):
    return ragtrial.apply_review(SET, filled_sheet(edits, added), **options)
