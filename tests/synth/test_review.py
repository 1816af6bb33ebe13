"""A team drops, corrects and adds questions in a sheet."""

import json
from pathlib import Path

import openpyxl
import pytest
from loopback import Reply
from upkeep import (
    DOCS,
    SET,
    change_the_figure,
    copy_sample,
    files,
    filled_sheet,
    review,
    sheet_rows,
    stored,
    with_a_figure,
)

import ragtrial
from ragtrial.errors import InputError, Stopped
from ragtrial.synth.review.cell_changes import is_respelled
from ragtrial.testset.store import read_manifest

QUOTE = "Payment by credit card costs 2 euros per invoice."
TICKET = {"input": "what does payment by credit card cost per invoice", "reference": "It costs 2 euros per invoice."}


@pytest.fixture(autouse=True)
def own_set(isolated, sample_set, server, name_model):
    copy_sample(sample_set)


def added():
    return [question for question in stored().values() if question.origin == "added"]


@pytest.mark.parametrize("name", ["review.csv", "review.xlsx"])
def test_an_untouched_sheet_changes_nothing(cli, server, name):
    before = files()
    assert f"--apply {name}" in cli("review", SET, "--out", name).text
    outcome = cli("review", SET, "--apply", name)
    assert (outcome.status, "Nothing changed" in outcome.text) == (0, True)
    assert (files(), server.requests) == (before, [])
    assert "already holds a review sheet" in cli("review", SET, "--out", name).text


def test_drops_and_corrections_in_a_workbook_need_no_model(server):
    before = stored()
    dropped, edited, kept, left_out, *others = before
    book = openpyxl.load_workbook(ragtrial.write_review(SET, "review.xlsx"))
    sheet = book.active
    sheet["B2"], sheet["C3"], sheet["B4"], sheet["L1"], sheet["L2"] = "Drop ", "=When is it?", "keep", "Notes", "odd"
    sheet["C3"].data_type = "s"
    sheet.delete_rows(5)
    book.save("review.xlsx")
    update = ragtrial.apply_review(SET, "review.xlsx")
    after = stored()
    assert (update.version, update.counts, server.requests) == (2, {"dropped": 1, "edited": 1, "confirmed": 1}, [])
    assert list(after) == [edited, kept, left_out, *others]
    changed = {"input": "=When is it?", "origin": "edited", "review": "reviewed", "checks": [], "lineage": []}
    assert after[edited] == before[edited].model_copy(update=changed)
    assert (after[kept].review, after[left_out]) == ("reviewed", before[left_out])
    assert dropped in (SET / "CHANGES.md").read_text(encoding="utf-8")
    assert not ragtrial.apply_review(SET, "review.xlsx").written


def test_an_added_row_gets_its_evidence_found_and_checked_once(server):
    update = review(added=[TICKET | {"tags": "tickets, billing"}])
    [question] = added()
    assert [(span.doc_id, span.quote) for span in question.evidence] == [("help/billing.md", QUOTE)]
    assert (question.review, question.relevant_ids) == ("reviewed", ["help/billing.md"])
    assert question.tags == ["tickets", "billing"]
    assert {"evidence_found", "supported"} <= set(question.checks)
    assert update.usage.calls == len(server.requests) > 0
    assert not ragtrial.apply_review(SET, "review.csv").written


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (TICKET | {"reference": "Payment by credit card costs 9 euros per invoice."}, "supported: "),
        ({"input": "Do you sell zeppelins or harpsichords?", "reference": "Only quokkas."}, "does not answer it"),
        ({"input": "Is the credit card a zeppelin, a quokka or a harpsichord?"}, "no answer was found"),
        ({"input": TICKET["input"]}, "drafted by the judge"),
        ({"input": TICKET["input"], "expected": "abstain"}, "the documents answer it"),
    ],
)
def test_an_added_row_in_doubt_waits_for_the_team(row, reason):
    assert review(added=[row]).counts == {"needs_review": 1, "added": 1}
    [question] = added()
    first = sheet_rows(filled_sheet())[0]
    assert (question.review, first["id"]) == ("needs_review", question.id)
    assert first["status"].startswith("needs review: ")
    assert reason in first["status"]
    review({question.id: {"action": "drop"}})
    assert (added(), (SET / "needs_review.jsonl").read_text()) == ([], "")


