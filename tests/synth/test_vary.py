"""Writing variants, and how they follow their originals."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import model_rules
import pytest
from chat_bot import write_plans_set
from upkeep import DOCS, SET, files, review, rewrite, sheet_rows, stored

import ragtrial
from ragtrial import InputError, Stopped
from ragtrial.models.local import reader
from ragtrial.synth.variants import checks, pipeline
from ragtrial.synth.variants.typos import with_typos
from ragtrial.testset.published import open_set
from ragtrial.testset.save import save_set
from ragtrial.testset.store import read_retired, read_set
from ragtrial.text.words import words

GUEST = {"restricted": "hr/**", "values": {"role": "guest"}}


@pytest.fixture(autouse=True)
def plans(isolated, server):
    write_plans_set()


@pytest.fixture
def varied():
    ragtrial.vary(SET, "typos,follow_up,outsider", **GUEST)


def variants_of(original):
    return {name: each for name, each in stored().items() if each.variant_of == original}


def test_every_way_keeps_the_reference_and_the_evidence(cli):
    before, ways = stored(), "typos,keywords,reworded,follow-up,language:de,outsider"
    result = cli("vary", SET, "--as", ways, "--restricted", "hr/**", "--set", "role=guest")
    assert result.status == 0 and "Asked in another way: 52" in result.text
    assert {name: each for name, each in stored().items() if not each.is_variant} == before
    own = variants_of("q8")
    assert [each.variant for each in own.values()] == ways.replace("-", "_").split(",")
    assert all(
        (each.reference, each.evidence) == (before["q8"].reference, before["q8"].evidence) for each in own.values()
    )
    follow_up, outsider = own["q8.follow_up"], own["q8.outsider-guest"]
    assert follow_up.input == "What bonus does it get?" and "Sales" in follow_up.history[0].content
    assert follow_up.checks == ["same_meaning", "needs_history"]
    assert (outsider.expected, outsider.forbidden_ids, outsider.role) == ("abstain", ["hr/bonuses.md"], "guest")
    card = (SET / "README.md").read_text()
    assert "10 questions" in card and "52 more rows" in card


def test_a_second_run_adds_nothing_and_a_dry_run_calls_nothing(server):
    planned = ragtrial.vary(SET, "follow_up", dry_run=True)
    assert planned.usage.calls == 30 and not server.requests and not planned.written
    assert ragtrial.vary(SET, "follow_up,outsider", **GUEST).written
    before = files()
    assert not ragtrial.vary(SET, "follow_up,outsider", **GUEST).written and files() == before


def test_typos_need_no_model_and_count_draws_the_same_questions_for_each_way(server):
    ragtrial.vary(SET, "typos", count=3)
    assert not server.requests
    ragtrial.vary(SET, "keywords", count=3)
    assert sorted(len(variants_of(f"q{number}")) for number in range(10)) == [0] * 7 + [2] * 3


def test_typos_are_seeded_and_spare_numbers_codes_and_real_words():
    text = "Does error E1042 in /var/logs affect the Premium plan for 25 users over HTTPS?"
    real = {"plain", "plant", "pan", "effect", "user"}
    typed = {with_typos(text, str(seed), real) for seed in range(200)}
    assert with_typos(text, "1", real) == with_typos(text, "1", real) and len(typed) > 100
    for each in typed:
        assert all(part in each for part in ("E1042", "/var/logs", " 25 ", "HTTPS")) and each[0] == "d"
        assert 0 < len(set(words(each)) - set(words(text))) <= 2 and not real & set(words(each))
    assert with_typos("退款需要几天？", "1", real) is None


def chat(earlier, last, reply="Go ahead."):
    return {"subject": "", "earlier": [{"user": earlier, "assistant": reply}], "last": last}


@pytest.mark.parametrize(
    ("way", "opening", "reply", "reason"),
    [
        ("keywords", "You turn a question into the few words", "opening hours", "does not ask the same thing"),
        ("keywords", "You turn a question into the few words", "alder plan cost 11", "gives away the answer"),
        ("reworded", "You reword a question", "Alder plan: what does it cost?", "shares as many words"),
        ("reworded", "You reword a question", "How much do I pay for that tariff?", "loses a name"),
        (
            "follow_up",
            "You turn a question into the last message",
            chat("What does the Alder plan cost?", "Thanks!"),
            "last message",
        ),
        ("language:de", "You translate a question", "What is the price of the Alder plan?", "not in German"),
        (
            "follow_up",
            "You turn a question into the last message",
            chat("Hello.", "What does the Alder plan cost?"),
            "takes nothing from",
        ),
        (
            "follow_up",
            "You turn a question into the last message",
            chat("About a plan.", "What does Alder cost?"),
            "answered without",
        ),
        (
            "follow_up",
            "You turn a question into the last message",
            chat("Alder plan?", "What does it cost?", "11 euros."),
            "gives away",
        ),
        (
            "follow_up",
            "You turn a question into the last message",
            chat("I'm looking at a plan.", "What does it cost?"),
            "leaves out part",
        ),
    ],
)
def test_a_variant_that_fails_a_check_is_left_out(monkeypatch, way, opening, reply, reason):
    review({f"q{number}": {"action": "drop"} for number in range(1, 10)})
    monkeypatch.setitem(model_rules.RULES, opening, lambda system, user: reply)
    update = ragtrial.vary(SET, way)
    assert not variants_of("q0") and update.complete and reason in update.warnings[0]


def test_a_rejected_variant_is_tried_again(monkeypatch):
    def second_time_right(system, user):
        return model_rules.keywords(system, user) if "<rejected>opening hours" in user else "opening hours"

    monkeypatch.setitem(model_rules.RULES, "You turn a question into the few words", second_time_right)
    assert ragtrial.vary(SET, "keywords").counts == {"varied": 10}


@pytest.fixture
def local_judge(monkeypatch):
    class Local:
        def can_classify(self, check):
            return False

    monkeypatch.setattr(pipeline, "load_judge", lambda spec, calls: Local())


def test_the_local_judge_makes_both_checks(monkeypatch, local_judge):
    def yes_probabilities(prompts, calls, step):
        shown = [prompt[-1]["content"] for prompt in prompts]
        return [float("bonus" in text if text.startswith("message") else "Birch" not in text) for text in shown]

    monkeypatch.setattr(reader, "yes_probabilities", yes_probabilities)
    update = ragtrial.vary(SET, "follow_up")
    assert [change.id[:2] for change in update.changes] == ["q0", "q2", "q3", "q4", "q5", "q6", "q7"]


def test_the_local_judge_has_its_reviewer_read_a_rewording(monkeypatch, local_judge):
    def review(pairs, calls, step):
        return [{"same_meaning": 0.6 if "Birch" in original else 0.9} for original, _ in pairs]

    monkeypatch.setattr(checks, "review", review)
    varied = [change.id[:2] for change in ragtrial.vary(SET, "reworded").changes]
    assert varied[:2] == ["q0", "q2"]


def test_failed_calls_leave_the_set_alone(monkeypatch):
    monkeypatch.setitem(model_rules.RULES, "You label the fields", lambda system, user: "no JSON")
    before = files()
    with pytest.raises(Stopped, match="No variant could be written"):
        ragtrial.vary(SET, "keywords")
    assert files() == before


@pytest.mark.parametrize(
    ("ways", "options", "message"),
    [
        ("keywords,typo", {}, "typos"),
        ("keywords,language", {}, "language:de"),
        ("keywords,language:en", {}, "already"),
        ("language:ja", {"model": "local"}, "multilingual"),
        ("keywords,outsider", {}, "--restricted"),
        ("keywords,outsider", {"restricted": "people/**"}, "matches no document"),
        ("outsider", {"restricted": "hr/**", "values": "role"}, "role=guest"),
        ("outsider", {"restricted": "hr/**", "values": "answer=x"}, "Rename it"),
        ("typos", GUEST, "Add outsider"),
    ],
)
def test_bad_input_is_refused_before_any_call(server, ways, options, message):
    with pytest.raises(InputError, match=message):
        ragtrial.vary(SET, ways, **options)
    assert not server.requests


def test_variants_follow_a_review(varied):
    review(
        {
            "q0": {"action": "drop"},
            "q1": {"reference": "It costs 17 euros.", "tags": "prices"},
            "q2.typos": {"action": "drop"},
            "q8": {"input": "How big is the bonus of the Sales team?"},
            "q8.follow_up": {"input": "And its bonus?"},
        }
    )
    assert not variants_of("q0") and list(variants_of("q2")) == ["q2.follow_up"]
    assert [(each.reference, each.tags) for each in variants_of("q1").values()] == [
        ("It costs 17 euros.", ["prices"])
    ] * 2
    assert {name: (each.input, each.review) for name, each in variants_of("q8").items()} == {
        "q8.follow_up": ("And its bonus?", "needs_review"),
        "q8.outsider-guest": ("How big is the bonus of the Sales team?", "unreviewed"),
    }
    assert [change.id for change in ragtrial.vary(SET, "typos").changes] == ["q8.typos"]


def test_a_variants_reference_is_changed_on_its_original(varied):
    with pytest.raises(InputError, match="takes its 'reference' from q1"):
        review({"q1.typos": {"reference": "Nothing."}})
    assert next(row for row in sheet_rows() if row["id"] == "q1.typos")["source"].startswith("typos of q1")


def test_variants_retire_and_return_with_their_original(varied):
    before = variants_of("q8")
    rewrite("hr/bonuses.md", "900", "950")
    rewrite("plans/birch.md", "The Birch", "Welcome, dear reader.\n\nThe Birch")
    update = ragtrial.refresh(SET, DOCS, max_new=0)
    assert update.counts["retired"] == 1 and update.counts["outdated"] == 3 and not variants_of("q8")
    assert [len(each.variants) for each in read_retired(SET)] == [3]
    assert stored()["q1"].evidence[0].start > 0 and stored()["q1.typos"].evidence == stored()["q1"].evidence
    rewrite("hr/bonuses.md", "950", "900")
    ragtrial.refresh(SET, DOCS, max_new=0)
    assert variants_of("q8") == before


def test_variants_wait_while_their_original_needs_review(varied):
    review({"q1": {"reference": "17 euros."}})
    rewrite("plans/birch.md", "17", "18")
    ragtrial.refresh(SET, DOCS, max_new=0)
    assert {each.review for each in variants_of("q1").values()} == {"needs_review"}
    review({"q1": {"reference": "18 euros."}})
    assert {(each.review, each.reference) for each in variants_of("q1").values()} == {("unreviewed", "18 euros.")}


def test_an_outsider_follows_what_is_restricted(varied):
    (DOCS / "hr/leave.md").write_text("Staff have thirty days of leave.\n")
    (DOCS / "news.md").write_text("Good news: the Sales team gets a bonus of 900 euros.\n")
    ragtrial.refresh(SET, DOCS, max_new=0)
    assert "q8" in stored() and "q8.outsider-guest" not in stored()
    assert stored()["q9.outsider-guest"].forbidden_ids == ["hr/bonuses.md", "hr/leave.md"]


def test_growing_the_set_keeps_its_variants(varied):
    before = read_set(SET).variants
    update = ragtrial.synthesize(DOCS, SET, add=1, patterns="out_of_domain")
    assert read_set(SET).variants == before and "ragtrial vary" in update.warnings[-1]


def test_an_audit_checks_only_the_originals(varied):
    result = ragtrial.audit(SET, DOCS, judge="openai:rules")
    assert len(result.rows) == 10 and "22 variants" in result.warnings[-1]


def test_a_published_set_has_its_variants(varied, hub):
    ragtrial.publish(SET, "acme/plans")
    assert open_set("hf:acme/plans").variants == read_set(SET).variants


def test_exports_keep_the_variants_that_their_format_can_hold(varied):
    endings = {"csv": ".csv", "promptfoo": ".jsonl", "ragas": ".jsonl", "beir": ""}
    written = {to: ragtrial.export(SET, to, f"{to}{end}").questions for to, end in endings.items()}
    assert written == {"csv": 32, "promptfoo": 32, "ragas": 30, "beir": 20}
    last = json.loads(Path("promptfoo.jsonl").read_text().splitlines()[-1])
    assert (last["vars"]["role"], last["metadata"]["variant_of"]) == ("guest", "q9")


def test_variants_follow_their_originals_own_columns(varied):
    before = read_set(SET)
    own = {"team": "sales", "role": "employee"}
    questions = [each.model_copy(update=own) if each.id == "q8" else each for each in before.questions]
    save_set(SET, replace(before, questions=questions), [])

    def columns():
        return {name: (each.column("team"), each.column("role")) for name, each in variants_of("q8").items()}

    review({"q8": {"row.team": "finance", "row.role": "staff"}})
    assert columns() == {
        "q8.typos": ("finance", "staff"),
        "q8.follow_up": ("finance", "staff"),
        "q8.outsider-guest": ("finance", "guest"),
    }
    review({"q8": {"row.team": ""}})
    assert {team for team, _ in columns().values()} == {None}
    with pytest.raises(InputError, match=r"takes its 'row\.role' from q8"):
        review({"q8.typos": {"row.role": "guest"}})


def test_an_unusable_reply_is_asked_for_again(monkeypatch):
    asked, opening = [], "You turn a question into the last message"
    monkeypatch.setitem(model_rules.RULES, opening, lambda system, user: asked.append(user) or "no JSON")
    with suppress(Stopped):
        ragtrial.vary(SET, "follow_up", count=1)
    assert len(asked) == 6  # three attempts, each with one repair


def test_overwriting_keeps_the_variants_of_the_rows_that_stay_and_counts_the_rest(varied):
    review({"q8": {"tags": "pay"}, "q1.typos": {"input": "my own wordng?"}})
    before = variants_of("q8") | variants_of("q1")
    made = ragtrial.synthesize(DOCS, SET, model="openai:rules", count=1, patterns="factual", overwrite=True)
    assert {name: each for name, each in stored().items() if each.is_variant} == before
    assert "variants of replaced questions" in made.warnings[-1]


def test_an_old_export_brings_back_no_variant_of_an_edited_question(varied):
    old = ragtrial.export(SET, "jsonl", "old.jsonl").path
    review({"q8": {"input": "What is the bonus in Sales?"}, "q1": {"reference": "Another."}})
    before = stored()
    assert not ragtrial.apply_review(SET, old).changes
    assert stored() == before
