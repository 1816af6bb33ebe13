"""`ragtrial label`: its server, its spreadsheet and its file. The page itself is in test_pages.py."""

import csv
import json
import signal
import subprocess
import sys
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
from labelled_runs import RIGHT, example, fee_run, saved_labels, serving

import ragtrial
from ragtrial.io.locks import hold_folder

pytestmark = pytest.mark.usefixtures("server")
ASKED = "correctness: Is the answer right, going by the reference? Incomplete but right counts."


def request(url, path="/", body=None, query=None, headers=None):
    address = urlsplit(url)
    connection = HTTPConnection(address.hostname, address.port, timeout=60)
    body = body if body is None or isinstance(body, bytes) else json.dumps(body)
    target = f"{path}?{address.query if query is None else query}"
    connection.request("GET" if body is None else "POST", target, body, headers or {})
    reply = connection.getresponse()
    text = reply.read().decode()
    connection.close()
    return reply.status, text


def drawn():
    return list(json.loads(Path("run/draw.json").read_text())["rows"])


def fill(change, name="sheet.csv", delimiter=","):
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = change(list(csv.DictReader(file)))
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(lines)
    return name


def truthfully(lines):
    return [line | {ASKED: "yes" if line["answer"] == RIGHT else "no"} for line in lines]


def test_the_server_is_local_and_wants_its_token():
    fee_run(10)
    with serving() as running:
        label = {"id": drawn()[0], "answers": {"correctness": "yes"}}
        assert running.socket.getsockname()[0] == "127.0.0.1"
        for path, body in (("/", None), ("/report", None), ("/label", label), ("/correct", {}), ("/done", {})):
            for query in ("", "token=wrong", "token=%C3%A9"):
                assert request(running.url, path, body, query)[0] == 403
        for headers in ({"Host": "other.example"}, {"Origin": "https://other.example"}):
            assert request(running.url, "/label", label, headers=headers)[0] == 403
        assert not Path("run/labels.jsonl").exists()
        assert [request(running.url, path)[0] for path in ("/", "/report", "/rows.jsonl")] == [200, 200, 404]


def test_what_is_no_label_is_refused():
    fee_run(10)
    with serving(3) as running:
        bodies = [
            b"{",
            [],
            {"id": "elsewhere", "answers": {"correctness": "yes"}},
            {"id": drawn()[0], "answers": {"mrr": "yes"}},
            {"id": drawn()[0], "answers": {"correctness": "perhaps"}},
        ]
        assert [request(running.url, "/label", body)[0] for body in bodies] == [400] * 5
        assert request(running.url, "/correct", {}) == (
            400,
            "No label counts yet. Answer the rows in order, from the first.",
        )


def test_the_page_and_the_sheet_are_the_same_whatever_the_judge_said(cli, server):
    def shown():
        cli("label", "run", "--seed", 1, "--out", "sheet.csv", "--overwrite")
        with serving() as running:
            return request(running.url)[1], Path("sheet.csv").read_bytes()

    assert fee_run(20).metrics["correctness"].value == 0.85
    first = shown()
    server.override = lambda _: json.dumps({"reason": "It looks wrong.", "label": "incorrect"})
    assert fee_run(20, judge="openai:harsh", overwrite=True).metrics["correctness"].value == 0
    assert shown() == first


@pytest.mark.parametrize("stop", ["SIGINT", "SIGHUP"])
def test_the_command_serves_until_stopped_and_then_puts_the_labels_in_the_report(stop):
    fee_run(10)
    # A shell has what it runs in the background ignore Ctrl-C.
    start = "from signal import *; signal(SIGINT, default_int_handler); signal(SIGHUP, SIG_DFL)\n"
    start += "from ragtrial.cli.main import main; main()"
    command = [sys.executable, "-c", start, "label", "run", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line.strip() for line in process.stderr if "http://127.0.0.1:" in line)
            assert request(url, "/label", {"id": drawn()[0], "answers": {"correctness": "no"}})[0] == 200
            assert [label["passed"] for label in saved_labels()] == [False]
            process.send_signal(getattr(signal, stop))
            result = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert (process.returncode, result["drawn"], result["labelled"]) == (0, 10, 1)
    assert result["pass_rates"]["correctness"]["judge"]["labels"] == 1
    assert corrected() == {"correctness"}


