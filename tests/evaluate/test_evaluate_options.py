"""`evaluate`'s options, where they meet: maps, caps, dry runs, JSON, and flags that would do nothing."""

import json
import re
from pathlib import Path

import pytest

import ragtrial

JUDGE = "openai:rules"
ROWS = [
    {"input": f"What is fee {n}?", "output": f"Fee {n} is 5 euros.", "contexts": [f"Fee {n} is 5 euros."]}
    for n in range(6)
]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tolerance 0.1", "--tolerance does nothing without --against"),
        ("--if-unsure fail", "--if-unsure does nothing without --against"),
        ("--gate-on bound", "--gate-on does nothing without --gate"),
        ("--attack-via question", "--attack-via does nothing without --target"),
        ("--trace", "--trace does nothing without --target"),
        ("--batch", "Give --judge openai:<model>"),
        ("--batch --batch-files calls", "Give one of them"),
        ("--metrics ,", "--metrics names none"),
        ("--gate hallucination_rate<=0.1", "1 minus fully_faithful"),
    ],
)
def test_a_slip_is_refused_before_anything_is_written(cli, jsonl, flags, message):
    outcome = cli("evaluate", jsonl("rows.jsonl", ROWS), "--out", "run", *flags.split())
    assert (outcome.status, message in outcome.text, Path("run").exists()) == (2, True, False)


def test_a_dry_run_counts_the_calls_and_gives_no_score(cli, jsonl, server):
    command = ["evaluate", jsonl("rows.jsonl", ROWS), "--judge", JUDGE, "--out", "run", "--json"]
    planned = json.loads(cli(*command, "--dry-run").text)
    assert (server.requests, Path("run").exists(), planned["left_out"]["correctness"]) == (
        [],
        False,
        "no row has reference",
    )
    done = json.loads(cli(*command).text)
    assert (planned["metrics"], planned["usage"]["calls"]) == (list(done["metrics"]), len(server.requests))

    questions = [{"input": "Fee?", "reference": "5 euros"}]
    run = ragtrial.score(questions, target=lambda question: 1 / 0, judge=JUDGE, dry_run=True)
    assert run.summary.setup.usage.calls
    assert not any(metric.scored for metric in run.metrics.values())


def test_a_map_reaches_both_the_probe_and_the_run(cli, jsonl):
    Path("mapped_bot.py").write_text("def answer(question): return question.upper()\n")
    command = [
        "evaluate",
        jsonl("rows.jsonl", [{"Frage": "fee", "Soll": "fee"}]),
        "--target",
        "python:mapped_bot:answer",
    ]
    command += ["--map", "input=Frage", "--map", "reference=Soll"]
    assert json.loads(cli(*command, "--probe", "--json").text)["row"]["output"] == "FEE"
    assert "--map input=Frage --map reference=Soll" in cli(*command, "--probe").text
    assert cli(*command, "--out", "run", "--metrics", "similarity", "--gate", "similarity>=1").status == 0
    assert ragtrial.read_run("run").summary.setup.options.map == ["input=Frage", "reference=Soll"]


def test_a_replacing_run_that_a_cap_stops_goes_on_without_overwrite(server):
    asked = []

    def bot(question):
        asked.append(question)
        return ragtrial.Answer("It is 5 euros.", ["It is 5 euros."])

    def run(**options):
        return ragtrial.score(ROWS, "run", target=bot, judge=JUDGE, metrics="faithfulness", **options)

    ragtrial.score(ROWS, "run", metrics="pii", judge=JUDGE)
    with pytest.raises(ragtrial.Stopped, match="leave out --overwrite"):
        run(overwrite=True, max_calls=2)
    assert list(ragtrial.read_run("run").metrics) == ["pii"]
    with pytest.raises(ragtrial.InputError, match="holds the answers of an unfinished run"):
        ragtrial.score(ROWS, "run", metrics="pii", judge=JUDGE)
    assert (run().metrics["faithfulness"].scored, len(asked), len(server.requests)) == (6, 6, 6)


def test_a_second_scoring_whose_judge_failed_is_finished_by_the_same_command(server):
    ragtrial.score(ROWS, "run", metrics="pii", judge=JUDGE)
    server.override = lambda request: "no verdict"
    assert not ragtrial.score("run", "again", metrics="faithfulness", judge=JUDGE).summary.complete
    server.override = None
    assert ragtrial.score("run", "again", metrics="faithfulness", judge=JUDGE).summary.complete


def test_the_summary_says_why_rows_failed():
    rows = [{"input": "a", "reference": "a", "output": "a"}, {"input": "b", "reference": "b", "error": "time-out"}]
    assert ragtrial.score(rows, metrics="similarity").summary.failures == {"the system failed: time-out": 1}


def test_the_manual_names_every_flag(cli):
    page = (Path(__file__).parents[2] / "docs/evaluate.md").read_text(encoding="utf-8")
    flags = set(re.findall(r"--[a-z-]+", cli("evaluate", "--help").text))
    assert flags - set(re.findall(r"--[a-z-]+", page)) == {"--help", "--no-swap", "--config"}


def test_a_folder_of_the_users_own_answers_is_never_taken_for_an_unfinished_run(jsonl):
    Path("data").mkdir()
    rows = jsonl("data/answers.jsonl", [{"input": "Fee?", "output": "5 euros", "reference": "5 euros"}])
    with pytest.raises(ragtrial.InputError, match="holds other files"):
        ragtrial.score(rows, "data", metrics="similarity", overwrite=True)


def test_an_output_never_replaces_its_input(jsonl):
    rows = jsonl("rows.jsonl", [{"input": "Fee?", "output": "5 euros", "reference": "5 euros", "label": "correct"}])
    for job in (lambda: ragtrial.calibrate(rows, "correctness", out=rows), lambda: ragtrial.audit(rows, ".", rows)):
        with pytest.raises(ragtrial.InputError, match="is the input"):
            job()


def test_recorded_passages_bring_their_sources_and_a_tilde_is_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    passage = {"page_content": "The fee is 5 euros.", "metadata": {"source": "a.md"}}
    ragtrial.score([{"input": "Fee?", "contexts": [passage], "relevant_ids": ["a.md"]}], "~/run", metrics="mrr")
    assert ragtrial.read_run(tmp_path / "home/run").metrics["mrr"].value == 1


def test_a_column_may_have_the_name_of_a_method():
    @ragtrial.metric(needs="copy", applies_to="answer")
    def has_copy(row):
        return True

    with pytest.raises(ragtrial.InputError, match="copy"):
        ragtrial.score([{"input": "Fee?"}], metrics=[has_copy])
