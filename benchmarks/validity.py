"""The share of generated questions that a blind reader finds valid, with the checks on and off.

    python benchmarks/validity.py write DATA/kb/clef-handbook DATA/kb/cloud-gov --out DIR [--count 35 --seed 0]
    python benchmarks/validity.py score DIR

`write` makes a set from each knowledge base with the local models, and mixes its questions with the first drafts of
the same job, which are what it would deliver without checks. A reader labels DIR/sheet.jsonl by validity_rubric.md
into DIR/labels.jsonl, and must not open DIR/key.json or the sets.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

from checks_common import read_rows

import ragtrial
from ragtrial.corpus.load import read_corpus
from ragtrial.evaluate.stats.intervals import wilson
from ragtrial.io.files import digest, write_json, write_jsonl
from ragtrial.judges import load_judge
from ragtrial.models.options import model_calls
from ragtrial.models.specs import load_chat_model
from ragtrial.records import Question
from ragtrial.synth.settings import Settings
from ragtrial.synth.write.loop import Writer


def first_drafts(folder: Path, count: int, seed: int) -> list[Question]:
    settings = Settings(count=count, seed=seed)
    with model_calls() as calls:
        material, _ = settings.material(read_corpus([folder]).documents, calls)
        writer = Writer(material, settings.shares(count), load_chat_model("local", calls), load_judge("local", calls))
        drafts = [(quota.pattern.finish, candidate.question) for quota, _, candidate in writer.draft()]
    return [finish(each, number, material) if finish else each for number, (finish, each) in enumerate(drafts)]


def write(folders: list[Path], out: Path, count: int, seed: int) -> None:
    sheet, key = {}, defaultdict(list)
    for folder in folders:
        made = ragtrial.synthesize(folder, out / folder.name, count=count, seed=seed, overwrite=True)
        print(folder.name, json.dumps(made.patterns), flush=True)
        for arm, questions in (("checks on", made.questions), ("checks off", first_drafts(folder, count, seed))):
            for question in questions:
                shown = question.model_dump(include={"pattern", "input", "reference", "evidence", "attack"})
                name = digest(shown, 8)
                sheet[name] = {"id": name, "kb": folder.name, **shown}
                key[arm].append([name, question.pattern])
    write_jsonl(out / "sheet.jsonl", random.Random(0).sample(list(sheet.values()), len(sheet)))
    write_json(out / "key.json", key)


def score(out: Path) -> None:
    good = {row["id"]: row["valid"] and row["true_to_pattern"] for row in read_rows(out / "labels.jsonl")}
    for arm, entries in json.loads((out / "key.json").read_text(encoding="utf-8")).items():
        kept = sum(good[name] for name, _ in entries)
        found = wilson(kept / len(entries), len(entries))
        print(f"{arm}: {kept} of {len(entries)} = {kept / len(entries):.2f} [{found.low:.2f}, {found.high:.2f}]")
        for pattern in sorted({pattern for _, pattern in entries}):
            own = [good[name] for name, its in entries if its == pattern]
            print(f"  {pattern:<14} {sum(own)} of {len(own)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("write", "score"))
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, default=Path("validity"))
    parser.add_argument("--count", type=int, default=35)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.step == "write":
        write(arguments.folders, arguments.out, arguments.count, arguments.seed)
    else:
        score(arguments.folders[0])


if __name__ == "__main__":
    main()
