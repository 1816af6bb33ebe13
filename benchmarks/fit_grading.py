"""Fit the weights that grade an answer which the rules leave open.

    python benchmarks/fit_grading.py DATA

It learns from EVOUNA, FinanceBench and written/correctness.toml. The figures printed are cross-validated by question.
"""

import sys
from pathlib import Path

import numpy as np
from checks_common import balancing_weights, describe, fit_logistic, read_rows, written_lines

from ragtrial.judges.local.agreement import Pairing, features
from ragtrial.judges.local.grading import settle
from ragtrial.judges.protocol import Grade, GradingCase
from ragtrial.models.calls import Calls

WRITTEN_WEIGHT = 4  # they are few, but they are what a company's references look like


def labelled(data: Path) -> list[tuple[GradingCase, bool, str]]:
    rows = [
        (GradingCase(row["input"], row["reference"], row["output"]), row["label"] == "correct", source)
        for source in ("evouna_nq", "financebench_correctness")
        for row in read_rows(data / f"correctness/{source}_fit.jsonl")
    ]
    for line in written_lines("correctness")["cases"]:
        question, reference, right, wrong = line.split(" | ")
        for answers, correct in ((right, True), (wrong, False)):
            rows += [(GradingCase(question, reference, answer), correct, "written") for answer in answers.split(" ~ ")]
    return rows


def main(data: Path) -> None:
    calls = Calls()
    cases, truth, sources = (np.array(column) for column in zip(*labelled(data), strict=True))
    outcomes = settle(list(cases), calls)
    weights = balancing_weights(truth, sources) * np.where(sources == "written", WRITTEN_WEIGHT, 1)
    passed = np.array([isinstance(each, Grade) and each.label not in ("incorrect", "no_answer") for each in outcomes])
    for name in ("grading_phrase", "grading_sentence"):
        rows = [index for index, each in enumerate(outcomes) if isinstance(each, Pairing) and each.model_name == name]
        readings = features([outcomes[index] for index in rows], calls)
        questions = [case.question for case in cases[rows]]
        passed[rows] = fit_logistic(name, readings, truth[rows], questions, weights[rows]) >= 0.5
    for source in dict.fromkeys(sources):
        print(f"{source}: {describe(truth[sources == source], passed[sources == source])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
