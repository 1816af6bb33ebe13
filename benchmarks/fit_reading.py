"""Fit the local judge's `answerable` to model-written questions, and write reading.json.

    python benchmarks/fit_reading.py DATA/kb

Each question of kb_questions_fit.jsonl is read on the best matches of its knowledge base, with and without the
documents that answer it; some come with a near miss. close_questions_fit.jsonl has pairs that keep to the documents'
wording, of which one has no answer. answerable_fit.jsonl adds questions on a sentence or two.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from checks_common import balancing_weights, describe, fit_logistic, read_rows

from ragtrial.corpus.load import read_corpus
from ragtrial.judges.local.reading import readings
from ragtrial.judges.protocol import AnswerableCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.embeddings import DEFAULT_EMBEDDER
from ragtrial.synth.evidence.search import Lookup

HERE = Path(__file__).parent
NOTHING_READ = {"relevance": -8.0, "answers": -8.0}


def examples(folder: Path, calls: Calls) -> Iterator[dict[str, Any]]:
    rows = read_rows(HERE / "kb_questions_fit.jsonl")
    documents = read_corpus([folder / rows[0]["kb"]]).documents
    whole = Lookup(documents, calls, DEFAULT_EMBEDDER)

    def example(kind: str, question: str, lookup: Lookup, group: str, source: str = "kb") -> dict[str, Any]:
        passages = tuple(map(lookup.shown, lookup.nearest([question], 4)[0]))
        return {"kind": kind, "source": source, "case": AnswerableCase(question, passages), "group": group}

    for row in rows:
        group = row["relevant_ids"][0]
        rest = Lookup([each for each in documents if each.doc_id not in row["relevant_ids"]], calls, DEFAULT_EMBEDDER)
        yield example("answerable", row["input"], whole, group)
        yield example("withheld", row["input"], rest, group)
        if "near_miss" in row:
            yield example("near miss", row["near_miss"], whole, group)
    for row in read_rows(HERE / "close_questions_fit.jsonl"):
        yield example("answerable", row["input"], whole, row["relevant_ids"][0], "close")
        yield example("near miss", row["near_miss"], whole, row["relevant_ids"][0], "close")
    for row in read_rows(HERE / "answerable_fit.jsonl"):
        case = AnswerableCase(row["input"], tuple(row["contexts"]))
        yield {"kind": row["label"], "source": "short", "case": case, "group": row["contexts"][0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    calls = Calls()
    rows = list(examples(parser.parse_args().folder, calls))
    features = []
    for found in readings([row["case"] for row in rows], calls):
        if isinstance(found, Failure):
            raise SystemExit(found.reason)
        features.append(max((each.signals for each in found), key=lambda each: each["answers"], default=NOTHING_READ))
    truth = np.array([row["kind"] == "answerable" for row in rows])
    sources = np.array([row["source"] for row in rows])
    held_out = fit_logistic(
        "reading", features, truth, [row["group"] for row in rows], balancing_weights(truth, sources)
    )
    for source in dict.fromkeys(sources):
        for bar in (0.35, 0.5):
            print(source, bar, describe(truth[sources == source], held_out[sources == source] >= bar))


if __name__ == "__main__":
    main()
