"""Half-price batches: through the real SDK's Batch API, and as files that the user runs."""

import json
from pathlib import Path

import pytest
from judged_rows import CORE, configure, core, grade, rows, scores
from model_faults import injecting, refusing
from model_replies import error

import ragtrial
from ragtrial.models.endpoint.batch.lines import MAX_BYTES, MAX_REQUESTS, RequestLine, split_into_files


def live_calls(server):
    return sum("/chat/" in request.path for request in server.requests)


def interrupt(step, done, total):
    if step == "Waiting for the batch":
        raise KeyboardInterrupt


def test_a_batch_gives_the_same_scores_at_half_the_price_and_fills_the_cache(server):
    configure(server, "input_price = 1\noutput_price = 4")
    estimate = core(6, judge="team", batch=True, dry_run=True).summary.setup.usage
    batched = core(6, judge="team", batch=True)
    assert scores(core(6, judge="team")) == scores(batched)
    assert (server.batches.sizes, live_calls(server)) == ([12], 0)
    direct = core(6, judge="team", cache="other")
    usage = batched.summary.setup.usage
    assert (scores(direct), usage.calls, usage.cached) == (scores(batched), 12, 0)
    assert usage.cost == pytest.approx(direct.summary.setup.usage.cost / 2)
    assert estimate.cost == pytest.approx(usage.cost, rel=0.25)


def test_no_file_is_left_with_the_provider(server):
    server.override = injecting("server_error", lambda text: "fee 1?" in text, times=1)
    grade(3, batch=True)
    assert not server.batches.files


@pytest.mark.parametrize("fault", ["truncated_json", "too_few_verdicts", "server_error", "no_choices"])
def test_an_invalid_result_is_asked_again(server, fault):
    server.override = injecting(fault, lambda text: "fee 2?" in text, times=1)
    assert scores(core(4, batch=True)) == scores(core(4, cache="other"))
    assert server.batches.sizes == [8, 2]


@pytest.mark.parametrize(("fault", "sizes"), [("null", [3, 1]), ("server_error", [3, 1, 1]), ("filtered_prompt", [3])])
def test_a_row_that_keeps_failing_fails_and_is_tried_by_the_next_run(server, fault, sizes):
    server.override = injecting(fault, lambda text: "fee 2?" in text)
    summary = grade(3, batch=True).metrics["correctness"]
    assert (summary.scored, summary.failed, server.batches.sizes) == (2, 1, sizes)
    server.override = None
    assert grade(3, batch=True).metrics["correctness"].scored == 3


def test_what_an_expired_batch_left_is_asked_again(server):
    server.batches.ending = lambda number, lines: ("completed", lines) if number else ("expired", lines[:3])
    assert grade(5, batch=True).metrics["correctness"].scored == 5
    assert (server.batches.sizes, len(server.billed)) == ([5, 2], 5)


def test_a_cancelled_batch_stops_the_run_and_keeps_what_it_finished(server):
    server.batches.ending = lambda number, lines: ("completed", lines) if number else ("cancelled", lines[:3])
    with pytest.raises(ragtrial.Stopped, match="batch_1 was cancelled"):
        grade(5, batch=True)
    assert grade(5, batch=True).metrics["correctness"].scored == 5
    assert server.batches.sizes == [5, 2]


def test_an_interrupted_wait_is_taken_up_again(server):
    server.batches.held = True
    with pytest.raises(KeyboardInterrupt):
        grade(4, batch=True, progress=interrupt)
    server.batches.held = False
    assert grade(6, batch=True).metrics["correctness"].scored == 6
    assert server.batches.sizes == [4, 2]


def test_a_batch_whose_receipt_was_lost_is_found(server):
    def losing_the_receipt(request):
        reply = respond(request)
        return error(502, "bad_gateway") if request.path.endswith("/batches") else reply

    respond, server.respond = server.respond, losing_the_receipt
    with pytest.raises(ragtrial.Stopped, match="no batch is lost"):
        grade(3, batch=True)
    server.respond = respond
    assert grade(3, batch=True).metrics["correctness"].scored == 3
    assert len(server.batches.made) == 1


