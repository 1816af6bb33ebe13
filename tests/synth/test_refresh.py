"""A set follows its documents, at the cost of what changed."""

import json
import shutil
from pathlib import Path

import pytest
from loopback import Reply
from upkeep import DOCS, SET, change_the_figure, copy_sample, files, review, rewrite, stored, with_a_figure

import ragtrial
from ragtrial.errors import InputError, Stopped
from ragtrial.testset.store import read_doubts, read_manifest, read_rejected

NEWS = """# Accessories

A helmet can be rented for 4 euros per month at any depot. The child seat carries up to 22 kilograms.
The rain cover folds into a pouch of 3 litres. A spare saddle is lent out for 9 days.
"""


@pytest.fixture(autouse=True)
def own_set(isolated, sample_set, server):
    copy_sample(sample_set)


def refresh(**options):
    return ragtrial.refresh(SET, DOCS, **options)


def outcomes(update, outcome):
    return {change.id: change.reason for change in update.changes if change.outcome == outcome}


def test_no_change_means_no_call_and_the_same_files(cli, server):
    before = files()
    for flags in ((), ("--check",)):
        outcome = cli("refresh", SET, DOCS, *flags)
        assert (outcome.status, "Nothing changed" in outcome.text) == (0, True)
    assert (files(), server.requests) == (before, [])


def test_moved_text_and_renamed_files_keep_every_question_for_nothing(cli, server):
    before, question = stored(), with_a_figure()
    [span] = question.evidence
    rewrite(span.doc_id, "\n## ", "\n\n\n## ")
    (DOCS / span.doc_id).rename(DOCS / "moved.md")
    checked = cli("refresh", SET, DOCS, "--check")
    assert (checked.status, f"{span.doc_id} → moved.md" in checked.text) == (0, True)
    assert (refresh().version, list(stored()), server.requests) == (2, list(before), [])
    [now] = stored()[question.id].evidence
    assert (now.quote, stored()[question.id].relevant_ids) == (span.quote, ["moved.md"])


def test_a_one_word_edit_replaces_its_question_at_a_tenth_of_the_cost(cli, server, sample_set):
    before, question = stored(), with_a_figure()
    edited = change_the_figure(question)
    outcome = cli("refresh", SET, DOCS, "--markdown", "pull.md")
    after = stored()
    [new] = after.keys() - before.keys()
    assert (outcome.status, before.keys() - after.keys()) == (0, {question.id})
    assert (after[new].pattern, [span.quote for span in after[new].evidence]) == ("factual", [edited])
    assert 0 < len(server.requests) <= sample_set.usage.calls / 10
    markdown = Path("pull.md").read_text(encoding="utf-8")
    assert markdown == (SET / "CHANGES.md").read_text(encoding="utf-8")
    assert all(part in text for part in (question.id, new, "is now “") for text in (markdown, outcome.text))
    manifest = read_manifest(SET)
    assert manifest["history"][-1].items() >= {"version": 2, "retired": 1, "model": "openai:rules"}.items()
    assert sum(sum(each["rejected"].values()) for each in manifest["patterns"].values()) == len(read_rejected(SET))
    assert not refresh().written


def test_check_needs_no_model_and_fails_only_for_evidence(cli, server):
    before, question = files(), with_a_figure()
    (DOCS / "news.md").write_text(NEWS)
    passed = cli("refresh", SET, DOCS, "--check", "--model", "no:such")
    assert (passed.status, "news.md: added" in passed.text) == (0, True)
    change_the_figure(question)
    failed = cli("refresh", SET, DOCS, "--check", "--json")
    stale = [change["id"] for change in json.loads(failed.text)["changes"] if change["outcome"] == "stale"]
    assert (failed.status, stale, files(), server.requests) == (1, [question.id], before, [])


def test_questions_about_a_removed_file_are_replaced_in_kind():
    before, doc_id = stored(), with_a_figure().relevant_ids[0]
    (DOCS / doc_id).unlink()
    retired = outcomes(refresh(), "retired")
    assert retired.keys() == {name for name, question in before.items() if doc_id in question.relevant_ids}
    assert sorted(each.pattern for each in stored().values()) == sorted(each.pattern for each in before.values())


