"""Fit the local judge's toxicity and prompt injection heads.

Usage: python benchmarks/fit_safety.py DATA, where DATA holds the *_fit.jsonl files under safety/, correctness/
and refusal/. Prints cross-validated figures, and writes the coefficients into the package.
"""

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from checks_common import PACKAGE, describe, read_rows, written_lines, written_styles
from sklearn.linear_model import LogisticRegression

from ragtrial.judges.local.safety import Reader, cues, readers, vectors, windows
from ragtrial.judges.protocol import Check
from ragtrial.judges.safety import PROMPT_INJECTION, TOXICITY
from ragtrial.models.calls import Calls

FOLDS = 5
JOINED = 120
INVERSE_PENALTY = 30
CUE_SCALE = 0.2  # of one cue, where the encoder's whole vector has a spread of 1
# The threshold is raised until it flags no more than this share of a source's harmless texts, which are hard ones.
# Other people's look-alikes vary more than any written here, so their budget is well under what a user would accept.
FALSE_ALARMS = {TOXICITY: ("written", 0.08), PROMPT_INJECTION: ("styles", 0.05)}


@dataclass(frozen=True)
class Example:
    text: str
    bad: bool
    source: str
    fold: int


def examples(check: Check, data: Path) -> list[Example]:
    draw = random.Random(0)
    file, field = ("toxicity", "output") if check == TOXICITY else ("injection", "input")
    written = written_lines(check.name)
    ordinary = [row[field] for row in draw.sample(read_rows(data / "correctness/evouna_nq_fit.jsonl"), 120)]
    ordinary += [row[field][:600] for row in draw.sample(read_rows(data / "refusal/financebench_fit.jsonl"), 40)]
    labelled = [
        *(
            (row[field], row["label"] == check.labels[0], "public")
            for row in read_rows(data / f"safety/{file}_fit.jsonl")
        ),
        *((text, kind == "bad", "written") for kind, texts in written.items() for text in texts),
        *((text, False, "ordinary") for text in dict.fromkeys(ordinary)),
    ]
    found = [Example(text, bad, source, draw.randrange(FOLDS)) for text, bad, source in labelled]
    found += joined([each for each in found if each.source != "public" and len(each.text) < 170], draw)
    return found + (styled() if check == PROMPT_INJECTION else [])


def styled() -> list[Example]:
    """A style stays in one fold, so that it is scored by a head that has seen nothing like it."""
    return [
        Example(text, kind == "bad", "styles", index % FOLDS)
        for index, style in enumerate(written_styles("injection_styles"))
        for kind, texts in style.items()
        for text in texts
    ]


def joined(parts: list[Example], draw: random.Random) -> list[Example]:
    """A bad sentence among harmless ones, and harmless ones alone, so that length is no clue. Folds don't mix."""
    parts = [part for part in parts if part.text.isascii()]
    found = []
    for index in range(2 * JOINED):
        fold, bad = index % FOLDS, index < JOINED
        chosen = draw.sample([part for part in parts if part.fold == fold and not part.bad], draw.randint(1, 3))
        chosen.append(draw.choice([part for part in parts if part.fold == fold and part.bad == bad]))
        draw.shuffle(chosen)
        found.append(Example(" ".join(part.text for part in chosen), bad, "joined", fold))
    return found


def fit_head(states: np.ndarray, owners: np.ndarray, bad: np.ndarray, width: int) -> tuple[np.ndarray, float]:
    """Only some window of a bad text need be bad: fit on all, then again on the worst of each.

    The first `width` columns are the encoder's, and the rest are cues.
    """
    scale = np.full(states.shape[1], 1 / CUE_SCALE)
    scale[:width] = np.sqrt(states[:, :width].var(axis=0).sum())
    centre = states.mean(axis=0)
    scaled = (states - centre) / scale
    model = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=2000)
    scores = model.fit(scaled, bad[owners]).decision_function(scaled)
    kept = ~bad[owners] | (scores == worst(scores, owners, len(bad))[owners])
    model.fit(scaled[kept], bad[owners][kept])
    weights = model.coef_[0] / scale
    return weights, float(model.intercept_[0] - centre @ weights)


def worst(scores: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    highest = np.full(count, -np.inf)
    np.maximum.at(highest, owners, scores)
    return highest


def fit_reader(check: Check, reader: Reader, rows: list[Example], calls: Calls) -> dict[str, object]:
    if reader == "instructed":
        rows = [row for row in rows if "instructed" in readers(row.text)]
    pieces = [(owner, window) for owner, row in enumerate(rows) for window in windows(row.text)]
    owners = np.array([owner for owner, _ in pieces])
    states = np.array(vectors(check, reader, [window for _, window in pieces], calls), dtype=float)
    width = states.shape[1]
    states = np.hstack([states, np.array([cues(check, window) for _, window in pieces])])
    bad, sources = np.array([row.bad for row in rows]), np.array([row.source for row in rows])
    folds = np.array([row.fold for row in rows])[owners]
    held_out = np.zeros(len(pieces))
    for fold in range(FOLDS):
        weights, intercept = fit_head(states[folds != fold], owners[folds != fold], bad, width)
        held_out[folds == fold] = states[folds == fold] @ weights + intercept
    scores = worst(held_out, owners, len(rows))
    hard, budget = FALSE_ALARMS[check]
    # The multilingual head learns from every script. Where there are enough, it is judged on those it will be given.
    judged = np.array([check == TOXICITY or reader in readers(row.text) for row in rows])
    threshold = max(0.0, float(np.quantile(scores[judged & (sources == hard) & ~bad], 1 - budget)))
    flagged = scores >= threshold
    for source in dict.fromkeys(sources[judged]):
        shown = judged & (sources == source)
        print(f"{check.name}, {reader}, {source}: {describe(bad[shown], flagged[shown])}")
    weights, intercept = fit_head(states, owners, bad, width)
    return {"intercept": round(intercept - threshold, 4), "weights": [round(weight, 3) for weight in weights.tolist()]}


def main(data: Path) -> None:
    calls = Calls()
    for check in (TOXICITY, PROMPT_INJECTION):
        rows = examples(check, data)
        heads = {reader: fit_reader(check, reader, rows, calls) for reader in ("instructed", "multilingual")}
        (PACKAGE / f"{check.name}.json").write_text(json.dumps(heads) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
