"""Measure the local judge's `answerable` and `assess_retrieval` on questions that people wrote.

    python benchmarks/measure_reading.py DATA/qa/squad2 [--sample 150 --seed 0]

The folder holds questions.jsonl (input, reference, label, passage_id) and passages.jsonl (id, doc, text). Nothing is
fitted here. For retrieval, a question's own passage is mixed with the three others that share most words with it.
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from typing import Any

from fit_grounding import HERE, read_rows

from ragtrial.judges.local.judge import LocalJudge
from ragtrial.judges.protocol import AnswerableCase, RetrievalCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.text import share_found, terms


def measure_answerable(judge: LocalJudge, name: str, rows: list[dict[str, Any]]) -> None:
    counts: Counter[str] = Counter()
    results = judge.answerable([AnswerableCase(row["input"], tuple(row["contexts"])) for row in rows])
    for row, result in zip(rows, results, strict=True):
        if isinstance(result, Failure):
            raise SystemExit(result.reason)
        counts[f"{row['label']}, called {'answerable' if result.answerable else 'unanswerable'}"] += 1
        if result.answer and row["label"] == "answerable" and row["reference"]:
            reference, answer = row["reference"], result.answer
            agrees = max(share_found(reference, answer), share_found(answer, reference)) >= 0.5
            counts[f"answers that {'match' if agrees else 'differ'}"] += 1
    print(name, dict(sorted(counts.items())))


def measure_retrieval(judge: LocalJudge, rows: list[dict[str, Any]]) -> None:
    counts: Counter[str] = Counter()
    cases = [RetrievalCase(row["input"], (*row["contexts"], *row["others"]), row["reference"]) for row in rows]
    without = [RetrievalCase(row["input"], tuple(row["others"]), row["reference"]) for row in rows]
    for full, missing in zip(judge.assess_retrieval(cases), judge.assess_retrieval(without), strict=True):
        if isinstance(full, Failure) or isinstance(missing, Failure):
            raise SystemExit("A model call failed.")
        counts["own passage relevant"] += full.passages[0].relevant
        counts["other passages relevant (3 a question)"] += sum(each.relevant for each in full.passages[1:])
        counts["reference found with its passage"] += all(fact.found for fact in full.facts)
        counts["reference found without it"] += all(fact.found for fact in missing.facts)
    print(f"retrieval, {len(rows)} questions", dict(counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    passages = {row["id"]: row["text"] for row in read_rows(arguments.folder / "passages.jsonl")}
    vocabulary = {key: set(terms(text)) for key, text in passages.items()}
    rows = random.Random(arguments.seed).sample(read_rows(arguments.folder / "questions.jsonl"), arguments.sample)
    for row in rows:
        asked = set(terms(row["input"]))
        ranked = sorted(passages.keys() - {row["passage_id"]}, key=lambda key: (-len(asked & vocabulary[key]), key))
        row |= {"contexts": [passages[row["passage_id"]]], "others": [passages[key] for key in ranked[:3]]}
    answered = [row for row in rows if row["label"] == "answerable"]
    judge = LocalJudge(Calls())
    measure_answerable(judge, "model-written", read_rows(HERE / "answerable_fit.jsonl"))
    measure_answerable(judge, "own passage", rows)
    elsewhere = [row | {"contexts": row["others"], "label": "unanswerable"} for row in answered]
    measure_answerable(judge, "the three other passages", elsewhere)
    measure_retrieval(judge, answered)


if __name__ == "__main__":
    main()