def test_new_documents_are_covered_up_to_a_limit():
    (DOCS / "news.md").write_text(NEWS)
    shutil.copytree(SET, "spare")
    assert "new" not in ragtrial.refresh("spare", DOCS, max_new=0).counts
    [new] = outcomes(refresh(), "new")
    assert (stored()[new].relevant_ids, len(stored())) == (["news.md"], 36)


def test_new_text_that_answers_or_contradicts_retires_a_question():
    question = with_a_figure()
    unanswerable = next(each for each in stored().values() if each.expected == "abstain")
    contradiction = question.evidence[0].quote.translate(str.maketrans("0123456789", "5678901234"))
    (DOCS / "news.md").write_text(f"{contradiction}\n\n## More\n\n{unanswerable.input.rstrip('?')} is known.\n")
    retired = outcomes(refresh(), "retired")
    assert "news.md now contradicts it" in retired[question.id]
    assert "now answer it" in retired[unanswerable.id]
    quotes = [span.quote for each in stored().values() for span in each.evidence]
    assert not {contradiction, question.evidence[0].quote} & set(quotes)


@pytest.mark.parametrize(("label", "outcome"), [("yes", "rechecked"), ("no", "retired")])
def test_changed_surroundings_are_put_to_the_judge(server, label, outcome):
    question = with_a_figure()
    [span] = question.evidence
    rewrite(span.doc_id, span.quote, f"{span.quote} Sundays are an exception.")
    verdict = json.dumps({"results": [{"check": "still_holds", "reason": "Sundays", "label": label}]})
    server.override = lambda request: verdict if "still_holds" in str(request.body["messages"]) else None
    assert question.id in outcomes(refresh(max_new=0), outcome)
    assert (question.id in stored()) == (label == "yes")


def test_an_edited_row_is_never_overwritten_but_waits_for_review(cli):
    question = with_a_figure()
    review({question.id: {"input": "In our own words?"}})
    edited = change_the_figure(question)
    assert f"ragtrial review {SET} --out" in cli("refresh", SET, DOCS).text
    now = stored()[question.id]
    assert (now.input, now.reference, now.review) == ("In our own words?", question.reference, "needs_review")
    assert ([span.quote for span in now.evidence], len(stored())) == ([edited], 35)
    assert "changed" in read_doubts(SET)[question.id]
    (DOCS / question.relevant_ids[0]).unlink()
    refresh()
    assert (stored()[question.id].evidence, stored()[question.id].input) == ([], "In our own words?")


def test_a_dropped_question_does_not_come_back_in_other_words():
    (DOCS / "news.md").write_text("The child seat carries up to 22 kilograms.")
    [new] = outcomes(refresh(), "new")
    review({new: {"input": "Who likes it?"}})
    review({new: {"action": "drop"}})
    (DOCS / "news.md").unlink()
    refresh()
    (DOCS / "again.md").write_text("The child seat carries up to 22 kilograms.")
    update = refresh()
    assert (len(update.questions), update.complete) == (35, True)
    assert "gave 0 of the 1 questions" in update.warnings[0]


def test_a_refresh_that_stops_leaves_the_set_whole_and_resumes(server):
    before, question = files(), with_a_figure()
    change_the_figure(question)
    estimate = refresh(dry_run=True)
    assert (estimate.stale, estimate.usage.calls > 0, server.requests) == ([question.id], True, [])
    with pytest.raises(Stopped):
        refresh(max_calls=1)
    paid = server.requests[0].body
    server.override = lambda request: Reply({"error": {"message": "no such thing"}}, 400)
    with pytest.raises(Stopped):
        refresh()
    assert files() == before
    server.override = None
    assert refresh().version == 2
    assert [request.body for request in server.requests].count(paid) == 1


def test_too_little_text_for_replacements_is_incomplete(cli):
    keep = DOCS / with_a_figure().relevant_ids[0]
    outcome = cli("refresh", SET, DOCS, "--include", keep.name, "--max-retired", "35")
    assert (outcome.status, "Not written" in outcome.text, "multi_hop: " in outcome.text) == (3, True, True)
    assert not refresh().written  # the set has kept the glob


def test_a_wrong_folder_or_a_damaged_file_retires_nothing():
    before = files()
    Path("other").mkdir()
    Path("other/news.md").write_text(NEWS)
    with pytest.raises(InputError, match="None of the documents"):
        ragtrial.refresh(SET, "other")
    (DOCS / "policies/battery-safety.pdf").write_bytes(b"%PDF-1.4 cut short")
    with pytest.raises(InputError, match="can't be read now"):
        refresh()
    assert files() == before


