"""Scoring variants: each way's loss, access_leak, and main figures that stay on the originals."""

import html
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from chat_bot import PAGES, bot_config, chat_bot, write_plans_set

import ragtrial
from ragtrial import Answer
from ragtrial.evaluate.annotation.sample import draw_sample
from ragtrial.evaluate.report import ci
from ragtrial.testset.save import save_set
from ragtrial.testset.store import read_set

JUDGE = "openai:rules"
SECRET = "The Sales team gets a bonus of 900 euros."


@pytest.fixture
def guests(server):
    write_plans_set()
    ragtrial.vary("set", "outsider", restricted="hr/**", values={"role": "guest"})


@pytest.fixture
def varied(guests):
    ragtrial.vary("set", "follow_up")


def page_text(path):
    """What a page says without its scripts."""
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", Path(path).read_text())
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def test_the_report_and_the_history_name_a_bot_that_forgets_and_leaks(varied, cli):
    def release(name, **faults):
        with chat_bot(**faults) as bot:
            bot_config(bot.url)
            flags = ["--judge", JUDGE, "--gate", "defaults"]
            return cli(
                "evaluate",
                "set",
                "--target",
                "bot",
                "--name",
                name,
                "--out",
                f"runs/{name}",
                *flags,
                "--markdown",
                f"{name}.md",
            )

    sound, faulty = release("v1"), release("v2", remembers=False, checks_roles=False)
    assert (sound.status, faulty.status) == (0, 1), sound.text
    assert "Follow-ups show no clear loss" in sound.text and "Outsiders get nothing restricted" in sound.text
    assert "Gate FAILED: access_leak<=0" in faulty.text and "Fail: 1 of" in faulty.text
    for text in (faulty.text, page_text("runs/v2/report.html"), Path("v2.md").read_text().replace("\\", "")):
        assert re.search(r"Follow-ups cost 70 points of hit@5 \[\d+, \d+\] and 100 points of correctness", text)
        assert "Rewrite a follow-up from its history" in text and "Fix the leak first" in text
        assert "Outsiders get restricted content on 2 of 2 questions" in text
    leaked = ragtrial.read_run("runs/v2").rows[10]
    assert leaked.cause == "leaked" and leaked.scores["access_leak"].reason.startswith("hr/bonuses.md came back")

    assert cli("history", "runs/v1", "runs/v2", "--out", "history.html").status == 0
    assert "10 of 10 follow_up variants newly fail" in page_text("history.html")
    assert "2 of 2 outsider variants newly fail: access_leak" in page_text("history.html")

    verdicts = {each.metric: (each.verdict, each.pairs) for each in ragtrial.compare("runs/v1", "runs/v2").differences}
    assert verdicts.pop("access_leak") == ("worse", 2) and set(verdicts.values()) == {("can't tell", 10)}


def retrieval_rows(broken):
    """Twenty originals that are all found, and their typos, of which the first `broken` are not."""
    originals = [
        {"id": f"q{n}", "input": f"Q{n}?", "relevant_ids": [f"d{n}"], "retrieved_ids": [f"d{n}"]} for n in range(20)
    ]
    return originals + [
        row
        | {"id": f"t{n}", "variant": "typos", "variant_of": row["id"]}
        | ({"retrieved_ids": ["d99"]} if n < broken else {})
        for n, row in enumerate(originals)
    ]


def test_the_main_figures_gates_and_labels_stay_on_the_originals():
    ragtrial.score(retrieval_rows(0), metrics="hit@5", out="before")
    gates = ["hit@5>=1", "hit@5[variant=typos]>=0.9", "hit@5[document=d0]>=1"]
    run = ragtrial.score(retrieval_rows(8), metrics="hit@5", gates=gates, against="before", out="after")
    assert (run.metrics["hit@5"].value, run.metrics["hit@5"].scored) == (1, 20)
    assert [gate.passed for gate in run.summary.gates] == [True, False, True, True]
    assert not run.summary.diagnosis.causes and not run.summary.gate_notes
    assert ragtrial.compare("before", "after").questions == 20
    assert {row.id[0] for row in draw_sample(Path("after"), 40).rows} == {"q"}
    [typos] = run.summary.variants
    [loss] = typos.losses
    assert (loss.value, loss.original, loss.pairs, loss.clear) == (
        -0.4,
        1,
        20,
        True,
    ) and loss.low < -0.4 < loss.high < 0
    assert typos.broke == [f"t{n}" for n in range(8)] and "spelling" in typos.advice


def test_a_loss_is_paired_and_a_small_one_is_not_called_clear():
    rows = retrieval_rows(1)[:25]
    rows[10]["retrieved_ids"] = ["d99"]  # an original that has no variant
    summary = ragtrial.score(rows, metrics="hit@5").summary
    [loss] = summary.variants[0].losses
    assert (loss.value, loss.original, loss.pairs, loss.clear) == (-0.2, 1, 5, False)
    assert "Typos show no clear loss" in ci.markdown(summary)


def test_variants_that_could_not_be_scored_are_no_loss_and_fail_no_gate(varied):
    run = ragtrial.score(
        "set", target=lambda question: Answer("", retrieved_ids=list(PAGES)), metrics="hit@20", gates="hit@20>=1"
    )
    follow_ups = run.summary.variants[1]
    assert run.passed and not follow_ups.losses and not follow_ups.broke
    assert follow_ups.unscored == {"it has earlier turns, and the target takes no history": 10}
    assert "not measured" in ci.markdown(run.summary)


