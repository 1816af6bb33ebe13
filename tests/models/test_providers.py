"""Replies that are particular to one provider, through the real SDK."""

import json
import re
from pathlib import Path

import pytest
from judged_rows import configure, grade, rows
from loopback import Reply
from model_replies import completion, error
from model_rules import reply_to

import ragtrial
from ragtrial.config.models import ModelConfig
from ragtrial.models.endpoint import retry
from ragtrial.models.endpoint.address import address_of, is_openai


@pytest.fixture
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(retry, "pause", lambda seconds=0: seconds and asked.append(seconds))
    return asked


def first_reply(server, reply):
    server.override = lambda request: reply if len(server.requests) == 1 else None


def ollama(context):
    """Counts a token for each digit, word and sign. Of a longer prompt it keeps half the context, and sees no fee."""

    def override(request):
        messages = request.body["messages"]
        tokens = sum(len(re.findall(r"[^\W\d]+|\S", message["content"])) for message in messages)
        if tokens <= context:
            return completion(reply_to(messages), request, prompt_tokens=tokens)
        blind = [message | {"content": message["content"].replace("costs 50", "is", 1)} for message in messages]
        return completion(reply_to(blind), request, prompt_tokens=context - (context - 4) // 2)

    return override


def price_list(lines):
    table = " ".join(f"{n:04}-{n * 7919 % 10**6:06},{n * 104729 % 10**8:08}." for n in range(lines))
    return [
        {
            "input": "What is the fee?",
            "output": "The fee costs 50 euros.",
            "contexts": [f"The fee costs 50 euros. {table}"],
        }
    ]


@pytest.mark.parametrize(
    ("settings", "context"), [('provider = "ollama"', 4096), ("", 4096), ('provider = "ollama"', 3000)]
)
def test_a_table_of_figures_that_ollama_cuts_is_judged_in_windows(server, settings, context):
    configure(server, settings)
    server.override = ollama(context)
    run = ragtrial.score(price_list(260), metrics="faithfulness", judge="team")
    assert run.metrics["faithfulness"].value == 1
    assert server.billed[0]["prompt_tokens"] == context // 2 + 2


def test_prose_that_happens_to_have_the_length_of_a_cut_prompt_is_judged_once(server):
    server.override = lambda request: completion(reply_to(request.body["messages"]), request, prompt_tokens=2050)
    (row,) = rows()
    row["contexts"][0] = "Every bike is blue and has a bell on it. " * 130
    assert ragtrial.score([row], metrics="faithfulness", judge="openai:rules").metrics["faithfulness"].value == 1
    assert len(server.requests) == 1


@pytest.mark.parametrize("ending", ["stop", "length"])
def test_thinking_that_fills_ollamas_context_gives_no_score(server, ending):
    configure(server, 'provider = "ollama"')
    server.override = lambda request: completion(
        reply_to(request.body["messages"]), request, ending, completion_tokens=4000
    )
    score = grade(judge="team").rows[0].scores["correctness"]
    assert (score.status, "OLLAMA_CONTEXT_LENGTH" in score.reason) == ("failed", True)


def test_a_prompt_that_may_be_cut_is_not_trusted_to_a_server_that_counts_nothing(server):
    def uncounted(request):
        reply = ollama(4096)(request)
        del reply.body["usage"]
        return reply

    configure(server, "context_tokens = 4096")
    server.override = uncounted
    assert ragtrial.score(price_list(260), metrics="faithfulness", judge="team").metrics["faithfulness"].value == 1


def test_geminis_delay_is_read_from_the_body(server, pauses):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "22s"}]
    problem = {"code": 429, "message": "You exceeded your current quota. Please retry in 22.9s.", "details": details}
    first_reply(server, Reply([{"error": problem}], 429))
    assert (grade().metrics["correctness"].scored, pauses) == (1, [23])


def test_openrouters_passing_402_is_waited_out(server, pauses):
    problem = {"code": 402, "message": "Not enough credits", "metadata": {"reason": "in_flight_budget_exhausted"}}
    first_reply(server, Reply({"error": problem}, 402, {"retry-after": "7"}))
    assert (grade().metrics["correctness"].scored, pauses) == (1, [7])


