"""Time and peak memory of whole commands on many recorded rows, with the metrics that need no model.

    python benchmarks/run_scale.py [--rows 10000 100000] [--ids-only] [--repeats 3] [--keep FOLDER]

Each row has five passages of about 700 characters with their ids, gold evidence, tags and an answer of a few
sentences. There is a document for every ten rows. Every passage is different, so no cache of text helps. The
evidence is missed in a fifth of the rows, and in another fifth it comes back with other spacing and case.
With --ids-only the rows have no passages or evidence, and so no evidence_recall. Memory is sampled each second.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from ragtrial.corpora import sample_folder
from ragtrial.text.words import words

METRICS = "hit@5,recall@5,precision@1,mrr,map,ndcg@5,similarity,conciseness"
PASSAGES, SENTENCES_IN_PASSAGE = 5, 7


def sentence_pool(chance: random.Random) -> list[str]:
    """Words as frequent as in the sample corpus, with some figures, emphasis and typographic marks."""
    vocabulary = [word for path in sorted(sample_folder().rglob("*.md")) for word in words(path.read_text("utf-8"))]
    endings = ["."] * 16 + [" for 12.50 euros.", ", the rider’s “choice”.", " (see **Billing**).", " – in Zürich."]
    return [
        " ".join(chance.choices(vocabulary, k=chance.randint(10, 26))).capitalize() + chance.choice(endings)
        for _ in range(50_000)
    ]


def recorded_rows(count: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(0)
    pool = sentence_pool(chance)
    documents = [f"help/section-{number % 40}/article-{number}.md" for number in range(max(count // 10, PASSAGES + 1))]
    for number in range(count):
        gold, *retrieved = chance.sample(documents, PASSAGES + 1)
        passages = [chance.choices(pool, k=SENTENCES_IN_PASSAGE) for _ in retrieved]
        quote = chance.choice(pool)
        if found := chance.random() < 0.8:
            kept = quote if chance.random() < 0.75 else quote.lower().replace(" ", "\n", 3)
            rank = min(int(chance.expovariate(1)), PASSAGES - 1)
            retrieved[rank], passages[rank][chance.randrange(SENTENCES_IN_PASSAGE)] = gold, kept
        yield {
            "id": f"q{number}",
            "input": chance.choice(pool)[:-1] + "?",
            "reference": quote,
            "pattern": chance.choice(["factual", "conditional", "constrained", "multi_hop"]),
            "evidence": [{"doc_id": gold, "start": 0, "end": len(quote), "quote": quote}],
            "relevant_ids": [gold],
            "tags": [f"team-{chance.randrange(12)}", f"topic-{chance.randrange(200)}"],
            "output": " ".join([quote] * found + chance.choices(pool, k=2)),
            "contexts": [" ".join(passage) for passage in passages],
            "retrieved_ids": retrieved,
            "latency": round(chance.lognormvariate(0, 0.5), 3),
        }


def memory_of(command: psutil.Popen) -> int:
    """Of all its processes, with the pages that they share counted once."""
    with suppress(psutil.Error):
        uses = [process.memory_full_info() for process in (command, *command.children())]
        return sum(getattr(use, "pss", use.rss) for use in uses)
    return 0


def measure(name: str, *arguments: str | Path) -> None:
    started, before, peak = time.perf_counter(), os.times(), 0
    command = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        peak = max(peak, memory_of(command))
        with suppress(psutil.TimeoutExpired):
            command.wait(1)
    if command.returncode:
        raise SystemExit(f"{name} failed")
    seconds, after = time.perf_counter() - started, os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"  {name:<10}{seconds:7.1f} s {processor:7.1f} s of CPU {peak / 2**20:6.0f} MB at most", flush=True)


def benchmark(count: int, folder: Path, ids_only: bool, repeats: int) -> None:
    data, run = folder / f"rows-{count}.jsonl", folder / f"run-{count}"
    with data.open("w", encoding="utf-8") as file:
        for row in recorded_rows(count):
            if ids_only:
                del row["contexts"], row["evidence"]
            file.write(json.dumps(row, ensure_ascii=False) + "\n")
    print(f"{count:,} rows, {data.stat().st_size / 1e6:.0f} MB", flush=True)
    metrics = METRICS if ids_only else f"evidence_recall,{METRICS}"
    command = ["-c", "from ragtrial.cli.main import main; main()"]
    for _ in range(repeats):
        measure("evaluate", *command, "evaluate", data, "--out", run, "--overwrite", "--metrics", metrics)
    measure("report", *command, "report", run)
    measure("compare", *command, "compare", run, run)
    measure("read_run", "-c", "import sys, ragtrial; ragtrial.read_run(sys.argv[1])", run)
    print("  " + ", ".join(f"{path.name} {path.stat().st_size / 1e6:.1f} MB" for path in sorted(run.iterdir())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--ids-only", action="store_true")
    parser.add_argument("--repeats", type=int, default=3, help="of `evaluate`")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the rows and runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (given.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for size in given.rows:
            benchmark(size, given.keep or Path(scratch), given.ids_only, given.repeats)
