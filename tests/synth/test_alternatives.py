"""Another passage that gives the same answer is recorded, kept up to date, exported, and counted as a hit."""

import json
from pathlib import Path

import pytest

import ragtrial
from ragtrial.testset.store import read_set

STATED = "The deposit for the City plan is 100 euros."
RESTATED = "For the City plan, 100 euros is the deposit."


@pytest.fixture
def question(server):
    Path("docs").mkdir()
    Path("docs/a.md").write_text(f"# Plans\n\n{STATED}")
    Path("docs/b.md").write_text(f"# Billing\n\n{RESTATED}")
    [made] = ragtrial.synthesize("docs", "set", count=1, patterns="factual", model="openai:rules").questions
    return made


def test_it_is_stored_and_exported(question):
    [alternative] = question.alternatives
    assert {question.evidence[0].quote, alternative.quote} == {STATED, RESTATED}
    assert read_set(Path("set")).questions == [question]
    for to, file in (("jsonl", "set.jsonl"), ("csv", "set.csv"), ("deepeval", "goldens.json")):
        ragtrial.export("set", to, file)
        run = ragtrial.score(file, target=lambda asked: {"output": "", "contexts": ["?"]}, metrics="evidence_recall")
        assert run.rows[0].alternatives == [alternative]
    ragtrial.export("set", "beir", "beir")
    assert all(name in Path("beir/qrels/test.tsv").read_text() for name in ("a.md", "b.md"))


def test_a_refresh_moves_it_and_drops_it_without_retiring_the_question(question):
    [alternative] = question.alternatives
    page = Path("docs", alternative.doc_id)
    page.rename(moved := Path("docs/moved.md"))
    [kept] = ragtrial.refresh("set", "docs", max_new=0).questions
    assert [(span.doc_id, span.quote) for span in kept.alternatives] == [("moved.md", alternative.quote)]
    moved.write_text("# Other\n\nHelmets are sold in every shop.")
    [kept] = ragtrial.refresh("set", "docs", max_new=0).questions
    assert (kept.id, kept.alternatives) == (question.id, [])


@pytest.mark.parametrize("by_id", [True, False])
def test_retrieving_either_is_a_hit(question, by_id):
    for span, found in ((question.evidence[0], 1), (question.alternatives[0], 1), (None, 0)):
        reply = {"output": "", "contexts": [span.quote if span else "Helmets are sold in every shop."]}
        reply |= {"retrieved_ids": [span.doc_id if span else "c.md"]} if by_id else {}
        row = json.loads(question.model_dump_json()) | reply
        run = ragtrial.score([row], metrics="hit@1,recall@1,evidence_recall")
        assert {metric.value for metric in run.metrics.values()} == {found}
