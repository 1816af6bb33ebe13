"""Train the adapter with which the local judge finds sentences that stray from the question.

    python benchmarks/train_drift.py DATA

It learns from the model-written answers in written/drift.toml, and from answers into which a sentence of another
answer is slipped. The figures printed are cross-validated by question.
"""

import random
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from adapters import Example, cross_trained, encoded, untrained
from checks_common import describe, written_lines
from planted_errors import written_claims
from train_roles import real_answers

from ragtrial.judges.local.relevancy import DRIFT, THRESHOLD, inputs
from ragtrial.models.calls import Calls

COMPONENTS = 64
EPOCHS = 6
SEEDS = 2
WRITTEN_REPEATS = 2  # they are few, but only they drift within one company's subjects
SWAPPED = 0.4  # the share of questions that are also given nothing but another's answer


class Labelled(NamedTuple):
    question: str
    sentences: list[str]
    drifts: list[bool]
    source: str


def written() -> Iterator[Labelled]:
    for question, *lines in (line.split(" | ") for line in written_lines("drift")["answers"]):
        yield Labelled(
            question, [each.removeprefix("! ") for each in lines], [each[0] == "!" for each in lines], "written"
        )


def constructed(data: Path) -> Iterator[Labelled]:
    chance = random.Random(0)
    sources: dict[str, list[tuple[str, list[str]]]] = {"documents": []}
    for question, claims in groupby(written_claims(), key=lambda each: each.question):
        right = [each.text for each in claims if each.error is None]
        sources["documents"].append((question, right[: chance.randint(1, 3)]))
    for answer in [each for each in real_answers(data) if each.source != "FinanceBench"][::2]:
        if texts := [text for text, _ in answer.clauses if len(text.split()) > 5 and not text.endswith(":")][:4]:
            sources.setdefault(answer.source, []).append((answer.question, texts))
    for source, answers in sources.items():
        for question, texts in answers:
            other = chance.choice([each for asked, each in answers if asked != question])
            yield Labelled(question, [*texts, chance.choice(other)], [False] * len(texts) + [True], source)
            if chance.random() < SWAPPED:
                swapped = other[: chance.randint(1, 2)]
                yield Labelled(question, swapped, [True] * len(swapped), source)


def main(data: Path) -> None:
    answers = [*written(), *constructed(data)]
    read = inputs([(each.question, each.sentences) for each in answers], Calls())
    rows = [(each.question, drifts, each.source) for each in answers for drifts in each.drifts]
    questions, truth, sources = map(np.array, zip(*rows, strict=True))
    tokens = encoded(DRIFT, [texts for texts, _ in read])
    reduced = untrained(tokens, COMPONENTS)
    examples = [
        Example(reduced.features(own, marks), int(drifts), question)
        for own, (_, marks), drifts, question in zip(tokens, read, truth, questions, strict=True)
    ]
    repeated = [each for each, source in zip(examples, sources, strict=True) if source == "written"]
    odds = cross_trained(DRIFT, reduced, examples + repeated * (WRITTEN_REPEATS - 1), EPOCHS, SEEDS)[: len(rows)]
    for source in dict.fromkeys(sources):
        print(f"{source}: {describe(truth[sources == source], odds[sources == source] >= THRESHOLD)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
