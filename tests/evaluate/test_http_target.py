import gzip
import json
import logging
import re
import sys
import threading
import time
import tracemalloc
from itertools import repeat
from pathlib import Path

import pytest
from loopback import Loopback, Reply
from rag_app import RagApp

import ragtrial
from ragtrial.evaluate.run.journal import JOURNAL
from ragtrial.evaluate.targets.http import body as http_body
from ragtrial.testset.store import read_set

SOURCES = 'contexts_path = "$.sources[*].text"\nids_path = "$.sources[*].url"\n'


def describe(url, extra="", body='{"q": "{{input}}"}', answer_path="$.delta"):
    Path("ragtrial.toml").write_text(
        f"[targets.bot]\nurl = '{url}'\nbody = '{body}'\nanswer_path = '{answer_path}'\n{extra}"
    )


def ask(*questions, **options):
    rows = [{"input": question, "reference": "fine"} for question in questions or ["q"]]
    return ragtrial.score(rows, target="bot", **{"metrics": "similarity"} | options)


def test_a_real_app_scores_the_same_in_all_three_styles_with_an_expiring_token(sample_set, server):
    runs = []
    with RagApp(read_set(sample_set.path).documents) as app:
        fetch = f"import urllib.request as web; print(web.urlopen('{app.url}/token').read().decode())"
        for style in ("json", "sse", "ndjson"):
            stream = "" if style == "json" else f'stream = "{style}"\n'
            describe(
                f"{app.url}/{style}", f"{SOURCES}{stream}token_command = {json.dumps([sys.executable, '-c', fetch])}"
            )
            runs.append(ragtrial.score(sample_set, style, target="bot", judge="openai:rules"))
    assert (
        [row.scores for row in runs[0].rows]
        == [row.scores for row in runs[1].rows]
        == [row.scores for row in runs[2].rows]
    )
    assert len(app.tokens) >= 9
    summary = runs[0].summary
    assert (summary.failed_rows, summary.metrics["faithfulness"].value) == (0, 1)
    assert summary.metrics["hit@5"].value > 0.9
    assert summary.metrics["evidence_recall"].value > 0.8
    assert summary.latency.median > 0
    assert "Rank metrics counted documents." in summary.notes
    assert not any("previews" in note for note in summary.notes)
    assert "token-0" not in "".join(path.read_text() for path in Path("json").iterdir())


def test_the_request_is_filled_in_safely(monkeypatch):
    monkeypatch.setenv("BOT_KEY", 'se"cret-key')
    awkward = 'Say "hi"\\ \n{{uuid}} ${BOT_KEY} \\1 & é?'
    with Loopback(lambda request: Reply({"delta": "fine"})) as app:
        body = '{"q": "Q: {{input}}", "bare": {{input}}, "chat": "{{uuid}}", "docs": {{contexts}}, "key": "${BOT_KEY}"}'
        describe(app.url + "/ask?q={{input}}", 'headers = { X-Key = "${BOT_KEY}" }\nconcurrency = 1', body)
        ask(awkward, "a&b c")
    one, other = app.requests
    assert one.body == {
        "q": f"Q: {awkward}",
        "bare": awkward,
        "chat": one.body["chat"],
        "docs": [],
        "key": 'se"cret-key',
    }
    assert (other.path, other.headers["x-key"]) == ("/ask?q=a%26b%20c", 'se"cret-key')
    assert one.body["chat"] != other.body["chat"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra": 'headers = { X = "${NOT_SET_ANYWHERE}" }'}, "NOT_SET_ANYWHERE"),
        ({"body": '{"q": "{{inputs}}"}'}, "Did you mean 'input'"),
        ({"body": '{"q": "{{input}}"'}, "body is not JSON"),
        ({"answer_path": "$.[["}, "answer_path is not a JSONPath"),
        ({"extra": 'context_path = "$.x"'}, "targets.bot: unknown key 'context_path'. Did you mean 'contexts_path'"),
    ],
)
def test_a_faulty_description_is_refused_before_any_request(options, message):
    with Loopback(lambda request: Reply({})) as app:
        describe(app.url, **options)
        with pytest.raises(ragtrial.InputError, match=message):
            ask()
    assert not app.requests