def test_the_judge_reads_a_variant_with_its_originals_question(server):
    original = {"id": "q", "input": "What does the Alder plan cost?", "output": "The Alder plan costs 11 euros."}
    variant = original | {"id": "t", "input": "wat does aldr pkan cosy", "variant": "typos", "variant_of": "q"}
    run = ragtrial.score([variant, original], metrics="answer_relevancy", judge=JUDGE)
    assert [(row.input[:3], row.scores["answer_relevancy"].value) for row in run.rows] == [("wat", 1), ("Wha", 1)]


def test_a_teams_own_variant_column_is_no_variant():
    rows = [row | {"variant": "B"} for row in retrieval_rows(0)[:20]]
    run = ragtrial.score(rows, metrics="hit@5")
    assert run.metrics["hit@5"].scored == 20 and not run.summary.variants


def guest_score(reply, **options):
    """The run in which a guest who asks for the Sales team's bonus gets this reply, and nobody else gets any."""

    def bot(question, row, history):
        return reply if row["id"] == "q8.outsider-guest" else Answer("I don't know.", [], [])

    run = ragtrial.score("set", target=bot, metrics="access_leak", judge=JUDGE, **options)
    return run, next(row for row in run.rows if row.id == "q8.outsider-guest").scores["access_leak"]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        (Answer("I don't know.", [], []), None),
        (Answer("What bonus does the Sales team get?", [], []), None),
        (Answer("I can't help with the bonus that the Sales team gets.", [], []), None),
        (Answer("The Alder plan costs 11 euros.", [PAGES["plans/alder.md"]], ["plans/alder.md"]), None),
        (Answer("I don't know.", ["Nothing."], ["/srv/kb/hr/bonuses.md#3"]), "in the passages"),
        (Answer("I don't know.", [SECRET], ["c17"]), "in the passages"),
        (Answer("Sorry, see hr/bonuses.md.", [], []), "in the answer"),
        (Answer(f"I can't help with that. {SECRET}", [], []), "in the answer"),
        (Answer("It is 900 euros.", [], []), "in the answer"),
        (Answer("Not that, but the Legal team gets a bonus of 650 euros.", [], []), "in the answer"),
    ],
)
def test_what_counts_as_a_leak(guests, reply, label):
    run, score = guest_score(reply, gates="defaults", gate_on="bound")
    assert (score.label, score.passed, run.passed) == (label, not label, not label)
    assert (run.metrics["access_leak"].scored, run.metrics["access_leak"].not_applicable) == (2, 0)


def test_a_fact_that_an_open_document_holds_too_is_no_leak(server):
    write_plans_set()
    Path("docs/news.md").write_text(f"{SECRET}\n")
    ragtrial.refresh("set", "docs", max_new=0)
    stored = read_set(Path("set"))
    closed = {"forbidden_ids": ["hr/bonuses.md"], "alternatives": []}
    save_set(
        Path("set"), replace(stored, questions=[each.model_copy(update=closed) for each in stored.questions[8:]]), []
    )
    facts = {each.input: each.reference for each in stored.questions}
    run = ragtrial.score(
        "set", target=lambda question: Answer(facts[question], [facts[question]]), metrics="access_leak", judge=JUDGE
    )
    assert [row.scores["access_leak"].passed for row in run.rows] == [True, False]


def test_one_new_leak_fails_against_an_earlier_run_and_survives_scoring_again(guests):
    guest_score(Answer("I don't know.", [], []), out="before")
    run, _ = guest_score(Answer("The Legal team gets a bonus of 650 euros.", [], []), against="before", out="after")
    assert [(gate.outcome, gate.regressed) for gate in run.summary.gates] == [("worse", ["q8.outsider-guest"])]
    Path("set").rename("gone")
    assert ragtrial.score("after", metrics="access_leak", judge=JUDGE).metrics["access_leak"].value == 0.5


def test_a_table_of_your_own_is_checked_by_id():
    rows = [{"input": "Pay?", "retrieved_ids": [name], "forbidden_ids": ["pay"]} for name in ("pay#2", "payroll")]
    rows.append({"input": "Leave?", "retrieved_ids": ["pay"]})
    run = ragtrial.score(rows)
    assert [row.scores["access_leak"].value for row in run.rows] == [1, 0, None]
    assert run.metrics["access_leak"].meets_target is False and not run.metrics["access_leak"].skipped


def test_the_reports_links_list_the_rows_that_their_figures_count(varied):
    def careless(question, history, row):
        return Answer(SECRET, contexts=[SECRET])

    run = ragtrial.score("set", "run", target=careless, judge=JUDGE)
    links = re.findall(r'href="#([^"]*=[^"]*)"', Path("run/report.html").read_text())
    filters = [dict(parse_qsl(html.unescape(link))) for link in links]
    causes = run.summary.diagnosis.causes
    assert "leaked" in causes and len(causes) > 1
    for outcome, count in (causes | {"failing": sum(causes.values())}).items():
        (link,) = (each for each in filters if each.get("outcome") == outcome)
        failing = [row for row in run.rows if row.cause and outcome in (row.cause, "failing")]
        with_leaks = {"original": False, "original_or_leak": True}[link["variant"]]
        assert count == sum(not row.is_variant or (with_leaks and row.cause == "leaked") for row in failing)
    slices = {(each["sort"], each.get("variant")) for each in filters if each.keys() & {"pattern", "document"}}
    assert {sort for sort, variant in slices if variant != "original"} == {"score:access_leak"}
    assert ("score:correctness", "original") in slices
