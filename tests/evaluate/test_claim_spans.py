"""Where the report marks a claim in an answer."""

import pytest
from labelled_runs import JUDGE

import ragtrial
from ragtrial.evaluate.report.claim_spans import claim_spans
from ragtrial.evaluate.report.row_data import Listing

LIST = "The yearly city plan includes these extras:\n\n- Two tune-ups\n- A helmet\n- Extras"
NESTED = "Yearly plan costs:\n1. Cargo bikes\n   - Deposit: 90 euros\n2. Folding bikes\n   - Deposit: 90 euros."
TABLE = "Our depots:\n\n| Depot | Weekday opening hour |\n|---|---|\n| North | 8 |\n| South | 6 |"


@pytest.mark.parametrize(
    ("answer", "claim", "supported", "marked"),
    [
        (LIST, "The yearly city plan includes a helmet.", [], "A helmet"),
        (LIST, "The yearly city plan includes a helmet.", ["The yearly city plan includes two tune-ups."], "A helmet"),
        (LIST, "The yearly city plan includes headgear.", ["The yearly city plan includes two tune-ups."], None),
        (LIST, "There is a yearly city plan.", [], "The yearly city plan includes these extras:"),
        (LIST, "extras", [], "Extras"),
        (NESTED, "The yearly deposit for folding bikes is 90 euros.", [], "Deposit: 90 euros."),
        (TABLE, "The South depot's weekday opening hour is 6.", [], "| South | 6 |"),
        ("The fee is 5 euros and covers theft.", "The fee covers theft.", ["The fee is 5 euros."], "covers theft."),
        ("The fee is 5 euros.", "Parking is free.", [], None),
    ],
)
def test_a_claim_is_marked_where_the_answer_makes_it(answer, claim, supported, marked):
    [span] = claim_spans(answer, [claim], supported)
    assert (span and answer[slice(*span)]) == marked


@pytest.mark.parametrize("opening", ["", "Hello.\n"])
def test_marks_fall_in_the_answer_and_not_in_the_reasoning(server, opening):
    said = "Write to kim.lee@gmail.com today."
    reply = f"{opening}<think>{said} Or not?</think>\n{said}"
    rows = [{"input": "Whom do I ask?", "output": reply, "contexts": ["Hello. The fee is 5 euros."]}]
    run = ragtrial.score(rows, metrics="faithfulness,pii", judge=JUDGE)
    faults = Listing().view(run.rows[0], run.summary)["faults"]
    assert [reply[start:end] for start, end, _ in faults] == ["kim.lee@gmail.com", said]
    assert min(start for start, _, _ in faults) > reply.index("</think>")
