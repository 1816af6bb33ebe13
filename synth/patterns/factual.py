"""One fact, asked for directly."""

from collections.abc import Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionAndAnswer
from ragtrial.synth.drafts import Draft, Part, Pattern, Seed
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material
from ragtrial.synth.steps import step
from ragtrial.synth.subjects import as_sentence, with_subject


def plan(material: Material) -> list[Seed]:
    return [Seed("fact", (fact,)) for fact in material.best_facts("factual")]


def ask(seed: Seed, material: Material) -> list[Request[QuestionAndAnswer]]:
    return [step(writing.FACTUAL, fact, material) for fact in seed.facts]


def part(role: str, fact: Fact, reply: QuestionAndAnswer) -> Part:
    return Part(role, reply.question.strip(), as_sentence(reply.answer), fact.essentials)


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    simple = part("fact", seed.facts[0], replies[0])
    return Draft(with_subject(simple.question, seed.facts[0], material), simple.answer, [simple])


FACTUAL = Pattern(
    "factual",
    definition="It asks for a fact that the evidence states.",
    needs="sentences or table cells that state something",
    kinds={"fact": 1},
    plan=plan,
    ask=ask,
    compose=compose,
)
