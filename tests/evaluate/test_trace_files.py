"""OpenInference spans, recorded with the real SDK, as rows."""

import base64
import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import ragtrial
from ragtrial.traces.rows import read_traces

FEE = "A replacement key costs 15 €."


def documents(texts, prefix="retrieval.documents"):
    return {
        f"{prefix}.{number}.document.{name}": value
        for number, text in enumerate(texts)
        for name, value in {"content": text, "metadata": json.dumps({"source": f"{len(text)}.md"})}.items()
    }


class Traffic:
    def __init__(self):
        self._store, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self._store))
        self.tracer = provider.get_tracer("app")

    def span(self, kind, asked=None, said=None, more=()):
        given = {"openinference.span.kind": kind, "input.value": asked, "output.value": said, **dict(more)}
        return self.tracer.start_as_current_span(kind, attributes={k: v for k, v in given.items() if v is not None})

    def step(self, *arguments, **options):
        with self.span(*arguments, **options):
            pass

    def request(self, asked="What does a key cost?", said=FEE, passages=(FEE,)):
        with self.span("CHAIN", asked, said) as chain:
            self.step("RETRIEVER", "rewritten query", more=documents(passages))
        return chain.get_span_context()

    def export(self, spans=slice(None), **options):
        """As protobuf's own tools write it, with ids in base64."""
        return json.dumps(MessageToDict(encode_spans(self._store.get_finished_spans()[spans]), **options))

    def otlp(self, spans=slice(None)):
        export = self.export(spans, use_integers_for_enums=True)
        return re.sub(r'(?<=Id": ")[^"]+', lambda found: base64.b64decode(found[0]).hex(), export)

    def read(self, text=None, encoding="utf-8"):
        Path("traces.json").write_text(self.otlp() if text is None else text, encoding=encoding)
        return read_traces(Path("traces.json"))


@pytest.fixture
def traffic():
    return Traffic()


def test_recorded_traffic_is_scored_and_each_row_names_its_trace(traffic, server, cli):
    sound, invented = traffic.request(), traffic.request(said="Zebras migrate every winter.")
    Path("traces.json").write_text(traffic.otlp())
    assert cli("evaluate", "traces.json", "--judge", "openai:rules", "--out", "run").status == 0
    rows = [json.loads(line) for line in Path("run/rows.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [(row["trace_id"], row["span_id"], row["scores"]["faithfulness"]["value"]) for row in rows] == [
        (f"{span.trace_id:032x}", f"{span.span_id:016x}", value) for span, value in ((sound, 1), (invented, 0))
    ]
    assert (rows[0]["input"], rows[0]["contexts"], rows[0]["retrieved_ids"]) == (
        "What does a key cost?",
        [FEE],
        ["29.md"],
    )


def test_every_way_of_writing_the_file_gives_the_same_rows(traffic):
    traffic.request()
    traffic.request("And a helmet?")
    whole, parts = traffic.otlp(), [traffic.otlp(slice(n, n + 1)) for n in (3, 0, 2, 1, 1)]
    indented = json.dumps(json.loads(whole), indent=2, ensure_ascii=False)
    forms = [
        traffic.export(),
        traffic.export(preserving_proto_field_name=True),
        indented,
        "\r\n".join(['{"resourceLogs": []}', *parts, ""]),
        f"[{','.join(parts)}]",
        whole.replace("resourceSpans", "batches").replace("scopeSpans", "instrumentationLibrarySpans"),
    ]
    expected = traffic.read()
    assert [row.input for row in expected[0]] == ["What does a key cost?", "And a helmet?"]
    assert [traffic.read(form) for form in forms] == [expected] * len(forms)
    assert traffic.read(indented, "utf-16") == traffic.read(indented, "utf-8-sig") == expected


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"question": "Why?", "chat_history": ["Hello"]}, {"answer": "Because.", "context": []}),
        ({"kwargs": {"query": "Why?"}}, {"response": "Because."}),
        (
            {"messages": [["user", "Hi"], ["ai", "Hello"], ["user", "Why?"]]},
            {"role": "assistant", "content": "Because."},
        ),
        (
            [{"type": "human", "data": {"content": "Why?"}}],
            {"messages": [{"type": "ai", "content": [{"text": "Be"}, {"text": "cause."}]}]},
        ),
    ],
)
def test_the_question_and_answer_are_found_in_a_frameworks_json(traffic, asked, said):
    traffic.request(json.dumps(asked), json.dumps(said))
    (row,), _ = traffic.read()
    assert (row.input, row.output) == ("Why?", "Because.")


