"""The one model path, through the real SDK."""

import json
import sys

import pytest
from judged_rows import configure, core, grade
from model_replies import error

import ragtrial
from ragtrial.prompts import judge, write
from ragtrial.prompts.template import PlainText, Prompt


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


def test_a_prompts_fixed_part_comes_first(server):
    core(3)
    grade(3)
    assert len({request.body["messages"][0]["content"] for request in server.requests}) == 3


def test_extra_parameters_are_sent_and_are_part_of_the_cache_key(server):
    for effort in ("low", "high", "low"):
        configure(server, f'extra_body = {{ reasoning_effort = "{effort}" }}')
        grade(judge="team")
    assert [request.body["reasoning_effort"] for request in server.requests] == ["low", "high"]
    configure(server, "extra_body = { n = 5 }")
    with pytest.raises(ragtrial.InputError, match="leave out 'n'"):
        grade(judge="team")


PROMPTS = [each for module in (judge, write) for each in vars(module).values() if isinstance(each, Prompt)]


@pytest.mark.parametrize("prompt", [prompt for prompt in PROMPTS if prompt.reply is not PlainText])
def test_reply_schemas_suit_strict_mode(prompt):
    schema = prompt.reply.model_json_schema()
    for shape in [schema, *schema.get("$defs", {}).values()]:
        assert shape["additionalProperties"] is False
        assert shape["required"] == list(shape["properties"])


def test_a_malformed_reply_is_repaired_once(server):
    server.override = lambda request: "{oops" if len(request.body["messages"]) == 2 else None
    assert grade().metrics["correctness"].value == 1
    assert len(server.requests) == 2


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
