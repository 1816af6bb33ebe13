"""With any fault, a run has the scores of a clean one, or the rows that met it fail and say why."""

import socket
import time
from pathlib import Path

import pytest
from judged_rows import CORE, configure, core, grade, rows, scores
from loopback import Reply
from model_faults import FAULTS, injecting, one_at_a_time, refusing
from model_replies import completion, error, prompt_tokens
from model_rules import reply_to
from model_server import ModelServer

import ragtrial

ROWS = 6
HARMLESS = {"fenced", "thinking"}
# For the rest: what the row's reason says, if the fault lasts.
MENDED_BY_ASKING_AGAIN = {
    "rate_limit": "HTTP 429: Slow down",
    "server_error": "HTTP 500: Something broke",
    "bad_gateway": "HTTP 502",
    "reset": "the connection broke",
    "reset_mid_reply": "the connection broke",
    "hang": "no reply within 0.4 s",
    "no_choices": "holds no message",
    "error_with_200": "The upstream failed",
    "endless_thinking": "still reasoning",
    "truncated_json": "cut short",
    "null": "no JSON object",
    "bare_number": "no JSON object",
    "no_content": "empty",
    "too_few_verdicts": "each number from 1 to 2 once",
    "too_many_verdicts": "each number from 1 to 2 once",
    "refusal_in_prose": "no JSON object",
}
FINAL = {
    "cut_at_the_cap": "cut off",
    "refusal": "declined: I can't help",
    "filtered_prompt": "content filter",
    "filtered_reply": "content filter",
    "truncated_prompt": "read only",
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("clean"))
        configure(server)
        run = core(ROWS, judge="team", cache="cache", concurrency=1)
    assert (run.summary.failed_rows, len(server.requests)) == (0, 2 * ROWS)
    assert 0.5 < run.metrics["faithfulness"].value < 1
    return scores(run)


def last_row(text):
    return f"What is fee {ROWS - 1}?" in text


def test_every_fault_is_tested():
    assert FAULTS.keys() == {*HARMLESS, *MENDED_BY_ASKING_AGAIN, *FINAL}


@pytest.mark.parametrize("fault", sorted(HARMLESS))
def test_a_wrapped_reply_costs_no_call(server, clean, fault):
    server.override = injecting(fault)
    assert scores(core(ROWS)) == clean
    assert len(server.requests) == 2 * ROWS


@pytest.mark.parametrize("fault", MENDED_BY_ASKING_AGAIN)
def test_a_passing_fault_changes_no_score(server, clean, fault):
    configure(server, "timeout = 0.4" * (fault == "hang"))
    server.override = injecting(fault, last_row, times=1)
    assert scores(core(ROWS, judge="team")) == clean
    assert len(server.requests) >= 2 * ROWS + 2


@pytest.mark.parametrize(("fault", "reason"), (MENDED_BY_ASKING_AGAIN | FINAL).items())
def test_a_lasting_fault_fails_its_row_and_is_not_cached(server, clean, fault, reason):
    configure(server, "retries = 0\n" + "timeout = 0.4" * (fault == "hang"))
    server.override = injecting(fault, last_row)
    found = scores(run := core(ROWS, judge="team", concurrency=1))
    hit = found.pop(f"row{ROWS - 1}")
    assert found.items() <= clean.items()
    assert {(score.status, score.value, reason in score.reason) for score in hit.values()} == {("failed", None, True)}
    assert (run.metrics["faithfulness"].scored, run.metrics["faithfulness"].failed) == (ROWS - 1, 1)

    server.override = None
    configure(server)
    again = core(ROWS, judge="team")
    assert (scores(again), again.summary.setup.usage.calls) == (clean, 2)


def test_retry_after_is_honoured(server):
    times = []

    def limited_once(request):
        times.append(time.monotonic())
        return error(429, "rate_limit_exceeded", **{"retry-after": "0.7"}) if len(times) == 1 else None

    server.override = limited_once
    assert grade().metrics["correctness"].scored == 1
    assert times[1] - times[0] >= 0.7


@pytest.mark.parametrize("queue", [True, False])
def test_a_server_that_takes_one_request_at_a_time(server, clean, queue):
    """When it queues them, those at the back of the first eight time out."""
    configure(server, "timeout = 0.5")
    server.override = one_at_a_time(0.08, queue)
    assert scores(core(ROWS, judge="team")) == clean


@pytest.mark.parametrize(
    ("parameter", "advice", "settings", "instead"),
    [
        ("temperature", "", "temperature = 0", "response_format"),
        ("response_format", "", "temperature = 0", "temperature"),
        ("max_completion_tokens", "", "max_tokens = 900", "max_tokens"),
        (
            "max_tokens",
            "Use 'max_completion_tokens' instead.",
            "max_tokens = 900\nmax_tokens_parameter = 'max_tokens'",
            "max_completion_tokens",
        ),
    ],
)
def test_a_refused_parameter_is_learnt_from_the_error(server, clean, parameter, advice, settings, instead):
    configure(server, settings)
    server.override = refusing(parameter, advice)
    assert scores(core(ROWS, judge="team", concurrency=1)) == clean
    assert 2 * ROWS < len(server.requests) <= 2 * ROWS + 2
    assert instead in server.requests[-1].body