def answer(running, row_id, **answers):
    assert request(running.url, "/label", {"id": row_id, "answers": answers})[0] == 200
    return request(running.url, "/correct", {})[0]


def corrected():
    return {name for name, metric in ragtrial.read_run("run").metrics.items() if metric.pass_rate.judge}


def test_undoing_all_labels_of_a_metric_takes_its_correction_away():
    fee_run(10, metrics="correctness,over_refusal")
    uncorrected = Path("run/report.html").read_bytes()
    with serving(metrics="correctness,over_refusal") as running:
        first = drawn()[0]
        assert answer(running, first, correctness="yes", over_refusal="yes") == 200
        assert corrected() == {"correctness", "over_refusal"}
        assert (answer(running, first, over_refusal=None), corrected()) == (200, {"correctness"})
    with serving() as running:
        assert (answer(running, first, correctness=None), corrected()) == (400, set())
    assert Path("run/report.html").read_bytes() == uncorrected


def test_an_undone_label_leaves_a_correction_from_another_file_alone(cli, jsonl):
    fee_run(10)
    own = jsonl("own.jsonl", [{"id": f"r{n}", "metric": "correctness", "passed": True} for n in range(10)])
    cli("report", "run", "--labels", own, "--labels-are", "random")
    with serving() as running:
        for said in ("no", None):
            assert answer(running, drawn()[0], correctness=said) == 200
            assert ragtrial.read_run("run").metrics["correctness"].corrected.value == 1


@pytest.mark.parametrize("command", [("report", "run"), ("label", "run", "--apply", "sheet.csv")])
def test_what_a_killed_server_saved_reaches_the_summary_with_the_next_command(cli, command):
    fee_run(10, metrics="correctness,over_refusal")
    with serving(metrics="correctness,over_refusal") as running:
        answer(running, drawn()[0], over_refusal="yes")
        request(running.url, "/label", {"id": drawn()[0], "answers": {"over_refusal": None, "correctness": "no"}})
    cli("label", "run", "--out", "sheet.csv")
    assert corrected() == {"over_refusal"}
    assert (cli(*command).status, corrected()) == (0, {"correctness"})


def test_a_port_in_use_is_bad_input(cli):
    fee_run(10)
    with serving() as running:
        outcome = cli("label", "run", "--port", running.server_address[1])
    assert (outcome.status, "Give another --port" in outcome.text) == (2, True)


def test_a_workbook_goes_out_and_back(cli):
    fee_run(rows=[example(n) | {"id": f"{n:03}", "input": "=1+1"} for n in range(200)])
    assert "ragtrial label run --apply sheet.xlsx" in cli("label", "run", "--seed", 1, "--out", "sheet.xlsx").text
    book = openpyxl.load_workbook("sheet.xlsx")
    header, *lines = book.active.iter_rows()
    assert [cell.value for cell in header] == ["id", "question", "answer", "reference", ASKED, "note", "key"]
    for row_id, question, answer, _, label, _, _ in lines:
        assert (question.value, question.data_type) == ("=1+1", "s")
        row_id.value, label.value = int(row_id.value), answer.value == RIGHT  # as a spreadsheet may store them
    lines[0][5].value = "مشكوك فيه"
    header[4].value = "Correctness : is it right?"
    book.save("sheet.xlsx")
    outcome = cli("label", "run", "--apply", "sheet.xlsx")
    rate = ragtrial.read_run("run").metrics["correctness"].pass_rate
    assert rate.corrected.low < 0.7 < rate.corrected.high < rate.value
    assert (outcome.status, rate.judge.labels, saved_labels()[0]["note"]) == (0, 100, "مشكوك فيه")
    assert f"corrected {rate.corrected.value:.2f}" in outcome.text
    assert cli("label", "run", "--out", "sheet.xlsx").status == 2


