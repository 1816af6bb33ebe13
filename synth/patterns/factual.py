"""One fact, asked for directly."""

from collections.abc import Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionAndAnswer
from ragtrial.synth.drafts import Draft, Pattern, Seed, reading
from ragtrial.synth.material import Material, concreteness


def plan(material: Material) -> list[Seed]:
    return [Seed((fact,)) for fact in material.spread(material.facts, "factual", lambda fact: fact, concreteness)]


def ask(seed: Seed) -> list[Request[QuestionAndAnswer]]:
    (fact,) = seed.facts
    return [Request(writing.FACTUAL, writing.FACTUAL.messages(topic=fact.topic, fact=fact.text))]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    question, answer = replies[0].question.strip(), replies[0].answer.strip()
    return Draft(question, answer, (reading("answerable", question, seed.facts, answer),))


FACTUAL = Pattern(
    "factual",
    definition="It asks for one fact that the evidence states.",
    needs="sentences or table cells that state something",
    plan=plan,
    ask=ask,
    compose=compose,
)