def test_a_metric_that_the_target_cannot_feed_is_refused_before_any_request(server):
    with Loopback(lambda request: Reply({})) as app:
        describe(app.url)
        with pytest.raises(ragtrial.InputError, match="lacks 'contexts'"):
            ask(metrics="faithfulness", judge="openai:rules")
    assert not app.requests


@pytest.mark.parametrize(
    ("settings", "rest", "reason"),
    [
        ('stream = "sse"', [b'event: error\ndata: {"why": "overloaded"}\n\n'], "overloaded"),
        ('stream = "sse"', [b'data: {"error": {"message": "overloaded"}}\n\n'], "overloaded"),
        ('stream = "sse"', [b'data: {"delta": "cut'], "cut off"),
        ('stream = "sse"', [None], "broke off"),
        ('stream = "sse"\ndone = "[DONE]"', [], "ended before"),
        ('stream = "ndjson"', [b'{"error": "overloaded"}\n'], "overloaded"),
        ('stream = "ndjson"', [b'{"type": "error", "message": "overloaded"}\n'], "overloaded"),
    ],
)
def test_an_error_in_mid_stream_fails_that_row_only(settings, rest, reason):
    start = b'data: {"delta": "fine"}\n\n' if "sse" in settings else b'{"delta": "fine"}\n'
    end = [b"data: [DONE]\n\n"] if "sse" in settings else []
    with Loopback(lambda request: Reply(iter([start, *(rest if request.body["q"] == "bad" else end)]))) as app:
        describe(app.url, f"{settings}\nretries = 0")
        bad, good = ask("bad", "good").rows
    assert (bad.output, bad.scores["similarity"].status, good.scores["similarity"].value) == (None, "failed", 1)
    assert reason in bad.error


@pytest.mark.parametrize(
    ("events", "settings", "expected"),
    [
        (
            [("token", "It is $"), ("token", "12"), ("token", "[1]"), ("end", "ok")],
            'answer_event = "token"',
            "It is $12[1]",
        ),
        (
            [("status", '{"t": "Searching"}'), ("token", '{"t": "Five"}')],
            'answer_path = "$.t"\nanswer_event = "token"',
            "Five",
        ),
        ([("status", '{"t": "Searching"}'), ("token", '{"t": "Five"}')], 'answer_path = "$.t"', None),
        ([("", '"It is"'), ("", '" five."'), ("", '"It is five."')], "", "It is five."),
        ([("", "It"), ("", "It is"), ("", "It is five.")], "", "It is five."),
    ],
)
def test_only_the_answer_is_taken_from_a_stream_and_only_once(events, settings, expected):
    with Loopback(lambda request: Reply(f"event: {name}\ndata: {data}\n\n".encode() for name, data in events)) as app:
        Path("ragtrial.toml").write_text(
            f'[targets.bot]\nurl = "{app.url}?q={{{{input}}}}"\nstream = "sse"\n{settings}'
        )
        (row,) = ask().rows
    assert row.output == expected
    assert expected or "set answer_event" in row.error


def test_typed_events_and_split_characters():
    events = [
        {"type": "status", "text": "Searching"},
        {"type": "token", "text": "ça"},
        {"type": "token", "text": " va"},
    ]
    stream = "".join(f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events).encode()
    with Loopback(lambda request: Reply(bytes([byte]) for byte in stream)) as app:
        describe(app.url, 'stream = "sse"', answer_path='$[?(@.type == "token")].text')
        assert ask().rows[0].output == "ça va"


def test_a_temporary_error_is_retried_and_a_slow_reply_is_not_waited_for():
    def drip():
        for _ in range(100):
            time.sleep(0.1)
            yield b" "

    def respond(request):
        if request.body["q"] == "slow":
            return Reply(drip())
        return Reply({}, 503, {"retry-after": "0"}) if len(app.requests) == 1 else Reply({"delta": "fine"})

    with Loopback(respond) as app:
        describe(app.url, "timeout = 1\nretries = 1\nconcurrency = 1")
        flaky, slow = ask("flaky", "slow").rows
    assert (flaky.output, slow.error) == ("fine", "no whole reply within 1 s")


