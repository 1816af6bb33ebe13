"""Train the local judge's support adapter, and choose its threshold and how much its second reader counts.

    python benchmarks/train_support.py DATA

It learns from single claims: RAGTruth's, labelled by the spans that people marked; AttributionBench's; and the
model-written ones in written/. Train the role model first, since it finds the claims. The figures printed are
cross-validated by source.
"""

import random
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import numpy as np
from adapters import Example, cross_trained, encoded, priors, untrained
from checks_common import describe, read_rows
from planted_errors import written_claims
from sklearn.metrics import roc_auc_score

from ragtrial.io.files import write_json
from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.adapter import WEIGHTS
from ragtrial.judges.local.claims import Assertion, read_claims
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.mismatches import find_conflict
from ragtrial.judges.local.network import marked
from ragtrial.judges.local.support import SECOND_READER, SUPPORT, Cascade, Comparison, Inquiry, compare
from ragtrial.judges.local.verdicts import by_rule
from ragtrial.models.calls import Calls
from ragtrial.models.local.encoders import label_logits
from ragtrial.text.words import plain

COMPONENTS = 128
EPOCHS = 6
SEEDS = 3  # heads for each fold
CLOSE_CALLS = (-0.7, 2.5)  # a wider band gains little, and the second reader takes four times as long as the first
LONGEST_CLAIM = 400
# These claims are labelled one by one. An answer has about this many, and any of them can raise a false alarm.
USUAL_CLAIMS = {"chat": 3, "records": 8}


@dataclass(frozen=True)
class Labelled:
    inquiry: Inquiry
    wrong: bool
    errors: tuple[str, ...]  # the words at fault, where they are known
    source: str
    group: str
    answer: str  # the id of the answer that makes it
    answer_wrong: bool


def ragtruth(data: Path, calls: Calls) -> Iterator[Labelled]:
    rows = read_rows(data / "faithfulness/ragtruth_fit.jsonl")
    answers = read_claims([(row["input"], read_answer(row["output"], row["contexts"])) for row in rows], calls)
    for row, answer in zip(rows, answers, strict=True):
        evidence, text, position = Evidence(row["contexts"]), row["output"], 0
        count = sum(len(sentence.assertions) for sentence in answer.sentences)
        for sentence in answer.sentences:
            position = text.find(sentence.part.written, position)
            for assertion in sentence.assertions:
                inside = sentence.part.written.find(assertion.text[:25])
                start = position + max(inside, 0)
                end = start + len(assertion.text if inside >= 0 else sentence.part.written)
                shared = (text[max(start, span["start"]) : min(end, span["end"])] for span in row["spans"] or ())
                errors = tuple(plain(each) for each in shared if len(each) > 1)
                inquiry, wrong = Inquiry(assertion, row["input"], evidence, count), row["label"] != "faithful"
                yield Labelled(inquiry, bool(errors), errors, row["task"], row["source_id"], row["id"], wrong)


def single_claims(data: Path) -> Iterator[Labelled]:
    def labelled(question, passages, text, wrong, errors, source, group) -> Labelled:
        inquiry = Inquiry(
            Assertion(plain(text), plain(text)), question, Evidence(passages), USUAL_CLAIMS.get(source, 1)
        )
        return Labelled(inquiry, wrong, errors, source, group, f"{group} {text}", wrong)

    for each in written_claims():
        errors = (each.error,) if each.error else ()
        source = "records" if each.passages[0].startswith(("{", "[{")) else "chat"
        yield labelled(
            each.question, each.passages, each.text, each.error is not None, errors, source, each.passages[0]
        )
    short, records = (read_rows(Path(__file__).parent / f"{name}_fit.jsonl") for name in ("short_answers", "records"))
    cited = [
        row for row in read_rows(data / "citations/attributionbench_fit.jsonl") if len(row["output"]) <= LONGEST_CLAIM
    ]
    sources = {
        "short answers": [row for row in short if len(row["output"].split()) > 5],
        "records": records,
        "AttributionBench": random.Random(0).sample(cited, 500),
    }
    for source, rows in sources.items():
        for row in rows:
            wrong = row["label"] != "faithful"
            yield labelled(row["input"], row["contexts"], row["output"], wrong, (), source, row["source_id"])


