"""Questions a minute and rows a second with local models, against one prompt at a time.

python benchmarks/local_speed.py --docs DOCS --rows ROWS.jsonl

The baseline runs the same job on the same prompts as plain transformers would: `generate` or one forward pass for each
prompt, with no shared prefix and no 8-bit weights. Each measurement has a process and an empty cache of its own.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ragtrial
from ragtrial.io.json_lines import read_jsonl

CORE = "faithfulness,answer_relevancy,context_precision,context_recall,context_relevancy"
Job = Callable[[argparse.Namespace, str], list[Any]]


@dataclass
class Measured:
    results: list[Any]
    seconds: float  # without loading
    loading: list[float]  # seconds, for each load of a model
    cpu_seconds: float
    peak_bytes: int


def write(options: argparse.Namespace, scratch: str) -> list[Any]:
    made = ragtrial.synthesize(
        options.docs, Path(scratch, "set"), count=options.count, model=options.model, judge=options.judge, cache=scratch
    )
    return [(question.input, question.reference) for question in made.questions]


def judge(options: argparse.Namespace, scratch: str) -> list[Any]:
    rows = read_jsonl(Path(options.rows))[: options.first]
    run = ragtrial.score(rows, metrics=options.metrics, judge=options.judge, cache=scratch)
    if run.summary.failed_rows:
        sys.exit(f"{run.summary.failed_rows} rows failed, so their speed would say nothing.")
    return [
        [(score.status, score.value and round(score.value, 3)) for score in row.scores.values()] for row in run.rows
    ]


def measure(job: Job, options: argparse.Namespace, batched: bool) -> Measured:
    from ragtrial.models.local import attention_cache, batches, decoder, weights

    load, loading = weights._loaded, []

    @cache
    def timed_load(*arguments: str) -> Any:
        start = time.perf_counter()
        loaded = load(*arguments)
        loading.append(time.perf_counter() - start)
        return loaded

    patch.object(weights, "_loaded", timed_load).start()
    if not batched:
        patch.object(batches, "_BATCH_SIZE", 1).start()
        for module in (attention_cache, decoder):  # a model that can't be batched goes through `generate`
            patch.object(module, "attends_only", return_value=False).start()
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        results = job(options, scratch)
        seconds = time.perf_counter() - start - sum(loading)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measured(results, seconds, loading, time.process_time(), peak)


def compare(job: Job, options: argparse.Namespace, things: str, unit: str, unit_seconds: int) -> None:
    runs = []
    for name, batched in (("batched", True), ("unbatched", False)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            runs.append(run := process.submit(measure, job, options, batched).result())
        print(
            f"{name:<9}  {len(run.results) / run.seconds * unit_seconds:.3g} {things} a {unit}: {len(run.results)} in "
            f"{run.seconds:.1f} s, plus {sum(run.loading):.1f} s for {len(run.loading)} loads of a model; "
            f"{run.cpu_seconds:.0f} s of CPU in all; {run.peak_bytes / 1e9:.1f} GB at most",
            flush=True,
        )
    ours, plain = runs
    gain = len(ours.results) / ours.seconds / (len(plain.results) / plain.seconds)
    same = sum(one == other for one, other in zip(ours.results, plain.results, strict=False))
    print(f"{gain:.2f} times as fast; {same} of {len(ours.results)} {things} are the same\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--docs", help="write verified questions about these documents")
    parser.add_argument("--count", type=int, default=14, help="how many questions")
    parser.add_argument("--model", default="local")
    parser.add_argument("--rows", help="score these recorded answers")
    parser.add_argument("--first", type=int, default=20, help="how many rows")
    parser.add_argument("--metrics", default=CORE)
    parser.add_argument("--judge", default="local")
    given = parser.parse_args()
    if not (given.docs or given.rows):
        parser.error("give --docs, --rows or both")
    if given.rows:
        compare(judge, given, "rows", "second", 1)
    if given.docs:
        compare(write, given, "questions", "minute", 60)
