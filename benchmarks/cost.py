"""Calls, prompt tokens and time, against the rule-based server with 200 ms of latency. It says nothing of accuracy.

python benchmarks/cost.py ROWS.jsonl DOCS
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ragtrial

CORE = "faithfulness,answer_relevancy,context_precision,context_recall,context_relevancy"
SERVER = Path(__file__).parent.parent / "tests" / "model_server.py"


def measure(rows: str, docs: str, scratch: str) -> None:
    for attempt in ("first run", "second run"):
        wall, cpu = time.perf_counter(), time.process_time()
        run = ragtrial.score(rows, metrics=CORE, judge="openai:rules", cache=scratch)
        usage, count = run.summary.setup.usage, len(run.rows)
        print(
            f"evaluate, {attempt}: {usage.calls / count:.1f} calls and {usage.input_tokens / count:,.0f} prompt tokens "
            f"a row; {time.perf_counter() - wall:.1f} s in all; {(time.process_time() - cpu) / count:.3f} s of CPU a "
            f"row; {run.summary.failed_rows} rows failed"
        )
    wall = time.perf_counter()
    made = ragtrial.synthesize(docs, Path(scratch, "set"), count=50, model="openai:rules", cache=scratch)
    count = len(made.questions)
    print(
        f"synth: {count} of 50 questions; {made.usage.calls / count:.1f} calls and "
        f"{made.usage.input_tokens / count:,.0f} prompt tokens for each; {time.perf_counter() - wall:.1f} s in all"
    )


if __name__ == "__main__":
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, str(SERVER), "--port", str(port), "--latency", "0.2"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        os.environ["OPENAI_BASE_URL"] = server.stdout.readline().strip().partition("=")[2]
        try:
            measure(sys.argv[1], sys.argv[2], folder)
        finally:
            server.terminate()