def test_an_untouched_sheet_with_earlier_turns_is_not_backed_up(cli):
    history = [{"role": "user", "content": "Is there a fee?"}, {"role": "assistant", "content": "Yes."}]
    rows = [{"input": "How much?", "history": history, "output": RIGHT, "reference": RIGHT}]
    ragtrial.score(rows, "run", metrics="correctness")
    for _ in range(2):
        assert cli("label", "run", "--out", "sheet.csv", "--overwrite").status == 0
    assert [path.name for path in Path().glob("sheet*")] == ["sheet.csv"]


def test_people_can_share_a_sheet_and_a_new_sheet_holds_their_work(cli):
    fee_run()
    cli("label", "run", "--count", 20, "--out", "sheet.csv")
    first = fill(lambda lines: truthfully(lines[:10]) + lines[10:], "first.csv")
    second = fill(lambda lines: (lines[:10] + truthfully(lines[10:]))[::-1], "second.csv", delimiter=";")
    assert "10 of 20 drawn rows are labelled" in cli("label", "run", "--apply", first).text
    assert "20 of 20 drawn rows are labelled" in cli("label", "run", "--apply", second).text
    assert cli("label", "run", "--apply", second).text.startswith("0 labels are new")
    cli("label", "run", "--count", 25, "--out", "more.csv")
    with Path("more.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [bool(line[ASKED]) for line in csv.DictReader(file)] == [True] * 20 + [False] * 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: [*truthfully(lines[:2]), lines[2] | {ASKED: "maybe"}], "row 4 has 'maybe' for correctness"),
        (lambda lines: [*truthfully(lines[:1]), lines[1] | {ASKED: "no", "key": "k1"}], "row 3 has no 'key'"),
        (lambda lines: [lines[0] | {ASKED: "yes"}, lines[0] | {ASKED: "no"}], "row 3 contradicts"),
        (lambda lines: [{"id": line["id"], ASKED: "yes"} for line in lines], "with that column"),
        (lambda lines: [{"key": line["key"], "Right?": "yes"} for line in lines], "names no metric"),
        (lambda lines: lines, "holds no label"),
    ],
)
def test_a_faulty_sheet_changes_nothing(cli, change, message):
    fee_run(10)
    cli("label", "run", "--out", "sheet.csv")
    outcome = cli("label", "run", "--apply", fill(change))
    assert (outcome.status, message in outcome.text, Path("run/labels.jsonl").exists()) == (2, True, False)


def test_cannot_tell_keeps_the_judges_verdict_and_widens_the_interval(cli):
    def corrected_with(sheet):
        outcome = cli("label", "run", "--apply", sheet)
        assert (outcome.status, len(saved_labels())) == (0, 100)
        return outcome.text, ragtrial.read_run("run").metrics["correctness"].corrected

    def giving_up_on_the_hard_rows(lines):
        return [line | {ASKED: "Can’t tell"} if "not" in line["answer"] else line for line in truthfully(lines)]

    fee_run()
    cli("label", "run", "--out", "sheet.csv")
    text, doubtful = corrected_with(fill(giving_up_on_the_hard_rows, "doubtful.csv"))
    _, sure = corrected_with(fill(truthfully))
    assert (doubtful.value, sure.value) == pytest.approx((0.85, 0.7))
    assert (doubtful.low, "15 answers of" in text) == (sure.low, True)


def test_labels_after_rows_that_were_passed_over_wait_for_those(cli):
    fee_run()
    cli("label", "run", "--out", "sheet.csv")
    outcome = cli("label", "run", "--apply", fill(lambda lines: truthfully(lines[50:]), "second.csv"))
    assert (outcome.status, "Not used yet: 50 correctness labels" in outcome.text) == (0, True)
    assert ragtrial.read_run("run").metrics["correctness"].corrected is None
    cli("label", "run", "--apply", fill(lambda lines: truthfully(lines[:50]), "first.csv"))
    assert ragtrial.read_run("run").metrics["correctness"].corrected.value == pytest.approx(0.7)


