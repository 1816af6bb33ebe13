"""A question narrowed to the plan, place, group or period for which a fact holds."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionAndAnswer
from ragtrial.synth.drafts import Draft, Pattern, Seed
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material, concreteness
from ragtrial.synth.patterns import factual
from ragtrial.text import share_found, terms

_NAMES = r"[A-Z][\w-]+(?: (?:and |or )?[A-Z][\w-]+)*"
_PEOPLE = r"(?:employees|customers|users|members|subscribers|students|contractors|staff|accounts|orders|candidates)"
_PERIOD = r"(?:hours?|days?|weeks?|months?|quarters?|years?)"
_LIMITS = [
    re.compile(pattern)
    for pattern in (
        # A phrase that opens the sentence and is set off by a comma.
        r"^(?:For|In|On|During|From|After|Before|Under|Outside|Between|At) (?:[^,.;:]|[,.:]\d){3,60}(?=, )",
        rf"\b(?:on|under|for|with|in) the {_NAMES} (?:plan|tier|edition|package|region|version)\b",
        rf"\b(?:[Dd]uring|[Ii]n|[Ww]ithin|[Ff]or|[Aa]fter) (?:the|your|their) (?:first|last) (?:\w+ )?{_PERIOD}\b",
        r"\b(?:on|during|outside) (?:weekdays|weekends|(?:public )?holidays|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days"
        r"|(?:office|business|working) hours)\b",
        rf"\b[Ff]or (?!all |our |the |other |its |their )(?:[\w-]+ ){{1,2}}{_PEOPLE}\b",
        rf"\b(?:for|to) {_PEOPLE} (?:in|on|with|under|over) (?:the )?(?:{_NAMES}|\d+(?: \w+)?)",
    )
]
# Openings of that shape which link sentences and limit nothing.
_LINKING = re.compile(
    r"(?i)\b(?:example|instance|addition|general|fact|order to|particular|short|summary|other words|contrast|"
    r"this|that|these|those|such|other|same time|least|all|now|course|end|reasons?|purposes?|cases?|more|event|"
    r"every|each|some|many|most|any|how|in \w+ing|it|is|are)\b"
)


def _limit(fact: Fact, material: Material) -> str | None:
    for pattern in _LIMITS:
        if (match := pattern.search(fact.text)) and not _LINKING.search(limit := match.group()):
            narrows = not set(terms(limit)) <= material.ubiquitous  # "At Acme," holds for all of Acme's documents
            if narrows and len(terms(fact.text)) - len(terms(limit)) >= 3:
                return re.sub("^To", "For", limit[0].upper() + limit[1:])
    return None


def plan(material: Material) -> list[Seed]:
    seeds = [Seed((fact,), {"limit": limit}) for fact in material.facts if (limit := _limit(fact, material))]

    def merit(seed: Seed) -> float:
        """A limit with a name or a figure sets one case apart from others."""
        return concreteness(seed.facts[0]) + 0.8 * bool(re.search(r" [A-Z]|\d|first", seed.notes["limit"]))

    return material.spread(seeds, "constrained", lambda seed: seed.facts[0], merit)


def ask(seed: Seed) -> list[Request[QuestionAndAnswer]]:
    (fact,) = seed.facts
    messages = writing.CONSTRAINED.messages(topic=fact.topic, fact=fact.text, **seed.notes)
    return [Request(writing.CONSTRAINED, messages, opening=f"{seed.notes['limit']},")]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    draft = factual.compose(seed, replies, material)
    return replace(draft, rules={"states_limit": share_found(seed.notes["limit"], draft.question) >= 0.8})


CONSTRAINED = Pattern(
    "constrained",
    definition="It is explicitly limited to a plan, place, group or period, and the answer holds within that limit.",
    needs='English statements with a limited scope ("on the Pro plan", "during the first month")',
    plan=plan,
    ask=ask,
    compose=compose,
)