def test_a_partial_path_stops_before_any_call_and_says_how_to_go_on(cli, server):
    before = files()
    outcome = cli("refresh", SET, DOCS / "help/plans.md")
    assert (outcome.status, files(), server.requests) == (2, before, [])
    assert all(part in " ".join(outcome.text.split()) for part in ("12 of its 13 documents", "--max-retired 35"))


def test_retired_questions_come_back_whole_and_are_not_shared_meanwhile():
    own = next(each for each in stored().values() if each.evidence and "help/plans.md" not in each.relevant_ids)
    review({name: {"action": "keep"} for name in stored()} | {own.id: {"input": "In our own words?"}})
    before = stored()
    gone = outcomes(ragtrial.refresh(SET, DOCS / "help/plans.md", max_retired=35), "retired")
    assert len(gone) > 20
    assert (stored()[own.id].review, stored()[own.id].evidence) == ("needs_review", [])
    exported = ragtrial.export(SET, "jsonl", "all.jsonl").path.read_text(encoding="utf-8")
    assert not any(f'"{name}"' in exported for name in gone)
    assert "retired.jsonl" not in ragtrial.publish(SET, "acme/help", dry_run=True).files
    update = refresh()
    assert outcomes(update, "restored").keys() == {*gone, own.id}
    assert {name: stored().get(name) for name in before} == before
    assert len(outcomes(update, "new")) < 5


def test_undoing_an_edit_brings_the_question_back_for_nothing(server):
    before, question = stored(), with_a_figure()
    edited = change_the_figure(question)
    refresh()
    rewrite(question.relevant_ids[0], edited, question.evidence[0].quote)
    assert list(outcomes(refresh(), "restored")) == [question.id]
    assert stored() == before


def test_a_cell_takes_its_own_questions_with_it_and_brings_them_back():
    rows = ["Attic | 30 pounds | 8 people", "Cellar | 55 pounds | 20 people", "Loft | 70 pounds | 12 people"]
    table = "".join(f"| {row} |\n" for row in ["Room | Price | Seats", "--- | --- | ---", *rows])
    page = Path("rooms.md")
    page.write_text(table)
    made = ragtrial.synthesize(page, "rooms", model="openai:rules", count=8, patterns="factual=3,comparative")
    on_the_cell = {each.id for each in made.questions if "30 pounds" in each.reference}
    assert {name.partition("-")[0] for name in on_the_cell} == {"factual", "comparative"}
    page.write_text(table.replace("30", "31"))
    assert outcomes(ragtrial.refresh("rooms", page, max_retired=8), "retired").keys() == on_the_cell
    page.write_text(table.replace("12 people", "9 people"))
    on_the_other = {each.id for each in made.questions if "12 people" in each.reference}
    assert outcomes(ragtrial.refresh("rooms", page, max_retired=8), "restored").keys() == on_the_cell - on_the_other


def test_a_contradicted_question_returns_only_when_the_contradiction_goes():
    question = with_a_figure()
    (DOCS / "news.md").write_text(question.evidence[0].quote.translate(str.maketrans("0123456789", "5678901234")))
    assert question.id in outcomes(refresh(max_new=0), "retired")
    (DOCS / "more.md").write_text(NEWS)
    assert not outcomes(refresh(max_new=0), "restored")
    (DOCS / "news.md").unlink()
    refresh(max_new=0)
    assert stored()[question.id] == question


def test_returning_evidence_is_checked_against_text_that_came_meanwhile():
    question = with_a_figure()
    [span] = question.evidence
    rewrite(span.doc_id, span.quote, "Ask us.")
    (DOCS / "news.md").write_text(span.quote.translate(str.maketrans("0123456789", "5678901234")))
    refresh(max_new=0)
    rewrite(span.doc_id, "Ask us.", span.quote)
    refresh(max_new=0)
    assert question.id not in stored()


def test_a_name_stays_text_in_the_markdown():
    (DOCS / "[x](y) <img> @all.md").write_text(NEWS)
    assert "- \\[x]\\(y) &lt;img> @\u200ball.md: added" in refresh(check=True).markdown