def test_a_drafted_reference_is_scored_only_once_it_is_kept():
    review(added=[{"input": TICKET["input"]}])
    [question] = added()
    assert "2 euros" in question.reference
    review({question.id: {"action": "keep"}})
    assert added() == [question.model_copy(update={"review": "reviewed"})]


def test_a_row_without_an_answer_can_not_be_kept():
    review(added=[{"input": "Is the credit card a zeppelin, a quokka or a harpsichord?"}])
    [question] = added()
    with pytest.raises(InputError, match="has no 'reference'"):
        review({question.id: {"action": "keep"}})
    review({question.id: {"expected": "abstain"}})
    assert [(each.expected, each.reference, each.review) for each in added()] == [
        ("abstain", "The documents do not say.", "reviewed")
    ]


def test_evidence_is_pasted_or_cleared():
    question = with_a_figure()
    update = review({question.id: {"evidence": QUOTE.replace(" costs ", "\ncosts  ")}})
    assert [span.quote for span in stored()[question.id].evidence] == [QUOTE]
    assert "does not seem to hold the reference" in update.warnings[0]
    review({question.id: {"evidence": ""}})
    assert stored()[question.id].evidence == question.evidence


def test_a_sheet_may_be_cut_down_to_some_rows_and_columns():
    other = with_a_figure()
    tagged = next(question for question in stored().values() if question.tags and question != other)
    Path("cut.csv").write_text(f"id,action,tags\n{tagged.id},,\n{other.id},drop,\n")
    assert ragtrial.apply_review(SET, "cut.csv").counts == {"dropped": 1, "edited": 1}
    assert (stored()[tagged.id].tags, stored()[tagged.id].input) == ([], tagged.input)


def test_a_decision_in_the_wrong_column_is_not_lost():
    with pytest.raises(InputError, match="row 2: 'status' is 'drop'"):
        review({next(iter(stored())): {"status": "drop"}})
    sheet = Path(filled_sheet())
    sheet.write_bytes(sheet.read_bytes().replace(b"action", b"decision", 1))
    with pytest.raises(InputError, match="'action' is gone"):
        ragtrial.apply_review(SET, sheet)


def test_what_a_spreadsheet_respells_is_no_edit():
    same = {
        "2024-01-02": ["02/01/2024", "1/2/24", "2 Jan 2024", "45293"],
        "March 3": ["3-Mar"],
        "3,000": ["3000"],
        "007": ["7"],
        "9:30": ["09:30:00", "9:30:00 AM"],
        "50%": ["50.00%"],
        "$1,200": ["$1,200.00"],
        "True": ["TRUE"],
        "5 → 6": ["5 ? 6"],
    }
    other = {"2024-01-02": ["2024-02-01", "3/1/2024", "45294"], "3,000": ["3"], "9:30": ["9:45"], "2-3": ["3-2", ""]}
    other |= {"50%": ["50", "55%"], "$5": ["€5"], "9:30 PM": ["9:30"], "café": ["cafè"]}
    assert all(is_respelled(stored, given) for stored, forms in same.items() for given in forms)
    assert not any(is_respelled(stored, given) for stored, forms in other.items() for given in forms)
    question = with_a_figure()
    review({question.id: {"reference": "2024-01-02"}})
    assert not review({question.id: {"reference": "1/2/2024"}}).written


