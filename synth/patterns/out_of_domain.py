"""A plausible question on the documents' own subject, which they do not answer."""

from collections.abc import Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionOnly
from ragtrial.synth.drafts import Draft, Pattern, Probe, Seed
from ragtrial.synth.material import Material, concreteness
from ragtrial.text import terms

_PASSAGES_READ = 4
_PASSAGES_SEARCHED = 10


def plan(material: Material) -> list[Seed]:
    facts = material.spread(material.facts, "out_of_domain", lambda fact: fact, lambda fact: concreteness(fact) / 2)
    return [Seed((fact,)) for fact in facts]


def ask(seed: Seed) -> list[Request[QuestionOnly]]:
    (fact,) = seed.facts
    return [Request(writing.UNANSWERABLE, writing.UNANSWERABLE.messages(topic=fact.topic, fact=fact.text))]


def compose(seed: Seed, replies: Sequence[QuestionOnly], material: Material) -> Draft:
    (fact,) = seed.facts
    question = replies[0].question.strip()
    nearest = material.nearest_passages(question, _PASSAGES_SEARCHED)
    asked = set(terms(question))
    unseen = asked - set(terms(" ".join([fact.topic, fact.text, *nearest])))
    return Draft(
        question,
        "The documents do not say.",
        (Probe("unanswerable", question, (fact.text, *nearest[:_PASSAGES_READ]), None),),
        # A reader can overlook an answer, so the question must also turn on words that its closest passages lack.
        rules={"new_subject": len(unseen) >= 2, "on_topic": bool(asked & material.vocabulary.keys())},
    )


OUT_OF_DOMAIN = Pattern(
    "out_of_domain",
    definition="It is a question that a user might really ask, and not one that general knowledge answers.",
    needs="sentences or table cells that state something",
    plan=plan,
    ask=ask,
    compose=compose,
    expected="abstain",
)