def test_a_server_that_refuses_every_optional_parameter(server, clean):
    configure(server, "temperature = 0\nmax_tokens = 900")
    refusals = [refusing(name) for name in ("temperature", "response_format", "max_tokens", "max_completion_tokens")]
    server.override = lambda request: next(filter(None, (refusal(request) for refusal in refusals)), None)
    assert scores(core(ROWS, judge="team")) == clean


@pytest.mark.parametrize("sign", ["an error", "a low count", "no room for the reply"])
def test_passages_that_overflow_the_context_are_judged_in_windows(server, sign):
    def small_context(request):
        if prompt_tokens(request) <= 2048:
            return None
        if sign == "no room for the reply":
            return completion('{"passages": [', request, "length")
        if sign == "a low count":
            return completion(reply_to(request.body["messages"]), request, prompt_tokens=2048)
        return error(400, "exceed_context_size_error", "The request exceeds the available context size")

    server.override = small_context
    (row,) = rows()
    row["contexts"][0] = " ".join(f"Bike {number} is blue and has a bell." for number in range(300))
    run = ragtrial.score([row], metrics=CORE, judge="openai:rules")
    assert (run.metrics["faithfulness"].value, run.metrics["context_recall"].value) == (1, 1)
    assert len(server.requests) > 4


@pytest.mark.parametrize(
    ("reply", "status", "message"),
    [
        (error(401, "invalid_api_key"), 2, "refused the key"),
        (Reply([{"error": {"code": 400, "message": "API key not valid."}}], 400), 2, "refused the key"),
        (error(404, "model_not_found"), 2, "has no model 'rules'"),
        (error(429, "insufficient_quota"), 3, "out of credit"),
        (error(400, "invalid_request_error", "Your credit balance is too low"), 3, "out of credit"),
        (error(429, "rate_limit_exceeded", **{"retry-after": "3600"}), 3, "takes no calls for 60 minutes"),
        (error(502, "bad_gateway", **{"retry-after-ms": "1"}), 3, "Every call to 'openai:rules' fails"),
        (error(400, "invalid_request_error", "System role not supported"), 3, "System role not supported"),
        (None, 3, "Can't reach the model"),
    ],
)
def test_trouble_that_every_call_would_meet_stops_the_run_at_once(
    server, cli, jsonl, monkeypatch, reply, status, message
):
    server.override = lambda request: reply
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if reply is None:
            monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        started = time.monotonic()
        done = cli(
            "evaluate",
            jsonl("rows.jsonl", rows(300)),
            "--out",
            "run",
            "--metrics",
            "correctness",
            "--judge",
            "openai:rules",
        )
    assert (done.status, done.text.count("Error:"), message in done.text) == (status, 1, True), done.text
    assert time.monotonic() - started < 10
    assert len(server.requests) < 300


def test_an_endpoint_that_never_answers_stops_the_run(server):
    configure(server, "timeout = 0.1")
    server.override = injecting("hang")
    with pytest.raises(ragtrial.Stopped, match=r"no reply within 0\.1 s"):
        grade(100, judge="team")
    assert len(server.requests) < 100


def test_results_do_not_depend_on_concurrency(server, clean):
    server.latency = 0.05
    assert scores(core(ROWS, concurrency=3)) == clean
    assert server.most_at_once == 3


def test_a_token_given_as_the_user_name_is_a_secret_too(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//hidden-token@") + "/v1")
    server.override = lambda request: error(401, "invalid_api_key", "hidden-token has expired")
    with pytest.raises(ragtrial.InputError, match=r"\*\*\* has expired"):
        ragtrial.score(rows(1), metrics=CORE, judge="openai:rules")


def test_no_secret_reaches_a_file_or_the_terminal(server, cli, jsonl, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hidden/key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: hidden-header")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:hidden-password@") + "/v1")

    def echo(request):
        said = f"{request.headers['x-team']} {request.headers['authorization']} me:hidden-password and sk-hidden/key"
        return error(400, "invalid_request_error", said) if last_row(str(request.body)) else None

    server.override = echo
    done = cli(
        "evaluate", jsonl("rows.jsonl", rows(ROWS)), "--out", "run", "--metrics", CORE, "--judge", "openai:rules"
    )
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert server.requests[0].headers["x-team"] == "hidden-header"
    assert b"me:*** and ***" in written
    for secret in ("sk-hidden", "hidden-header", "hidden-password"):
        assert secret.encode() not in written + done.text.encode()
    basic = server.requests[0].headers["authorization"].split()[1]
    assert basic.encode() not in written
