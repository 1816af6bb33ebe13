"""One fact, asked for directly."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ragtrial.models.chat import Request
from ragtrial.prompts import write
from ragtrial.prompts.write import QuestionAndAnswer
from ragtrial.text.words import contains_words, share_found, terms

from ..evidence.aims import aim_at
from ..evidence.facts import Fact
from ..evidence.pool import Material, concreteness, wordiness
from ..evidence.quantities import NUMBER
from .declaration import Draft, Part, Pattern, Rule, Seed
from .steps import step
from .subjects import as_sentence, with_subject

# One sentence is seldom the whole answer to these.
BROAD = re.compile(
    r"(?i)\bwhat (?:are|were)\b|\bhow (?:can|could|do|does|did|will|should|is|are)\b|\bwhy\b|\band (?:wh\w+|how)\b"
    r"|\bwhat (?:[\w/-]+ ){0,6}?(?:policy|purpose|status|schedule|format|expectations?|process|procedure|approach|goal|"
    r"configuration|significance|importance|impact|options|limitations|benefits?|advantages?|role|mean)\b"
    r"(?! (?:fee|cost|number|level)\b)|\bwhat (?:steps|actions|measures|ways)\b"
)
_VALUE = re.compile(rf"\b{NUMBER}|(?<=[\w,] )[A-Z][\w.-]+")
# A question that leaves one of these out has another answer.
_PROVISO = re.compile(r"(?i)(?<!even )(?<!as )\b(?:if|unless) ([^,.;:()]+)")
_GLUE = frozenset(terms("need use get receive take give include go make called per last regarding"))
_FEW_TERMS = 4


def plan(material: Material) -> list[Seed]:
    return [Seed("fact", (fact,)) for fact in best(material.facts, "factual", material)]


def best(facts: Iterable[Fact], purpose: str, material: Material) -> list[Fact]:
    """With an aim, a long sentence is as good as a short one. Only short ones would flatter small chunks."""

    def merit(fact: Fact) -> float:
        return concreteness(fact) + (0.3 + min(1, wordiness(fact.text)) if aim_at(fact, material) else 0)

    return material.spread(facts, purpose, lambda fact: fact, merit)


def ask(seed: Seed, material: Material) -> list[Request[QuestionAndAnswer]]:
    return [
        step(write.AIMED, fact, material, aim.opening, answer=aim.answer)
        if (aim := aim_at(fact, material))
        else step(write.FACTUAL, fact, material)
        for fact in seed.facts
    ]


def part(role: str, fact: Fact, reply: QuestionAndAnswer) -> Part:
    return Part(role, reply.question.strip(), as_sentence(reply.answer), fact.essentials)


def asks_for_a_value(simple: Part) -> bool:
    """Whether the answer brings a figure or a name that the question lacks."""
    return any(not contains_words(simple.question, value) for value in _VALUE.findall(simple.answer))


def pointed(simple: Part) -> Rule:
    """Asked freely, a small model often puts a wide question to a narrow fact."""
    is_short = len(set(terms(simple.answer)) - set(terms(simple.question))) <= _FEW_TERMS
    is_pointed = not BROAD.search(simple.question) and (is_short or asks_for_a_value(simple))
    return "pointed", is_pointed, "it asks for more than one fact can answer"


def faithful(simple: Part, fact: Fact) -> Rule:
    """The local judge lets one wrong word through where the rest is right."""
    added = set(terms(simple.answer)) - set(terms(f"{fact.topic} {fact.text} {simple.question}")) - _GLUE
    return "own_words", not added, "the answer has words that are in neither the question nor the evidence"


def simple_question(role: str, fact: Fact, reply: QuestionAndAnswer, material: Material) -> tuple[Part, list[Rule]]:
    """From a reply to `ask`, with the rules that it is held to."""
    simple, aim = part(role, fact, reply), aim_at(fact, material)
    kept = all(share_found(each, simple.question) >= 0.5 for each in _PROVISO.findall(fact.text) if terms(each))
    rules: list[Rule] = [("states_condition", kept, "it leaves out the condition under which the answer holds")]
    if aim:
        wanted, asked = set(terms(aim.answer)), set(terms(simple.question))
        figures = {term for term in wanted if re.fullmatch(NUMBER, term)} or wanted
        hit = figures <= set(terms(simple.answer)) and not figures <= asked
        rules.append(("pointed", hit, f"it does not ask for '{aim.answer}'"))
        if not faithful(simple, fact)[1]:
            simple = replace(simple, answer=as_sentence(aim.answer))
    return simple, [*rules, pointed(simple), faithful(simple, fact)]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    simple, rules = simple_question("fact", seed.facts[0], replies[0], material)
    return Draft(with_subject(simple.question, seed.facts[0], material), simple.answer, [simple], rules)


FACTUAL = Pattern(
    "factual",
    definition="It asks for a fact that the evidence states.",
    needs="sentences or table cells that state something",
    kinds={"fact": 1},
    plan=plan,
    ask=ask,
    compose=compose,
)