def routed(raw):
    return Reply({"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}}, 400)


def test_the_cause_behind_openrouters_error_is_acted_on(server):
    first_reply(server, routed(json.dumps({"error": {"message": "response_format is not supported"}})))
    assert grade().metrics["correctness"].scored == 1
    assert "response_format" not in server.requests[1].body
    server.override = lambda request: routed("The region is closed")
    assert "The region is closed" in grade(2).rows[1].scores["correctness"].reason


def groq(written):
    problem = {"message": "Failed to generate JSON.", "code": "json_validate_failed", "failed_generation": written}
    return Reply({"error": problem}, 400)


CUT_OFFS = [
    groq("max completion tokens reached before generating a valid document"),
    error(400, None, "Could not finish the message because max_tokens or model output limit was reached."),
]


@pytest.mark.parametrize("cut_off", CUT_OFFS)
@pytest.mark.parametrize("cap", [None, 100_000])
def test_a_cut_off_sent_as_an_error_is_counted_and_asked_again_with_more_room(server, cut_off, cap):
    server.override = lambda request: cut_off if request.body.get("max_completion_tokens", 0) < 2000 else None
    run = grade(max_tokens=cap)
    usage = run.summary.setup.usage
    assert (run.metrics["correctness"].scored, usage.calls) == (1, 2)
    assert cap is None or usage.output_tokens > 1024


def test_invalid_json_sent_as_an_error_is_repaired(server):
    first_reply(server, groq("{oops"))
    assert grade().metrics["correctness"].scored == 1
    assert server.requests[1].body["messages"][2]["content"] == "{oops"


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply([{"error": {"message": "Your prepayment credits are depleted."}}], status) for status in (402, 429)),
        error(400, "invalid_request_error", "You have reached your specified API usage limits."),
        *(error(status, "budget_exceeded", "Current cost: 10.2, max: 10") for status in (400, 422, 429)),
    ],
)
def test_an_account_at_its_limit_stops_the_run(server, reply):
    server.override = lambda request: reply if len(server.requests) > 1 else None
    with pytest.raises(ragtrial.Stopped, match="out of credit"):
        grade(30, concurrency=1)
    assert len(server.requests) == 2


V1, DATED = "/openai/v1/chat/completions", "/openai/deployments/rules/chat/completions?api-version=2025-01-01"


@pytest.mark.parametrize(
    ("pasted", "version", "path"),
    [
        ("/", None, V1),
        ("/openai/", None, V1),
        ("/openai/", "2025-01-01", DATED),
        ("/openai/v1/", "2025-01-01", V1),
        (V1, None, V1),
        (DATED, None, DATED),
        ("/openai/deployments/rules", "2025-01-01", DATED),
        ("/openai/responses?api-version=2025-01-01", None, DATED),
        ("/team/openai/?tenant=7", None, f"/team{V1}?tenant=7"),
        ("/openai-east/v2", None, "/openai-east/v2/chat/completions"),
    ],
)
def test_azure_addresses_work_as_they_are_pasted(server, monkeypatch, pasted, version, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + pasted)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    setting = f'api_version = "{version}"' if version else ""
    Path("ragtrial.toml").write_text(f'[models.team]\nmodel = "rules"\nprovider = "azure"\n{setting}')
    grade(judge="team")
    assert [request.path for request in server.requests] == [path]


def test_an_address_of_another_deployment_is_refused(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + DATED)
    with pytest.raises(ragtrial.InputError, match="Give azure:rules"):
        grade(judge="azure:other")


def test_any_providers_whole_url_works(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1/chat/completions?tenant=7")
    grade()
    assert server.requests[0].path == "/v1/chat/completions?tenant=7"


@pytest.mark.parametrize("settings", ["", 'provider = "azure"\napi_version = "2025-01-01"'])
def test_openais_account_headers_go_to_openai_alone(server, monkeypatch, settings):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "AZURE_OPENAI_API_KEY"):
        monkeypatch.setenv(variable, "ours")
    configure(server, settings)
    grade(judge=["team", "openai:other"])
    assert [{"openai-organization", "openai-project"} & request.headers.keys() for request in server.requests] == [
        set()
    ] * 2
    hosts = {"api.openai.com": True, "eu.api.openai.com": True, "api.openai.com.example": False}
    assert {host: is_openai(address_of(f"https://{host}/v1", ModelConfig(model="m"))) for host in hosts} == hosts


@pytest.fixture
def azure(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    server.batches.azure = True
    return server.batches


def test_an_azure_batch_waits_for_its_upload_and_shrinks_to_the_queue(server, azure):
    azure.most_queued = 3
    assert grade(5, judge="azure:rules", batch=True).metrics["correctness"].scored == 5
    assert (azure.sizes, azure.files) == ([3, 2], {})
    assert b"expires_after" in server.requests[0].body
    assert all("output_expires_after" in batch for batch in azure.made.values())


def test_a_full_queue_stops_the_run_and_leaves_no_file(azure):
    azure.most_queued = 0
    with pytest.raises(ragtrial.Stopped, match="no room"):
        grade(2, judge="azure:rules", batch=True)
    assert not azure.files


@pytest.mark.parametrize("refusal", [error(400, "invalidPayload"), error(403, "denied"), error(402, "no_credit")])
def test_a_refused_batch_leaves_no_file(server, refusal):
    respond = server.respond
    server.respond = lambda request: refusal if request.path.endswith("/batches") else respond(request)
    with pytest.raises((ragtrial.InputError, ragtrial.Stopped)):
        grade(batch=True)
    assert (server.requests[0].path, server.batches.files) == ("/v1/files", {})
