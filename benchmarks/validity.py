"""The share of generated questions that a blind reader finds valid, and that a user might really send.

    python benchmarks/validity.py sheet SET... --out DIR
    python benchmarks/validity.py score DIR
    python benchmarks/validity.py retrieval SET... --real QUESTIONS.jsonl

`sheet` mixes the questions of sets that `ragtrial synth` made. A reader labels DIR/sheet.jsonl by validity_rubric.md
into DIR/labels.jsonl. The reader may search DIR/documents/, and must not open DIR/key.json or the sets.
`retrieval` compares how often BM25's first passage is from a right document, for each set and for real questions.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

from checks_common import read_rows

from ragtrial.corpus.passages import split
from ragtrial.corpus.search import Search
from ragtrial.evaluate.stats.intervals import wilson
from ragtrial.io.files import digest, write_json, write_jsonl
from ragtrial.testset.store import read_set


def write_sheet(folders: list[Path], out: Path) -> None:
    sheet, key = {}, defaultdict(list)
    for folder in folders:
        stored = read_set(folder)
        corpus = f"documents/{digest([each.text for each in stored.documents], 6)}.jsonl"
        write_jsonl(out / corpus, [each.model_dump(include={"doc_id", "title", "text"}) for each in stored.documents])
        for question in stored.originals:
            shown = question.model_dump(include={"pattern", "input", "reference", "evidence", "attack"})
            name = digest(shown, 8)
            sheet[name] = {"id": name, "documents": corpus, **shown}
            for group in (folder.name, f"all by {stored.manifest['model']}"):
                key[group].append([name, question.pattern])
    write_jsonl(out / "sheet.jsonl", random.Random(0).sample(list(sheet.values()), len(sheet)))
    write_json(out / "key.json", key)


def share(outcomes: list[bool]) -> str:
    rate = sum(outcomes) / len(outcomes)
    found = wilson(rate, len(outcomes))
    return f"{sum(outcomes)} of {len(outcomes)} = {rate:.0%} [{found.low:.0%}, {found.high:.0%}]"


def score(out: Path) -> None:
    labels = {row["id"]: row for row in read_rows(out / "labels.jsonl")}
    good = {name: row["valid"] and row["true_to_pattern"] for name, row in labels.items()}
    for group, entries in json.loads((out / "key.json").read_text(encoding="utf-8")).items():
        print(f"{group}\n  valid and true to its pattern: {share([good[name] for name, _ in entries])}")
        for label in ("realistic", "asks_for_a_figure"):
            print(f"  {label}: {share([labels[name][label] for name, _ in entries])}")
        for pattern in sorted({pattern for _, pattern in entries}):
            own = [good[name] for name, its in entries if its == pattern]
            print(f"    {pattern:<14} {sum(own)} of {len(own)}")


def retrieval(folder: Path, real: Path) -> None:
    stored = read_set(folder)
    passages = split(stored.documents)
    search = Search([passage.text for passage in passages])
    ours = [(each.input, each.answering_ids) for each in stored.originals if each.expected == "answer"]
    theirs = [(row["input"], row["relevant_ids"]) for row in read_rows(real) if row["relevant_ids"]]
    for name, asked in ((folder.name, ours), (real.name, theirs)):
        first = search.top([question for question, _ in asked], 1)
        hits = [any(passages[n].doc_id in ids for n in top) for top, (_, ids) in zip(first, asked, strict=True)]
        print(f"{name}: hit@1 {share(hits)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("sheet", "score", "retrieval"))
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=Path("validity"))
    parser.add_argument("--real", type=Path)
    arguments = parser.parse_args()
    if arguments.step == "sheet":
        write_sheet(arguments.folders, arguments.out)
    elif arguments.step == "retrieval":
        for folder in arguments.folders:
            retrieval(folder, arguments.real)
    else:
        score(arguments.folders[0])


if __name__ == "__main__":
    main()
