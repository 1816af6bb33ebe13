"""A verdict on each claim, from word signals and two small models weighed by fitted coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, Excerpt, premise
from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.meaning import meanings
from ragtrial.judges.local.signals import compare
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Claim
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.encoders import label_logits, yes_probabilities

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-base"
STEP = "Checking claims"


@dataclass(frozen=True)
class Inquiry:
    assertion: Assertion
    question: str
    evidence: Evidence


@dataclass(frozen=True)
class Findings:
    closest: list[Excerpt]
    features: dict[str, float]
    absent: tuple[str, ...]


@cache
def prompt(name: str) -> str:
    return (files("ragtrial.prompts") / f"local_{name}.txt").read_text(encoding="utf-8").strip()


def check(inquiries: Sequence[Inquiry], calls: Calls) -> list[Claim | Failure]:
    found = examine(inquiries, calls)
    return [
        findings if isinstance(findings, Failure) else _verdict(inquiry.assertion.text, findings)
        for inquiry, findings in zip(inquiries, found, strict=True)
    ]


def examine(inquiries: Sequence[Inquiry], calls: Calls) -> list[Findings | Failure]:
    texts = [
        text for each in inquiries for text in (each.assertion.statement, *wording(each.assertion.statement).content)
    ]
    for evidence in {each.evidence for each in inquiries}:
        texts += [*evidence.content, *(excerpt.text for excerpt in evidence.excerpts)]
    known = meanings(texts, calls)
    if isinstance(known, Failure):
        return [known] * len(inquiries)
    chosen = [
        each.evidence.closest(
            each.assertion.statement,
            known.similarities(each.assertion.statement, [e.text for e in each.evidence.excerpts]),
        )
        for each in inquiries
    ]
    pairs = [(premise(closest), each.assertion.statement) for each, closest in zip(inquiries, chosen, strict=True)]
    agreements = yes_probabilities([prompt("support").format(premise=p, claim=c) for p, c in pairs], calls, STEP)
    inferences = label_logits(pairs, calls, STEP, ENTAILMENT_MODEL)
    results: list[Findings | Failure] = []
    for each, closest, agreement, logits in zip(inquiries, chosen, agreements, inferences, strict=True):
        if isinstance(agreement, Failure):
            results.append(agreement)
        elif isinstance(logits, Failure):
            results.append(logits)
        else:
            words = compare(each.assertion.statement, each.question, each.evidence, closest, known)
            features = words.features | _model_features(agreement, logits, denied=each.assertion.denied)
            results.append(Findings(closest, features, words.absent))
    return results


def softmax(logits: dict[str, float]) -> dict[str, float]:
    powers = {label: math.exp(logit - max(logits.values())) for label, logit in logits.items()}
    return {label: power / sum(powers.values()) for label, power in powers.items()}


def _model_features(agreement: float, logits: dict[str, float], *, denied: bool) -> dict[str, float]:
    shares = softmax(logits)
    entailed, contradicted = shares["entailment"], shares["contradiction"]
    if denied:
        agreement, entailed, contradicted = 1 - agreement, contradicted, entailed
    return {
        "doubt": 1 - agreement,
        "doubt_logit": math.log((1.001 - agreement) / (agreement + 0.001)),
        "entailed": entailed,
        "contradicted": contradicted,
        "entailed_log": math.log(entailed + 1e-4),
        "contradicted_log": math.log(contradicted + 1e-4),
    }


def _verdict(text: str, findings: Findings) -> Claim:
    model, best = fitted("support"), findings.closest[0]
    if model.probability(findings.features) < model.threshold:
        return Claim(text, "supported", best.passage, best.quote)
    if findings.features["contradicted"] > 0.5:
        return Claim(text, "contradicted", best.passage, best.quote, "the passage says otherwise")
    return Claim(text, "unsupported", reason="no passage says this")
