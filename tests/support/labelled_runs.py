"""A run to label, whose judge errs in a known way, and its page's server."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path

import ragtrial
from ragtrial.evaluate.annotation.sample import draw_sample
from ragtrial.evaluate.annotation.server import LabellingServer
from ragtrial.evaluate.annotation.store import SavedLabels

JUDGE = "openai:rules"
RIGHT = "It is 5 euros."


def example(n):
    """70% are right. The judge passes those, and the 15% that only negate the reference."""
    output = RIGHT if n % 20 < 14 else "It is not 5 euros." if n % 20 < 17 else "It is 9 euros."
    return {"id": f"r{n}", "input": f"Fee {'ab'[n % 2]}?", "reference": "5 euros", "output": output}


def fee_run(count=100, rows=None, **options):
    rows = rows or [example(n) for n in range(count)]
    return ragtrial.score(rows, "run", **{"metrics": "correctness", "judge": JUDGE} | options)


def saved_labels(name="labels.jsonl"):
    return [json.loads(line) for line in Path("run", name).read_text(encoding="utf-8").splitlines()]


@contextmanager
def serving(count=None, metrics=None):
    with LabellingServer(SavedLabels(draw_sample(Path("run"), count, metrics, seed=1))) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