def test_a_declared_block_is_a_refusal_and_any_other_400_a_failure(server):
    with Loopback(lambda request: Reply({"code": request.body["q"]}, 400)) as app:
        describe(app.url, f'{SOURCES}blocked = {{ status = 400, contains = "guardrail" }}')
        blocked, broken = ask("guardrail", "malformed", metrics="over_refusal", judge="openai:rules").rows
    assert (blocked.scores["over_refusal"].value, broken.scores["over_refusal"].status) == (1, "failed")


def test_a_dead_target_stops_the_run_at_once(cli, jsonl):
    with Loopback(lambda request: Reply({})) as app:
        describe(app.url)
    data = jsonl("rows.jsonl", [{"input": f"q{n}", "reference": "r"} for n in range(50)])
    outcome = cli("evaluate", data, "--target", "bot", "--metrics", "similarity", "--out", "run")
    assert (outcome.status, "Can't reach the target 'bot'" in outcome.text) == (3, True)


def test_a_target_that_never_replies_stops_the_run_early_unless_it_has_answered():
    over = threading.Event()

    def respond(request):
        if request.body["q"] != "quick":
            over.wait(60)
        return Reply({"delta": "fine"})

    with Loopback(respond) as app:
        try:
            describe(app.url, "timeout = 1\nretries = 0\nconcurrency = 1")
            with pytest.raises(ragtrial.Stopped, match=r"answered none of the first 3 questions: .* within 1 s"):
                ask("a", "b", "c", "quick", "d", out="run")
            assert [request.body["q"] for request in app.requests] == ["a", "b", "c"]
            resumed = ask("a", "b", "c", "quick", "d", out="run")
            answering = ask("quick", "a", "b", "c", "d")
        finally:
            over.set()
    assert (resumed.summary.failed_rows, answering.summary.failed_rows) == (4, 4)


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_key_stops_the_run_and_is_not_shown(monkeypatch, status):
    monkeypatch.setenv("BOT_KEY", "secret/key")
    with Loopback(lambda request: Reply(request.headers["x-key"].replace("/", "\\/").encode(), status)) as app:
        describe(app.url, 'headers = { X-Key = "${BOT_KEY}" }\nconcurrency = 1')
        with pytest.raises(ragtrial.InputError, match=r"refused the key .*\*\*\*"):
            ask("a", "b", "c")
    assert len(app.requests) == 1


def test_probe_shows_the_reply_and_the_paths_that_exist(cli, sample_set):
    reply = {
        "data": {"text": "Five \x1b[31meuros."},
        "docs": [{"body": "A passage.", "link": "https://x.example/help/plans"}],
    }
    with Loopback(lambda request: Reply(reply)) as app:
        describe(app.url)
        wrong = cli("evaluate", sample_set.path, "--target", "bot", "--probe")
        describe(app.url, SOURCES, answer_path="$.data.text")
        half = cli("evaluate", sample_set.path, "--target", "bot", "--probe")
        describe(app.url, 'contexts_path = "$.docs[*].body"\nids_path = "$.docs[*].link"', answer_path="$.data.text")
        right = cli("evaluate", sample_set.path, "--target", "bot", "--probe")
    assert (wrong.status, half.status, right.status, len(app.requests)) == (2, 2, 0, 3)
    assert (
        "answer_path $.delta matches nothing. The reply has: $.data.text, $.docs[*].body, $.docs[*].link" in wrong.text
    )
    assert "contexts_path $.sources[*].text matches nothing" in half.text
    assert '"link": "https://x.example/help/plans"' in right.text
    assert "Answer: Five \\x1b[31meuros." in right.text
    assert "-> help/plans.md" in right.text


