"""What flagging every row, or every long or short one, scores on a labelled file.

    python benchmarks/baselines.py METRIC FIT.jsonl TEST.jsonl [--sample 300 --seed 0]

The length is chosen on the fit rows of the same task, or on all of them if there are none. The sample is the one
that `ragtrial calibrate` draws.
"""

import argparse
import random

from sklearn.metrics import balanced_accuracy_score, f1_score

from ragtrial.evaluate.labels.labelled_rows import read_labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("metric", "fit", "test"):
        parser.add_argument(name)
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    fit, test = (read_labelled(path, arguments.metric) for path in (arguments.fit, arguments.test))
    if arguments.sample and arguments.sample < len(test):
        test = random.Random(arguments.seed).sample(test, arguments.sample)
    fit = [(row, label) for row, label in fit if getattr(row, "task", None) == getattr(test[0][0], "task", None)] or fit

    def positives(examples: list) -> list[bool]:
        return [passes == (arguments.metric == "abstention") for _, passes in examples]

    def lengths(examples: list) -> list[int]:
        return [len(row.output or row.input) for row, _ in examples]

    def flagged(limit: int, longer: bool, examples: list) -> list[bool]:
        return [(length > limit) == longer for length in lengths(examples)]

    rules = [(limit, longer) for limit in sorted(set(lengths(fit))) for longer in (True, False)]
    limit, longer = max(rules, key=lambda rule: balanced_accuracy_score(positives(fit), flagged(*rule, fit)))
    by_length = f"{'over' if longer else 'up to'} {limit} characters"
    for name, flags in (("flag everything", [True] * len(test)), (by_length, flagged(limit, longer, test))):
        truth = positives(test)
        print(f"{name}: balanced accuracy {balanced_accuracy_score(truth, flags):.3f}, F1 {f1_score(truth, flags):.3f}")


if __name__ == "__main__":
    main()
