"""Train the reviewer with which the local judge checks the wording of questions and of their variants.

    python benchmarks/train_reviewer.py

It learns from the model-written lines in written/drafts_*.txt and written/variants.txt, which imitate a small model's
drafts, and from written/passages.txt and the writer's examples.
The figures printed are cross-validated on those lines, and are far better than on real drafts.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from adapters import Example, cross_trained, encoded, untrained
from sklearn.metrics import roc_auc_score
from train_writer import Example as WritersExample
from train_writer import examples as writers_examples

from ragtrial.judges.local.reviewer import REVIEWER, reviewer_input
from ragtrial.prompts.write import Answered, AnsweredForACase, AnsweredInSteps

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


def with_passages() -> Iterator[Labelled]:
    for group, (passage, answered, unanswered) in lines_of(WRITTEN / "passages.txt"):
        yield from (Labelled(passage, each, {"enough": each == answered}, group) for each in (answered, unanswered))
    for number, example in enumerate(writers_examples()):
        for text, message, is_enough in _with_parts_left_out(example, number):
            yield Labelled(text, message, {"enough": is_enough}, f"example {number}")


def _with_parts_left_out(example: WritersExample, number: int) -> Iterator[tuple[str, str, bool]]:
    """Texts, a question, and whether the text is enough for it."""
    reply, sections = example.reply, example.fields["sections"]
    lines = dict(enumerate((line for own in sections.values() for line in own), 1))
    if not reply.message or "language" in example.fields:
        return
    if isinstance(reply, AnsweredInSteps):
        cited = [[lines[n] for n in step.lines] for step in (reply.first, reply.second)]
        shown = cited if number % 2 else sections.values()
        one, other = (" ".join([title, *own]) for title, own in zip(sections, shown, strict=True))
        yield from ((one, reply.message, False), (other, reply.message, False))
        yield from ((f"{one} {other}", reply.message, True), (other, reply.second.question, True))
    elif isinstance(reply, Answered | AnsweredForACase) and number % 3 == 0:
        yield " ".join([*sections, *lines.values()]), reply.message, True
        yield " ".join([*sections, *(lines[n] for n in lines if n not in reply.lines)]), reply.message, False


def main() -> None:
    rows = [*labelled(), *with_passages()]
    inputs = [reviewer_input(each.text, each.message) for each in rows]
    tokens = encoded(REVIEWER, [texts for texts, _ in inputs])
    reduced = untrained(tokens, COMPONENTS)
    truth = torch.tensor([[float(each.holds.get(label, "nan")) for label in REVIEWER.labels] for each in rows])
    examples = [
        Example(reduced.features(own, marks), labels, row.group)
        for row, own, (_, marks), labels in zip(rows, tokens, inputs, truth, strict=True)
    ]
    logits = torch.tensor(cross_trained(REVIEWER, reduced, examples, EPOCHS, SEEDS))
    for label, known, found in zip(REVIEWER.labels, truth.T, logits.T, strict=True):
        print(f"{label}: AUC {roc_auc_score(known[~known.isnan()], found[~known.isnan()]):.3f}")


if __name__ == "__main__":
    main()
