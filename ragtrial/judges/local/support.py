"""A verdict on each claim, from word signals and two small models, weighed by fitted coefficients."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, Excerpt, premise
from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.meaning import Meanings, meanings
from ragtrial.judges.local.signals import SAME_SUBJECT, Comparison, compare
from ragtrial.judges.local.wording import spoken, wording
from ragtrial.judges.protocol import Claim
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.encoders import label_logits, yes_probabilities

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-base"
STEP = "Checking claims"
_SURE = 0.9
_AGREEMENT_WHEN_ENTAILED = 0.95
_WIDE_CHARACTERS = 750
_UNMENTIONED = 0.3
_WORDS_SHOWN = 4
# What speaks against a statement does not speak against denying it.
_DIFFERENCES = ("changed_number", "changed_name", "changed_negation")


@dataclass(frozen=True)
class Inquiry:
    assertion: Assertion
    question: str
    evidence: Evidence


@dataclass(frozen=True)
class Findings:
    closest: Excerpt
    words: Comparison
    entailed: float
    contradicted: float
    agreement: float  # the instruction-tuned model's probability of "yes"

    def features(self, *, denied: bool = False) -> dict[str, float]:
        """What the coefficients weigh. For a "No", the models' readings of the statement are turned round."""
        doubt = self.agreement if denied else 1 - self.agreement
        entailed, contradicted = (self.contradicted, self.entailed) if denied else (self.entailed, self.contradicted)
        features = self.words.features | {
            "doubt": math.log((doubt + 0.001) / (1.001 - doubt)),
            "entailment": math.log(entailed + 1e-4),
            # The NLI model also calls unrelated texts a contradiction, so that counts only with other signs.
            "doubted_contradiction": contradicted * doubt,
            "close_contradiction": contradicted * self.words.features["overlap"],
        }
        return features | dict.fromkeys(_DIFFERENCES if denied else (), 0.0)


@cache
def prompt(name: str) -> str:
    return (files("ragtrial.prompts.judge") / f"local_{name}.txt").read_text(encoding="utf-8").strip()


def softmax(logits: Mapping[str, float]) -> dict[str, float]:
    powers = {label: math.exp(logit - max(logits.values())) for label, logit in logits.items()}
    return {label: power / sum(powers.values()) for label, power in powers.items()}


def check(inquiries: Sequence[Inquiry], calls: Calls) -> list[Claim | Failure]:
    return [
        findings if isinstance(findings, Failure) else _verdict(inquiry.assertion, findings)
        for inquiry, findings in zip(inquiries, examine(inquiries, calls), strict=True)
    ]


def examine(inquiries: Sequence[Inquiry], calls: Calls) -> list[Findings | Failure]:
    known = meanings(_texts(inquiries), calls)
    if isinstance(known, Failure):
        return [known] * len(inquiries)
    chosen = [_excerpts(inquiry, known) for inquiry in inquiries]
    statements = [spoken(inquiry.assertion.statement) for inquiry in inquiries]
    pairs = [(spoken(premise(closest)), statement) for (closest, _), statement in zip(chosen, statements, strict=True)]
    inferences = label_logits(pairs, calls, STEP, ENTAILMENT_MODEL)
    # A second reading, of more text, only for the claims that the first did not settle.
    prompts = {
        index: prompt("support").format(premise=spoken(premise(chosen[index][1])), claim=statements[index])
        for index, logits in enumerate(inferences)
        if not isinstance(logits, Failure) and softmax(logits)["entailment"] < _SURE
    }
    agreements = dict(zip(prompts, yes_probabilities(list(prompts.values()), calls, "Rechecking claims"), strict=True))
    results: list[Findings | Failure] = []
    for index, (inquiry, (closest, _), logits) in enumerate(zip(inquiries, chosen, inferences, strict=True)):
        agreement = agreements.get(index, _AGREEMENT_WHEN_ENTAILED)
        if isinstance(logits, Failure):
            results.append(logits)
        elif isinstance(agreement, Failure):
            results.append(agreement)
        else:
            words = compare(inquiry.assertion.statement, inquiry.question, inquiry.evidence, closest, known)
            shares = softmax(logits)
            results.append(Findings(closest[0], words, shares["entailment"], shares["contradiction"], agreement))
    return results


def _texts(inquiries: Sequence[Inquiry]) -> Iterator[str]:
    for inquiry in inquiries:
        yield inquiry.assertion.statement
        yield from wording(inquiry.assertion.statement).content
    for evidence in {inquiry.evidence for inquiry in inquiries}:
        yield from evidence.content
        yield from (excerpt.text for excerpt in evidence.excerpts)


def _excerpts(inquiry: Inquiry, known: Meanings) -> tuple[list[Excerpt], list[Excerpt]]:
    statement, evidence = inquiry.assertion.statement, inquiry.evidence
    similarities = known.similarities(statement, [excerpt.text for excerpt in evidence.excerpts])
    closest = evidence.closest(statement, similarities)
    return closest, evidence.widened(closest, similarities, _WIDE_CHARACTERS)


def _verdict(assertion: Assertion, findings: Findings) -> Claim:
    text, closest, words = assertion.text, findings.closest, findings.words
    if words.conflict and (words.conflict.excerpt or closest.in_record):
        return words.conflict.claim(assertion)
    model, features = fitted("support"), findings.features(denied=assertion.denied)
    # The models take silence for a "No".
    silent = words.unmentioned >= _UNMENTIONED
    if not words.conflict and not (assertion.denied and silent) and model.probability(features) < model.threshold:
        return Claim(text, "supported", closest.passage, closest.quote)
    contradicted = findings.entailed if assertion.denied else findings.contradicted
    on_subject = features["overlap"] >= SAME_SUBJECT and len(words.absent) <= 2 and not silent
    if (on_subject and contradicted >= _SURE) or features["changed_number"] >= SAME_SUBJECT:
        return Claim(text, "contradicted", closest.passage, closest.quote, "the passage says otherwise")
    if words.conflict:
        return words.conflict.claim(assertion)
    absent = ", ".join(words.absent[:_WORDS_SHOWN])
    return Claim(text, "unsupported", reason=f"no passage mentions: {absent}" if absent else "no passage says this")
