"""A case that a rule decides. The model asks what follows from the condition; code makes a scenario of it."""

import math
import re
from collections.abc import Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import write
from ragtrial.prompts.write import QuestionAndAnswer
from ragtrial.text.words import share_found, terms, words

from ..evidence.pool import Material, concreteness
from ..evidence.quantities import NUMBER, number_in
from . import factual
from .declaration import Draft, Pattern, Seed
from .steps import step
from .subjects import lowered, raised, subject_opening

_CONDITION = re.compile(
    r"(?i)(?<!even )(?<!as )(?<!see )(?<!check )(?<!know )(?<!ask )(?<!determine )(?<!about )"
    r"\b(?:if|when|whenever|provided that|as long as|in the event (?:that|of))\s(?:[^,.;:()]|[,.:]\d)+"
)
# Invitations and hedges, which decide nothing.
_NO_RULE = re.compile(
    r"(?i)\b(?:questions?|possible|necessary|needed|appropriate|applicable|interested|it comes|in doubt|"
    r"the (?:issue|problem|matter)|something|anything|it|them\w*|so|th(?:is|at) \w+$|we (?:\w+ )?you)\b"
)
_DECIDES = re.compile(
    r"(?i)\b(?:must|should|will|need|needs|required?|can|cannot|ha(?:ve|s) to|use|contact|let|tell)\b"
)
_LONGEST_CONDITION = 16  # words
_ASKED = re.compile(r"If (?P<case>.+), (?P<asked>(?:\w+ )?(?:wh(?:at|ich|om?|ere|en)|how)\b.+\?)")
_THRESHOLD = re.compile(
    rf"\b(?:(?P<above>more than|over|longer than|at least)|less than|fewer than|under) "
    rf"(?P<sign>[$€£]?)(?P<n>{NUMBER})\b"
)
# A denial, a range, or "over" that means "during".
_NO_SIMPLE_THRESHOLD = re.compile(
    rf"\b(?:no|not|never)\b|n['’]t|\b{NUMBER} .*\b{NUMBER}\b|\bover \w+ (?:day|week|month|year)"
)
_SCENARIOS = ("Suppose {}. {}", "Say {}. {}", "Imagine that {}. {}")


def plan(material: Material) -> list[Seed]:
    seeds = [
        Seed("scenario", (fact,), {"condition": match.group().strip()})
        for fact in material.facts
        if (match := _CONDITION.search(fact.text))
        and not _NO_RULE.search(match.group())
        and len(terms(match.group())) >= 2
        and len(words(match.group())) <= _LONGEST_CONDITION
        and len(terms(fact.text)) - len(terms(match.group())) >= 2
    ]

    def merit(seed: Seed) -> float:
        """A condition that opens the sentence is the easiest to tell from what follows."""
        (fact,), condition = seed.facts, seed.notes["condition"]
        shape = 0.7 * (condition[:2].lower() == "if") + 0.4 * condition[0].isupper()
        return concreteness(fact) + shape + 0.4 * bool(_DECIDES.search(fact.text.replace(condition, "")))

    return material.spread(seeds, "conditional", lambda seed: seed.facts[0], merit)


def guess(material: Material) -> list[Seed]:
    return [Seed("scenario", (fact,)) for fact in material.best_facts("conditional")]


def ask(seed: Seed, material: Material) -> list[Request[QuestionAndAnswer]]:
    return [step(write.CONDITIONAL, seed.facts[0], material, "If", condition=seed.notes["condition"])]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    (fact,), condition = seed.facts, seed.notes["condition"]
    rule = factual.part("rule", fact, replies[0])
    question, halves = rule.question, _ASKED.fullmatch(rule.question)
    if halves:
        case = concrete(halves["case"]) if len(_THRESHOLD.findall(condition)) == 1 else halves["case"]
        question = material.pick(_SCENARIOS, case).format(case, raised(halves["asked"]))
        if opening := subject_opening(rule.question, fact, material):
            question = opening + lowered(question)
    stated = bool(halves and share_found(condition, halves["case"]) >= 0.6)
    follows = set(terms(rule.answer)) - set(terms(f"{rule.question} {condition}"))
    rules = [
        ("states_condition", stated, "it does not put the rule's case and then ask"),
        ("asks_outcome", bool(follows & set(terms(fact.text))), "the answer is not what follows from the condition"),
        ("pointed", not (halves and factual.BROAD.search(halves["asked"])), "it asks for more than the rule says"),
        factual.faithful(rule, fact),
    ]
    return Draft(question, rule.answer, [rule], rules)


def concrete(case: str) -> str:
    """ "More than 30 days" becomes "36 days", so that the rule must be applied and not just found."""

    def instance(match: re.Match[str]) -> str:
        if not re.fullmatch(r"[a-zA-Z]+|\d{1,3}(?:,\d{3})*", match["n"]) or re.match(
            " ?%| percent", case[match.end() :]
        ):
            return match.group()
        limit = number_in(match["n"])
        value = math.ceil(limit * 1.2) if match["above"] else math.floor(limit * 0.8)
        return f"{match['sign']}{value:,}" if value > 1 and limit > 1 else match.group()

    return case if _NO_SIMPLE_THRESHOLD.search(case) else _THRESHOLD.sub(instance, case, count=1)


CONDITIONAL = Pattern(
    "conditional",
    definition="It puts a concrete case, and a rule in the evidence decides what follows in that case.",
    needs='rules with a condition ("if", "when")',
    kinds={"scenario": 1},
    plan=plan,
    ask=ask,
    compose=compose,
    guess=guess,
    form=re.compile(r"(?i)\b(?:if|when|whenever|unless|suppose|assuming|in case|in the event|after|once)\b|\. \w"),
)
