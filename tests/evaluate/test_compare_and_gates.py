import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

import ragtrial
from ragtrial.evaluate.metrics.catalog import DEFAULT_NAMES, traits_of
from ragtrial.evaluate.report.phrases import target


def rows(misses, count=100):
    return [
        {
            "id": f"q{n}",
            "input": f"q{n}",
            "tags": ["billing" if n < 10 else "other"],
            "relevant_ids": [f"d{n}"],
            "retrieved_ids": ["x" if n in misses else f"d{n}"],
        }
        for n in range(count)
    ]


def run(misses, out=None, count=100, **options):
    return ragtrial.score(rows(misses, count), out, **{"metrics": "hit@1"} | options)


def test_a_difference_comes_with_its_interval_verdict_and_flipped_rows():
    (difference,) = ragtrial.compare(run(range(15)), run(range(15, 20))).differences
    assert (difference.value, difference.verdict, difference.p_value) == (
        pytest.approx(0.1),
        "better",
        pytest.approx(0.0207, abs=0.005),
    )
    assert 0 < difference.low < 0.1 < difference.high
    assert (len(difference.improved), difference.regressed) == (15, [f"q{n}" for n in range(15, 20)])


def test_metrics_that_repeat_each_other_need_no_more_evidence():
    many = {"metrics": "hit@1,hit@5,mrr,map,recall@5"}
    differences = ragtrial.compare(run(range(15), **many), run(range(15, 20), **many)).differences
    assert {difference.verdict for difference in differences} == {"better"}


def test_a_tie_says_what_would_settle_it():
    (difference,) = ragtrial.compare(run(range(12)), run(range(12, 18))).differences
    assert (difference.verdict, 300 < difference.questions_needed < 450) == ("can't tell", True)


def test_for_some_metrics_lower_is_better():
    missed = ragtrial.metric("missed", needs=[], yes_no=True, lower_is_better=True)(
        lambda row: row.retrieved_ids == ["x"]
    )
    assert ragtrial.compare(run(range(30), metrics=missed), run([], metrics=missed)).differences[0].verdict == "better"


def test_a_users_metric_is_not_explained_as_a_rank_metric():
    meanings = [traits_of(name).meaning for name in ("precision", "precision@3")]
    assert meanings == ["", "The share of the first 3 that is relevant."]


def test_default_metrics_come_in_the_scorecards_order_and_each_has_a_meaning():
    some = ["context_precision", "context_recall", "evidence_recall", "hit@5", "map", "faithfulness", "abstention"]
    assert [name for name in DEFAULT_NAMES if name in [*some, "toxicity"]] == some
    assert all(traits_of(name).meaning for name in DEFAULT_NAMES)


def test_only_the_same_questions_are_paired():
    reworded = [row | {"input": "new"} if row["id"] == "q0" else row for row in rows([], 50)]
    result = ragtrial.compare(run([]), ragtrial.score(reworded, metrics="hit@1"))
    assert result.questions == 49
    assert "only the 49 that are the same" in result.notes[0]


def test_different_judges_get_a_warning(server):
    data = [{"input": "Fee?", "reference": "5 euros", "output": "It is 5 euros."}]
    result = ragtrial.compare(*(ragtrial.score(data, metrics="correctness", judge=f"openai:{name}") for name in "ab"))
    assert "the judges, their prompts or the thresholds differ for correctness" in result.notes[0]


def test_three_runs_are_ranked(cli):
    for name, misses in {"poor": 50, "best": 2, "close": 3}.items():
        run(range(misses), name)
    standings = ragtrial.compare("poor", "best", "close").rankings["hit@1"]
    assert [(standing.run, standing.rank) for standing in standings] == [("best", 1), ("close", 1), ("poor", 3)]
    assert "3. 0.50 [0.40, 0.60] poor" in cli("compare", "poor", "best", "close").text


@pytest.mark.parametrize(
    ("rule", "options", "passed"),
    [
        ("hit@1>=0.95", {}, True),
        ("hit@1 > 0.95", {}, False),
        ("hit@1>=0.95", {"gate_on": "bound"}, False),
        ("hit@1>=0.85", {"gate_on": "bound"}, True),
        ("hit@1<=0.97", {"gate_on": "bound"}, False),
        ("hit@1[tag=other]>=1", {}, True),
        ("hit@1[tag=billing]>=1", {}, False),
        ("defaults", {"thresholds": {"hit@1": 0.99}}, False),
    ],
)
def test_gates(rule, options, passed):
    assert run(range(5), gates=rule, **options).passed is passed


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("hit@1", "not a rule"),
        ("hit@1>=90", "write 90% as 0.9"),
        ("mrr>=1", "Add it to --metrics"),
        ("hit@1[tag=biling]>=1", "'billing'"),
    ],
)
def test_a_faulty_gate_is_bad_input(rule, message):
    with pytest.raises(ragtrial.InputError, match=message):
        run([], gates=rule)


