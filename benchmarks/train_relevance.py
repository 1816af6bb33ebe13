"""Train the adapter with which the local judge tells whether a passage helps to answer a question.

    python benchmarks/train_relevance.py DATA

It learns from NIST's grades of TREC DL 2021, and from the model-written questions in written/relevance.toml. The
figures printed are cross-validated by question.
"""

import random
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from adapters import Example, cross_trained, encoded, priors, untrained
from checks_common import describe, read_rows, written_lines
from planted_errors import written_claims
from sklearn.metrics import roc_auc_score

from ragtrial.judges.local.meaning import meanings
from ragtrial.judges.local.usefulness import RELEVANCE, THRESHOLD, inputs
from ragtrial.models.calls import Calls

COMPONENTS = 128
EPOCHS = 4
SEEDS = 2
WRITTEN_REPEATS = 2  # they are few, but they are what a documentation bot is asked
SWAPS = 100


class Labelled(NamedTuple):
    question: str
    passage: str
    useful: bool
    source: str
    group: str


def trec(data: Path) -> Iterator[Labelled]:
    """NIST's passages are all near the topic, so some queries are also given another's passage."""
    rows, chance = read_rows(data / "relevance/trec_dl21_fit.jsonl"), random.Random(0)
    for row in rows:
        yield Labelled(row["input"], row["contexts"][0], row["label"] == "pass", "TREC", row["input"])
    for row, other in zip(chance.sample(rows, SWAPS), chance.sample(rows, SWAPS), strict=True):
        if row["input"] != other["input"]:
            yield Labelled(row["input"], other["contexts"][0], False, "swapped", row["input"])


def written(calls: Calls) -> Iterator[Labelled]:
    documents = {each.question: "\n\n".join(each.passages) for each in written_claims()}
    lines = {kind: [line.split(" | ") for line in own] for kind, own in written_lines("relevance").items()}
    texts = [documents[questions[0]] for questions in lines["questions"]]
    known = meanings([*texts, *(each for questions in lines["questions"] for each in questions)], calls)
    for questions, text in zip(lines["questions"], texts, strict=True):
        group, others = questions[0], [each for each in texts if each != text]
        yield from (Labelled(each, text, n < 3, "written", group) for n, each in enumerate(questions))
        yield Labelled(f"{questions[3]} {questions[0]}", text, True, "written", group)  # half an answer is of use
        for each in questions[:3]:
            yield Labelled(each, others[np.argmax(known.similarities(each, others))], False, "swapped", group)
    for question, *passages in lines["parts"]:
        yield from (Labelled(question, each, n < 2, "written", question) for n, each in enumerate(passages))
    for line in lines["neighbours"]:
        for questions, own in (line[:2], line[2:]):
            for question, page in product(questions.split(" ~ "), line[1::2]):
                yield Labelled(question, page, page == own, "written", line[0])


def main(data: Path) -> None:
    calls = Calls()
    rows = [*trec(data), *written(calls)]
    read = inputs([(each.question, each.passage) for each in rows], calls)
    tokens = encoded(RELEVANCE, [texts for texts, _ in read])
    reduced = untrained(tokens, COMPONENTS)
    truth, sources = np.array([each.useful for each in rows]), np.array([each.source for each in rows])
    offsets = priors(truth, sources == "TREC")
    examples = [
        Example(reduced.features(own, marks), int(row.useful), row.group, offset)
        for row, own, (_, marks), offset in zip(rows, tokens, read, offsets, strict=True)
    ]
    repeated = [each for each, source in zip(examples, sources, strict=True) if source == "written"]
    odds = cross_trained(RELEVANCE, reduced, examples + repeated * (WRITTEN_REPEATS - 1), EPOCHS, SEEDS)[: len(rows)]
    for source in dict.fromkeys(sources):
        own = sources == source
        area = f"AUC {roc_auc_score(truth[own], odds[own]):.3f}, " if truth[own].any() else ""
        print(f"{source}: {area}{describe(truth[own], odds[own] >= THRESHOLD)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
