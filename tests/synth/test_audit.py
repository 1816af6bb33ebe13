import json
from pathlib import Path

from loopback import Reply

import ragtrial
from ragtrial.corpora import sample_folder

JUDGE = "openai:rules"
ASKED = "How many mechanics does the Ghent depot employ?"


def audit(rows, **options):
    return ragtrial.audit(rows, sample_folder(), judge=JUDGE, **options).rows


def failed(row):
    return [reason.partition(":")[0] for reason in row["reasons"]]


def test_each_fault_of_a_spreadsheet_is_named_and_evidence_is_found(server, cli):
    Path("set.csv").write_text(
        "Question,Ground Truth\n"
        f"{ASKED},It employs 11 mechanics.\n"
        "How many mechanics does the Bremen depot employ?,It employs 99 mechanics.\n"
        "According to the passage where is the Lantern team based?,In Eindhoven.\n"
        "Which sponsor funds the annual regatta?,The harbour board.\n"
        "The Ghent depot employs how many mechanics?,11 mechanics.\n"
    )
    docs = (sample_folder() / "operations", sample_folder() / "help")
    outcome = cli("audit", "set.csv", "--docs", *docs, "--out", "audit.jsonl", "--judge", JUDGE)
    rows = [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]
    assert (outcome.status, "1 of 5 questions passed" in outcome.text) == (0, True)
    assert [row["passed"] for row in rows] == [True, False, False, False, False]
    for row, check in zip(rows[1:], ("supported", "self_contained", "answerable", "distinct"), strict=True):
        assert check in failed(row)
    assert [span["quote"] for span in rows[0]["evidence"]] == ["The Ghent depot employs 11 mechanics."]


def test_a_ragas_export_is_held_to_its_own_passages_and_its_claim_to_be_multi_hop(server):
    contexts = ["<1-hop>\n\nThe Ghent depot  employs 11\nmechanics.", "<2-hop>\n\nThe Lantern team has 18 members."]
    sample = {"user_input": ASKED, "reference": "11 mechanics.", "reference_contexts": contexts}
    (row,) = audit([sample | {"synthesizer_name": "multi_hop_specific_query_synthesizer"}])
    assert [span["doc_id"] for span in row["evidence"]] == ["operations/depots.md", "operations/support-teams.md"]
    assert failed(row) == ["needs_each"]


def test_a_table_row_is_found_with_its_header(server):
    (row,) = audit([{"input": "Which bike and deposit has Family?", "reference": "Pelican, and 250 euros."}])
    assert [span["quote"][:8] for span in row["evidence"]] == ["| Plan |", "| Family"]


def test_a_question_said_to_be_unanswerable_is_looked_for(server):
    rows = audit([{"input": text, "expected": "abstain"} for text in (ASKED, "Who sponsors the Ghent regatta?")])
    assert [failed(row) for row in rows] == [["unanswerable"], []]


def test_our_own_set_passes(server, sample_set):
    assert {row["passed"] for row in audit(sample_set.path)} == {True}


def test_a_failed_call_is_no_verdict(server, cli, jsonl):
    server.override = lambda request: Reply({"code": "content_filter", "message": "filtered"}, 400)
    data = jsonl("set.jsonl", [{"input": ASKED, "reference": "11 mechanics."}])
    assert cli("audit", data, "--docs", sample_folder(), "--out", "out.jsonl", "--judge", JUDGE).status == 3
    assert json.loads(Path("out.jsonl").read_text())["passed"] is None


def test_a_failed_reading_is_not_passed_on_to_the_review(server):
    server.override = lambda request: "decide whether" in str(request.body) and Reply({"code": "content_filter"}, 400)
    (row,) = audit([{"input": ASKED, "reference": "99 mechanics."}])
    assert (row["passed"], "supported" in row["checks"]) == (None, False)


def test_passages_in_a_sheets_cell_are_found_one_by_one(server):
    cell = "['The Ghent depot employs 11 mechanics.', 'The Lantern team has 18 members.']"
    (row,) = audit([{"input": ASKED, "reference": "11 mechanics.", "reference_contexts": cell}])
    assert len(row["evidence"]) == 2


def test_the_same_question_about_another_thing_is_no_repeat(server):
    asked = (
        "How many mechanics and how much storage space for bikes does the {} depot have on ordinary working weekdays?"
    )
    rows = audit([{"input": asked.format(city), "reference": "Some."} for city in ("Ghent", "Bremen", "Ghent")])
    assert ["distinct" in failed(row) for row in rows] == [False, False, True]


def test_a_follow_up_is_left_unchecked_with_the_reason(server, cli, jsonl):
    history = [{"role": "user", "content": "Is there a Ghent depot?"}, {"role": "assistant", "content": "Yes."}]
    follow_up = {"input": "And how many work there?", "reference": "11 mechanics.", "history": history}
    data = jsonl("set.jsonl", [follow_up, {"input": ASKED, "reference": "11 mechanics."}])
    outcome = cli("audit", data, "--docs", sample_folder(), "--out", "out.jsonl", "--judge", JUDGE)
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [(row["passed"], failed(row)) for row in rows] == [(None, ["follow_up"]), (True, [])]
    assert outcome.status == 0 and "1 of 1 questions passed" in outcome.text
    assert [row["passed"] for row in audit([follow_up])] == [None]
