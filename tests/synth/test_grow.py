"""Growing a set with more generated questions, and with real ones from a log."""

import json
import re
from pathlib import Path

import pytest
from loopback import Reply
from model_rules import first, share
from upkeep import DOCS, SET, copy_sample, files, review, stored, with_a_figure

import ragtrial
from ragtrial.errors import InputError, Stopped
from ragtrial.testset.store import read_doubts, read_manifest, read_set

QUOTE = "Payment by credit card costs 2 euros per invoice."
CARD = "what does payment by credit card cost per invoice"
REWORDED = "per invoice, what is the cost of payment by credit card?"
ZEPPELIN, SAUNA = "Can I moor a zeppelin?", "Is the sauna heated with birch?"


def log_reply(request):
    """Answer the three prompts for logs by word overlap. Any other prompt is left to the server's own rules."""
    system, user = (request.body["messages"][position]["content"] for position in (0, -1))
    message = first(user, "message")
    if system.startswith("You sort the messages"):
        kind = {"thanks!": "small_talk", "hello": "small_talk", "and that one?": "unclear"}.get(message, "question")
        return json.dumps({"kind": kind, "asks": message})
    if system.startswith("You decide whether two messages"):
        one, other = first(user, "first"), first(user, "second")
        return json.dumps({"reason": "by overlap", "same": min(share(one, other), share(other, one)) >= 0.75})
    if system.startswith("You write the reference"):
        lines = [(int(n), text) for n, text in re.findall(r"(?m)^\[(\d+)\] (.*)$", user) if share(message, text) >= 0.8]
        return json.dumps({"lines": [n for n, _ in lines[:1]], "answer": lines[0][1] if lines else None})
    return None


@pytest.fixture(autouse=True)
def prompts(isolated, server, name_model):
    """The prompts that the server was sent."""
    sent = []
    server.override = lambda request: sent.append(json.dumps(request.body)) or log_reply(request)
    DOCS.mkdir()
    (DOCS / "billing.md").write_text(
        f"# Billing\n\nInvoices go out on the first day of each month. {QUOTE}\n\n"
        "## Help\n\nQuestions about an invoice are answered within two days by desk@shop.example.\n"
    )
    return sent


def grow(log, **options):
    return ragtrial.synthesize(DOCS, SET, questions=log, **{"model": "openai:rules", **options})


def by_input():
    return {question.input: question for question in read_set(SET).questions}


@pytest.fixture
def sample(sample_set):
    (DOCS / "billing.md").unlink()
    DOCS.rmdir()
    copy_sample(sample_set)


def test_add_keeps_every_row_and_asks_nothing_twice(sample, cli):
    edited, dropped = with_a_figure(), next(each for each in stored().values() if each.pattern == "conditional")
    review({edited.id: {"input": "So what is it?"}, dropped.id: {"action": "drop"}})
    before = stored()
    result = cli("synth", DOCS, "--out", SET, "--add", 4, "--patterns", "factual,conditional")
    assert result.status == 0
    assert "Added: 4" in result.text
    after = stored()
    new = [question for name, question in after.items() if name not in before]
    assert {name: after[name] for name in before} == before
    assert sorted(each.pattern for each in new) == ["conditional", "conditional", "factual", "factual"]
    assert not {each.input for each in new} & {each.input for each in [*before.values(), dropped]}
    manifest = read_manifest(SET)
    assert (manifest["version"], manifest["history"][-1]["added"], len(manifest["weights"])) == (3, 4, 7)


def test_add_refuses_changed_documents_before_any_call(sample, prompts):
    (DOCS / "new.md").write_text("The roof garden opens in May.")
    with pytest.raises(InputError, match=r"new\.md.*ragtrial refresh"):
        ragtrial.synthesize(DOCS, SET, add=2)
    assert prompts == []


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"add": 2}, "no test set"),
        ({"add": 0}, "at least one"),
        ({"add": 2, "count": 5}, "--count"),
        ({"questions": [CARD], "overwrite": True}, "--overwrite"),
        ({"questions": [CARD], "patterns": "factual"}, "--patterns"),
        ({"allow": "name"}, "--questions"),
        ({"questions": [{"body": CARD}]}, "--map input="),
        ({"questions": [" "]}, "no message"),
        ({"questions": [{"input": CARD, "times_asked": "often"}]}, "whole number"),
        ({"questions": "missing.txt"}, "Can't read"),
    ],
)
def test_bad_input_is_refused_before_any_call(prompts, options, said):
    with pytest.raises(InputError, match=said):
        ragtrial.synthesize(DOCS, SET, model="openai:rules", **options)
    assert prompts == []


def test_a_log_becomes_grouped_questions_and_gaps():
    log = [SAUNA, "hello", REWORDED, CARD, CARD.upper() + "?", *[ZEPPELIN] * 4, "thanks!", "and that one?", "👍"]
    result = grow(log)
    rows = by_input()
    assert list(rows) == [ZEPPELIN, CARD, SAUNA]
    assert (rows[CARD].reference, [span.quote for span in rows[CARD].evidence]) == (QUOTE, [QUOTE])
    assert "supported" in rows[CARD].checks
    assert (rows[SAUNA].expected, rows[SAUNA].evidence, rows[SAUNA].review) == ("abstain", [], "unreviewed")
    assert read_manifest(SET)["times_asked"] == {rows[ZEPPELIN].id: 4, rows[CARD].id: 3, rows[SAUNA].id: 1}
    assert result.gaps == [(ZEPPELIN, 4), (SAUNA, 1)]
    fates = {"small_talk": 2, "unclear": 1, "unreadable": 1, "answered": 3, "unanswered": 5}
    assert result.log == {"messages": 12, **fates}


