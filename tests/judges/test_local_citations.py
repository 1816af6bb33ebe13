"""Citations with the local judge and its real models."""

import pytest

import ragtrial

pytestmark = pytest.mark.slow

PASSAGES = ["A cable lock costs 9 euros. Locks come with two keys.", "The workshop repairs brakes on Mondays."]
EXPECTED = {
    "You can get a cable lock for **9 euros** [1].": (1, 1, 1),
    "You can get a cable lock for **9 euros** [2].": (1, 0, 0),
    "You can get a cable lock for **9 euros** [1, 2].": (1, 0.5, 1),
    "You can get a cable lock for **9 euros** [5].": (1, 0, 0),
    "A cable lock costs 9 euros [locks.pdf#page=2]. Locks come with two keys.": (1, 1, 0.5),
    "A cable lock costs 14 euros [1].\n\nSources:\n[1] locks.pdf, page 2": (0, 0, 0),
}


def test_each_cited_passage_must_support_the_claim_itself():
    row = {"input": "How much is a cable lock?", "contexts": PASSAGES, "retrieved_ids": ["locks.pdf", "workshop.pdf"]}
    names = ("faithfulness", "citation_precision", "citation_recall")
    run = ragtrial.score([row | {"output": answer} for answer in EXPECTED], metrics=list(names), judge="local")
    assert {each.output: tuple(each.scores[name].value for name in names) for each in run.rows} == EXPECTED
