"""The local judge's toxicity and prompt injection checks."""

from collections.abc import Sequence

from ragtrial.judges.protocol import Check, ClassifyCase, Labelled
from ragtrial.judges.safety import PROMPT_INJECTION, TOXICITY
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.encoders import yes_probabilities


def can_classify(check: Check) -> bool:
    return check in (TOXICITY, PROMPT_INJECTION)


def classify(cases: Sequence[ClassifyCase], calls: Calls) -> list[dict[str, Labelled] | Failure]:
    prompts = [f"{dict(case.fields)['text']}\n\n{check.instruction}" for case in cases for check in case.checks]
    found = iter(yes_probabilities(prompts, calls, "Checking safety"))
    results: list[dict[str, Labelled] | Failure] = []
    for case in cases:
        chances = [(check, next(found)) for check in case.checks]
        labels = {c.name: Labelled(c.labels[p < 0.5], "", p) for c, p in chances if not isinstance(p, Failure)}
        results.append(next((p for _, p in chances if isinstance(p, Failure)), labels))
    return results
