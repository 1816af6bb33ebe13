"""A question narrowed to the plan, place, group or period for which a fact holds, or that rules out one answer."""

import re
from collections.abc import Iterator, Sequence

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.prompts.writing import QuestionAndAnswer, QuestionOnly
from ragtrial.synth.drafts import Draft, Part, Pattern, Seed
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material, concreteness
from ragtrial.synth.patterns import factual
from ragtrial.synth.steps import step
from ragtrial.synth.subjects import lowered, with_subject
from ragtrial.text import STOP_WORDS, sentences, share_found, terms

_NAMES = r"[A-Z][\w-]+(?: (?:and |or )?[A-Z][\w-]+)*"
_PEOPLE = r"(?:employees|customers|users|members|subscribers|students|contractors|staff|accounts|orders|candidates)"
_PERIOD = r"(?:hours?|days?|weeks?|months?|quarters?|years?)"
_LIMITS = [
    re.compile(pattern)
    for pattern in (
        # A phrase that opens the sentence and is set off by a comma.
        r"^(?:For|In|On|During|From|After|Before|Under|Outside|Between) (?:[^,.;:]|[,.:]\d){3,50}(?=, )",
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
    r"(?i)\b(?:example|instance|addition|general|fact|order|particular|short|summary|other words|contrast|practice|"
    r"this|that|these|those|such|other|same time|least|all|now|course|end|reasons?|purposes?|cases?|more|event|"
    r"every|each|some|many|most|any|how|(?:in|after|before) \w+ing|it|is|are|you|we|to|clarity|details|information)\b"
)
_ITEM = r"[\w'’-]+(?: (?!and |or )[\w'’-]+){0,2}"
# It runs to the end of its sentence, so that the last item is whole.
_LIST = re.compile(
    rf"(?P<first>[\w'’-]+), (?P<middle>(?:{_ITEM}, ){{0,3}}{_ITEM}),? (?P<joint>and|or) (?P<last>{_ITEM})\.$"
)
_OPEN_LIST = re.compile(r"(?i)\b(?:such as|like|e\.g|etc|for example|including|more|others?|not|never|no)\b")
_EXCEPTING = ("Apart from {}, ", "Besides {}, ", "Other than {}, ")


def _limit(fact: Fact, material: Material) -> str | None:
    for pattern in _LIMITS:
        if (match := pattern.search(fact.text)) and not _LINKING.search(limit := match.group()):
            narrows = not set(terms(limit)) <= material.ubiquitous  # "At Acme," holds for all of Acme's documents
            if narrows and len(terms(fact.text)) - len(terms(limit)) >= 3:
                return limit[0].upper() + limit[1:]
    return None


def _exclusion(fact: Fact, material: Material) -> Seed | None:
    """An item from the middle of a list, as only there do commas show where it begins and ends."""
    found = _LIST.search(fact.text)
    if not found or _OPEN_LIST.search(fact.text) or len(sentences(fact.text)) > 1:
        return None
    before, middle = fact.text[: found.end("first")], found["middle"].split(", ")
    starts = [item.split()[0].lower() for item in (*middle, found["last"])]
    if "," in before or len(terms(before)) < 4 or STOP_WORDS.intersection(starts) - {"a", "an", "the"}:
        return None
    item = material.pick(middle, fact.text)
    rest = "".join(f", {other}" for other in middle if other != item)
    remainder = f"{before}{rest} {found['joint']} {found['last']}."
    return Seed("exclusion", (fact,), {"item": item, "items": found.group().rstrip("."), "remainder": remainder})


def plan(material: Material) -> list[Seed]:
    def seeds() -> Iterator[Seed]:
        for fact in material.facts:
            if limit := _limit(fact, material):
                yield Seed("limit", (fact,), {"limit": limit})
            if not fact.cell and (exclusion := _exclusion(fact, material)):
                yield exclusion

    def merit(seed: Seed) -> float:
        """A limit with a name or a figure sets one case apart from others."""
        return concreteness(seed.facts[0]) + 0.8 * bool(re.search(r" [A-Z]|\d|first", seed.notes.get("limit", "")))

    return material.spread(seeds(), "constrained", lambda seed: seed.facts[0], merit)


def guess(material: Material) -> list[Seed]:
    return [Seed("limit", (fact,)) for fact in material.best_facts("constrained")]


def ask(seed: Seed, material: Material) -> list[Request[QuestionOnly]]:
    (fact,) = seed.facts
    if seed.kind == "exclusion":
        return [step(writing.LIST, fact, material, "Wh", items=seed.notes["items"])]
    return [step(writing.CONSTRAINED, fact, material, f"{seed.notes['limit']},", limit=seed.notes["limit"])]


def compose(seed: Seed, replies: Sequence[QuestionAndAnswer], material: Material) -> Draft:
    (fact,), notes = seed.facts, seed.notes
    if seed.kind == "exclusion":
        whole = Part("whole_list", replies[0].question.strip(), notes["items"], fact.evidence)
        question = material.pick(_EXCEPTING, fact.text).format(notes["item"]) + lowered(whole.question)
        hidden = share_found(notes["items"], whole.question) < 0.25
        rule = ("items_hidden", hidden, "it names items of the list that it asks for")
        return Draft(with_subject(question, fact, material), notes["remainder"], [whole], [rule])
    limited = factual.part("fact", fact, replies[0])
    rule = ("states_limit", share_found(notes["limit"], limited.question) >= 0.8, "it leaves out the limit")
    return Draft(with_subject(limited.question, fact, material), limited.answer, [limited], [rule])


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
