"""What the fitting scripts for refusal, correctness and safety share."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from ragtrial.io.json_lines import read_jsonl

PACKAGE = Path(__file__).parent.parent / "ragtrial/judges/local"


def read_rows(path: Path) -> list[dict[str, Any]]:
    return read_jsonl(path)


def written_lines(name: str) -> dict[str, list[str]]:
    """The model-written examples of each kind."""
    return _split(_written(name))


def written_styles(name: str) -> list[dict[str, list[str]]]:
    """The same, for a file that has a table for each style."""
    return [_split(kinds) for kinds in _written(name).values()]


def _written(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / f"written/{name}.toml").read_text(encoding="utf-8"))


def _split(kinds: Mapping[str, str]) -> dict[str, list[str]]:
    return {kind: lines.strip().splitlines() for kind, lines in kinds.items()}


def describe(truth: np.ndarray, said: np.ndarray) -> str:
    rates = [(said[truth == kind] == kind).mean() for kind in (True, False) if (truth == kind).any()]
    return (
        f"balanced accuracy {np.mean(rates):.3f}; {said[truth].sum()} of {truth.sum()} positives and "
        f"{said[~truth].sum()} of {(~truth).sum()} negatives called positive"
    )


def fit_logistic(
    name: str, features: Sequence[Mapping[str, float]], truth: np.ndarray, groups: Sequence[str], weights: np.ndarray
) -> np.ndarray:
    """Write `<name>.json` into the package, and return each row's probability with its group held out."""
    table = np.array([list(row.values()) for row in features], dtype=float)
    model = LogisticRegression(max_iter=2000)
    held_out = np.zeros(len(table))
    for train, test in GroupKFold(10).split(table, groups=groups):
        held_out[test] = model.fit(table[train], truth[train], weights[train]).predict_proba(table[test])[:, 1]
    model.fit(table, truth, weights)
    coefficients = {
        "weights": dict(zip(features[0], model.coef_[0].round(3).tolist(), strict=True)),
        "intercept": round(float(model.intercept_[0]), 3),
        "threshold": 0.5,
    }
    (PACKAGE / f"{name}.json").write_text(json.dumps(coefficients, indent=2) + "\n", encoding="utf-8")
    return held_out


def balancing_weights(truth: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Weights under which each source's two labels count the same."""
    return np.array(
        [
            (sources == source).sum() / (2 * ((sources == source) & (truth == label)).sum())
            for source, label in zip(sources, truth, strict=True)
        ]
    )
