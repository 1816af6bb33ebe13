"""Ctrl-C while the system under test hangs, in a real process."""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from loopback import Loopback, Reply

from ragtrial.evaluate.run.store import JOURNAL

APP = """
import asyncio, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

def plain(question):
    if question == "hang":
        Path("hung").touch()
        time.sleep(60)
    return "fine"

async def blocking(question):
    return plain(question)

async def in_a_thread(question):
    return await asyncio.to_thread(plain, question)

def in_a_pool(question):
    with ThreadPoolExecutor() as pool:
        return pool.submit(plain, question).result()
"""


@pytest.fixture
def bot():
    over = threading.Event()

    def respond(request):
        if request.body == "hang":
            Path("hung").touch()
            over.wait(60)
        return Reply(b"fine")

    with Loopback(respond) as app:
        app.handle_error = lambda *_: None  # the client is gone by the time of the reply
        Path("ragtrial.toml").write_text(f"[targets.bot]\nurl = '{app.url}'\nbody = '{{{{input}}}}'")
        yield
        over.set()


def answers_kept():
    journal = Path("run", JOURNAL)
    lines = journal.read_text().split("\n")[1:-1] if journal.exists() else []
    return [json.loads(line)["response"]["output"] for line in lines]


@pytest.mark.parametrize(
    ("target", "concurrency"),
    [("bot", 2), ("python:app:blocking", 1), ("python:app:in_a_thread", 1), ("python:app:in_a_pool", 2)],
)
def test_a_second_ctrl_c_ends_the_run_at_once_and_keeps_its_answers(bot, jsonl, target, concurrency):
    Path("app.py").write_text(APP)
    jsonl("rows.jsonl", [{"input": question, "reference": "fine"} for question in ("quick", "hang")])
    # A shell has what it runs in the background ignore Ctrl-C.
    start = "import signal; signal.signal(2, signal.default_int_handler); from ragtrial.cli.main import main; main()"
    flags = f"--target {target} --concurrency {concurrency} --metrics similarity --out run".split()
    command = [sys.executable, "-c", start, "evaluate", "rows.jsonl", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while process.poll() is None and not (Path("hung").exists() and answers_kept()):
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=5)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in said, answers_kept()) == (3, False, ["fine"])
    assert "Interrupted. Finished work is kept" in said
