"""Large runs use every core, and give what one gives. Only a process without threads is copied, so tests start one."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import ragtrial
from ragtrial.evaluate.bulk import import_in_parts
from ragtrial.forking import cores
from ragtrial.tables.load import import_rows

several_cores = pytest.mark.skipif(sys.platform != "linux" or cores() < 2, reason="nothing would be copied")
METRICS = "evidence_recall,mrr,ndcg@3,similarity"


def script(code):
    start = "import os, threading, ragtrial\nfrom ragtrial.forking import forked_map\nhere = os.getpid()\n"
    done = subprocess.run([sys.executable, "-c", start + textwrap.dedent(code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def many_rows(count=600):
    """About 6 MB of them."""
    return [
        {
            "question": f"What is item {n}?",
            "answer": f"Item {n % 9} is a café.",
            "reference": f"Item {n % 4} is a café.",
            "contexts": [f"Item {n % 3} is a café.", f"{'Filler. ' * (720_000 // count)}{n}."],
            "retrieved_ids": [f"d{n % 3}", f"d{n % 250}"],
            "evidence": [{"doc_id": f"d{n % 251}", "start": 0, "end": 17, "quote": f"Item {n % 4} is a café."}],
            "tags": [f"t{n % 3}"],
            "team": n,
        }
        for n in range(count)
    ]


@several_cores
def test_copies_do_the_work_in_order_and_none_is_left():
    printed = script("""
        print(list(forked_map(lambda n: (n * n, os.getpid() == here), range(7))))
        unfinished = forked_map(lambda n: "x" * 2**21, range(9))
        next(unfinished), unfinished.close()
        try:
            os.wait()
        except ChildProcessError:
            print("none is left")
    """)
    assert printed.splitlines() == [str([(n * n, False) for n in range(7)]), "none is left"]


@several_cores
def test_the_work_of_a_copy_that_dies_is_done_here_and_its_errors_are_raised():
    printed = script("""
        print(list(forked_map(lambda n: os._exit(1) if n == 2 and os.getpid() != here else n, range(6))))
        try:
            list(forked_map(lambda n: 1 / n, [2, 1, 0]))
        except ZeroDivisionError as error:
            print(error)
    """)
    assert printed.splitlines() == ["[0, 1, 2, 3, 4, 5]", "division by zero"]


@several_cores
def test_a_copy_runs_none_of_the_users_finalisers_or_signal_handlers():
    printed = script("""
        import gc, signal
        class Garbage:
            def __del__(self):
                os.write(1, b"finalised ")
        def work(n):
            os.kill(os.getpid(), signal.SIGTERM)
            return len([[] for _ in range(300_000)])
        signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"signalled "))
        gc.collect()
        gc.set_threshold(5000)
        garbage = Garbage()
        garbage.itself = garbage
        del garbage
        list(forked_map(work, range(2)))
        gc.collect()
    """)
    assert printed == "finalised"


def test_a_process_with_threads_is_not_copied():
    printed = script("""
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(set(forked_map(lambda _: os.getpid(), range(4))) == {here})
    """)
    assert printed == "True"


@several_cores
def test_all_cores_give_the_run_that_one_gives(jsonl):
    jsonl("rows.jsonl", rows := many_rows(5000))
    Path("rows.json").write_text(json.dumps(rows))
    script(f"""
        ragtrial.score("rows.jsonl", "all", metrics="{METRICS}")
        assert os.times().children_user > 0
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        ragtrial.score("rows.json", "one", metrics="{METRICS}")
    """)
    assert Path("all/rows.jsonl").read_bytes() == Path("one/rows.jsonl").read_bytes()
    ours, plain = (ragtrial.read_run(name).summary.model_dump(exclude={"setup"}) for name in ("all", "one"))
    assert ours == plain
    assert (ours["rows"], len(ours["slices"]["document"])) == (5000, 251)


def test_a_users_metric_runs_in_the_users_process(jsonl):
    jsonl("rows.jsonl", [{"input": f"q{n}", "output": "a"} for n in range(5000)])
    printed = script("""
        seen = []
        ragtrial.score("rows.jsonl", metrics=ragtrial.metric("mrr")(lambda row: seen.append(row.id) or 1))
        print(len(seen))
    """)
    assert printed == "5000"


def test_a_file_read_in_parts_gives_the_same_rows(jsonl):
    path = Path(jsonl("rows.jsonl", [*many_rows(), many_rows()[0] | {"question": "long " * 300_000}]))
    in_parts, whole = import_in_parts(path, ["pattern=team"]), import_rows(path, ["pattern=team"])
    assert (list(in_parts.rows), in_parts.columns) == (whole.rows, whole.columns)


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ({"question": "What is item 0?"}, lambda rows: rows[-1].id == f"{rows[0].id}-2"),
        ({"tags": {"own": "kind"}}, lambda rows: (rows[0].tags, rows[0].user_tags) == ([], ["t0"])),
        ({"team": float("nan")}, lambda rows: rows[-1].team is None),
    ],
)
def test_a_late_row_that_bears_on_others_is_read_with_them(jsonl, late, expected):
    rows = many_rows()
    assert expected(ragtrial.score(jsonl("rows.jsonl", [*rows[:-1], rows[-1] | late]), metrics="mrr").rows)


def test_a_fault_in_a_large_file_is_named_by_its_line(jsonl):
    rows = many_rows()
    rows[543]["question"] = " "
    with pytest.raises(ragtrial.InputError, match=r"rows\.jsonl line 544: 'input' is empty"):
        ragtrial.score(jsonl("rows.jsonl", rows), metrics="mrr")
