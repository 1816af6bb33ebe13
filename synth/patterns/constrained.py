"""A question narrowed to the plan, place, group or period for which a fact holds, or that rules out one answer."""

import re
from collections.abc import Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import write
from ragtrial.prompts.write import QuestionAndAnswer, QuestionOnly
from ragtrial.text.words import share_found, terms, words

from ..evidence.facts import Fact
from ..evidence.lists import Listing, bulleted, in_sentence, joined
from ..evidence.names import WEEKDAY
from ..evidence.pool import Material, concreteness
from . import factual
from .declaration import Draft, Part, Pattern, Seed
from .steps import step
from .subjects import as_sentence, lowered, raised, with_subject

_NAMES = r"[A-Z][\w-]+(?: (?:and |or )?[A-Z][\w-]+)*"
_PEOPLE = r"(?:employees|customers|users|members|subscribers|students|contractors|staff|accounts|orders|candidates)"
_PERIOD = r"(?:hours?|days?|weeks?|months?|quarters?|years?)"
_VARIANTS = r"(?:plans?|tiers?|editions?|packages?|regions?|versions?|environments?)"
_A_VARIANT = re.compile(rf" {_VARIANTS}$")
_LIMITS = [
    re.compile(pattern)
    for pattern in (
        # A phrase that opens the sentence and is set off by a comma. Only "For" limits without a name or a figure.
        r"^(?:For|(?:In|On|After|Under|Outside|Between)(?= [^,]*[A-Z\d])) (?:[^,.;:]|[,.:]\d){3,50}(?=, )",
        rf"(?i:\b(?:on|under|for|with|in) (?:the )?(?!the |an? |our |your ))[\w-]+ {_VARIANTS}\b(?: \d+\+?)?(?! of)",
        rf"(?i:\b(?:during|in|within|for|after)) (?:the|your|their) first (?:\w+ )?{_PERIOD}\b(?! of the)",
        rf"\b(?:on|during|outside) (?:weekdays|weekends|(?:public )?holidays|{WEEKDAY}s"
        r"|(?:office|business|working) hours)\b",
        rf"\b[Ff]or (?!all |new |our |the |other |its |their )(?:[\w-]+ ){{1,2}}{_PEOPLE}\b",
        rf"(?i)\b(?:(?:full|part)[- ]time|remote|former|paying) {_PEOPLE}\b(?! who)",
        rf"\bfor {_PEOPLE} (?:in|on|with|under|over) (?:the )?(?:{_NAMES}|\d+(?: \w+)?)",
        rf"(?i)\b{_PEOPLE} (?:who|with) (?:[\w'’-]+ ){{1,7}}?(?=(?:can|must|should|will|may|get|receive|and)\b)",
    )
]
# Openings of that shape which link sentences and limit nothing.
_LINKING = re.compile(
    r"(?i)\b(?:example|instance|addition|general|fact|order|particular|short|summary|other words|contrast|practice|"
    r"this|that|these|those|such|other|same time|least|all|now|course|end|reasons?|purposes?|cases?|more|event|"
    r"every|each|some|many|most|any|how|(?:in|after|before) \w+ing|it|is|are|you|we|to|"
    r"clarity|details|information|an?|our|essence)\b"
)
_NO_CLOSED_LIST = re.compile(r"\b(?:benefits|advantages|reasons|ways) (?:of|for|to)\b")
_EXCEPTING = ("Apart from {}, ", "Besides {}, ", "Other than {}, ")


def _limit(fact: Fact, material: Material) -> str | None:
    if fact.cell:
        return (
            f"For the {fact.cell.subject}"
            if _A_VARIANT.search(fact.cell.subject) and len(words(fact.cell.value)) <= 4
            else None
        )
    for pattern in _LIMITS:
        if (match := pattern.search(fact.text)) and not _LINKING.search(limit := match.group()):
            narrows = not set(terms(limit)) <= material.ubiquitous  # "At Acme," holds for all of Acme's documents
            if narrows and len(terms(fact.text)) - len(terms(limit)) >= 3:
                is_a_phrase = re.match(r"(?i)(?:for|in|on|with\w*|under|after|during|outside|between) ", limit)
                return raised(limit.strip() if is_a_phrase else f"for {lowered(limit.strip())}")
    return None


def _exclusion(listing: Listing, material: Material) -> Seed:
    item = material.pick(listing.items, listing.fact.text)
    others = joined(tuple(other for other in listing.items if other != item))
    return Seed("exclusion", (listing.fact,), {"item": item, "items": joined(listing.items), "others": others})


def plan(material: Material) -> list[Seed]:
    seeds = [Seed("limit", (fact,), {"limit": limit}) for fact in material.facts if (limit := _limit(fact, material))]
    listings = [*map(in_sentence, material.facts), *(each for page in material.planned for each in bulleted(page))]
    seeds += [_exclusion(each, material) for each in {each.items: each for each in listings if each}.values()]

    def merit(seed: Seed) -> float:
        """A limit with a name or a figure sets one case apart from others, and a figure is what differs."""
        (fact,), limit = seed.facts, seed.notes.get("limit", "")
        differs = re.search(r"\d|\bonly\b|\blimit", fact.text.lower().replace(limit.lower(), "")) and not fact.cell
        return concreteness(fact) + 0.5 * bool(re.search(r" [A-Z]|\d", limit)) + 0.6 * bool(differs)

    return material.spread(seeds, "constrained", lambda seed: seed.facts[0], merit)


def guess(material: Material) -> list[Seed]:
    return [Seed("limit", (fact,)) for fact in material.best_facts("constrained")]


def ask(seed: Seed, material: Material) -> list[Request[QuestionOnly]]:
    (fact,) = seed.facts
    if seed.kind == "exclusion":
        return [step(write.LIST, fact, material, items=seed.notes["items"])]
    return [step(write.CONSTRAINED, fact, material, f"{seed.notes['limit']},", limit=seed.notes["limit"])]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    (fact,), notes = seed.facts, seed.notes
    if seed.kind == "exclusion":
        whole = Part("whole_list", replies[0].question.strip(), notes["items"], fact.evidence)
        question = material.pick(_EXCEPTING, fact.text).format(notes["item"]) + lowered(whole.question)
        hidden = share_found(notes["items"], whole.question) < 0.25
        rules = [
            ("items_hidden", hidden, "it names items of the list that it asks for"),
            ("pointed", not _NO_CLOSED_LIST.search(whole.question), "it asks for more than the list holds"),
        ]
        return Draft(with_subject(question, fact, material), as_sentence(notes["others"]), [whole], rules)
    limited = factual.part("fact", fact, replies[0])
    rule = ("states_limit", share_found(notes["limit"], limited.question) >= 0.8, "it leaves out the limit")
    rules = [rule, factual.pointed(limited), factual.faithful(limited, fact)]
    return Draft(with_subject(limited.question, fact, material), limited.answer, [limited], rules)


CONSTRAINED = Pattern(
    "constrained",
    definition="It has a limit (a plan, place, group or period) or an exclusion that narrows the answer.",
    needs='statements with a limited scope ("on the Pro plan", "during the first month"), or lists',
    kinds={"limit": 0.6, "exclusion": 0.4},
    plan=plan,
    ask=ask,
    compose=compose,
    guess=guess,
)
