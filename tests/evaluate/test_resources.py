import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback import Loopback, Reply

import ragtrial
from ragtrial.evaluate.analysis.resources import RESOURCES


def run(latencies, out=None, usage=None, **options):
    rows = [
        {"id": f"q{n}", "input": f"q{n}", "output": "yes", "reference": "yes", "tags": ["odd" if n % 2 else "even"]}
        | {"latency": latency, "target_usage": usage}
        for n, latency in enumerate(latencies)
    ]
    return ragtrial.score(rows, out, **{"metrics": "similarity"} | options)


def ask(target, count=1, **options):
    rows = [{"input": f"q{n}", "reference": "yes"} for n in range(count)]
    return ragtrial.score(rows, target=target, metrics="similarity", **options)


def describe(url, extra):
    Path("ragtrial.toml").write_text(f"[targets.bot]\nurl = '{url}?q={{{{input}}}}'\nanswer_path = '$.a'\n{extra}")


@pytest.mark.parametrize(
    ("result", "tokens", "cost"),
    [
        ({"output": "yes", "input_tokens": 100, "output_tokens": 20, "cost": 0.002}, 120, 0.002),
        (ragtrial.Answer("yes", usage=SimpleNamespace(prompt_tokens=7, completion_tokens=3)), 10, None),
        ({"answer": SimpleNamespace(content="yes", usage_metadata={"total_tokens": 9})}, 9, None),
        ({"output": "yes", "cost": "high", "tokens": ["y", "es"], "usage": {"cost": float("nan")}}, None, None),
        ({"output": "yes", "input_tokens": 100, "cost": 0}, None, 0),
    ],
)
def test_a_python_target_reports_its_usage(result, tokens, cost):
    resources = ask(lambda question: result).summary.resources
    found = [resources[name].value if name in resources else None for name in ("tokens_per_answer", "cost_per_answer")]
    assert found == [tokens, cost]


@pytest.mark.parametrize(
    ("settings", "events", "usage"),
    [
        ("'$.usage'", [{"usage": {"prompt_tokens": 5, "total_price": "0.5"}}], {"input_tokens": 5, "cost": 0.5}),
        ("'$.meta.cost'", [{"meta": {"cost": 0.25}}], {"cost": 0.25}),
        ("'$.steps[*]'", [{"steps": [{"tokens": 4}, {"tokens": 6}]}], {"total_tokens": 10}),
        (
            "'$.usage'\nstream = 'ndjson'",
            [{"usage": {"input_tokens": 5, "output_tokens": 1}}, {"usage": None}, {"usage": {"output_tokens": 8}}],
            {"input_tokens": 5, "output_tokens": 8},
        ),
    ],
)
def test_an_http_target_reports_its_usage(settings, events, usage):
    body = "\n".join(json.dumps(event | {"a": "y"}) for event in events).encode()
    with Loopback(lambda request: Reply(body)) as bot:
        describe(bot.url, f"usage_path = {settings}")
        ask("bot", out="run")
    assert ragtrial.read_run("run").rows[0].target_usage == usage


def test_a_wrong_usage_path_stops_the_run_early():
    with Loopback(lambda request: Reply({"a": "yes", "spent": {"cost": 1}})) as bot:
        describe(bot.url, "usage_path = '$.usage'")
        with pytest.raises(ragtrial.InputError, match=r"usage_path \$.usage matches no tokens.*\$.spent.cost"):
            ask("bot", 30)


@pytest.mark.parametrize(
    ("latencies", "gate", "outcome"),
    [
        ([1] * 18 + [1, 9], "latency_p95<2", "missed"),
        ([1] * 39 + [9], "latency_p95<2", "met"),
        ([1, 9] * 5, "latency_p50[tag=even]<2", "met"),
        ([1, 9] * 5, "latency_p50[tag=odd]<2", "missed"),
        ([None] * 5, "latency_p95<2", "not measured"),
        ([1] * 8 + [None] * 2, "latency_p95<2", "not measured"),
        ([1] * 5, "cost_per_answer<100", "not measured"),
    ],
)
def test_a_gate_passes_only_on_what_was_recorded(latencies, gate, outcome):
    result = run(latencies, gates=gate)
    assert ([each.outcome for each in result.summary.gates], result.passed) == ([outcome], outcome == "met")


def test_a_gate_on_the_bound_needs_enough_answers_for_one():
    assert [run([1] * count, gates="latency_p95<2", gate_on="bound").passed for count in (71, 72)] == [False, True]


def test_a_resource_gate_works_with_the_default_metrics():
    rows = [{"input": "q", "relevant_ids": ["a"], "retrieved_ids": ["a"], "latency": 3}]
    assert [gate.outcome for gate in ragtrial.score(rows, gates="latency_p95<2").summary.gates] == ["missed"]


def test_a_users_metric_keeps_its_name():
    own = ragtrial.metric("latency_p95")(lambda row: 0.5)
    assert run([9], metrics=own, gates="latency_p95<0.6").passed


def test_the_interval_of_a_median_covers_it():
    draw = random.Random(0)
    measured = [RESOURCES["latency_p50"].aggregate([draw.lognormvariate(0, 1) for _ in range(35)]) for _ in range(300)]
    assert 0.93 < sum(each.low <= 1 <= each.high for each in measured) / 300 < 0.99


def test_slower_or_dearer_answers_are_shown_and_fail_no_regression_gate(cli):
    run([1] * 20, "before", {"cost": 0.01})
    after = run([3] * 20, "after", {"cost": 0.0101}, against="before")
    (note,) = after.summary.gate_notes
    assert (after.passed, "latency_p50 1.00 s -> 3.00 s (+200%)" in note, "cost_per" in note) == (True, True, False)
    assert "cost_per_answer 0.0100 -> 0.0101 (+1%)" in cli("compare", "before", "after").text
    assert "0.0101" in Path("after/compare.html").read_text("utf-8")
    assert "Cost per answer" in Path("after/report.html").read_text("utf-8")
    assert [each.value for each in ragtrial.history("before", "after").resources["latency_p95"]] == [1, 3]
