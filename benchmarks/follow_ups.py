"""How much the baseline's retrieval loses on follow-ups, against the same questions rewritten to stand alone.

    python benchmarks/follow_ups.py PASSAGES.jsonl REWRITES.jsonl

Passages have `id` and `text`. Rows have `input`, `history`, `rewrite` and `relevant_ids`, as made from IBM's MTRAG.
A row is asked if its `label` is `rewritten` and all of its relevant passages are there. The intervals are from a
bootstrap over conversations (`source_id`).
"""

import argparse
from pathlib import Path

import numpy as np

from ragtrial.evaluate.stats.intervals import numbered
from ragtrial.evaluate.targets.baseline import BaselineTarget
from ragtrial.evaluate.targets.protocol import Ask
from ragtrial.io.json_lines import read_jsonl
from ragtrial.models.calls import Calls
from ragtrial.records import Document, Turn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("passages", type=Path)
    parser.add_argument("rewrites", type=Path)
    arguments = parser.parse_args()
    documents = [Document(doc_id=each["id"], text=each["text"]) for each in read_jsonl(arguments.passages)]
    known = {document.doc_id for document in documents}
    rows = [
        row for row in read_jsonl(arguments.rewrites) if row["label"] == "rewritten" and known >= {*row["relevant_ids"]}
    ]
    conversations = numbered(row["source_id"] for row in rows)

    sizes = np.bincount(conversations)
    draws = np.random.default_rng(0).integers(len(sizes), size=(2000, len(sizes)))

    def scores(asks: list[Ask], turns: int) -> dict[str, np.ndarray]:
        baseline = BaselineTarget(f"baseline:k=5,turns={turns}", documents, Calls(cache=None), None)
        found = dict(baseline.answer(asks))
        held = [[name in found[at].retrieved_ids for name in row["relevant_ids"]] for at, row in enumerate(rows)]
        return {"hit@5": np.array(list(map(any, held)), float), "recall@5": np.array(list(map(np.mean, held)))}

    rewritten = scores([Ask(row["rewrite"]) for row in rows], 0)
    print(f"{len(rows)} follow-ups in {len(sizes)} conversations, {len(documents)} passages")
    print("rewrites:", ", ".join(f"{name} {values.mean():.3f}" for name, values in rewritten.items()))
    follow_ups = [Ask(row["input"], history=[Turn(**turn) for turn in row["history"]]) for row in rows]
    for turns in (0, 1, 99):
        for name, values in scores(follow_ups, turns).items():
            losses = np.bincount(conversations, rewritten[name] - values)
            low, high = np.quantile(losses[draws].sum(1) / sizes[draws].sum(1), [0.025, 0.975])
            loss = f"{losses.sum() / len(rows):.3f} [{low:.3f}, {high:.3f}]"
            print(f"turns={turns}: {name} {values.mean():.3f}, loss {loss}")


if __name__ == "__main__":
    main()