def test_every_faulty_row_is_named_before_any_call(cli, server):
    first, second, third, fourth, *_ = stored()
    edits = {first: {"action": "dorp"}, second: {"input": ""}, third: {"evidence": "Not so."}}
    sheet = filled_sheet(edits | {fourth: {"expected": "resist"}}, [TICKET, {"reference": "Yes."}, {"id": first}])
    before, outcome = files(), cli("review", SET, "--apply", sheet)
    assert (outcome.status, files(), server.requests) == (2, before, [])
    for fault in ("2: 'action' is 'dorp'. Did you mean 'drop'?", "3: 'input' is empty", "4: 'evidence'", "5: 'exp"):
        assert f"review.csv row {fault}" in outcome.text
    assert "row 38: 'input' is empty" in outcome.text
    assert "row 39: 'id' is also that of review.csv row 2" in outcome.text


def test_a_dropped_question_never_comes_back():
    question = with_a_figure()
    old_sheet = filled_sheet({question.id: {"action": "keep"}}, path="old.csv")
    review({question.id: {"action": "drop"}})
    assert "dropped before" in ragtrial.apply_review(SET, old_sheet).warnings[0]
    assert "dropped before" in review(added=[{"input": question.input.upper(), "reference": "So."}]).warnings[0]
    again = ragtrial.synthesize(DOCS, SET, model="openai:rules", overwrite=True)
    assert question.input not in [each.input for each in again.questions]


def test_two_reviewers_do_not_undo_each_other():
    one, other, *_ = stored()
    late = filled_sheet({other: {"tags": "late"}}, path="late.csv")
    clashing = filled_sheet({one: {"input": "Theirs?"}}, path="clashing.csv")
    review({one: {"input": "Ours?"}})
    assert ragtrial.apply_review(SET, late).counts == {"edited": 1}
    with pytest.raises(InputError, match="row 2 has a question that has changed"):
        ragtrial.apply_review(SET, clashing)
    assert (stored()[one].input, stored()[other].tags) == ("Ours?", ["late"])


def test_a_plain_list_of_tickets_will_do(cli):
    Path("tickets.csv").write_text(f"Ticket;Question;Answer\n812;{TICKET['input']};{TICKET['reference']}\n")
    summary = json.loads(cli("review", SET, "--apply", "tickets.csv", "--json").text)
    assert (summary["counts"], summary["questions"]) == ({"added": 1}, 36)
    Path("empty.csv").write_text("id,action,input\n")
    assert "has no rows" in cli("review", SET, "--apply", "empty.csv").text
    Path("prices.csv").write_text("plan,price\nCity,59\n")
    assert "no review sheet" in cli("review", SET, "--apply", "prices.csv").text


def test_a_dry_run_or_a_failed_call_leaves_the_set(server):
    before, edits = files(), {next(iter(stored())): {"action": "drop"}}
    estimate = review(edits, [TICKET], dry_run=True)
    assert (estimate.counts, estimate.usage.calls > 0, server.requests) == ({"dropped": 1, "added": 1}, True, [])
    server.override = lambda request: Reply({"error": {"message": "no such thing"}}, 400)
    with pytest.raises(Stopped):
        review(edits, [TICKET])
    assert files() == before


def test_synth_never_overwrites_a_set_unasked(cli):
    arguments = ("synth", DOCS, "--out", SET, "--model", "openai:rules")
    assert cli(*arguments).status == 2
    # A set that was cut short is resumed by the same command, but not once a team has worked on it.
    (SET / "manifest.json").write_text(json.dumps({**read_manifest(SET), "complete": False}))
    review({next(iter(stored())): {"input": "Ours?"}})
    before, outcome = files(), cli(*arguments)
    assert (outcome.status, "--overwrite" in outcome.text, files()) == (2, True, before)


def test_two_lists_of_tickets_may_both_count_from_one(jsonl):
    other = {"input": "How many mechanics does the Ghent depot employ", "reference": "It employs 11 mechanics."}
    for ticket in (TICKET, other):
        ragtrial.apply_review(SET, jsonl("tickets.jsonl", [{"id": 1, "tags": ["asked", "urgent"], **ticket}]))
    assert [(each.reference, each.tags) for each in added()] == [
        (ticket["reference"], ["asked", "urgent"]) for ticket in (TICKET, other)
    ]


