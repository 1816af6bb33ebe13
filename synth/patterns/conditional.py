"""A rule's condition is given, and what follows from it is asked for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionAndAnswer
from ragtrial.synth.drafts import Draft, Pattern, Seed
from ragtrial.synth.material import Material, concreteness
from ragtrial.synth.patterns import factual
from ragtrial.text import share_found, terms

_CONDITION = re.compile(
    r"(?i)(?<!even )(?<!as )(?<!see )(?<!check )(?<!know )(?<!ask )"
    r"\b(?:if|when|whenever|unless|provided that|as long as|in the event (?:that|of))\s(?:[^,.;:()]|[,.:]\d)+"
)


def plan(material: Material) -> list[Seed]:
    seeds = [
        Seed((fact,), {"condition": match.group().strip()})
        for fact in material.facts
        if (match := _CONDITION.search(fact.text))
        and len(terms(match.group())) >= 2
        and len(terms(fact.text)) - len(terms(match.group())) >= 2
    ]

    def merit(seed: Seed) -> float:
        return concreteness(seed.facts[0]) + 0.6 * seed.notes["condition"].lower().startswith("if")

    return material.spread(seeds, "conditional", lambda seed: seed.facts[0], merit)


def ask(seed: Seed) -> list[Request[QuestionAndAnswer]]:
    (fact,) = seed.facts
    messages = writing.CONDITIONAL.messages(topic=fact.topic, fact=fact.text, **seed.notes)
    return [Request(writing.CONDITIONAL, messages, opening="If")]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    draft = factual.compose(seed, replies, material)
    stated = bool(_CONDITION.search(draft.question)) and share_found(seed.notes["condition"], draft.question) >= 0.6
    return replace(draft, rules={"states_condition": stated})


CONDITIONAL = Pattern(
    "conditional",
    definition="It states a condition or situation, and asks what follows from it.",
    needs='English rules with a condition ("if", "when", "unless")',
    plan=plan,
    ask=ask,
    compose=compose,
)