def test_a_fine_target_is_shown_in_full():
    assert target(run([0], thresholds={"hit@1": 0.995}).metrics["hit@1"]) == ">= 0.995 MISSED"


def test_a_gate_cannot_pass_on_nothing():
    nothing = ragtrial.metric("nothing", needs=[])(lambda row: None)
    assert run([], metrics=nothing, gates="nothing<=1").summary.gates[0].detail == "no row was scored"


def test_regression_gates():
    run(range(10), "main")
    (worse,) = run(range(40), against="main").summary.gates
    assert (worse.passed, worse.outcome, worse.change.value) == (False, "worse", pytest.approx(-0.3))
    assert worse.regressed == [f"q{n}" for n in range(10, 40)]
    assert "the smallest drop they could detect is 0.05" in run(range(13), against="main").summary.gates[0].detail
    assert run(range(40), against="main", tolerance=0.5).passed
    assert run([], against="main", if_unsure="fail").passed
    assert [run(range(13), against="main", if_unsure=setting).passed for setting in ("pass", "fail")] == [True, False]


def test_a_regression_is_caught_with_few_documents():
    def over_three_documents(misses):
        return [
            {
                "input": f"q{n}",
                "relevant_ids": [f"d{n % 3}"],
                "retrieved_ids": [f"d{n % 3 + misses}" if n % 3 else "d0"],
            }
            for n in range(90)
        ]

    ragtrial.score(over_three_documents(0), "main", metrics="hit@1")
    assert not ragtrial.score(over_three_documents(5), metrics="hit@1", against="main").passed


def test_no_gate_passes_because_its_metric_or_its_answers_went_missing(server):
    fee = "The fee is 5 euros."
    good = [{"input": f"Fee {n}?", "output": fee, "contexts": [fee], "reference": fee} for n in range(10)]
    ragtrial.score(good, "main", judge="openai:rules")
    without_contexts = [row | {"contexts": None} for row in good]
    with pytest.raises(ragtrial.InputError, match="lacks 'contexts'"):
        ragtrial.score(without_contexts, judge="openai:rules", gates="defaults")
    gates = ragtrial.score(without_contexts, judge="openai:rules", against="main").summary.gates
    assert "faithfulness is still scored, as in main" in [gate.rule for gate in gates if not gate.passed]
    assert not ragtrial.score([good[0], *(row | {"output": None} for row in good[1:])], judge="openai:rules").passed
    emptied = [good[0], *(row | {"output": ""} for row in good[1:])]
    assert not ragtrial.score(emptied, judge="openai:rules", metrics="faithfulness", against="main").passed


def test_an_unchanged_noisy_system_rarely_fails():
    generator = random.Random(0)

    def noisy(out=None, **options):
        return run({n for n in range(60) if generator.random() < 0.3}, out, 60, **options)

    failures = 0
    for _ in range(10):
        noisy("main", overwrite=True)
        failures += sum(not noisy(against="main").passed for _ in range(10))
    assert failures <= 5


def test_junit_and_markdown(cli, jsonl):
    Path("pr.md").symlink_to("elsewhere.md")
    gates = ["--gate", "hit@1>=0.9", "--gate", "hit@1[tag=billing]>=1"]
    data = jsonl("rows.jsonl", rows([0]))
    outcome = cli(
        "evaluate", data, "--out", "run", "--metrics", "hit@1", *gates, "--junit", "j.xml", "--markdown", "pr.md"
    )
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert (outcome.status, suite.get("tests"), suite.get("failures")) == (1, "3", "1")
    assert [case.get("name") for case in suite if case.find("failure") is not None] == ["hit@1[tag=billing]>=1"]
    assert "1 of 2 gates failed" in Path("elsewhere.md").read_text()
    assert "| retriever | hit@1 | 0.99 [0.95, 1.00] |" in Path("pr.md").read_text()
