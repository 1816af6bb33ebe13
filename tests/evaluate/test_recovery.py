"""Ctrl-C, kill -9, a full disk, a damaged cache and a shared cache lose no finished work."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from judged_rows import core, grade, rows, scores

import ragtrial
from ragtrial.io.files import write_text

ROWS, AT_A_TIME = 40, 4


@pytest.fixture
def start(server, jsonl):
    """Starts `ragtrial evaluate` in a process of its own."""
    started = []
    jsonl("rows.jsonl", rows(ROWS))

    def run(out="run", first="pass"):
        code = f"import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n{first}\n"
        code += "from ragtrial.cli.main import main\nmain()"
        flags = f"--out {out} --metrics correctness --judge openai:rules --concurrency {AT_A_TIME}".split()
        command = [sys.executable, "-c", code, "evaluate", "rows.jsonl", *flags]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def resume():
    run = ragtrial.score("rows.jsonl", "run", metrics="correctness", judge="openai:rules")
    assert run.metrics["correctness"].scored == ROWS


def signal_midway(server, process, number):
    once = threading.Lock()

    def override(request):
        if len(server.requests) >= ROWS // 2 and once.acquire(blocking=False):
            process.send_signal(number)

    server.latency, server.override = 0.02, override
    text = process.communicate(timeout=120)[0]
    assert ROWS // 2 <= len(server.requests) < ROWS, text
    return text


def test_after_kill_9_only_the_calls_in_flight_are_repeated(server, start):
    signal_midway(server, start(), signal.SIGKILL)
    resume()
    assert len(server.requests) <= ROWS + AT_A_TIME


def test_no_call_starts_while_a_reply_waits_to_be_stored(server):
    stored, unstored = {}, []

    def slowly(step, done, total):
        time.sleep(0.02)
        unstored.append(len(server.requests) - sum(stored.values()))
        stored[step] = done

    core(10, concurrency=AT_A_TIME, progress=slowly)
    assert max(unstored) <= AT_A_TIME


def test_ctrl_c_keeps_even_the_calls_in_flight(server, start):
    text = signal_midway(server, process := start(), signal.SIGINT)
    assert (process.returncode, "Interrupted" in text, "Traceback" in text) == (3, True, False)
    resume()
    assert len(server.requests) == ROWS


def test_a_full_disk_stops_the_spending(server, start):
    full = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))"
    text = (process := start(first=full)).communicate(timeout=120)[0]
    assert (process.returncode, "Make room on the disk" in text) == (3, True), text
    assert AT_A_TIME < len(server.requests) < ROWS
    resume()
    assert len(server.requests) <= ROWS + AT_A_TIME


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    write_text(file := tmp_path / "out" / "summary.json", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(ragtrial.InputError, match="make room"):
            write_text(file, "new" * 1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in file.parent.iterdir()] == ["old"]


def test_two_processes_share_a_new_cache(server, start):
    server.latency = 0.02
    for process in [start("one"), start("two")]:
        text = process.communicate(timeout=120)[0]
        assert process.returncode == 0, text
    assert Path("one/rows.jsonl").read_text() == Path("two/rows.jsonl").read_text()
    asked = len(server.requests)
    resume()
    assert len(server.requests) == asked


def test_a_damaged_cache_entry_is_asked_again(server):
    clean, file = scores(grade(3)), Path(".cache/calls.sqlite")
    with closing(sqlite3.connect(file)) as database, database:
        first = "SELECT min(key) FROM results WHERE key NOT LIKE 'served:%'"
        database.execute(f"UPDATE results SET value = CAST('{{}}' AS BLOB) WHERE key = ({first})")
    assert (scores(grade(3)), len(server.requests)) == (clean, 4)


@pytest.mark.parametrize("damage", [lambda content: content[:5000], lambda content: b"not a database" * 100])
def test_a_damaged_cache_file_is_named_before_any_call(server, damage):
    grade(3)
    file = Path(".cache/calls.sqlite")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(ragtrial.InputError, match=r"calls\.sqlite is damaged"):
        grade(4)
    assert len(server.requests) == 3


def test_a_cache_that_cannot_be_used_is_found_before_any_call(server):
    Path("file").touch()
    Path("newer").mkdir()
    with closing(sqlite3.connect("newer/calls.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    for folder, message in {"file": "Give another folder", "newer": "newer release"}.items():
        with pytest.raises(ragtrial.InputError, match=message):
            grade(cache=folder)
    assert not server.requests
