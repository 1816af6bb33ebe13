"""Measure the local judge on the checks that `ragtrial calibrate` has no metric for.

    python benchmarks/local_accuracy.py DATA CHECK [--sample N]

Intervals are bootstrapped over sources, since the rows of one source err together.
"""

import argparse
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from checks_common import read_rows

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.claims import read_claims
from ragtrial.judges.local.judge import LocalJudge
from ragtrial.judges.local.relevancy import sentence_roles
from ragtrial.judges.protocol import RetrievalCase
from ragtrial.models.calls import Calls
from ragtrial.text.sentences import sentences
from ragtrial.text.words import share_found

Outcome = tuple[str, bool, bool]  # a source, its label, and the judge's verdict


def _assessed(rows: list[dict]) -> Iterator[tuple]:
    cases = [RetrievalCase(row["input"], tuple(row["contexts"])) for row in rows]
    return zip(rows, (each.passages[0] for each in LocalJudge(Calls()).assess_retrieval(cases)), strict=True)


def passages(rows: list[dict]) -> Iterator[Outcome]:
    return ((row["input"], row["label"] == "pass", passage.relevant) for row, passage in _assessed(rows))


def help_pages(rows: list[dict]) -> Iterator[Outcome]:
    """A customer's question with the page that experts cited, and with the other page that has most of its words."""
    pages = sorted({page for row in rows for page in row["contexts"]})
    pairs = []
    for row in (row for row in rows if len(row["contexts"]) == 1):
        other = max((each for each in pages if each not in row["contexts"]), key=partial(share_found, row["input"]))
        pairs += [row | {"label": "pass"}, row | {"label": "fail", "contexts": [other]}]
    return passages(pairs)


def passage_sentences(rows: list[dict]) -> Iterator[Outcome]:
    """Of the passages that answer their question. The judge is given no reference."""
    for row, passage in _assessed([row for row in rows if row["label"] == "pass"]):
        marked = " ".join(row["relevant_sentences"])
        for index, sentence in enumerate(sentences(row["contexts"][0])):
            is_marked = any(each in sentence for each in row["relevant_sentences"]) or sentence in marked
            yield row["input"], is_marked, index in passage.relevant_sentences


def answer_sentences(rows: list[dict]) -> Iterator[Outcome]:
    """Whether a sentence is unrelated to the question, against answering it or adding context."""
    answers = read_claims([(row["input"], read_answer(row["output"])) for row in rows], Calls())
    for row, judged in zip(rows, sentence_roles(answers, Calls()), strict=True):
        for sentence in row["sentences"] if judged else ():
            closest = max(judged, key=lambda each: share_found(sentence["text"], each.text))
            yield row["input"], sentence["relevance"].startswith("Unrelated"), closest.role == "drift"


CHECKS = {
    "trec": (passages, "relevance/trec_dl22_test.jsonl"),
    "wixqa": (help_pages, "real-questions/wixqa/questions.jsonl"),
    "clapnq": (passage_sentences, "relevance/clapnq_test.jsonl"),
    "memerag": (answer_sentences, "faithfulness/other/memerag_en_test.jsonl"),
}


def report(outcomes: list[Outcome]) -> str:
    counts: dict[str, np.ndarray] = {}
    for source, truth, said in outcomes:
        counts.setdefault(source, np.zeros((2, 2)))[int(truth), int(said)] += 1
    tables = np.array(list(counts.values()))
    drawn = tables[np.random.default_rng(0).integers(len(tables), size=(2000, len(tables)))].sum(1)
    low, high = np.nanquantile([_balanced_accuracy(each) for each in drawn], [0.025, 0.975])
    (passed, false_alarms), (missed, found) = total = tables.sum(0).astype(int)
    return (
        f"{len(outcomes)} labels: balanced accuracy {_balanced_accuracy(total):.2f} [{low:.2f}, {high:.2f}]; "
        f"said yes to {found} of {found + missed} positives and {false_alarms} of {false_alarms + passed} negatives"
    )


@np.errstate(invalid="ignore")  # a resample may lack a rare label
def _balanced_accuracy(table: np.ndarray) -> float:
    return float((table.diagonal() / table.sum(1)).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--sample", type=int)
    arguments = parser.parse_args()
    check, name = CHECKS[arguments.check]
    rows = read_rows(arguments.data / name)
    print(report(list(check(random.Random(0).sample(rows, arguments.sample or len(rows))))))


if __name__ == "__main__":
    main()
