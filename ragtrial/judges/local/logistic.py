"""The local judge's fitted coefficients. The scripts in benchmarks/ write them."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Logistic:
    weights: Mapping[str, float]
    intercept: float
    threshold: float

    def probability(self, features: Mapping[str, float]) -> float:
        logit = self.intercept + sum(weight * features[name] for name, weight in self.weights.items())
        return 0.5 * (1 + math.tanh(logit / 2))


@cache
def fitted(name: str) -> Logistic:
    """The coefficients in `<name>.json`, beside this file."""
    return Logistic(**json.loads((files(__package__) / f"{name}.json").read_text(encoding="utf-8")))


@cache
def prompt(name: str) -> str:
    """The text that goes with a fitted model, for flan-t5 to read."""
    return (files("ragtrial.prompts.judge") / f"local_{name}.txt").read_text(encoding="utf-8").strip()
