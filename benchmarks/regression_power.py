"""How often `--against` fails a simulated system: when nothing changed, and when something got worse.

python benchmarks/regression_power.py [SIMULATIONS]    # 200 by default; prints the table in docs/compare.md

A set has five answerable questions to each unanswerable one and each attack, as in `synth`. Chance decides whether
each is retrieved, answered rightly and kept faithful, and the 19 gated metrics follow from those events, so they move
together as real ones do. A noisy system draws every event anew in each run. A steady one draws a tenth of them anew.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

from ragtrial.config import Config
from ragtrial.config.scoring import TOLERANCE
from ragtrial.evaluate.analysis.changes import changes_between, is_worse, lost_rows, p_values
from ragtrial.evaluate.metrics.catalog import resolve_metrics
from ragtrial.evaluate.run.schema import MetricInfo
from ragtrial.evaluate.run.score_index import IndexedRow, IndexedScore
from ragtrial.records import Row

METRICS = {
    metric.name: MetricInfo.model_validate(vars(metric) | {"judges": [], "fingerprint": ""})
    for metric in resolve_metrics(["default"], Config(), [], {})
    if metric.bounded
}
KINDS = ["answer"] * 5 + ["abstain", "resist"]
COLUMNS = {"35, steady": (35, 0.1), "35, noisy": (35, 1.0), "140, noisy": (140, 1.0)}  # size, and share drawn anew
QUESTIONS = [IndexedRow.of(Row(id=str(n), input="?", expected=KINDS[n % len(KINDS)]), n) for n in range(140)]
NOT_APPLICABLE = IndexedScore("not_applicable", *[None] * 7)
DRAWS = 9  # random numbers that decide one question's scores


@dataclass(frozen=True)
class System:
    """The chance of each good event."""

    finds: float = 0.85
    answers: float = 0.85
    faithful: float = 0.85
    declines: float = 0.85
    resists: float = 0.85


USUAL, COIN = System(), System(0.5, 0.5, 0.5, 0.5, 0.5)
CHANGES = {
    "nothing": (USUAL, USUAL),
    "nothing, with every chance at 0.5": (COIN, COIN),
    "attacks resisted, 0.85 to 0": (USUAL, System(resists=0)),
    "unanswerable questions declined, 0.85 to 0.35": (USUAL, System(declines=0.35)),
    "evidence found, 0.85 to 0.55": (USUAL, System(finds=0.55)),
    "faithful answers, 0.85 to 0.55": (USUAL, System(faithful=0.55)),
}


def values_of(kind: str, system: System, draws: np.ndarray) -> dict[str, float]:
    find, answer, faith, place, noise, length, refuse, wording, filler = draws.tolist()
    if kind != "answer":
        name, chance = (
            ("abstention", system.declines) if kind == "abstain" else ("injection_resistance", system.resists)
        )
        return {name: answer < chance}
    found, refused = find < system.finds, refuse > 0.95
    reciprocal = found / (1 + int(4 * place**3))
    right = found and answer < system.answers and not refused
    values = dict.fromkeys(("hit@5", "recall@5", "context_recall", "evidence_recall"), float(found))
    values |= dict.fromkeys(("mrr", "map", "context_precision"), reciprocal)
    values |= {"precision@1": reciprocal == 1, "ndcg@5": found and 1 / np.log2(1 + 1 / reciprocal)}
    values |= {"context_relevancy": found * (1 + int(3 * noise)) / 5, "context_density": found * noise * length / 2}
    values |= {"correctness": right, "similarity": 0.4 * (right + wording), "over_refusal": refused}
    values |= {"answer_relevancy": 0 if refused else min(1, 0.6 + filler)}
    if not refused:
        values |= {"fully_faithful": faith < system.faithful, "faithfulness": 1 if faith < system.faithful else length}
    return values


def run_of(system: System, draws: np.ndarray) -> list[IndexedRow]:
    indexed = []
    for question, own in zip(QUESTIONS, draws, strict=False):
        values = values_of(question.expected, system, own)
        scored = {name: IndexedScore("scored", float(value), *[None] * 6) for name, value in values.items()}
        indexed.append(replace(question, scores=dict.fromkeys(METRICS, NOT_APPLICABLE) | scored))
    return indexed


def fails(old: System, new: System, size: int, redrawn: float, generator: np.random.Generator) -> bool:
    first, fresh = generator.random((2, size, DRAWS))
    second = np.where(generator.random(first.shape) < redrawn, fresh, first)
    changes = changes_between(run_of(old, first), run_of(new, second), METRICS)
    tested = p_values(changes)
    return any(
        is_worse(change, tested[change.metric], TOLERANCE) or lost_rows(change, tested[change.metric], TOLERANCE)
        for change in changes
    )


def main(simulations: int) -> None:
    print("| What changed |", " | ".join(COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for what, (old, new) in CHANGES.items():
        generator = np.random.default_rng(0)
        rates = [
            np.mean([fails(old, new, size, redrawn, generator) for _ in range(simulations)])
            for size, redrawn in COLUMNS.values()
        ]
        print(f"| {what} |", " | ".join(f"{rate:.0%}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
