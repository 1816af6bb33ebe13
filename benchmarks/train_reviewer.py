"""Train the reviewer with which the local judge checks the wording of questions and of their variants.

    python benchmarks/train_reviewer.py

It learns from the model-written lines in written/drafts_*.txt and written/variants.txt, which imitate a small model's
drafts. The figures printed are cross-validated on those lines, and are far better than on real drafts.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from adapters import FOLDS, Example, encoded, logits_of, save, trained, untrained
from sklearn.metrics import roc_auc_score

from ragtrial.synth.checks.reviewer import REVIEWER, reviewer_input

WRITTEN = Path(__file__).parent / "written"
COMPONENTS = 128
EPOCHS = 10
SEEDS = 2  # heads for each fold
FAMILY = 30  # Neighbouring lines share their text, so they are held out together.


class Labelled(NamedTuple):
    text: str
    message: str
    holds: dict[str, bool]  # by label, where it is known
    group: str


def lines_of(path: Path) -> Iterator[tuple[str, list[str]]]:
    lines = (line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
    return ((f"{path.name} {number // FAMILY}", line.split(" | ")) for number, line in enumerate(lines))


def labelled() -> Iterator[Labelled]:
    for path in sorted(WRITTEN.glob("drafts_*.txt")):
        for group, (pattern, faults, message, *reference) in lines_of(path):
            holds = {"realistic": "unreal" not in faults, pattern: "unfit" not in faults}
            if reference:
                holds["answerable"] = "unanswered" not in faults
            yield Labelled("".join(reference), message, holds, group)
    for group, (verdict, original, variant) in lines_of(WRITTEN / "variants.txt"):
        yield Labelled(original, variant, {"same_meaning": verdict == "same"}, group)


def main() -> None:
    rows = list(labelled())
    inputs = [reviewer_input(each.text, each.message) for each in rows]
    tokens = encoded(REVIEWER, [texts for texts, _ in inputs])
    reduced = untrained(tokens, COMPONENTS)
    truth = torch.tensor([[float(each.holds.get(label, "nan")) for label in REVIEWER.labels] for each in rows])
    examples = [
        Example(reduced.features(own, marks), labels, row.group)
        for row, own, (_, marks), labels in zip(rows, tokens, inputs, truth, strict=True)
    ]
    heads, logits = [], torch.zeros_like(truth)
    for fold in range(FOLDS):
        held = [n for n, each in enumerate(examples) if each.fold == fold]
        rest = [each for each in examples if each.fold != fold]
        own = [trained(rest, truth.shape[1], len(REVIEWER.layers) * COMPONENTS, EPOCHS, seed) for seed in range(SEEDS)]
        logits[held] = logits_of(own, [examples[n].features for n in held])
        heads += own
    save(REVIEWER, reduced, heads)
    for label, known, found in zip(REVIEWER.labels, truth.T, logits.T, strict=True):
        print(f"{label}: AUC {roc_auc_score(known[~known.isnan()], found[~known.isnan()]):.3f}")


if __name__ == "__main__":
    main()
