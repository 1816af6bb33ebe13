"""The one model path, through the real SDK."""

import json
import sys
from pathlib import Path

import pytest
from loopback import Reply
from model_server import completion

import ragtrial
from ragtrial.prompts import judging, writing
from ragtrial.prompts.template import Prompt


def rows(count=1):
    return [
        {"input": f"What is fee {n}?", "reference": "5 euros", "output": f"Fee {n} is 5 euros."} for n in range(count)
    ]


def grade(count=1, **options):
    return ragtrial.score(rows(count), metrics="correctness", **{"judge": "openai:rules"} | options)


def configure(server, extra="", name="team"):
    Path("ragtrial.toml").write_text(f'[models.{name}]\nmodel = "rules"\nbase_url = "{server.url}/v1"\n{extra}')


def error(status, code, message="no", **headers):
    return Reply({"error": {"message": message, "code": code, "type": code}}, status, headers)


def test_no_call_is_paid_for_twice_and_another_model_is_asked_afresh(server):
    first, again = grade(3), grade(4)
    assert (first.summary.setup.usage.calls, again.summary.setup.usage.calls, again.summary.setup.usage.cached) == (
        3,
        1,
        3,
    )
    grade(4, judge="openai:other")
    assert len(server.requests) == 8


def test_nothing_is_sent_that_a_provider_might_refuse(server):
    grade()
    assert server.requests[0].body.keys() == {"model", "messages", "response_format"}


@pytest.mark.parametrize("prompt", [p for m in (judging, writing) for p in vars(m).values() if isinstance(p, Prompt)])
def test_reply_schemas_suit_strict_mode(prompt):
    schema = prompt.reply.model_json_schema()
    for shape in [schema, *schema.get("$defs", {}).values()]:
        assert shape["additionalProperties"] is False
        assert shape["required"] == list(shape["properties"])


@pytest.mark.parametrize("wrap", ["```json\n{}\n```", "<think>{{hm}}</think>{}", "Sure: {} Done."])
def test_wrapped_json_is_read(server, wrap):
    server.override = lambda request: wrap.format('{"reason": "r", "label": "extra"}')
    assert grade().rows[0].scores["correctness"].label == "extra"
    assert len(server.requests) == 1


def test_a_malformed_reply_is_repaired_once(server):
    server.override = lambda request: "{oops" if len(request.body["messages"]) == 2 else None
    assert grade().metrics["correctness"].value == 1
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda request: '{"reason": "r", "label": "splendid"}', "unusable reply, twice"),
        (lambda request: completion('{"reason": "r", "label": "complete"}', request, "length"), "cut off"),
        (lambda request: completion("", request), "empty"),
        (lambda request: completion("x", request, "content_filter"), "declined"),
        (lambda request: completion('{"reason": "r", "label": "complete"}', request, prompt_tokens=20), "read only 20"),
        (lambda request: Reply({"error": "overloaded"}), "no message"),
        (lambda request: Reply(b"<html>proxy</html>", headers={"content-type": "text/html"}), "no message"),
        (lambda request: error(400, "content_filter"), "content filter"),
    ],
)
def test_trouble_is_no_score_and_is_not_cached(server, reply, reason):
    server.override = reply
    run = grade()
    result = run.rows[0].scores["correctness"]
    assert (result.status, result.value, run.metrics["correctness"].value, run.passed) == ("failed", None, None, False)
    assert reason in result.reason
    server.override = None
    assert grade().metrics["correctness"].value == 1


def test_a_rate_limit_is_waited_out(server):
    limited = error(429, "rate_limit_exceeded", **{"retry-after-ms": "5"})
    server.override = lambda request: limited if len(server.requests) < 4 else None
    assert grade().metrics["correctness"].scored == 1


def test_an_empty_account_stops_the_run_which_then_resumes(server):
    server.override = lambda request: error(429, "insufficient_quota") if len(server.requests) > 2 else None
    with pytest.raises(ragtrial.Stopped, match="out of credit"):
        grade(5, concurrency=1)
    assert len(server.requests) == 3
    server.override = None
    assert grade(5).summary.setup.usage.calls == 3


def test_a_refused_key_is_bad_input_and_is_not_echoed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    server.override = lambda request: error(401, "invalid_api_key", "Bad key sk-very-secret")
    with pytest.raises(ragtrial.InputError, match="OPENAI_API_KEY") as raised:
        grade()
    assert "very-secret" not in str(raised.value)


def test_a_providers_key_is_not_sent_to_another_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    configure(server)
    grade(judge="team")
    assert "secret" not in server.requests[0].headers["authorization"]


def test_a_missing_key_is_found_before_any_call():
    with pytest.raises(ragtrial.InputError, match="Set ANTHROPIC_API_KEY"):
        grade(judge="anthropic:some-model")


def test_a_server_without_schemas_is_asked_without(server):
    refusal = error(400, "bad_request", "response_format is not supported")
    server.override = lambda request: refusal if "response_format" in request.body else None
    assert grade(3, concurrency=1).metrics["correctness"].scored == 3
    assert len(server.requests) == 4


def test_the_cost_limit_stops_before_it_is_passed(server):
    configure(server, "input_price = 1000\noutput_price = 1000")
    with pytest.raises(ragtrial.Stopped, match="--max-cost 5"):
        grade(20, judge="team", max_cost=5)
    spent_on = len(server.requests)
    usage = grade(20, judge="team").summary.setup.usage
    assert 0 < spent_on == usage.cached
    assert usage.cost / usage.calls * spent_on <= 5


def test_a_cost_limit_needs_prices(server):
    with pytest.raises(ragtrial.InputError, match="input_price"):
        grade(max_cost=1)


def test_a_dry_run_counts_and_calls_nothing(server):
    run = ragtrial.score(rows(4), "run", metrics="correctness", judge="openai:rules", dry_run=True)
    assert (run.summary.setup.usage.calls, server.requests, Path("run").exists()) == (4, [], False)


@pytest.mark.parametrize("azure", ["", 'provider = "azure"\napi_version = "2025-01-01"'])
def test_a_token_command_is_run_again_when_its_token_expires(server, azure):
    counter = "import os; os.mkdir(name := f'token{len(os.listdir())}'); print(name)"
    configure(server, f"token_command = {json.dumps([sys.executable, '-c', counter])}\n{azure}")

    def expire_the_first(request):
        stale = (
            len(server.requests) > 1 and request.headers["authorization"] == server.requests[0].headers["authorization"]
        )
        return error(401, "expired") if stale else None

    server.override = expire_the_first
    assert grade(3, judge="team", concurrency=1).metrics["correctness"].scored == 3
    assert len({request.headers["authorization"] for request in server.requests}) == 2
    assert server.requests[0].path.endswith("/deployments/rules/chat/completions?api-version=2025-01-01") == bool(azure)
