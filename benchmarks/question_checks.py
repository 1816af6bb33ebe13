"""How well the local judge's checks tell sound questions from unsound ones. Nothing is fitted here.

    python benchmarks/question_checks.py DATA [--sample 100] [--only squad withheld hops references]

squad       SQuAD 2's answerable and unanswerable questions, each looked for in all of its documents.
withheld    kb_questions_test.jsonl, with and without the documents that answer each question.
hops        MuSiQue's questions on their passages, against XQuAD's on theirs and the best match from another article.
references  kb_questions_test.jsonl with each true reference, and with a number, name or negation changed in it.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from checks_common import read_rows

from ragtrial.corpus.load import read_corpus
from ragtrial.corpus.passages import evidence_at
from ragtrial.evaluate.stats.intervals import wilson
from ragtrial.judges import load_judge
from ragtrial.models.calls import Calls
from ragtrial.records import Document, Question
from ragtrial.synth.checks import CALL_FAILED, Candidate, local_judge
from ragtrial.synth.checks.verify import verify
from ragtrial.synth.evidence import locate
from ragtrial.synth.evidence.pool import Pool
from ragtrial.synth.patterns import PATTERNS
from ragtrial.synth.settings import Settings

CALLS = Calls()
JUDGE = load_judge("local", CALLS)


def pool_of(documents: Sequence[Document]) -> Pool:
    return Settings().pool(documents, CALLS)[0]


def failures(questions: Sequence[Question], pool: Pool) -> list[set[str]]:
    results = verify(questions, pool, JUDGE, wording=False)
    if failed := next((result.failures[CALL_FAILED] for result in results if CALL_FAILED in result.failures), None):
        raise SystemExit(failed)
    return [set(result.failures) for result in results]


def found_answerable(rows: Sequence[dict[str, Any]], documents: Sequence[Document]) -> list[bool]:
    questions = [Question(id=str(number), input=row["input"], expected="abstain") for number, row in enumerate(rows)]
    return ["unanswerable" in each for each in failures(questions, pool_of(documents))]


def rate(name: str, outcomes: Sequence[bool]) -> str:
    found = wilson(sum(outcomes) / len(outcomes), len(outcomes))
    return f"{name} {sum(outcomes)} of {len(outcomes)} [{found.low:.2f}, {found.high:.2f}]"


def report(name: str, sound: Sequence[bool], unsound: Sequence[bool]) -> None:
    """Each list says whether the check accepted the question."""
    rejected = [not each for each in unsound]
    balanced = (sum(sound) / len(sound) + sum(rejected) / len(rejected)) / 2
    print(
        f"{name}: balanced accuracy {balanced:.3f}; {rate('accepted', sound)}; {rate('rejected', rejected)}", flush=True
    )


def knowledge_bases(data: Path) -> Iterator[tuple[list[Document], list[dict[str, Any]]]]:
    rows = sorted(read_rows(Path(__file__).parent / "kb_questions_test.jsonl"), key=lambda row: row["kb"])
    for name, own in groupby(rows, key=lambda row: row["kb"]):
        yield read_corpus([data / "kb" / name]).documents, list(own)


def squad(data: Path, sample: int) -> None:
    rows, documents = read_rows(data / "qa/squad2/questions.jsonl"), read_corpus([data / "qa/squad2/docs"]).documents
    groups = ([row for row in rows if row["label"] == label] for label in ("answerable", "unanswerable"))
    report("squad", *(found_answerable(random.Random(0).sample(group, sample), documents) for group in groups))


def withheld(data: Path, sample: int) -> None:
    present, absent = [], []
    for documents, rows in knowledge_bases(data):
        present += found_answerable(rows, documents)
        for row in rows:
            absent += found_answerable([row], [each for each in documents if each.doc_id not in row["relevant_ids"]])
    report("withheld", present, absent)


def hops(data: Path, sample: int) -> None:
    def needs_each(folder: str, add_a_passage: bool) -> list[bool]:
        passages = {row["id"]: row for row in read_rows(data / "qa" / folder / "passages.jsonl")}
        documents = [Document(doc_id=key, text=row["text"], title=row["title"]) for key, row in passages.items()]
        pool, candidates = Pool(documents, 0, CALLS), []
        lookup = pool.lookup
        for row in random.Random(0).sample(read_rows(data / "qa" / folder / "questions.jsonl"), sample):
            ids = list(row["relevant_ids"])
            if add_a_passage:
                matches = [each.doc_id for each in lookup.nearest([row["input"]], 40)[0]] + list(passages)
                ids.append(next(key for key in matches if passages[key]["title"] != passages[ids[0]]["title"]))
            evidence = [evidence_at(lookup.documents[key], 0, len(passages[key]["text"])) for key in ids]
            question = Question(id=row["id"], input=row["input"], reference=row["reference"], evidence=evidence)
            question = locate.with_evidence(question, evidence, lookup)
            candidates.append(Candidate(question, PATTERNS["multi_hop"], "en"))
        local_judge.needs_each(candidates, pool)
        if any(CALL_FAILED in each.failures for each in candidates):
            raise SystemExit("A model call failed.")
        return [not each.failures for each in candidates]

    report("hops", needs_each("musique", False), needs_each("xquad-en", True))


def references(data: Path, sample: int) -> None:
    accepted: dict[str, list[bool]] = {"reference": [], "changed": []}
    changes = []
    for documents, rows in knowledge_bases(data):
        pool = pool_of(documents)
        spans = [locate.searched(row["input"], row["reference"], row["relevant_ids"], pool.lookup) for row in rows]
        changes += [row["change"] for row in rows]
        for field, outcomes in accepted.items():
            questions = [
                Question(id=str(number), input=row["input"], reference=row[field], evidence=evidence)
                for number, (row, evidence) in enumerate(zip(rows, spans, strict=True))
            ]
            outcomes += [not each for each in failures(questions, pool)]
    report("references", accepted["reference"], accepted["changed"])
    for kind in dict.fromkeys(changes):
        print(
            " ", rate(kind, [not ok for ok, change in zip(accepted["changed"], changes, strict=True) if change == kind])
        )


def main() -> None:
    parts = {part.__name__: part for part in (squad, withheld, hops, references)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", type=int, default=100, help="of each class, for squad and hops")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data, arguments.sample)


if __name__ == "__main__":
    main()
