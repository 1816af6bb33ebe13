"""Whether generated questions rank twelve retrievers as people's questions do.

    ragtrial synth DATA/qa/xquad-en/docs --out SET --count 100 --patterns factual
    python benchmarks/usefulness.py DATA/qa/xquad-en SET

Every retriever returns the same number of characters, and scores the share of the evidence that is among them. For a
person's question, the evidence is the first sentence of its paragraph that holds the answer.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import bm25s
import numpy as np
from checks_common import read_rows
from scipy.stats import kendalltau

from ragtrial.corpus.passages import Passage, evidence_at, split
from ragtrial.corpus.search import Search
from ragtrial.models.calls import Calls
from ragtrial.records import Document, Question
from ragtrial.testset.store import read_set
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import share_found, words

SIZES = (200, 600, 1800)
RETRIEVED = 1800  # characters
DEPTH = 40


def peoples_questions(folder: Path, documents: Sequence[Document]) -> Iterator[Question]:
    passages = {row["id"]: row["text"] for row in read_rows(folder / "passages.jsonl")}
    by_id = {document.doc_id: document for document in documents}
    for row in read_rows(folder / "questions.jsonl"):
        document, paragraph = by_id[row["doc"]], passages[row["relevant_ids"][0]].strip()
        offset, answer = document.text.find(paragraph), paragraph.find(row["reference"])
        if offset >= 0 and answer >= 0:
            start, end = next(span for span in sentence_spans(paragraph) if span[1] > answer)
            yield Question(
                id=row["id"], input=row["input"], evidence=[evidence_at(document, offset + start, offset + end)]
            )


def rankings(method: str, texts: list[str], queries: list[str], calls: Calls) -> list[list[int]]:
    if method != "plain bm25":
        return Search(texts, method, calls).top(queries, DEPTH)
    index = bm25s.BM25()
    index.index([words(text) for text in texts], show_progress=False)
    return index.retrieve([words(query) for query in queries], k=DEPTH, show_progress=False).documents.tolist()


def recall(question: Question, ranked: Sequence[Passage]) -> float:
    room, found = RETRIEVED, 0
    for passage in ranked:
        end = min(passage.end, passage.start + room)
        room -= end - passage.start
        for span in question.evidence:
            found += max(0, min(end, span.end) - max(passage.start, span.start)) * (span.doc_id == passage.doc_id)
    return found / sum(span.end - span.start for span in question.evidence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("set", type=Path)
    arguments, calls = parser.parse_args(), Calls()
    stored = read_set(arguments.set)
    generated = [question for question in stored.questions if question.expected == "answer"]
    sets = {"people": list(peoples_questions(arguments.folder, stored.documents)), "generated": generated}
    scores: dict[str, list[list[float]]] = {name: [] for name in sets}
    for size in SIZES:
        passages = split(stored.documents, size)
        for method in ("bm25", "plain bm25", "dense", "hybrid"):
            for name, questions in sets.items():
                found = rankings(method, [each.text for each in passages], [each.input for each in questions], calls)
                ranked = ([passages[index] for index in top] for top in found)
                scores[name].append([recall(*pair) for pair in zip(questions, ranked, strict=True)])
            print(f"{method:<11}{size:>5}", *(f"{name} {np.mean(rows[-1]):.3f}" for name, rows in scores.items()))
    people, ours = np.array(scores["people"]), np.array(scores["generated"])

    def tau(columns: np.ndarray) -> float:
        return kendalltau(people.mean(1), columns.mean(1)).statistic

    draw = np.random.default_rng(0)
    low, high = np.percentile([tau(draw.choice(ours, len(generated), axis=1)) for _ in range(1000)], [2.5, 97.5])
    ceiling = np.median([tau(draw.choice(people, len(generated), axis=1, replace=False)) for _ in range(1000)])
    print(
        f"Kendall's tau {tau(ours):.2f} [{low:.2f}, {high:.2f}]; as many of people's own questions reach {ceiling:.2f}"
    )
    for name, questions in sets.items():
        overlap = [share_found(each.input, " ".join(span.quote for span in each.evidence)) for each in questions]
        print(f"{name}: {len(questions)} questions, {np.mean(overlap):.2f} of their words are in their evidence")


if __name__ == "__main__":
    main()
