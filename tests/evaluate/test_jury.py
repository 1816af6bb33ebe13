"""Position swap and juries, against judges with a known bias."""

import json
import threading

import pytest
from loopback import Reply
from model_rules import reply_to

import ragtrial
from ragtrial.evaluate.scoring.votes import in_both_orders

PASSAGES = ["The deposit is 100 euros.", "Parking is free."]
ROWS = [
    {"id": "true", "input": "What is the deposit?", "contexts": PASSAGES, "output": "The deposit is 100 euros."},
    {"id": "false", "input": "What is the deposit?", "contexts": PASSAGES, "output": "The deposit is 900 euros."},
]


@pytest.fixture(autouse=True)
def biased(server):
    def override(request):
        model, messages = request.body["model"], request.body["messages"]
        if model == "broken":
            return Reply({"error": "no"}, 400)
        reply = json.loads(reply_to(messages))
        first_passage = messages[1]["content"].partition("</passage>")[0]
        for sentence in reply.get("sentences", []):
            if model == "lenient":
                sentence["ok"] += [fault for fault in reply["faults"] if fault["n"] == sentence["n"]]
            elif model == "first-only":
                for claim in [each for each in sentence["ok"] if f"[{each['at'][0]}]" not in first_passage]:
                    sentence["ok"].remove(claim)
                    reply["faults"].append(claim | {"n": sentence["n"], "reason": "unseen", "verdict": "unsupported"})
        if model == "lenient":
            reply["faults"] = []
        return json.dumps(reply)

    server.override = override


def judged(*models, **options):
    return ragtrial.score(ROWS, metrics="faithfulness", judge=[f"openai:{model}" for model in models], **options)


def statuses(run):
    return [(row.scores["faithfulness"].status, row.scores["faithfulness"].value) for row in run.rows]


def test_a_flip_is_disputed_and_counted_both_ways():
    run = judged("first-only", swap=True)
    summary = run.metrics["faithfulness"]
    assert statuses(run) == [("disputed", None), ("scored", 0)]
    assert [vote["vote"] for vote in run.rows[0].scores["faithfulness"].details["votes"]] == ["pass", "fail"]
    assert (summary.flip_rate.value, summary.disputed) == (0.5, 1)
    assert (summary.pass_rate_if_disputes_fail.value, summary.pass_rate_if_disputes_pass.value) == (0, 0.5)


def test_a_fair_judge_does_not_flip_and_passages_keep_their_numbers():
    run = ragtrial.score(ROWS, metrics="faithfulness,context_precision", judge="openai:fair", swap=True)
    assert [metric.flip_rate.value for metric in run.metrics.values()] == [0, 0]
    assert run.metrics["context_precision"].value == 1


def test_a_jury_is_unanimous_by_default_or_goes_by_majority():
    unanimous = judged("fair", "also-fair", "lenient")
    assert statuses(unanimous) == [("scored", 1), ("disputed", None)]
    assert unanimous.metrics["faithfulness"].agreement.value == 0.5
    assert "openai:lenient: pass" in unanimous.rows[1].scores["faithfulness"].reason
    assert statuses(judged("fair", "also-fair", "lenient", vote="majority")) == [("scored", 1), ("scored", 0)]
    assert statuses(judged("fair", "lenient", vote="majority"))[1] == ("disputed", None)


def test_an_agreed_row_gets_the_mean():
    row = ROWS[0] | {"output": "The deposit is 900 euros. The deposit is waived on Sundays for nurses."}
    run = ragtrial.score([row], metrics="faithfulness", judge=["openai:fair", "openai:lenient"])
    assert statuses(run) == [("failed", None)]  # the lenient judge has no quote for the second claim
    run = ragtrial.score(
        ROWS[1:], metrics="faithfulness", judge=["openai:fair", "openai:lenient"], thresholds={"faithfulness": 0}
    )
    assert statuses(run) == [("scored", 0.5)]


def test_a_failed_juror_is_no_vote():
    assert statuses(judged("fair", "broken"))[0] == ("failed", None)
    assert statuses(judged("fair", "also-fair", "broken", vote="majority"))[0] == ("scored", 1)


def test_jurors_are_asked_at_the_same_time(server):
    both_asked = threading.Barrier(2, timeout=20)
    server.override = lambda request: both_asked.wait() and None
    assert statuses(judged("one", "two", concurrency=1)) == [("scored", 1), ("scored", 0)]


def test_a_gate_does_not_pass_over_disputes():
    (gate,) = judged("fair", "lenient", gates="faithfulness>=0.9").summary.gates
    assert (gate.passed, gate.detail) == (False, "1 of 2 rows are disputed, and --max-disputed allows 10%")


def test_votes_that_fail_in_the_same_way_keep_the_kind_of_failure():
    foreign = ragtrial.Score(status="failed", label="wrong_language", reason="it is not English")
    broken = ragtrial.Score(status="failed", reason="no reply")
    assert in_both_orders({"a": foreign, "a (reversed)": foreign}).label == "wrong_language"
    assert in_both_orders({"a": foreign, "a (reversed)": broken}).label is None
