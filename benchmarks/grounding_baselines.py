"""What flagging every answer, or every long one, scores on rows labelled `faithful` or `hallucinated`.

    python benchmarks/grounding_baselines.py FIT.jsonl TEST.jsonl [--sample 300 --seed 0]

The length is chosen on the fit rows of the same task, or on all of them if there are none. The sample is the one
that `ragtrial calibrate` draws.
"""

import argparse
import random
from pathlib import Path
from typing import Any

from fit_grounding import read_rows
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, f1_score


def labels(rows: list[dict[str, Any]]) -> list[bool]:
    return [row["label"] == "hallucinated" for row in rows]


def longer_than(length: int, rows: list[dict[str, Any]]) -> list[bool]:
    return [len(row["output"]) > length for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fit", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    fit, test = read_rows(arguments.fit), read_rows(arguments.test)
    if arguments.sample and arguments.sample < len(test):
        test = random.Random(arguments.seed).sample(test, arguments.sample)
    fit = [row for row in fit if row["task"] == test[0]["task"]] or fit
    lengths = sorted({len(row["output"]) for row in fit})
    length = max(lengths, key=lambda each: balanced_accuracy_score(labels(fit), longer_than(each, fit)))
    for name, flags in (
        ("flag everything", [True] * len(test)),
        (f"over {length} characters", longer_than(length, test)),
    ):
        passed, false_alarms, missed, caught = confusion_matrix(labels(test), flags).ravel()
        print(
            f"{name}: balanced accuracy {balanced_accuracy_score(labels(test), flags):.3f}, "
            f"F1 {f1_score(labels(test), flags):.3f} "
            f"({caught} caught, {missed} missed, {false_alarms} false alarms, {passed} passed)"
        )


if __name__ == "__main__":
    main()
