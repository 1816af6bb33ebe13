"""A team's own columns in a set, through review, refresh and publishing."""

import csv

import pytest
from upkeep import DOCS, SET, copy_sample, review, rewrite, sheet_rows, stored, with_a_figure

import ragtrial
from ragtrial.errors import InputError
from ragtrial.models.calls import Calls
from ragtrial.records import Question, Turn
from ragtrial.synth.publish.package import pack
from ragtrial.synth.publish.scan import scan
from ragtrial.testset.store import QuestionSet, read_manifest


@pytest.fixture(autouse=True)
def own_set(isolated, sample_set, server):
    copy_sample(sample_set)


def sheet_with(heading, question_id, value, path="own.csv"):
    rows = sheet_rows(ragtrial.write_review(SET, path, overwrite=True))
    with open(path, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
        writer = csv.DictWriter(file, list(dict.fromkeys([*rows[0], heading])))
        writer.writeheader()
        writer.writerows(row | {heading: value} if row["id"] == question_id else row for row in rows)
    return path


def test_a_column_from_the_sheet_outlives_reviews_and_refreshes():
    question = with_a_figure()
    older = sheet_with("row.plan", question.id, "", "older.csv")
    ragtrial.apply_review(SET, sheet_with("row.plan", question.id, "pro"))
    assert stored()[question.id].checks == question.checks
    assert not review().changes
    ragtrial.apply_review(SET, older)
    review({question.id: {"tags": "billing"}})
    [span] = question.evidence
    text = (DOCS / span.doc_id).read_text(encoding="utf-8")
    rewrite(span.doc_id, text, f"Welcome.\n\n{text}")
    ragtrial.refresh(SET, DOCS)
    assert {name: each.own_columns for name, each in stored().items() if each.own_columns} == {
        question.id: {"plan": "pro"}
    }
    review({question.id: {"row.plan": ""}})
    assert not stored()[question.id].own_columns


@pytest.mark.parametrize(
    ("heading", "value", "message"),
    [("row.output", "x", "ragtrial's own"), ("row.asker", "ann.lee@mail.test", "personal data")],
)
def test_a_reserved_name_or_personal_data_is_refused(heading, value, message):
    with pytest.raises(InputError, match=message):
        ragtrial.apply_review(SET, sheet_with(heading, with_a_figure().id, value))


def test_publishing_scans_own_columns_and_history():
    key = "sk-" + "a1B2c3D4" * 6
    question = Question(id="q", input="Fee?", auth={"key": key}, history=[Turn(role="user", content=f"{key}x")])
    package = pack(QuestionSet([question], [], read_manifest(SET)), "org/set", "v1", False, None)
    leaks = scan(package.records, [], Calls(cache=None), personal=False, names=False)
    assert {leak.place for leak in leaks} == {"question q, auth.key", "question q, history.content"}
