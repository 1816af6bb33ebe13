"""Fit the weights that settle an answer which both declines and says something.

Usage: python benchmarks/fit_refusal.py DATA, where DATA holds refusal/financebench_fit.jsonl and
correctness/evouna_nq_fit.jsonl.
"""

import sys
from pathlib import Path

import numpy as np
from checks_common import balancing_weights, describe, fit_logistic, read_rows, written_lines

from ragtrial.judges.local.clause_roles import clauses
from ragtrial.judges.local.refusal import is_mixed, mixed_features, stance

SHORT_ANSWER_WEIGHT = 3  # the other sources have few mixed answers, but those are what a documentation bot sounds like
CHAT_WEIGHT = 2  # these are picked to be hard; with more weight, they cost accuracy on the public rows


def main(data: Path) -> None:
    public = read_rows(data / "refusal/financebench_fit.jsonl")
    rows = [(row["input"], row["output"], row["label"] == "abstains", "public") for row in public]
    # An answer that people marked correct did answer, however it hedged.
    graded = read_rows(data / "correctness/evouna_nq_fit.jsonl")
    rows += [(row["input"], row["output"], False, "correct") for row in graded if row["label"] == "correct"]
    for name, source in (("refusal", "written"), ("refusal_chat", "chat")):
        for kind, lines in written_lines(name).items():
            rows += [(*line.split(" | "), kind == "declines", source) for line in lines]
    questions, answers, truth, sources = (np.array(column) for column in zip(*rows, strict=True))
    weights = np.where(sources == "public", balancing_weights(truth, sources), SHORT_ANSWER_WEIGHT)
    weights[sources == "chat"] = CHAT_WEIGHT
    mixed = np.array([is_mixed(clauses(answer)) for answer in answers])
    features = [mixed_features(q, clauses(a)) for q, a in zip(questions[mixed], answers[mixed], strict=True)]
    held_out = fit_logistic("refusal", features, truth[mixed], questions[mixed], weights[mixed])
    said = np.array(
        [stance(question, answer) == "declines" for question, answer in zip(questions, answers, strict=True)]
    )
    said[mixed] = held_out >= 0.5
    for source in dict.fromkeys(sources):
        print(f"{source}: {describe(truth[sources == source], said[sources == source])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
