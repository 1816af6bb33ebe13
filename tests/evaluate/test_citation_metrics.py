"""Citation precision and recall, with the chat judge."""

from pathlib import Path

import pytest

import ragtrial

LOCKS, BELLS = "Cable locks cost 9 euros.", "Brass bells cost 4 euros."
ROW = {"input": "What do locks and bells cost?", "contexts": [LOCKS, BELLS]}

pytestmark = pytest.mark.usefixtures("server")


def scored(*answers, retrieved_ids=None, **options):
    rows = [ROW | {"output": answer, "retrieved_ids": retrieved_ids} for answer in answers]
    return ragtrial.score(rows, **{"judge": "openai:rules"} | options)


def values(row):
    return tuple(row.scores[name].value for name in ("citation_precision", "citation_recall"))


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Cable locks cost 9 euros [1]. Brass bells cost 4 euros [2].", (1, 1)),
        ("Cable locks cost 9 euros [2]. Brass bells cost 4 euros [2].", (0.5, 0.5)),
        ("Cable locks cost 9 euros [1, 2].", (0.5, 1)),
        ("Cable locks cost 9 euros [1]. Brass bells cost 4 euros.", (1, 0.5)),
        ("Cable locks cost 9 euros [7].", (0, 0)),
        ("Cable locks cost 30 euros [1].", (0, 0)),
        ("Cable locks cost 9 euros, and brass bells cost 4 euros [1][2].", (1, 1)),
        ("Cable locks cost 9 euros [1]. I hope this helps [9].", (0.5, 1)),
    ],
)
def test_precision_counts_citations_and_recall_counts_claims(answer, expected, swap):
    assert values(scored(answer, swap=swap).rows[0]) == expected


def test_they_run_by_default_only_when_some_answer_cites_and_cost_no_call(server):
    assert "citation_recall" not in scored(BELLS).metrics
    calls = len(server.requests)
    cited = scored("Cable locks cost 9 euros [1].")
    assert len(server.requests) <= 2 * calls and values(cited.rows[0]) == (1, 1)
    assert values(scored("Cable locks cost 9 euros [1].", BELLS).rows[1]) == (None, 0)


def test_a_file_name_is_matched_with_the_ids_and_is_not_scored_without_them():
    answer = "Cable locks cost 9 euros [locks.pdf#page=2]."
    assert values(scored(answer, retrieved_ids=["shop/locks.pdf", "shop/bells.pdf"]).rows[0]) == (1, 1)
    assert values(scored(answer, retrieved_ids=["shop/bells.pdf", "shop/locks.pdf"]).rows[0]) == (0, 0)
    row = scored(answer).rows[0]
    assert values(row) == (None, None) and row.scores["faithfulness"].value == 1


def test_text_that_is_always_given_has_no_number():
    row = scored("Cable locks cost 9 euros [3].", static_context=[LOCKS]).rows[0]
    assert values(row) == (0, 0)


def test_a_wrong_citation_is_a_cause_and_shows_in_the_claim_table():
    row = scored("Cable locks cost 9 euros [2].").rows[0]
    assert (row.cause, scored("Cable locks cost 30 euros [1].").rows[0].cause) == ("miscited", "invented")
    (claim,) = row.scores["faithfulness"].details["claims"]
    assert claim["citations"] == [{"marker": "[2]", "passages": [1], "verdict": "does_not_support"}]


def test_a_citation_of_a_passage_in_a_later_window_is_checked(server):
    Path("ragtrial.toml").write_text(
        f'[models.small]\nmodel = "m"\nbase_url = "{server.url}/v1"\ncontext_tokens = 1200'
    )
    filler = " ".join(f"Locker {n} opens with a key." for n in range(80))
    row = {
        "input": "What do locks cost?",
        "contexts": [LOCKS, filler, LOCKS],
        "output": "Cable locks cost 9 euros [3].",
    }
    run = ragtrial.score([row], judge="small", metrics="citation_precision,citation_recall")
    assert values(run.rows[0]) == (1, 1) and len(server.requests) > 1
