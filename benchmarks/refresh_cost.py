"""What a refresh costs after a one-word edit, against the rule-based server. It says nothing of accuracy.

python benchmarks/refresh_cost.py DOCS

DOCS holds text or Markdown files. One word is changed in the evidence of each of 50 questions in turn, and the first
set is refreshed with an empty cache.
"""

import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean, median

import ragtrial
from ragtrial.records import Question

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from model_server import ModelServer


def edit_one_word(docs: Path, question: Question) -> None:
    """Its last figure, or else its last word."""
    span = question.evidence[-1]
    word = [*re.finditer(r"\w+", span.quote), *re.finditer(r"\d+", span.quote)][-1]
    other = str(int(word[0]) + 100) if word[0].isdigit() else "elsewhere"
    file = docs / span.doc_id
    edited = span.quote[: word.start()] + other + span.quote[word.end() :]
    file.write_text(file.read_text(encoding="utf-8").replace(span.quote, edited, 1), encoding="utf-8")


def measure(docs: Path, scratch: Path, server: ModelServer) -> None:
    made = ragtrial.synthesize(docs, scratch / "set", count=50, model="openai:rules", cache=scratch / "cache")
    first = len(server.requests)
    print(f"synth: {len(made.questions)} questions, {first} calls")
    ragtrial.refresh(made.path, docs, cache=scratch / "empty")
    print(f"refresh, no change: {len(server.requests) - first} calls")
    calls, outcomes = [], Counter[str]()
    for question in (question for question in made.questions if question.evidence):
        with tempfile.TemporaryDirectory() as name:
            folder, before = Path(name), len(server.requests)
            edit_one_word(shutil.copytree(docs, folder / "docs"), question)
            update = ragtrial.refresh(shutil.copytree(made, folder / "set"), folder / "docs", cache=folder / "cache")
        calls.append(len(server.requests) - before)
        outcomes.update(update.counts)
        outcomes["edits whose question was kept"] += question.id in {each.id for each in update.questions}
    print(f"refresh, {len(calls)} edits, one at a time:")
    for label, value in (("median", median(calls)), ("mean", mean(calls)), ("most", max(calls))):
        print(f"  {label}: {value:.1f} calls, {value / first:.1%} of the first run's")
    print(f"  over 10%: {sum(10 * count > first for count in calls)} edits")
    print("  in all:", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))


if __name__ == "__main__":
    with ModelServer() as running, tempfile.TemporaryDirectory() as temporary:
        os.environ["OPENAI_BASE_URL"] = f"{running.url}/v1"
        measure(Path(sys.argv[1]), Path(temporary), running)
