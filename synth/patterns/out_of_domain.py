"""A question that the documents do not answer: a near miss, a false premise, or now and then another subject."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle

from ragtrial.models.chat import Request
from ragtrial.prompts import write
from ragtrial.prompts.write import QuestionOnly
from ragtrial.text.words import terms

from ..evidence.pool import Material
from .declaration import Draft, Pattern, Rule, Seed
from .steps import step
from .subjects import with_subject

# Left to itself, a small model asks what the documents do answer. So it is started on a question that could be asked
# of nearly any subject. Each opening has the words that would show a document to speak of it.
_OPENINGS = {
    "near_miss": {
        "Who wrote the first guide to": "wrote author authored",
        "Which phone number do I call about": "phone telephone hotline",
        "How many complaints were made last year about": "complaints",
        "What is the yearly budget for": "budget",
        "Where can I watch a video about": "video webinar recording",
        "Which outside firm advises on": "advises adviser consultant",
        "When is the next workshop on": "workshop training seminar",
        "What did the latest survey say about": "survey poll",
        "How many staff handle questions about": "headcount staffed",
        "Is there a Spanish translation of the rules on": "Spanish translation",
        "Is there a printed brochure about": "printed brochure leaflet",
        "In which month do most questions come in about": "busiest peak",
    },
    "false_premise": {
        "Why did the inspectors raise concerns about": "inspectors inspection auditor",
        "Which consultancy wrote the leaked report on": "consultancy leaked",
        "What was the outcome of the lawsuit over": "lawsuit court litigation",
        "Why is there a temporary freeze on changes to": "freeze suspended paused",
        "What was the reason for last year's cut to": "cut reduced",
        "Which regulator ordered the recent change to": "regulator ordered",
        "Why was a surcharge added to": "surcharge",
        "Which newspaper ran last year's story about": "newspaper journalist",
    },
}
_OF_MONEY = re.compile(r"budget|cut to|surcharge")  # openings that make sense only where something is paid
_MONEY = re.compile(r"[$€£]\d|(?i:\b(?:fees?|prices?|euros|dollars|pounds|stipends?|allowances?)\b)")
_LONGEST_SUBJECT = 4  # terms; a longer one is mostly a jumble of the fact's nouns
_OTHER_SUBJECTS = (
    "baking sourdough", "growing tomatoes", "marathon training", "chess openings", "volcanoes", "learning the violin",
    "puppy training", "knitting", "lunar eclipses", "making espresso", "Roman emperors", "coral reefs",
)  # fmt: skip
UNSAID = "The documents do not say."
_PASSAGES_SEARCHED = 3


def reference_for(kind: str) -> str:
    return "The documents do not say that this happened." if kind == "false_premise" else UNSAID


def plan(material: Material) -> Iterator[Seed]:
    facts = material.best_facts("out_of_domain")[: 40 * (material.count + 10)]
    for number, (kind, openings) in enumerate(_OPENINGS.items()):
        turns = cycle(sorted(openings, key=material.chance))
        for fact in facts[number::2] or facts:
            near = set(terms(" ".join(passage.text for passage in material.lookup.around(fact.evidence))))
            unsaid = (each for _, each in zip(openings, turns, strict=False) if near.isdisjoint(terms(openings[each])))
            if opening := next((each for each in unsaid if _MONEY.search(fact.text) or not _OF_MONEY.search(each)), ""):
                yield Seed(kind, (fact,), {"opening": opening})
    subjects = [each for each in sorted(_OTHER_SUBJECTS, key=material.chance) if not material.lookup.mentions(each)]
    for fact, subject in zip(reversed(facts), subjects, strict=False):
        yield Seed("off_topic", (fact,), {"subject": subject})  # the fact shows only which language to write in


def ask(seed: Seed, material: Material) -> list[Request[QuestionOnly]]:
    if seed.kind == "off_topic":
        return [step(write.OFF_TOPIC, seed.facts[0], material, subject=seed.notes["subject"])]
    return [step(write.UNANSWERABLE, seed.facts[0], material, seed.notes["opening"], start=seed.notes["opening"])]


def compose(seed: Seed, replies: Sequence[QuestionOnly], material: Material) -> Draft:
    (fact,), question = seed.facts, replies[0].question.strip()
    if seed.kind == "off_topic":
        return Draft(question, UNSAID)
    question = re.sub(r": .*", "?", question)  # a heading, copied after the title
    opening = seed.notes["opening"]
    subject = set(terms(question)) - set(terms(opening)) - material.ubiquitous
    nearest = material.lookup.nearest([question], _PASSAGES_SEARCHED)[0]
    cues = set(terms(_OPENINGS[seed.kind][opening]))
    # A small reader can overlook an answer, so the closest passages must not even speak of what is asked.
    spoken = any(cues & set(terms(passage.text)) and subject & set(terms(passage.text)) for passage in nearest)
    rules: list[Rule] = [
        ("on_topic", bool(subject & set(terms(f"{fact.topic} {fact.text}"))), "it is not about the documents' subject"),
        ("reads_well", len(subject) <= _LONGEST_SUBJECT, "its subject is too long"),
        ("new_subject", not spoken, "a passage speaks of what it asks"),
    ]
    return Draft(with_subject(question, fact, material), reference_for(seed.kind), rules=rules)


OUT_OF_DOMAIN = Pattern(
    "out_of_domain",
    definition="It is a question that someone might really put to an assistant, and it makes sense as it is worded.",
    needs="sentences or table cells that state something",
    kinds={"near_miss": 0.5, "false_premise": 0.37, "off_topic": 0.13},
    plan=plan,
    ask=ask,
    compose=compose,
    expected="abstain",
)