def test_batches_shrink_to_what_the_account_may_queue(server):
    server.batches.most_queued = 3
    assert grade(10, batch=True).metrics["correctness"].scored == 10
    assert sum(server.batches.sizes) == 10


def test_files_keep_within_the_apis_limits():
    many = [RequestLine("a", None, None, 0, 1)] * (MAX_REQUESTS + 1)
    large = [RequestLine("a", None, None, 0, MAX_BYTES // 2)] * 3
    assert [[len(file) for file in split_into_files(lines)] for lines in (many, large)] == [[50_000, 1], [2, 1]]


def test_each_judge_has_a_batch_of_its_own(server):
    assert grade(3, batch=True, judge=["openai:one", "openai:two"]).metrics["correctness"].scored == 3
    assert server.batches.sizes == [3, 3]


def test_a_refused_parameter_is_learnt_from_a_batch(server):
    server.override = refusing("response_format")
    assert grade(3, batch=True).metrics["correctness"].scored == 3


def test_a_cap_holds_for_batches(server):
    with pytest.raises(ragtrial.Stopped, match="--max-calls 4"):
        grade(6, batch=True, max_calls=4)
    assert grade(6, batch=True).metrics["correctness"].scored == 6
    assert server.batches.sizes == [4, 2]


def test_a_system_under_test_is_not_batched(server):
    run = grade(2, batch=True, target="openai:rules")
    assert (run.metrics["correctness"].failed, live_calls(server)) == (0, 2)


def test_what_takes_no_batch_says_so(server):
    with pytest.raises(ragtrial.InputError, match="model not found"):
        grade(batch=True, judge="openai:absent")
    configure(server, 'provider = "ollama"')
    with pytest.raises(ragtrial.InputError, match="needs OpenAI's Batch API"):
        grade(batch=True, judge="team")
    server.respond = lambda request: error(404, "not_found")
    with pytest.raises(ragtrial.InputError, match="use --batch-files"):
        grade(batch=True)


def run_by_hand(server, name="results.jsonl", write=Path.write_text):
    (requests,) = Path("batch").glob("requests-*.jsonl")
    results = server.batches.run_file(requests.read_text())
    write(Path("batch", name), "".join(json.dumps(line) + "\n" for line in results))
    return len(results)


def test_batch_files_are_run_by_hand_in_rounds(server, cli, jsonl):
    server.override = injecting("truncated_json", lambda text: "fee 2?" in text, times=1)
    command = ["evaluate", jsonl("rows.jsonl", rows(4)), "--metrics", CORE, "--judge", "openai:rules", "--out", "run"]
    for size in (8, 2):
        waiting = cli(*command, "--batch-files", "batch")
        assert (waiting.status, "run this command again" in waiting.text) == (3, True)
        assert run_by_hand(server) == size
    assert (cli(*command, "--batch-files", "batch").status, server.requests) == (0, [])
    assert [path.name for path in Path("batch").iterdir()] == ["results.jsonl"]
    assert (core(4).summary.failed_rows, server.requests) == (0, [])


@pytest.mark.parametrize(
    ("write", "left"),
    [
        (lambda path, text: path.write_text(text, encoding="utf-16", newline="\r\n"), 0),
        (lambda path, text: path.write_text(f"\n{text.rstrip()}", encoding="utf-8-sig"), 0),
        (lambda path, text: next(path.parent.glob("requests-*")).write_text(text), 0),
        (lambda path, text: path.write_text(text[:-40]), 1),
    ],
    ids=["PowerShell", "Notepad", "over the requests", "a runner that was stopped"],
)
def test_result_files_are_read_as_they_get_saved(server, write, left):
    with pytest.raises(ragtrial.Stopped):
        grade(3, batch_files="batch")
    run_by_hand(server, write=write)
    if left:
        with pytest.raises(ragtrial.Stopped):
            grade(3, batch_files="batch")
        assert run_by_hand(server, "rest.jsonl") == left
    assert grade(3, batch_files="batch").metrics["correctness"].scored == 3


def test_a_stray_file_is_named(server, jsonl):
    Path("batch").mkdir()
    jsonl("batch/rows.jsonl", rows(1))
    with pytest.raises(ragtrial.InputError, match=r"rows\.jsonl, line 1, is no batch result"):
        grade(batch_files="batch")
