"""Traced questions and exported scores, through the real SDK to a receiver on loopback."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import Loopback, Reply
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest, ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider

import ragtrial

ROWS = [{"id": name, "input": f"private {name}?", "reference": "secret words"} for name in ("good", "bad", "broken")]
ANSWERS = {"private good?": Reply(b"secret words"), "private bad?": Reply(b"nonsense")}
RECORDED = {"input": "q", "output": "a", "reference": "a"}


class Receiver(Loopback):
    def __init__(self, status=lambda request: 200):
        super().__init__(lambda request: Reply(b"", status(request), {"content-type": "application/x-protobuf"}))

    def _got(self, path, kind):
        return [kind.FromString(request.body) for request in self.requests if request.path == path]

    def events(self):
        sent = [part for request in self._got("/v1/logs", ExportLogsServiceRequest) for part in request.resource_logs]
        return [record for part in sent for scope in part.scope_logs for record in scope.log_records]

    def spans(self):
        sent = [part for each in self._got("/v1/traces", ExportTraceServiceRequest) for part in each.resource_spans]
        return [span for part in sent for scope in part.scope_spans for span in scope.spans]


def attributes(record):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in record.attributes}


def ids(record):
    return record.trace_id.hex(), record.span_id.hex()


@pytest.fixture
def bot():
    with Loopback(lambda request: ANSWERS.get(request.body, Reply({}, 400))) as app:
        Path("ragtrial.toml").write_text(f"[targets.bot]\nurl = '{app.url}'\nbody = '{{{{input}}}}'")
        yield app


def ask(out=None, target="bot", **options):
    return ragtrial.score(ROWS, out, target=target, metrics="similarity", thresholds={"similarity": 0.5}, **options)


def test_nothing_is_traced_or_sent_unless_asked(bot, monkeypatch):
    with Receiver() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        assert [row.trace_id for row in ask().rows] == [None] * 3
        assert not any("traceparent" in request.headers for request in bot.requests)
        ask(trace=True)
        ask(otlp=receiver.url, dry_run=True)
    assert not receiver.requests


def test_each_row_keeps_the_trace_that_its_question_was_sent_with(bot):
    rows = ask("run", trace=True).rows
    sent = {request.body: request.headers["traceparent"] for request in bot.requests}
    assert sent == {row.input: f"00-{row.trace_id}-{row.span_id}-01" for row in rows}
    assert all(re.fullmatch(r"00-[0-9a-f]{32}-[0-9a-f]{16}-01", header) for header in sent.values())
    assert len({row.trace_id for row in rows}) == 3
    assert all(row.trace_id in Path("run/rows.jsonl").read_text() for row in rows)


def test_a_bad_score_leads_to_its_trace_and_a_failure_has_no_value(bot):
    with Receiver() as receiver:
        run = ask(otlp=receiver.url)
    assert [ids(event) for event in receiver.events()] == [(row.trace_id, row.span_id) for row in run.rows]
    assert {event.event_name for event in receiver.events()} == {"gen_ai.evaluation.result"}
    good, bad, broken = map(attributes, receiver.events())
    assert good.items() >= {("gen_ai.evaluation.name", "similarity"), ("gen_ai.evaluation.score.value", 1.0)}
    assert bad.items() >= {("gen_ai.evaluation.score.label", "fail"), ("ragtrial.row.id", "bad")}
    assert (broken["error.type"], "gen_ai.evaluation.score.value" in broken) == ("target_failed", False)
    errors = {ids(span): span.status.code == span.status.STATUS_CODE_ERROR for span in receiver.spans()}
    assert errors == {(row.trace_id, row.span_id): row.id == "broken" for row in run.rows}
    assert not any(re.search(b"private|secret|nonsense", request.body) for request in receiver.requests)
    assert f"3 scores were sent to {receiver.url}." in run.summary.notes


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_a_functions_own_spans_join_the_questions_trace(kind):
    tracer, spans = TracerProvider(shutdown_on_exit=False).get_tracer("app"), {}

    def answer(question):
        with tracer.start_as_current_span("retrieve") as spans[question]:
            return "words"

    async def later(question):
        return answer(question)

    rows = ask(target=answer if kind == "sync" else later, trace=True, concurrency=3).rows
    parents = {asked: (f"{span.parent.trace_id:032x}", f"{span.parent.span_id:016x}") for asked, span in spans.items()}
    assert parents == {row.input: (row.trace_id, row.span_id) for row in rows}


def test_a_receiver_that_takes_no_logs_gets_the_scores_on_spans(bot):
    with Receiver(lambda request: 404 if request.path == "/v1/logs" else 200) as receiver:
        run = ask(otlp=f"{receiver.url}/v1/traces")
    spans = [span for span in receiver.spans() if span.name == "evaluate"]
    assert [(span.trace_id.hex(), span.parent_span_id.hex()) for span in spans] == [
        (row.trace_id, row.span_id) for row in run.rows
    ]
    assert [attributes(span.events[0]).get("gen_ai.evaluation.score.value") for span in spans] == [1, 0, None]
    assert any("as it takes no logs" in note for note in run.summary.notes)


def test_a_receiver_that_fails_later_costs_no_result_and_the_scores_can_be_sent_again(bot, cli):
    with Receiver(lambda request: 400 if request.body else 200) as failing, Receiver() as working:
        run = ask("run", otlp=failing.url, max_failed=0.5)
        again = cli("evaluate", "run", "--out", "again", "--metrics", "similarity", "--otlp", working.url)
    assert any(note.startswith("Not all scores reached") for note in run.summary.notes)
    assert [ids(event) for event in working.events()] == [(row.trace_id, row.span_id) for row in run.rows]
    assert (len(bot.requests), "3 scores were sent" in again.text) == (3, True)


def test_many_scores_go_in_batches_and_rows_without_a_trace_are_counted():
    rows = [RECORDED | {"id": str(number), "trace_id": f"{number:032x}"} for number in range(1, 600)]
    with Receiver() as receiver:
        run = ragtrial.score([*rows, RECORDED | {"trace_id": "req-7"}], metrics="similarity", otlp=receiver.url)
    assert [event.trace_id.hex() for event in receiver.events()] == [*(row["trace_id"] for row in rows), ""]
    assert sum(bool(request.body) for request in receiver.requests) == 2
    assert any("no trace_id" in note for note in run.summary.notes)


def test_a_refused_key_stops_the_run_before_any_question_and_is_not_shown(bot, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20hunter2hunter2")
    with Receiver(lambda request: 401) as receiver, pytest.raises(ragtrial.InputError, match="401") as refusal:
        ask(otlp=receiver.url)
    assert receiver.requests[0].headers["authorization"] == "Bearer hunter2hunter2"
    assert "hunter2" not in f"{refusal.value}{caplog.text}"
    assert not bot.requests


def test_an_opentelemetry_without_the_http_exporter_is_bad_input(jsonl):
    code = "import sys; sys.modules['opentelemetry.exporter.otlp.proto.http'] = None; "
    code += "from ragtrial.cli.main import main; main()"
    with Receiver() as receiver:
        flags = ["--metrics", "similarity", "--out", "run", "--otlp", receiver.url]
        command = [sys.executable, "-c", code, "evaluate", jsonl("rows.jsonl", [RECORDED]), *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, ".[otel]" in done.stderr) == (2, True)


def test_a_dead_receiver_or_a_faulty_address_stops_the_run_before_any_question(bot):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        for faulty in (address, f"http://me:key@{address}", f"grpc://{address}"):
            with pytest.raises(ragtrial.InputError, match="--otlp needs the address"):
                ask(otlp=faulty)
        with pytest.raises(ragtrial.InputError, match="Can't send to the OTLP receiver"):
            ask(otlp=f"http://{address}")
    assert not bot.requests


def test_a_receiver_that_refuses_empty_requests_and_has_no_logs_route_gets_the_scores(bot):
    def like_mlflow(request):
        return 404 if request.path == "/v1/logs" else 200 if request.body else 400

    with Receiver(like_mlflow) as receiver:
        run = ask(otlp=receiver.url)
    assert sum(len(span.events) for span in receiver.spans()) == 3
    assert any("3 scores were sent" in note for note in run.summary.notes)


def test_scores_that_the_receiver_rejects_are_not_reported_as_sent(bot):
    partial = ExportLogsServiceResponse(partial_success={"rejected_log_records": 2, "error_message": "over quota"})
    with Loopback(lambda request: Reply(partial.SerializeToString() if "logs" in request.path else b"")) as receiver:
        notes = " ".join(ask(otlp=receiver.url).summary.notes)
    assert ("Not all scores reached" in notes, "over quota" in notes, "were sent" in notes) == (True, True, False)
