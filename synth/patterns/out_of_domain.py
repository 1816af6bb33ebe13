"""A plausible question on the documents' own subject, which they do not answer."""

from collections.abc import Sequence
from itertools import cycle

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionOnly
from ragtrial.synth.drafts import Draft, Pattern, Probe, Seed
from ragtrial.synth.material import Material, concreteness
from ragtrial.text import terms

_PASSAGES_READ = 4
_PASSAGES_SEARCHED = 10
# Left to itself, a small model asks what the documents do answer. So most questions are steered to a detail that
# might be asked of nearly any subject, chosen from those that the corpus never mentions.
_DETAILS = (
    "hotline number", "satisfaction survey results", "external auditor", "quarterly statistics", "tutorial video",
    "carbon footprint", "rules in Brazil", "licence number", "SMS reminders", "braille version", "ombudsman",
    "waitlist length", "fax number", "gift vouchers", "cryptocurrency", "special terms for veterans", "mobile app",
    "competitor benchmark", "webinar dates", "chatbot", "supplier", "insurer", "printed brochure", "newsletter",
    "industry awards", "patent", "roadmap", "special terms for retirees", "loyalty points", "sponsor",
)  # fmt: skip
_OWN_CHOICE = "something new that the fact does not mention"


def plan(material: Material) -> list[Seed]:
    facts = material.spread(material.facts, "out_of_domain", lambda fact: fact, lambda fact: concreteness(fact) / 2)
    absent = [detail for detail in _DETAILS if set(terms(detail)) - material.vocabulary.keys()]
    details = cycle(sorted(absent, key=material.chance) or [_OWN_CHOICE])
    return [
        Seed((fact,), {"detail": _OWN_CHOICE if index % 4 == 3 else next(details)}) for index, fact in enumerate(facts)
    ]


def ask(seed: Seed) -> list[Request[QuestionOnly]]:
    (fact,) = seed.facts
    return [
        Request(writing.UNANSWERABLE, writing.UNANSWERABLE.messages(topic=fact.topic, fact=fact.text, **seed.notes))
    ]


def compose(seed: Seed, replies: Sequence[QuestionOnly], material: Material) -> Draft:
    (fact,) = seed.facts
    question = replies[0].question.strip()
    nearest = material.nearest_passages(question, _PASSAGES_SEARCHED)
    asked = set(terms(question))
    unseen = asked - set(terms(" ".join([fact.topic, fact.text, *nearest])))
    never_mentioned = asked & set(terms(seed.notes["detail"])) - material.vocabulary.keys()
    on_topic = bool(asked & set(terms(f"{fact.topic} {fact.text}")))
    return Draft(
        question,
        "The documents do not say.",
        (Probe("unanswerable", question, (fact.text, *nearest[:_PASSAGES_READ]), None),),
        # A reader can overlook an answer, so the question must also turn on words that its closest passages lack.
        rules={"new_subject": bool(never_mentioned) or len(unseen) >= 2, "on_topic": on_topic},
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
