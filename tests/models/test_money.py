"""Estimates, caps and rate limits, held against what the server counts."""

import time
from pathlib import Path

import pytest
from judged_rows import CORE, configure, core, grade, rows, scores
from model_faults import injecting, refusing
from model_replies import completion

import ragtrial

PRICES = "input_price = 1000\noutput_price = 4000\n"


def billed(server):
    tokens_in, tokens_out = (sum(usage[f"{way}_tokens"] for usage in server.billed) for way in ("prompt", "completion"))
    return {
        "max_calls": len(server.billed),
        "max_tokens": tokens_in + tokens_out,
        "max_cost": tokens_in / 1000 + tokens_out / 250,
    }


def test_a_dry_run_is_within_a_quarter_and_calls_nothing(server):
    configure(server, PRICES)
    estimate = core(10, out="run", judge="team", dry_run=True).summary.setup.usage
    assert (server.requests, Path("run").exists()) == ([], False)
    usage = core(10, judge="team").summary.setup.usage
    for name in ("calls", "input_tokens", "output_tokens", "cost"):
        assert getattr(estimate, name) == pytest.approx(getattr(usage, name), rel=0.25)
    left = core(11, judge="team", dry_run=True).summary.setup.usage
    assert (left.calls, left.cached) == (2, 20)


def test_a_dry_run_needs_no_key():
    assert grade(3, judge="anthropic:some-model", dry_run=True).summary.setup.usage.calls == 3


def test_usage_is_recorded_for_each_model_as_the_server_counts_it(server):
    configure(server, PRICES)
    usage = grade(3, judge=["team", "openai:other"]).summary.setup.usage
    team, other = usage.models["team"], usage.models["openai:other"]
    assert usage.input_tokens + usage.output_tokens == billed(server)["max_tokens"]
    assert (team.calls, other.calls, other.cost, usage.cost) == (3, 3, None, None)
    assert team.cost == pytest.approx(billed(server)["max_cost"] / 2)


@pytest.mark.parametrize(("cap", "limit"), [("max_calls", 7), ("max_tokens", 16_000), ("max_cost", 30)])
def test_a_cap_holds_under_concurrency_and_the_run_resumes(server, cap, limit):
    configure(server, PRICES)
    server.latency = 0.02
    with pytest.raises(ragtrial.Stopped, match=f"Stopped at --{cap.replace('_', '-')} {limit:,}"):
        core(20, judge="team", concurrency=16, **{cap: limit})
    assert limit / 2 < billed(server)[cap] <= limit
    assert server.most_at_once > 1
    assert core(20, judge="team").summary.failed_rows == 0
    assert len(server.requests) == 40


@pytest.mark.parametrize(("cap", "limit"), [("max_tokens", 60_000), ("max_cost", 200)])
def test_a_cap_holds_when_the_model_writes_all_that_it_may(server, cap, limit):
    configure(server, PRICES)
    server.override = lambda request: completion("word " * 100_000, request)
    with pytest.raises(ragtrial.Stopped):
        grade(20, judge="team", concurrency=16, **{cap: limit})
    assert 0 < billed(server)[cap] <= limit


def test_repairs_count_against_a_cap(server):
    server.override = injecting("null")
    with pytest.raises(ragtrial.Stopped):
        grade(5, max_calls=7)
    assert len(server.requests) == 7


def test_a_cap_that_is_just_enough_stops_nothing(server):
    assert grade(5, max_calls=5).metrics["correctness"].scored == 5
    assert grade(5, max_calls=0).metrics["correctness"].scored == 5


def test_a_cap_leaves_a_model_room_to_reason(server):
    clean = scores(grade(3, judge="openai:other"))
    server.override = lambda request: f'<think>{"hm " * 3000}</think>{{"reason": "by word overlap", "label": "extra"}}'
    capped = scores(grade(3, max_tokens=10**6, concurrency=1))
    assert (capped.keys(), {row["correctness"].label for row in capped.values()}) == (clean.keys(), {"extra"})
    assert len(server.requests) == 3 + 4


def test_tokens_cannot_be_capped_on_a_server_that_limits_no_reply(server):
    server.override = lambda request: refusing("max_tokens")(request) or refusing("max_completion_tokens")(request)
    with pytest.raises(ragtrial.InputError, match="Use --max-calls"):
        grade(max_tokens=10**6)


def test_a_cap_gives_exit_status_3(server, cli, jsonl):
    command = ["evaluate", jsonl("rows.jsonl", rows(5)), "--out", "run", "--metrics", CORE, "--judge", "openai:rules"]
    stopped = cli(*command, "--max-calls", 4)
    assert (stopped.status, "--max-calls 4" in stopped.text) == (3, True)
    assert (cli(*command, "--max-calls", 6).status, len(server.requests)) == (0, 10)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_cost": 1}, "input_price"), ({"max_calls": -1}, "0 or more"), ({"max_cost": float("nan")}, "0 or more")],
)
def test_a_cap_that_means_nothing_is_refused(server, options, message):
    with pytest.raises(ragtrial.InputError, match=message):
        grade(**options)
    assert not server.requests


@pytest.mark.parametrize(("limit", "unit"), [("requests_per_minute", 600), ("tokens_per_minute", 360_000)])
def test_a_rate_limit_covers_all_of_a_models_calls(server, limit, unit):
    configure(server, f"{limit} = {unit}")
    started = time.monotonic()
    core(4, judge="team")
    used = billed(server)["max_calls" if limit == "requests_per_minute" else "max_tokens"]
    assert time.monotonic() - started >= 0.75 * used / unit * 60  # the last call's time is not waited out


@pytest.mark.parametrize(("setting", "fewest", "most"), [("", 9, 32), ("concurrency = 2", 2, 2)])
def test_more_calls_are_sent_at_a_time_while_the_server_keeps_up(server, setting, fewest, most):
    configure(server, setting)
    server.latency = 0.3 if most > 2 else 0.02
    grade(40 if most > 2 else 8, judge="team")
    assert fewest <= server.most_at_once <= most