def test_an_old_copy_of_a_sheet_undoes_nothing_and_a_replaced_answer_is_kept(cli):
    fee_run(10)
    cli("label", "run", "--out", "sheet.csv")
    cli("label", "run", "--apply", fill(lambda lines: [lines[0] | {ASKED: "yes", "note": "first"}]))
    cli("label", "run", "--out", "sheet.csv", "--overwrite")
    mended = fill(lambda lines: [lines[0] | {ASKED: "no", "note": "second"}], "mended.csv")
    assert "1 of them replace a different answer" in cli("label", "run", "--apply", mended).text
    cli("label", "run", "--apply", fill(lambda lines: [lines[0], lines[1] | {ASKED: "yes"}]))
    assert [(label["passed"], label.get("note")) for label in saved_labels()] == [(False, "second"), (True, None)]
    assert [(label["passed"], label["note"]) for label in saved_labels("labels-replaced.jsonl")] == [(True, "first")]


def test_labels_of_other_answers_are_set_aside_until_they_fit_again(cli):
    fee_run(10)
    cli("label", "run", "--out", "sheet.csv")
    cli("label", "run", "--apply", fill(truthfully))
    labels = saved_labels()
    fee_run(rows=[example(n) | {"output": "It is 7 euros."} for n in range(10)], overwrite=True)
    outcome = cli("label", "run", "--apply", "sheet.csv")
    assert (outcome.status, "10 labels are of other answers" in outcome.text) == (2, True)
    assert (saved_labels(), saved_labels("labels-unused.jsonl")) == ([], labels)
    fee_run(10, overwrite=True)
    cli("label", "run", "--out", "again.csv")
    assert (saved_labels(), saved_labels("labels-unused.jsonl")) == (labels, [])


def test_labels_made_against_another_reference_no_longer_correct(cli):
    fee_run(10)
    cli("label", "run", "--out", "sheet.csv")
    cli("label", "run", "--apply", fill(truthfully))
    fee_run(rows=[example(n) | {"reference": "9 euros"} for n in range(10)], overwrite=True)
    assert ("correctness is no longer corrected" in cli("report", "run").text, corrected()) == (True, set())


def test_two_sheets_applied_at_once_take_turns(cli):
    fee_run(10)
    cli("label", "run", "--out", "sheet.csv")
    sheets = [fill(lambda lines: truthfully(lines[:5]), "a.csv"), fill(lambda lines: truthfully(lines[5:]), "b.csv")]
    command = [sys.executable, "-c", "from ragtrial.cli.main import main; main()", "label", "run", "--apply"]
    with ExitStack() as stack, hold_folder(Path("run")):
        both = [
            stack.enter_context(subprocess.Popen([*command, sheet], stdout=subprocess.PIPE, stderr=subprocess.PIPE))
            for sheet in sheets
        ]
        assert all(b"Waiting for another" in process.stderr.readline() for process in both)
        stack.callback(lambda: [process.communicate(timeout=60) for process in both])
    assert ([process.returncode for process in both], len(saved_labels())) == ([0, 0], 10)
    assert ragtrial.read_run("run").metrics["correctness"].pass_rate.judge.labels == 10


def test_few_questions_are_asked_by_default_and_a_choice_is_remembered(cli):
    rows = [example(n) | {"contexts": ["The fee is 5 euros."]} for n in range(4)]
    fee_run(rows=rows, metrics=None, gates="over_refusal<=0.1")

    def asked(*flags):
        return json.loads(cli("label", "run", "--out", "sheet.csv", "--overwrite", "--json", *flags).text)["metrics"]

    assert asked() == ["fully_faithful", "correctness", "over_refusal"]
    assert asked("--metrics", "context_recall, faithfulness") == asked() == ["context_recall", "faithfulness"]
    assert "at least 90% of what the answer claims" in Path("sheet.csv").read_text(encoding="utf-8")
    assert "Did you mean 'correctness'" in cli("label", "run", "--metrics", "corectness").text