def test_questions_with_different_numbers_are_never_merged():
    asked = [f"The garden pump display panel shows warning code {code} today" for code in ("E41", "E42")]
    assert grow(asked).gaps == [(asked[0], 1), (asked[1], 1)]


def test_no_model_or_file_sees_personal_data_or_a_logged_answer(prompts, jsonl):
    message = "Orla Venn here, orla@home.example. Does desk@shop.example sell zeppelins?"
    grow(jsonl("log.jsonl", [{"question": message}, {"question": CARD, "answer": "Gratis.", "reference": "Gratis."}]))
    assert "[name] here, [email]. Does desk@shop.example sell zeppelins?" in by_input()
    assert by_input()[CARD].reference == QUOTE
    everything = " ".join([*prompts, repr(read_set(SET)), *(each.decode(errors="ignore") for each in files().values())])
    assert not re.search("Orla|orla@|Gratis", everything)


def test_a_chat_export_with_its_own_columns_and_counts(cli):
    lines = ["id;role;Text;n", f"1;user;{ZEPPELIN};7", "1;assistant;Shall I open a ticket?;1", "1;user;;1"]
    lines.append("1;Agent;Which colour has your zeppelin?;1")
    Path("log.csv").write_text("\n".join([*lines, f"2;user;{CARD};"]), encoding="utf-16")
    flags = ["--model", "openai:rules", "--map", "input=Text", "--map", "times_asked=n"]
    result = cli("synth", DOCS, "--out", SET, "--questions", "log.csv", *flags)
    assert (result.status, list(by_input())) == (0, [ZEPPELIN, CARD])
    assert f"{ZEPPELIN} Asked 7 times." in result.text


def test_a_trace_file():
    def span(number, question):
        values = {"openinference.span.kind": "CHAIN", "input.value": question, "output.value": "Gratis."}
        attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
        return {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "attributes": attributes}

    spans = [span(number, question) for number, question in enumerate([CARD, SAUNA, SAUNA], 1)]
    Path("traces.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    assert grow("traces.json").gaps == [(SAUNA, 2)]
    assert by_input()[CARD].reference == QUOTE


def test_a_second_log_adds_only_what_is_new_and_respects_reviews():
    grow([CARD, ZEPPELIN])
    once = files()
    assert not grow([CARD, ZEPPELIN]).update.written
    assert files() == once
    card = by_input()[CARD]
    review({by_input()[ZEPPELIN].id: {"action": "drop"}, card.id: {"action": "keep"}})
    result = grow([REWORDED, REWORDED, ZEPPELIN, SAUNA, SAUNA, "Do you sell harpsichords?"], add=1)
    assert list(by_input()) == [CARD, SAUNA]
    assert by_input()[CARD] == card.model_copy(update={"review": "reviewed"})
    assert result.log == {"messages": 6, "already_in_set": 2, "dropped_before": 1, "unanswered": 2, "over_limit": 1}


def test_a_gap_is_answered_once_the_documents_fill_it():
    grow([CARD, SAUNA])
    gap = by_input()[SAUNA]
    (DOCS / "sauna.md").write_text("# Sauna\n\nThe sauna is heated with birch on every day of the week.\n")
    ragtrial.refresh(SET, DOCS, max_new=0)
    assert stored()[gap.id].review == "needs_review"
    assert grow([SAUNA]).gaps == []
    assert (stored()[gap.id].relevant_ids, stored()[gap.id].review) == (["sauna.md"], "unreviewed")


@pytest.mark.parametrize("answer", ["Payment by credit card costs 9 euros per invoice.", None])
def test_a_wrong_reference_or_a_false_gap_awaits_review(server, answer):
    def wrong(request):
        reply = json.loads(log_reply(request) or "{}")
        return json.dumps(reply | {"answer": answer}) if "lines" in reply else log_reply(request)

    server.override = wrong
    assert grow([CARD]).gaps == []
    [question] = stored().values()
    assert question.review == "needs_review"
    assert ("supported" if answer else "unanswerable") in read_doubts(SET)[question.id]


def test_a_failed_call_is_never_a_gap_and_the_next_run_makes_up_for_it(server):
    def failing(request):
        last = request.body["messages"][-1]["content"]
        is_hit = SAUNA in last and request.body["messages"][0]["content"].startswith("You write the reference")
        return Reply({"error": {"message": "no"}}, status=400) if is_hit else log_reply(request)

    server.override = failing
    result = grow([CARD, SAUNA])
    assert (result.complete, result.gaps, result.log["failed"], list(by_input())) == (False, [], 1, [CARD])
    with pytest.raises(Stopped):
        grow([CARD, SAUNA])
    server.override = log_reply
    assert grow([CARD, SAUNA]).gaps == [(SAUNA, 1)]


def test_a_dry_run_counts_calls_and_writes_nothing(prompts):
    estimate = grow([CARD, SAUNA], dry_run=True).usage.calls
    assert (prompts, SET.exists()) == ([], False)
    grow([CARD, SAUNA])
    assert 0.5 * len(prompts) <= estimate <= 2 * len(prompts)


def test_a_cited_document_that_adds_nothing_is_no_evidence(server):
    def citing_all(request):
        reply = json.loads(log_reply(request) or "{}")
        return json.dumps(reply | {"lines": list(range(1, 20))}) if "lines" in reply else log_reply(request)

    (DOCS / "library.md").write_text("# Library\n\nA library card is handed out at the front door on weekdays.\n")
    server.override = citing_all
    assert [question.relevant_ids for question in grow([CARD]).questions] == [["billing.md"]]