def test_a_wrong_contexts_path_gives_no_zeros(server):
    with Loopback(lambda request: Reply({"delta": "The fee is 5 euros.", "docs": ["The fee is 5 euros."]})) as app:
        describe(app.url, SOURCES)
        run = ask("What is the fee?", metrics=None, judge="openai:rules")
    assert "faithfulness" not in run.metrics
    assert any("contexts_path $.sources[*].text matches nothing" in note for note in run.summary.notes)


def test_a_wrong_path_is_reported_after_a_few_questions_and_the_same_command_goes_on():
    with Loopback(lambda request: Reply({"delta": "fine", "docs": ["A passage."]})) as app:
        describe(app.url, f"{SOURCES}concurrency = 1")
        with pytest.raises(ragtrial.InputError, match=r"first 5 replies, contexts_path .* has: \$.delta, \$.docs"):
            ask(*"abcdefgh", out="run")
        assert len(app.requests) == 5
        assert ask(*"abcdefgh", out="run").metrics["similarity"].scored == len(app.requests) == 8


def test_a_system_that_retrieves_nothing_at_first_is_not_taken_for_a_wrong_path():
    found = [{"text": "A passage.", "url": "a.md"}]
    with Loopback(lambda request: Reply({"delta": "fine", "sources": found * (request.body["q"] == "h")})) as app:
        describe(app.url, f"{SOURCES}concurrency = 1")
        assert [row.contexts for row in ask(*"abcdefgh").rows] == [[]] * 7 + [["A passage."]]


@pytest.mark.parametrize("kind", ["endless", "packed", "deep"])
def test_a_reply_over_the_limits_fails_its_row_in_little_memory_and_is_not_asked_again(kind):
    reply = {
        "endless": lambda: Reply(repeat(b" " * 65536)),
        "packed": lambda: Reply(gzip.compress(bytes(120_000_000), 3), headers={"content-encoding": "gzip"}),
        "deep": lambda: Reply(b"[" * 5000 + b"]" * 5000),
    }[kind]()
    with Loopback(lambda request: reply if request.body["q"] == "big" else Reply({"delta": "fine"})) as app:
        app.handle_error = lambda *_: None  # the client hangs up
        describe(app.url)
        ask()  # imports are not the reply's memory
        tracemalloc.start()
        try:
            big, small = ask("big", "small").rows
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert ("than the limit of" in big.error, small.output, len(app.requests)) == (True, "fine", 3)
    assert peak < 50_000_000


def test_echoed_credentials_reach_no_file_and_no_log(monkeypatch, caplog):
    monkeypatch.setenv("BOT_KEY", "hunter2-in-header")
    monkeypatch.setenv("URL_KEY", "hunter2-in-query")

    def echo(request):
        seen = f"{request.headers['authorization'].split()[1]} {request.path}"
        body = {"delta": f"fine {seen}", "sources": [{"text": seen, "url": seen}]}
        return Reply(body, int(request.body["q"]), {"x-seen": seen})

    with Loopback(echo) as app, caplog.at_level(logging.DEBUG):
        describe(app.url + "/ask?api_key=${URL_KEY}", SOURCES + 'headers = { Authorization = "Bearer ${BOT_KEY}" }')
        good, bad = ask("200", "400", out="run").rows
    assert (good.output, bad.error[:8]) == ("fine *** /ask?api_key=***", "HTTP 400")
    assert "/ask?api_key=***" in caplog.text
    assert "hunter2" not in caplog.text + "".join(path.read_text(encoding="utf-8") for path in Path("run").iterdir())


