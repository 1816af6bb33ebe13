"""One fact, asked for directly."""

import re
from collections.abc import Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionAndAnswer
from ragtrial.synth.drafts import Draft, Part, Pattern, Rule, Seed
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material
from ragtrial.synth.quantities import NUMBER
from ragtrial.synth.steps import step
from ragtrial.synth.subjects import as_sentence, with_subject
from ragtrial.text import contains_words, terms

# One sentence is seldom the whole answer to these.
_BROAD = re.compile(
    r"(?i)\bwhat (?:are|were)\b|\bhow (?:can|could|do|does|did|will|should|is|are)\b|\bwhy\b|\band (?:wh\w+|how)\b"
    r"|\bwhat (?:[\w/-]+ ){1,6}?(?:policy|purpose|status|schedule|format|expectations?|process|procedure|approach|goal|"
    r"configuration|significance|importance|impact|options|limitations|benefits)\b(?! (?:fee|cost|number|level)\b)"
)
_VALUE = re.compile(rf"\b{NUMBER}|(?<=[\w,] )[A-Z][\w.-]+")
_FEW_TERMS = 4


def plan(material: Material) -> list[Seed]:
    return [Seed("fact", (fact,)) for fact in material.best_facts("factual")]


def ask(seed: Seed, material: Material) -> list[Request[QuestionAndAnswer]]:
    return [step(writing.FACTUAL, fact, material) for fact in seed.facts]


def part(role: str, fact: Fact, reply: QuestionAndAnswer) -> Part:
    return Part(role, reply.question.strip(), as_sentence(reply.answer), fact.essentials)


def asks_for_a_value(simple: Part) -> bool:
    """Whether the answer brings a figure or a name that the question lacks."""
    return any(not contains_words(simple.question, value) for value in _VALUE.findall(simple.answer))


def pointed(simple: Part) -> Rule:
    """Asked freely, a small model often puts a wide question to a narrow fact."""
    is_short = len(set(terms(simple.answer)) - set(terms(simple.question))) <= _FEW_TERMS
    is_pointed = not _BROAD.search(simple.question) and (is_short or asks_for_a_value(simple))
    return "pointed", is_pointed, "it asks for more than one fact can answer"


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    simple = part("fact", seed.facts[0], replies[0])
    return Draft(with_subject(simple.question, seed.facts[0], material), simple.answer, [simple], [pointed(simple)])


FACTUAL = Pattern(
    "factual",
    definition="It asks for a fact that the evidence states.",
    needs="sentences or table cells that state something",
    kinds={"fact": 1},
    plan=plan,
    ask=ask,
    compose=compose,
)