EXPORTS = [
    ("csv", "a.csv"),
    ("xlsx", "a.xlsx"),
    ("jsonl", "a.jsonl"),
    ("ragas", "a.jsonl"),
    ("deepeval", "a.json"),
    ("promptfoo", "a.jsonl"),
]


@pytest.mark.parametrize(("to", "name"), EXPORTS)
def test_an_untouched_export_changes_nothing(server, to, name):
    before = files()
    update = ragtrial.apply_review(SET, ragtrial.export(SET, to, name).path)
    assert (update.changes, update.warnings, server.billed, files()) == ([], [], [], before)


@pytest.mark.parametrize(("to", "name"), [each for each in EXPORTS if each[0] != "xlsx"])
def test_an_edit_in_an_export_is_applied(to, name):
    question, path = with_a_figure(), ragtrial.export(SET, to, name).path
    path.write_text(path.read_text(encoding="utf-8").replace(question.input, "So what is it?"), encoding="utf-8")
    ragtrial.apply_review(SET, path)
    edited = stored()[question.id]
    assert (edited.input, edited.origin, edited.evidence) == ("So what is it?", "edited", question.evidence)


def test_an_old_export_undoes_neither_a_correction_nor_a_refresh():
    old = ragtrial.export(SET, "csv", "old.csv").path
    retired = with_a_figure()
    corrected = next(each for each in stored().values() if each.pattern == "out_of_domain")
    review({corrected.id: {"input": "Is there a zeppelin?"}})
    change_the_figure(retired)
    ragtrial.refresh(SET, DOCS)
    before = stored()
    warnings = " ".join(ragtrial.apply_review(SET, old).warnings)
    assert stored() == before
    assert "someone has edited" in warnings
    assert f"retired '{retired.id}'" in warnings


def test_an_export_from_between_two_edits_does_not_undo_the_second():
    name = with_a_figure().id
    review({name: {"input": "First wording?"}})
    old = ragtrial.export(SET, "jsonl", "old.jsonl").path
    review({name: {"input": "Second wording?"}})
    ragtrial.synthesize(DOCS, SET, model="openai:rules", count=2, patterns="factual", overwrite=True)
    lines = old.read_text(encoding="utf-8").splitlines(keepends=True)
    old.write_text(next(line for line in lines if name in line), encoding="utf-8")
    assert "someone has edited" in ragtrial.apply_review(SET, old).warnings[0]
    assert stored()[name].input == "Second wording?"
    new = ragtrial.export(SET, "csv", "new.csv").path
    new.write_text(new.read_text(encoding="utf-8").replace("Second wording", "Third wording"), encoding="utf-8")
    ragtrial.apply_review(SET, new)
    assert stored()[name].input == "Third wording?"


@pytest.mark.parametrize(("first", "saved"), [("2024-01-02", "1/2/2024"), ("50%", "50.00%"), ("5 → 6 €", "5 ? 6 €")])
def test_an_old_export_that_a_spreadsheet_respelled_undoes_nothing(first, saved):
    name = with_a_figure().id
    review({name: {"reference": first}})
    old = ragtrial.export(SET, "csv", "old.csv").path
    review({name: {"reference": "Seven."}})
    old.write_text(old.read_text(encoding="utf-8").replace(first, saved), encoding="utf-8")
    assert "someone has edited" in ragtrial.apply_review(SET, old).warnings[0]
    assert stored()[name].reference == "Seven."


def test_an_added_follow_up_keeps_its_history_and_is_checked_with_it(server):
    topics = ["I am kim@private.example, about payment by credit card per invoice", "About the deposit"]
    rows = [TICKET | {"input": "what does it cost", "history": [{"role": "user", "content": each}]} for each in topics]
    Path("tickets.json").write_text(json.dumps(rows))
    ragtrial.apply_review(SET, "tickets.json")
    card, deposit = added()
    assert card.history[0].content == "I am [email], about payment by credit card per invoice"
    assert (card.input, card.evidence[0].quote, deposit.history[0].content) == ("what does it cost", QUOTE, topics[1])
    assert "per invoice what does it cost" in str(server.requests)
    assert "kim@" not in str(server.requests)
