"""Train the adapter with which the local judge tells whether an answer agrees with its reference.

    python benchmarks/train_correctness.py DATA

It learns from EVOUNA, FinanceBench and the model-written answers in written/. Train the role model first, since it
finds what an answer claims. The figures printed are cross-validated by question.
"""

import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from adapters import Example, cross_trained, encoded, priors, untrained
from checks_common import describe, read_rows, written_lines
from planted_errors import wordings, written_claims

from ragtrial.judges.local.agreement import CORRECTNESS, THRESHOLD, Pairing
from ragtrial.judges.local.grading import by_rule, pair
from ragtrial.judges.protocol import Grade, GradingCase
from ragtrial.models.calls import Calls

COMPONENTS = 96
EPOCHS = 6
SEEDS = 2
WRITTEN_REPEATS = 2  # they are what a company's references look like


Labelled = tuple[GradingCase, bool, str]  # with whether it is right, and its source


def public(data: Path) -> Iterator[Labelled]:
    for source, name in (("EVOUNA", "evouna_nq"), ("FinanceBench", "financebench_correctness")):
        for row in read_rows(data / f"correctness/{name}_fit.jsonl"):
            yield GradingCase(row["input"], row["reference"], row["output"]), row["label"] == "correct", source


def written() -> Iterator[Labelled]:
    for line in written_lines("correctness")["cases"]:
        question, reference, right, wrong = line.split(" | ")
        for answers, correct in ((right, True), (wrong, False)):
            yield from ((GradingCase(question, reference, each), correct, "written") for each in answers.split(" ~ "))
    for line in written_lines("correctness_chat")["cases"]:
        question, reference, answers = line.replace("\\n", "\n").split(" | ")
        for text, error in (each for answer in answers.split(" ~ ") for each in wordings(answer)):
            yield GradingCase(question, reference, text), error is None, "written chat"
    for line in written_lines("correctness_chat")["parts"]:
        reference, *parts = line.split(" | ")
        for (question, right), (_, answer) in product([each.split("? ") for each in parts], repeat=2):
            yield GradingCase(f"{question}?", reference, answer), answer == right, "written parts"


def padded(rows: list[Labelled]) -> Iterator[Labelled]:
    """Answers with an unrelated sentence added. In the public data long answers are more often right."""
    chance = random.Random(0)
    fillers = [each.text for each in written_claims() if 4 < len(each.text.split()) < 12 and each.text.endswith(".")]
    for case, correct, _ in chance.sample(rows, len(rows) // 2):
        if "\n" not in case.answer:
            yield replace(case, answer=f"{case.answer.rstrip('.')}. {chance.choice(fillers)}"), correct, "padded"


def train(pairings: list[Pairing], truth: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Writes the weights, and returns each answer's log-odds by heads that did not learn from its question."""
    rows = np.arange(len(pairings)).repeat(2)
    inputs = [each.input(answer_first=first) for each in pairings for first in (True, False)]
    tokens = encoded(CORRECTNESS, [texts for texts, _ in inputs])
    reduced, offsets = untrained(tokens, COMPONENTS), priors(truth, sources)
    examples = [
        Example(reduced.features(own, marks), int(truth[row]), pairings[row].question, offsets[row])
        for row, own, (_, marks) in zip(rows, tokens, inputs, strict=True)
    ]
    repeated = [each for each, row in zip(examples, rows, strict=True) if sources[row].startswith("written")]
    odds = cross_trained(CORRECTNESS, reduced, examples + repeated * (WRITTEN_REPEATS - 1), EPOCHS, SEEDS)
    return odds[: len(rows)].reshape(-1, 2).mean(1)


def main(data: Path) -> None:
    labelled = [*public(data), *written(), *padded(list(written()))]
    cases, truth, sources = (np.array(column) for column in zip(*labelled, strict=True))
    paired = pair(list(cases), Calls())
    passed = np.array([isinstance(each, Grade) and each.label == "complete" for each in paired])
    rows = [row for row, each in enumerate(paired) if isinstance(each, Pairing)]
    odds = train([paired[row] for row in rows], truth[rows], sources[rows])
    passed[rows] = (odds >= THRESHOLD) & np.array([by_rule(paired[row]) is None for row in rows])
    for source in dict.fromkeys(sources):
        print(f"{source}: {describe(truth[sources == source], passed[sources == source])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
