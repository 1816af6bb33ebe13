"""How often a judge agrees with people on whether a statement's citations support it.

    python benchmarks/citations.py FILE [--judge local] [--sample 300 --seed 0]

FILE holds AttributionBench rows (one statement, its cited passages and a `label`), or ExpertQA answers (with each
sentence's `cites` and `support` in `claims`). A statement passes when its `citation_recall` is 1. One in which the
judge finds no claim counts as passed, and one that it fails on is left out and counted.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ragtrial

EXPERTS = {"Complete": True, "Partial": False, "Incomplete": False}


def statements(path: Path) -> Iterator[dict[str, Any]]:
    """A row to score for each statement that has citations and a label."""
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        shared = {name: row[name] for name in ("input", "contexts", "source_id")}
        if "claims" in row:
            cited = (claim for claim in row["claims"] if claim["cites"] and claim["support"] in EXPERTS)
            yield from (shared | {"output": claim["text"], "truth": EXPERTS[claim["support"]]} for claim in cited)
        else:
            markers = "".join(f"[{number}]" for number in range(1, len(row["contexts"]) + 1))
            yield shared | {"output": f"{row['output']}\n\nSources: {markers}", "truth": row["label"] == "faithful"}


def balanced_accuracy(counts: np.ndarray) -> float:
    """`counts[truth, verdict]` is the number of statements."""
    return float((counts.diagonal() / counts.sum(axis=1)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rows = list(statements(given.file))
    rows = random.Random(given.seed).sample(rows, min(given.sample or len(rows), len(rows)))
    by_source: dict[str, np.ndarray] = {}
    for row in ragtrial.score(rows, metrics="citation_recall", judge=given.judge).rows:
        if (score := row.scores["citation_recall"]).status != "failed":
            counts = by_source.setdefault(row.column("source_id"), np.zeros((2, 2), int))
            counts[int(row.column("truth")), int(score.value in (None, 1))] += 1
    # Statements about one question are not independent, so the interval resamples questions.
    sources = np.array(list(by_source.values()))
    draws = np.random.default_rng(given.seed).integers(len(sources), size=(2000, len(sources)))
    low, high = np.percentile([balanced_accuracy(sources[draw].sum(axis=0)) for draw in draws], [2.5, 97.5])
    total = sources.sum(axis=0)
    print(f"balanced accuracy {balanced_accuracy(total):.3f} [{low:.3f}, {high:.3f}]")
    print(f"caught {total[0, 0]} of {total[0].sum()}; passed {total[1, 1]} of {total[1].sum()}")
    print(f"{len(rows) - total.sum()} of {len(rows)} statements could not be judged")


if __name__ == "__main__":
    main()