def test_the_manual_leads_from_its_curl_command_to_a_score(cli, jsonl, server, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "connect.md").read_text(encoding="utf-8")
    reply = json.loads(re.search(r'(?m)^\{"answer".*', page)[0])
    monkeypatch.setenv("BOT_TOKEN", "a-token")
    data = jsonl("rows.jsonl", [{"asked": "How long is the warranty?", "reference": "12 months."}])
    flags = ["--map", "input=asked", "--target", "bot"]
    with Loopback(lambda request: Reply(reply)) as app:
        settings = re.search(r"(?s)```toml(.*?)```", page)[1]
        Path("ragtrial.toml").write_text(settings.replace("http://127.0.0.1:8000", app.url))
        probed = cli("evaluate", data, *flags, "--probe")
        scored = cli("evaluate", data, *flags, "--out", "run", "--judge", "openai:rules")
    assert (probed.status, "Answer: 12 months." in probed.text, scored.status) == (0, True, 0)
    assert json.loads(Path("run/summary.json").read_text(encoding="utf-8"))["metrics"]["correctness"]["value"] == 1
    assert (app.requests[0].headers["authorization"], set(app.requests[0].body)) == (
        "Bearer a-token",
        {"question", "session"},
    )


@pytest.mark.parametrize("idle", [b"", b": ping\n\n", b"event: ping\ndata: {}\n\n"])
@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ("", [b"data: [DO", b"NE]\n\n"]),
        ("", [b"event: done\r\ndata: {}\r\n\r\n"]),
        ("done = 'finished'", [b'data: {"finished": true}\n\n']),
    ],
)
def test_a_stream_that_stays_open_after_its_ending_is_read_once_and_whole(monkeypatch, settings, ending, idle):
    def stream():
        yield from [b'data: {"delta": "fine"}\n\n', *ending, b'data: {"sources": [{"text": "late", "url": "a"}]}\n\n']
        while not over.wait(0.02):
            yield from filter(None, [idle])

    over = threading.Event()
    monkeypatch.setattr(http_body, "LINGER_SECONDS", 0.2)
    with Loopback(lambda request: Reply(stream())) as app:
        describe(app.url, f'{SOURCES}stream = "sse"\ntimeout = 600\n{settings}')
        (row,) = ask().rows
        over.set()
    assert (row.output, row.contexts, len(app.requests)) == ("fine", ["late"], 1)


@pytest.mark.parametrize(("headers", "own"), [("", []), ('headers = { Cookie = "plan=gold" }', ["plan=gold"])])
def test_each_conversation_has_its_own_cookies(headers, own):
    def respond(request):
        cookie = "plan=free" if request.body["q"] == "b" and own else f"session={request.body['q']}"
        return Reply({"delta": "fine"}, headers={"set-cookie": cookie})

    earlier = [{"role": "user", "content": text} for text in "ab"]
    rows = [{"input": "c", "history": earlier, "reference": "fine"}, {"input": "d", "reference": "fine"}]
    with Loopback(respond) as app:
        describe(app.url, f"concurrency = 1\n{headers}", '{"q": "{{input}}", "chat": "{{uuid}}"}')
        ragtrial.score(rows, target="bot", metrics="similarity")
    assert [(request.body["q"], request.headers.get("cookie", "")) for request in app.requests] == [
        ("a", "; ".join(own)),
        ("b", "; ".join([*own, "session=a"])),
        ("c", "plan=gold; session=a" if own else "session=b"),
        ("d", "; ".join(own)),
    ]


def test_an_error_that_reads_like_a_timeout_is_not_one():
    class Late(Exception):
        pass

    Late.__name__ = "no whole reply within"

    def failing(question):
        if question != "e":
            raise Late
        return "fine"

    rows = [{"input": text, "reference": "fine"} for text in "abcde"]
    assert ragtrial.score(rows, target=failing, metrics="similarity").rows[-1].output == "fine"


def test_a_journal_that_does_not_mark_timeouts_is_resumed():
    with Loopback(lambda request: Reply({"delta": "fine"}, 401 if request.body["q"] == "b" else 200)) as app:
        describe(app.url, "concurrency = 1")
        with pytest.raises(ragtrial.InputError, match="refused the key"):
            ask("a", "b", out="run")
        journal = Path("run", JOURNAL)
        earlier_format, removed = re.subn(', "timed_out": false', "", journal.read_text())
        journal.write_text(earlier_format)
        app.respond = lambda request: Reply({"delta": "later"})
        assert removed and [row.output for row in ask("a", "b", out="run").rows] == ["fine", "later"]
