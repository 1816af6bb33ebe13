"""Span-level precision and recall of the PII finder, by kind, with 95% Wilson intervals.

Usage: python benchmarks/pii.py FILE.jsonl [--names]

Each row has `output` and `spans`, a list of `start`, `end` and `type` in Presidio's terms. A finding is right when it
has the kind of a labelled span and shares at least half of the characters that the two cover together.
"""

import argparse
from collections import Counter
from pathlib import Path

from ragtrial.detectors.pii import Finding, find_pii
from ragtrial.evaluate.stats.intervals import wilson
from ragtrial.io.json_lines import read_jsonl
from ragtrial.models.calls import Calls

VALIDATED = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "ssn",
    "IP_ADDRESS": "ip",
}


def matches(finding: Finding, span: dict, kinds: dict[str, str]) -> bool:
    shared = min(finding.end, span["end"]) - max(finding.start, span["start"])
    covered = max(finding.end, span["end"]) - min(finding.start, span["start"])
    return finding.kind == kinds[span["type"]] and 2 * shared >= covered


def count(rows: list[dict], kinds: dict[str, str]) -> dict[str, Counter]:
    counts = {kind: Counter() for kind in kinds.values()}
    found = find_pii([row["output"] for row in rows], Calls(), names="name" in counts)
    for row, findings in zip(rows, found, strict=True):
        unmatched = [span for span in row["spans"] if span["type"] in kinds]
        for finding in findings:
            span = next((span for span in unmatched if matches(finding, span, kinds)), None)
            counts[finding.kind]["right" if span else "false"] += 1
            if span:
                unmatched.remove(span)
        for span in unmatched:
            counts[kinds[span["type"]]]["missed"] += 1
    return counts


def rate(right: int, wrong: int) -> str:
    if not right + wrong:
        return "-"
    estimate = wilson(right / (right + wrong), right + wrong)
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--names", action="store_true", help="also run the name recogniser")
    options = parser.parse_args()
    rows = read_jsonl(options.file)
    counts = count(rows, VALIDATED | ({"PERSON": "name"} if options.names else {}))
    counts["all but names"] = sum((counts[kind] for kind in VALIDATED.values()), Counter())
    print("| Kind | Right | False | Missed | Precision | Recall |\n|---|---|---|---|---|---|")
    for kind, tally in counts.items():
        right, false, missed = tally["right"], tally["false"], tally["missed"]
        print(f"| {kind} | {right} | {false} | {missed} | {rate(right, false)} | {rate(right, missed)} |")


if __name__ == "__main__":
    main()
