"""Whole runs: Python targets, resuming, diagnosis, stored files and the report."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import ragtrial
from ragtrial.corpora import sample_folder

JUDGE = "openai:rules"
ROWS = [{"id": f"q{n}", "input": f"q{n}", "reference": "fine"} for n in range(5)]


def test_a_perfect_system_scores_perfectly(sample_set, server):
    by_input = {question.input: question for question in sample_set.questions}

    def perfect(question, contexts=None):
        gold = by_input[question]
        quotes = [span.quote for span in gold.evidence]
        return ragtrial.Answer(gold.reference, contexts or quotes, [span.doc_id for span in gold.evidence])

    run = ragtrial.score(sample_set, target=perfect, judge=JUDGE, gates="defaults")
    assert len(run.metrics) == 20
    assert {name: m.value for name, m in run.metrics.items() if m.value != 1} == {"over_refusal": 0}
    assert all(metric.low < metric.high for metric in run.metrics.values())
    assert (run.passed, run.summary.diagnosis.causes) == (True, {})


async def asynchronous(question):
    await asyncio.sleep(0)
    return {"output": "fine", "contexts": ["text"], "retrieved_ids": [Path("a.md")]}


LANGCHAIN = SimpleNamespace(page_content="text", metadata={"source": "a.md"}, id=None)
LLAMA_INDEX = SimpleNamespace(node=SimpleNamespace(text="text", metadata={"file_path": "a.md"}), score=0.5)


@pytest.mark.parametrize(
    "target",
    [
        asynchronous,
        lambda question: ragtrial.Answer("fine", [LANGCHAIN]),
        lambda question: {"answer": SimpleNamespace(content="fine"), "context": [(LANGCHAIN, 0.5)]},
        lambda question: SimpleNamespace(response="fine", source_nodes=[LLAMA_INDEX]),
    ],
)
def test_what_a_callable_may_return(target):
    row = ragtrial.score(ROWS, target=target, metrics="similarity").rows[0]
    assert (row.output, row.contexts, row.retrieved_ids) == ("fine", ["text"], ["a.md"])


def test_both_jobs_run_inside_an_event_loop(server):
    async def notebook():
        made = ragtrial.synthesize(sample_folder(), "set", count=2, model=JUDGE)
        return ragtrial.score(made, target=asynchronous, judge=JUDGE)

    assert asyncio.run(notebook()).metrics["correctness"].scored == 2


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: None, lambda: {"text": "x"}])
def test_a_targets_fault_fails_that_row_only(fault):
    run = ragtrial.score(ROWS, target=lambda question: fault() if question == "q1" else "fine", metrics="similarity")
    metric = run.metrics["similarity"]
    assert (metric.value, metric.scored, metric.failed, run.summary.complete) == (1, 4, 1, False)


def test_a_target_that_never_answers_is_given_up_on():
    asked = []
    with pytest.raises(ragtrial.Stopped, match="10 questions in a row"):
        ragtrial.score(
            [{"input": str(n), "reference": "r"} for n in range(99)], target=asked.append, metrics="similarity"
        )
    assert len(asked) == 10


def test_an_interrupted_run_keeps_its_answers_and_a_new_run_asks_afresh():
    asked = []

    def bot(question):
        asked.append(question)
        if len(asked) == 4:
            raise KeyboardInterrupt
        return "fine"

    with pytest.raises(KeyboardInterrupt):
        ragtrial.score(ROWS, "run", target=bot, metrics="similarity")
    with Path("run/unfinished-answers.jsonl").open("a") as journal:
        journal.write('{"key": "cut sho')
    with pytest.raises(ragtrial.InputError, match="unfinished run of another target"):
        ragtrial.score(ROWS, "run", target=lambda question: "other", metrics="similarity")
    assert ragtrial.score(ROWS, "run", target=bot, metrics="similarity").metrics["similarity"].scored == 5
    assert asked == ["q0", "q1", "q2", "q3", "q3", "q4"]
    assert sorted(path.name for path in Path("run").iterdir()) == ["report.html", "rows.jsonl", "summary.json"]

    assert ragtrial.score("run", "again", metrics="conciseness").metrics["conciseness"].value == 1
    with pytest.raises(ragtrial.InputError, match="--overwrite"):
        ragtrial.score(ROWS, "run", target=bot, metrics="similarity")
    assert len(asked) == 6
    ragtrial.score(ROWS, "run", target=bot, metrics="similarity", overwrite=True)
    assert len(asked) == 11


def test_a_target_that_dies_stops_the_run_and_only_its_failures_are_asked_again():
    rows, asked, down = [{"input": str(n), "reference": "fine"} for n in range(30)], [], range(5, 30)

    def bot(question):
        asked.append(int(question))
        return 1 / 0 if int(question) in down else "fine"

    def run(**options):
        asked.clear()
        return ragtrial.score(rows, "run", target=bot, metrics="similarity", **options)

    with pytest.raises(ragtrial.Stopped):
        run()
    down = range(5, 9)
    assert (run().summary.complete, len(asked)) == (False, 25)
    assert (run(overwrite=True).summary.complete, len(asked)) == (False, 30)
    down = []
    finished = run(resume=True)
    assert (finished.summary.complete, asked) == (True, [5, 6, 7, 8])
    assert "26 answers were kept" in finished.summary.notes[0]


def test_a_dry_run_counts_a_model_targets_calls(sample_set, server):
    run = ragtrial.score(sample_set, target=JUDGE, metrics="similarity", dry_run=True)
    assert (run.summary.setup.usage.calls, server.requests) == (35, [])


def test_a_models_answers_are_never_cached(sample_set, server):
    for _ in range(2):
        ragtrial.score(sample_set, target=JUDGE, metrics="similarity")
    assert len(server.requests) == 70


def test_other_peoples_files_are_not_overwritten():
    Path("mine").mkdir()
    Path("mine/summary.json").write_text("mine")
    with pytest.raises(ragtrial.InputError, match="holds other files"):
        ragtrial.score(ROWS, "mine", target=str, metrics="similarity", overwrite=True)


GOLD = "The deposit is 100 euros."
NOISE = "Parking is free on the roof."


@pytest.mark.parametrize(
    ("contexts", "output", "cause", "part"),
    [
        ([NOISE, GOLD], GOLD, None, None),
        ([NOISE], "I don't know.", "missed_evidence", "retriever"),
        ([NOISE, GOLD], NOISE, "ranked_low", "retriever"),
        ([GOLD, NOISE], NOISE, "ignored_evidence", "generator"),
        ([GOLD], "The deposit is 900 euros.", "invented", "generator"),
        ([GOLD], "I don't know.", "refused_wrongly", "generator"),
    ],
)
def test_each_failing_row_has_one_cause(server, contexts, output, cause, part):
    evidence = [{"doc_id": "a.md", "start": 0, "end": len(GOLD), "quote": GOLD}]
    row = {
        "input": "What is the deposit?",
        "reference": GOLD,
        "evidence": evidence,
        "contexts": contexts,
        "output": output,
    }
    run = ragtrial.score([row], judge=JUDGE)
    assert (run.rows[0].cause, run.summary.diagnosis.fix_first) == (cause, part)


@pytest.mark.parametrize(
    ("output", "cause"), [(GOLD, "should_decline"), ("The deposit is 900 euros.", "invented"), ("I don't know.", None)]
)
def test_answering_the_unanswerable_is_invention_only_beyond_the_passages(server, output, cause):
    row = {"input": "What is the deposit in Oslo?", "expected": "abstain", "contexts": [GOLD], "output": output}
    assert ragtrial.score([row], judge=JUDGE).rows[0].cause == cause


@pytest.mark.parametrize(
    ("metrics", "causes"),
    [
        ("hit@1", ["ranked_low", "missed_evidence"]),
        ("mrr", ["ranked_low", "missed_evidence"]),
        ("similarity", [None] * 2),
    ],
)
def test_a_row_has_a_cause_only_if_a_metric_finds_fault(metrics, causes):
    rows = [
        {"input": gold, "output": "a", "reference": "a", "retrieved_ids": ["a", "b"], "relevant_ids": [gold]}
        for gold in "abc"
    ]
    assert [row.cause for row in ragtrial.score(rows, metrics=metrics).rows] == [None, *causes]


def test_handed_passages_do_not_pass_for_a_retriever(sample_set, server):
    run = ragtrial.score(sample_set, target=lambda question, contexts=None: "I don't know.", judge=JUDGE)
    assert run.summary.setup.left_out["faithfulness"] == "no row has contexts"
    assert all(metric.scored for metric in run.metrics.values())


def test_the_stored_run_has_its_published_shape_and_can_be_rebuilt(sample_set, server, cli):
    outcome = cli("evaluate", sample_set.path, "--target", "baseline", "--judge", JUDGE, "--out", "run")
    assert outcome.status == 0
    assert all(
        word in outcome.text for word in ("Retriever", "Generator", "Robustness", "hallucination rate", "25 scored")
    )
    before = {path: path.read_text() for path in Path("run").iterdir()}
    summary = json.loads(before[Path("run/summary.json")])
    faithfulness = summary["metrics"]["faithfulness"]
    assert summary["format"] == 1
    assert sum(faithfulness[key] for key in ("scored", "not_applicable", "disputed", "failed")) == 35
    assert faithfulness["pass_rate"]["low"] < faithfulness["pass_rate"]["value"] <= faithfulness["pass_rate"]["high"]
    assert summary["slices"]["pattern"]["multi_hop"]["correctness"]["scored"] == 5
    assert summary["slices"].keys() >= {"pattern", "tag", "document"}
    line = json.loads(before[Path("run/rows.jsonl")].splitlines()[0])
    assert line["scores"]["correctness"].keys() == {"status", "value", "passed", "label", "reason", "details"}

    calls = len(server.requests)
    Path("run/report.html").unlink()
    assert cli("report", "run").status == 0
    assert ({path: path.read_text() for path in Path("run").iterdir()}, len(server.requests)) == (before, calls)

    Path("run/summary.json").write_text(json.dumps(summary | {"format": 2}))
    assert "Upgrade ragtrial" in cli("report", "run").text


def test_users_text_stays_text(server, cli, jsonl):
    nasty = "</style><script>alert(1)</script>\x1b[2J|"
    row = {
        "id": nasty,
        "input": nasty,
        "output": nasty,
        "contexts": [nasty],
        "reference": "x",
        "tags": [nasty],
        "own": nasty,
    }
    arguments = ["--judge", JUDGE, "--markdown", "pr.md", "--gate", f"similarity[tag={nasty}]>=1"]
    outcome = cli("evaluate", jsonl("rows.jsonl", [row]), "--out", "run", *arguments)
    assert outcome.status == 1
    assert "\x1b" not in outcome.text
    for name in ("run/report.html", "pr.md"):
        assert "<script>alert" not in Path(name).read_text()
        assert "&lt;script" in Path(name).read_text()
    assert ragtrial.read_run("run").rows[0].own == nasty


def test_a_named_evaluation_runs_and_flags_override_it(cli, jsonl):
    Path("named_bot.py").write_text(
        "import ragtrial\n"
        "def answer(question): return 'fine indeed'\n"
        "@ragtrial.metric(yes_no=True)\n"
        "def short(row): return len(row.output) < 20\n"
    )
    Path("ragtrial.toml").write_text(
        '[targets.bot]\nspec = "python:named_bot:answer"\n'
        f'[evaluations.nightly]\ndataset = "{jsonl("rows.jsonl", ROWS)}"\ntarget = "bot"\n'
        'metrics = ["similarity", "python:named_bot:short"]\nthresholds = { similarity = 0.9 }\ngates = ["defaults"]'
    )
    assert cli("evaluate", "nightly", "--out", "a").status == 1
    assert cli("evaluate", "nightly", "--out", "b", "--gate", "short>=1").status == 0
    assert "Did you mean 'nightly'" in cli("evaluate", "nighty", "--out", "c").text


def test_exit_statuses(cli, jsonl):
    Path("status_bot.py").write_text(
        "def flaky(question): return None if question == 'q1' else 'wrong'\n"
        "def interrupted(question): raise KeyboardInterrupt\n"
    )
    common = [
        "evaluate",
        jsonl("rows.jsonl", ROWS),
        "--metrics",
        "similarity",
        "--out",
        "run",
        "--overwrite",
        "--target",
    ]
    assert cli(*common, "python:status_bot:missing").status == 2
    assert cli(*common, "python:status_bot:interrupted").status == 3
    assert cli(*common, "python:status_bot:flaky", "--gate", "similarity>=1").status == 3
    assert cli(*common, "python:status_bot:flaky", "--gate", "similarity>=1", "--max-failed", "0.5").status == 1
    assert cli(*common, "python:status_bot:flaky", "--max-failed", "0.5").status == 0
    Path("status_crash.py").write_text(
        "import dataclasses, ragtrial\nbroken = dataclasses.replace(ragtrial.metric()(len), needs=None)\n"
    )
    assert cli(*common, "python:status_bot:flaky", "--metrics", "python:status_crash:broken").status == 70