def train(claims: list[Labelled], comparisons: list[Comparison]) -> np.ndarray:
    """Writes the weights, and returns each claim's doubt by heads that did not learn from its source."""
    tokens = encoded(SUPPORT, [each.input[0] for each in comparisons])
    reduced = untrained(tokens, COMPONENTS)
    offsets = priors(np.array([each.wrong for each in claims]), np.array([each.source for each in claims]))
    examples = []
    for claim, comparison, own, prior in zip(claims, comparisons, tokens, offsets, strict=True):
        spans = [(at, at + len(error)) for error in claim.errors if (at := comparison.claim.find(error)) >= 0]
        at_fault = marked(own.offsets, [spans])[:, 0] if spans or not claim.wrong else None
        examples.append(
            Example(reduced.features(own, comparison.input[1]), int(claim.wrong), claim.group, prior, at_fault)
        )
    return cross_trained(SUPPORT, reduced, examples, EPOCHS, SEEDS)


def by_answer(claims: list[Labelled], margins: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each source: which of its answers are wrong, and by how much each one's worst claim is over the bar."""
    worst: dict[str, dict[str, tuple[bool, float]]] = {}
    for claim, margin in zip(claims, margins.tolist(), strict=True):
        own = worst.setdefault(claim.source, {})
        own[claim.answer] = (claim.answer_wrong, max(margin, own.get(claim.answer, (False, margin))[1]))
    return {source: tuple(map(np.array, zip(*own.values(), strict=True))) for source, own in worst.items()}


def merit(answers: dict[str, tuple[np.ndarray, np.ndarray]]) -> float:
    """Balanced accuracy, averaged over nearby bars so that a lucky step in a small sample doesn't decide."""
    return np.mean(
        [
            ((margins[wrong] >= nearby).mean() + (margins[~wrong] < nearby).mean() ** USUAL_CLAIMS.get(source, 1)) / 2
            for source, (wrong, margins) in answers.items()
            for nearby in np.linspace(-0.4, 0.4, 5)
        ]
    )


def fit_cascade(claims: list[Labelled], comparisons: list[Comparison], doubts: np.ndarray, calls: Calls) -> None:
    start = Cascade(*CLOSE_CALLS, weight=0, threshold=0, per_doubling=0, for_records=0)
    close = [n for n, doubt in enumerate(doubts) if start.is_close(doubt, comparisons[n].in_record)]
    seconds = label_logits([comparisons[n].input[0] for n in close], calls, "Rechecking claims", SECOND_READER)
    inquiries = [each.inquiry for each in claims]
    ruled = [bool(find_conflict(each.assertion.statement, each.question, each.evidence)) for each in inquiries]
    kinds = [(each.claims, comparison.in_record) for each, comparison in zip(inquiries, comparisons, strict=True)]

    def outcome(cascade: Cascade) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        combined = doubts.copy()
        combined[close] = [cascade.combined(doubts[n], each) for n, each in zip(close, seconds, strict=True)]
        return by_answer(claims, np.where(ruled, 99, combined - [cascade.bar(*kind) for kind in kinds]))

    grid = product((0, 0.1, 0.2, 0.3), range(9), range(6), range(5))
    candidates = (Cascade(*CLOSE_CALLS, weight, a / 5, b / 10, c / 2) for weight, a, b, c in grid)
    best = max(candidates, key=lambda each: merit(outcome(each)))
    write_json(WEIGHTS / "support.json", asdict(best))
    print(best)
    for source, (wrong, worst) in outcome(best).items():
        print(f"{source}: AUC {roc_auc_score(wrong, worst):.3f}, {describe(wrong, worst >= 0)}")


def main(data: Path) -> None:
    calls = Calls()
    claims = [each for each in (*ragtruth(data, calls), *single_claims(data)) if by_rule(each.inquiry) is None]
    claims = [each for each in claims if not each.inquiry.assertion.denied]
    comparisons = compare([each.inquiry for each in claims], calls)
    fit_cascade(claims, comparisons, train(claims, comparisons), calls)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