def test_passages_keep_their_order_past_ten_and_a_reranker_has_the_last_word(traffic):
    passages = [f"Passage {number}" for number in range(12)]
    traffic.request(passages=passages)
    with traffic.span("CHAIN", "q", "a"):
        traffic.step("RETRIEVER", more=documents(passages))
        traffic.step("RERANKER", more=documents(passages[7:5:-1], "reranker.output_documents"))
    assert [row.contexts for row in traffic.read()[0]] == [passages, ["Passage 7", "Passage 6"]]


def test_without_a_chain_the_last_model_call_answers_and_no_guardrail_does(traffic):
    def call(text):
        return {"llm.output_messages.0.message.role": "assistant", "llm.output_messages.0.message.content": text}

    with traffic.tracer.start_as_current_span("POST /ask"):
        traffic.step("LLM", more=call("a better query"))
        traffic.step("RETRIEVER", "What does a key cost?", more=documents([FEE]))
        traffic.step("LLM", more=call("15 €."))
        with traffic.span("GUARDRAIL"):
            traffic.step("LLM", more=call("safe"))
    (row,), _ = traffic.read()
    assert (row.input, row.output) == ("What does a key cost?", "15 €.")


def test_a_streamed_answer_is_taken_from_the_innermost_model_call(traffic):
    with traffic.span("CHAIN", "q", "<generator object>"):
        traffic.step("LLM", said="a better query")
        with traffic.span("LLM"):
            traffic.step("LLM", said=FEE)
    assert [row.output for row in traffic.read()[0]] == [FEE]


def test_a_batch_jobs_trace_gives_a_row_for_each_chain(traffic):
    with traffic.tracer.start_as_current_span("nightly"):
        traffic.request("One?")
        traffic.request("Two?")
    one, two = traffic.read()[0]
    assert (one.input, two.input, one.trace_id == two.trace_id, one.id == two.id) == ("One?", "Two?", True, False)


def test_a_request_that_failed_is_a_failed_row(traffic, server):
    traffic.request()
    with suppress(TimeoutError), traffic.span("CHAIN", "And a helmet?"):
        raise TimeoutError("the index is down")
    traffic.read()
    _, broken = ragtrial.score("traces.json", metrics="faithfulness", judge="openai:rules").rows
    assert (broken.error, broken.scores["faithfulness"].status) == ("TimeoutError: the index is down", "failed")


def test_what_cannot_be_scored_fairly_is_left_out_and_counted(traffic):
    traffic.request()
    traffic.request(passages=[f"Passage {number}" for number in range(70)])  # over the SDK's 128 attributes
    traffic.request(said="__REDACTED__")
    traffic.step("CHAIN", "Name this chat.", "Keys")
    traffic.step("EMBEDDING")
    rows, notes = traffic.read(f"{traffic.otlp()}\n{traffic.otlp()[:200]}")
    reasons = ["cut off", "COUNT_LIMIT", "no answer", "no retrieval step", "no question"]
    assert len(rows) == 1
    assert all(reason in note for reason, note in zip(reasons, notes, strict=True))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-20], "line 1 is not valid JSON"),
        (lambda text: f"{text}\n{text[:-20]}\n{text}\n", "line 2 is not valid JSON"),
        (lambda text: '{"resourceSpans": [\n{},\n{},\n]}', "line 4 is not valid JSON .a comma after the last item"),
        (lambda text: text.replace("spanId", "id"), "line 1 is not OTLP JSON .a span lacks 'spanId'"),
        (lambda text: text.replace('traceId": "', 'traceId": "x'), "no id of 32 hex digits"),
        (lambda text: '{"resourceSpans": [7]}', "not OTLP JSON"),
        (lambda text: '{"resourceSpans": ' + "[" * 100_000, "nested deeper"),
        (lambda text: re.sub("openinference|retrieval", "other", text), "has no OpenInference spans"),
        (lambda text: text.replace("input.value", "hidden"), "nothing to score.*no question was recorded"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(traffic, spoil, message):
    traffic.request()
    with pytest.raises(ragtrial.InputError, match=message):
        traffic.read(spoil(traffic.otlp()))


def test_a_follow_up_is_scored_with_its_conversation(traffic, server):
    turns = [["user", "What does a lock cost?"], ["ai", "9 €."], ["user", "And that other thing?"]]
    traffic.request(json.dumps({"messages": turns}))
    traffic.request(json.dumps({"question": "And that other thing?", "chat_history": turns[:2]}))
    traffic.request(json.dumps({"messages": [["ai", "Hello"], ["user", "What does a key cost?"]], "history": []}))
    traffic.read()
    metrics = ["faithfulness", "answer_relevancy", "context_precision"]
    run = ragtrial.score("traces.json", metrics=metrics, judge="openai:rules")
    assert [run.metrics[name].scored for name in metrics] == [3, 3, 3]
    earlier = ["User: What does a lock cost?", "Assistant: 9 €."]
    assert [list(map(str, row.history)) for row in run.rows[:2]] == [earlier, earlier]
