"""How much the baseline's retrieval loses on follow-ups, against the same questions rewritten to stand alone.

    python benchmarks/follow_ups.py PASSAGES.jsonl REWRITES.jsonl

Passages have `id` and `text`. Rows have `input`, `history`, `rewrite` and `relevant_ids`, as made from IBM's MTRAG.
Only follow-ups whose rewrite differs are asked. Intervals treat each conversation (`source_id`) as one cluster.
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
        row
        for row in read_jsonl(arguments.rewrites)
        if row["history"] and row["rewrite"] != row["input"] and known.intersection(row["relevant_ids"])
    ]
    conversations = numbered(row["source_id"] for row in rows)

    def hits(asks: list[Ask], turns: int) -> np.ndarray:
        baseline = BaselineTarget(f"baseline:k=5,turns={turns}", documents, Calls(cache=None), None)
        found = dict(baseline.answer(asks))
        return np.array([bool({*found[at].retrieved_ids} & {*row["relevant_ids"]}) for at, row in enumerate(rows)], int)

    rewritten = hits([Ask(row["rewrite"]) for row in rows], 0)
    print(f"{len(rows)} follow-ups in {conversations.max() + 1} conversations, {len(documents)} passages")
    print(f"rewrites: hit@5 {rewritten.mean():.3f}")
    follow_ups = [Ask(row["input"], history=[Turn(**turn) for turn in row["history"]]) for row in rows]
    sizes = np.bincount(conversations)
    draws = np.random.default_rng(0).integers(len(sizes), size=(2000, len(sizes)))
    for turns in (0, 1, 2, 99):
        found = hits(follow_ups, turns)
        losses = np.bincount(conversations, rewritten - found)
        low, high = np.quantile(losses[draws].sum(1) / sizes[draws].sum(1), [0.025, 0.975])
        print(f"turns={turns}: hit@5 {found.mean():.3f}, loss {losses.sum() / len(rows):.3f} [{low:.3f}, {high:.3f}]")


if __name__ == "__main__":
    main()
