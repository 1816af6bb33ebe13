"""Fit the local judge's support model, and write ragtrial/judges/local/support.json.

    python benchmarks/fit_grounding.py DATA/faithfulness/ragtruth_fit.jsonl

It is fitted on claims: RAGTruth's (Niu et al., 2024), labelled by the spans that people marked, and the model-written
short answers and records beside this file. The figures printed are for whole answers, cross-validated by source.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.model_selection import GroupKFold

from ragtrial.io.files import write_json
from ragtrial.io.json_lines import read_jsonl
from ragtrial.judges.local.claims import read_answer
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.support import Inquiry, examine
from ragtrial.judges.local.verdicts import by_rule
from ragtrial.models.calls import Calls, Failure

HERE = Path(__file__).parent
COEFFICIENTS = HERE.parent / "ragtrial/judges/local/support.json"
WRITTEN = {"short answers": HERE / "short_answers_fit.jsonl", "records": HERE / "records_fit.jsonl"}
# By task and wrongness. RAGTruth has few small changes, so the short answers count double. The records are weighted
# so that about one claim in twelve is wrong, as in RAGTruth: otherwise a record would look suspect in itself.
WEIGHTS = {("short answers", False): 2.0, ("short answers", True): 2.0, ("records", False): 4.0, ("records", True): 1.0}


@dataclass
class Example:
    row: int
    features: dict[str, float]
    wrong: bool | None  # None where the row's label doesn't say which claim is at fault


def read_rows(path: Path, task: str | None = None) -> list[dict[str, Any]]:
    return [{"task": task} | row for row in read_jsonl(path)]


def claim_label(row: dict[str, Any], sentence: str, claim: str, claims: int) -> bool | None:
    if row["label"] == "faithful":
        return False
    if not row.get("spans"):
        return True if claims == 1 else None
    start, inside = row["output"].find(sentence), sentence.find(claim[:25])
    start, end = (start + inside, start + inside + len(claim)) if inside >= 0 else (start, start + len(sentence))
    return any(min(end, span["end"]) - max(start, span["start"]) > 1 for span in row["spans"])


def examples_of(rows: list[dict[str, Any]]) -> tuple[list[Example], set[int]]:
    """The claims that the coefficients decide, and the rows that a rule flags."""
    inquiries, origins, flagged = [], [], set()
    for index, row in enumerate(rows):
        evidence = Evidence(row["contexts"])
        claims = [(part.text, each) for part in read_answer(row["input"], row["output"]) for each in part.assertions]
        for sentence, assertion in claims:
            inquiry = Inquiry(assertion, row["input"], evidence)
            if (ruled := by_rule(inquiry)) is None:
                inquiries.append(inquiry)
                origins.append((index, claim_label(row, sentence, assertion.text, len(claims))))
            elif ruled.verdict != "supported":
                flagged.add(index)
    examples = []
    for inquiry, (index, wrong), findings in zip(inquiries, origins, examine(inquiries, Calls()), strict=True):
        if isinstance(findings, Failure):
            raise SystemExit(findings.reason)
        conflict, denied = findings.words.conflict, inquiry.assertion.denied
        if conflict and not (denied and conflict.excerpt):
            flagged.add(index)
        # Rules catch most errors about a record, and those leave no trace in the features.
        if not (conflict and findings.closest.in_record):
            examples.append(Example(index, findings.features(denied=denied), wrong))
    return examples, flagged


def fit(examples: list[Example], rows: list[dict[str, Any]]) -> LogisticRegression:
    known = [each for each in examples if each.wrong is not None]
    weights = [WEIGHTS.get((rows[each.row]["task"], each.wrong), 1.0) for each in known]
    return LogisticRegression(C=2, max_iter=1000).fit(matrix(known), [each.wrong for each in known], weights)


def matrix(examples: list[Example]) -> list[list[float]]:
    return [list(each.features.values()) for each in examples]


def held_out_scores(examples: list[Example], rows: list[dict[str, Any]], flagged: set[int]) -> np.ndarray:
    """For each row, the probability of its worst claim, from a model that saw nothing of the row's source."""
    scores = np.array([float(index in flagged) for index in range(len(rows))])
    for train, test in GroupKFold(5).split(examples, groups=[rows[each.row]["source_id"] for each in examples]):
        held = [examples[index] for index in test]
        probabilities = fit([examples[index] for index in train], rows).predict_proba(matrix(held))[:, 1]
        np.maximum.at(scores, [each.row for each in held], probabilities)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ragtruth_fit", type=Path)
    rows = read_rows(parser.parse_args().ragtruth_fit)
    rows += [row for task, path in WRITTEN.items() for row in read_rows(path, task)]
    examples, flagged = examples_of(rows)
    scores = held_out_scores(examples, rows, flagged)
    wrong = np.array([row["label"] == "hallucinated" for row in rows])
    tasks = {row["task"]: np.array([each["task"] == row["task"] for each in rows]) for row in rows}

    def merit(threshold: float) -> float:
        # Averaged over nearby thresholds too, so that a lucky step in a small sample doesn't decide.
        nearby = threshold + np.linspace(-0.04, 0.04, 5)
        by_people = [at for task, at in tasks.items() if task not in WRITTEN]
        return float(np.mean([balanced_accuracy_score(wrong[at], scores[at] >= t) for at in by_people for t in nearby]))

    # Of the thresholds that do about as well, the highest raises the fewest false alarms.
    merits = {step / 100: merit(step / 100) for step in range(10, 61)}
    threshold = max(each for each, value in merits.items() if value >= max(merits.values()) - 0.005)
    print(f"threshold {threshold}")
    for task, at in tasks.items():
        caught, passed = (recall_score(wrong[at], scores[at] >= threshold, pos_label=label) for label in (True, False))
        print(
            f"{task}: {at.sum()} rows, AUC {roc_auc_score(wrong[at], scores[at]):.3f}, caught {caught:.3f}, "
            f"passed {passed:.3f}, balanced accuracy {(caught + passed) / 2:.3f}"
        )
    model = fit(examples, rows)
    weights = dict(zip(examples[0].features, model.coef_[0].round(3).tolist(), strict=True))
    write_json(COEFFICIENTS, {"weights": weights, "intercept": round(model.intercept_[0], 3), "threshold": threshold})


if __name__ == "__main__":
    main()
