"""The figures in English prose, and what each measures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ragtrial.text import stem, words

_SPELLED = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
NUMBER = rf"(?:\d+(?:[.,]\d+)*|(?i:{'|'.join(_SPELLED)}))"
_QUANTITY = re.compile(
    r"(?:\b(?:at least|at most|up to) )?(?<!than )(?<!for every )(?<!first )(?<!last )(?<!\d to )"
    rf"(?:(?P<currency>[$€£]){NUMBER}[kKM]?\b|(?<![\w:.$€£-]){NUMBER}(?P<percent> ?%)"
    rf"|(?<![\w:.$€£-]){NUMBER} (?:(?:working|business|calendar|consecutive|contiguous) )?"
    r"(?P<unit>[a-z]{2,}s|[KMGT]i?B|percent|minute|hour|day|week|month|year)\b)"
    r"(?![^,.;]* for every )"  # half of a ratio
)
_MONEY = {"euro", "dollar", "pound", "cent", "credit"}
_TIME = {stem(unit) for unit in ("second", "minute", "hour", "day", "week", "month", "year")}


@dataclass(frozen=True)
class Attribute:
    name: str  # as it opens a phrase
    question: str  # how to ask for it


# By family: the first whose cue matches the sentence, in which @ stands for the figure.
_ATTRIBUTES = {
    "money": [
        (r"\b(?:fee|fine|charge|penalty)s?\b", Attribute("the fee for", "What is the fee for {}?")),
        (r"\b(?:costs?|price[ds]?)\b", Attribute("the price of", "What is the price of {}?")),
        (r"budget|stipend|allowance|reimburs|refund|spend|bonus", Attribute("the amount paid for", "How much is paid for {}?")),
    ],
    "time": [
        (r"@['’]? (?:\w+ ){0,2}(?:in advance|notice|before|ahead|prior)", Attribute("the notice needed for", "How much notice is needed for {}?")),
        (r"\bwithin @", Attribute("the time limit for", "What is the time limit for {}?")),
        (r"\bevery @", Attribute("the interval for", "How often is {} done?")),
        (r"\b(?:retain|retention|kept|keeps?|stored?)\b", Attribute("the retention period for", "For how long are {} kept?")),
        (r"\bafter @", Attribute("the waiting time for", "After how long does {} happen?")),
        (r"^(?!.*@ (?:ago|old|after|later|earlier|a \w+|per \w+))", Attribute("the length of", "How long is {}?")),
    ],
    "percent": [(r"\bdiscount", Attribute("the discount for", "What is the discount for {}?")),
                (r"\b(?:covers?|contributes?|pays?|match)", Attribute("the share paid for", "What percentage is paid for {}?"))],
    "size": [(r"\b(?:memory|RAM)\b", Attribute("the memory of", "How much memory does {} have?")),
             ("", Attribute("the size limit of", "What is the size limit of {}?"))],
}  # fmt: skip


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    attribute: Attribute


def quantities_in(sentence: str) -> Iterator[Quantity]:
    """None where the sentence has many, as a small model then loses track of which is which."""
    matches = list(_QUANTITY.finditer(sentence))
    for match in matches if len(matches) <= 2 else []:
        if attribute := _attribute(match, f"{sentence[: match.start()]}@{sentence[match.end() :]}"):
            yield Quantity(match.group(), *match.span(), attribute)


def _attribute(match: re.Match[str], around: str) -> Attribute | None:
    unit = match["unit"] or ""
    if match["currency"] or stem(unit) in _MONEY:
        family = "money"
    elif match["percent"] or unit == "percent":
        family = "percent"
    elif stem(unit) in _TIME or unit.endswith("B"):
        family = "size" if unit.endswith("B") else "time"
    else:
        return Attribute(f"the number of {unit} for", f"How many {unit} are there for {{}}?")
    return next((attribute for cue, attribute in _ATTRIBUTES[family] if re.search(cue, around)), None)


def number_in(figure: str) -> float:
    spelled = figure.lower()
    return float(_SPELLED.index(spelled) + 1 if spelled in _SPELLED else figure.replace(",", ""))


def same_amount(one: str, other: str) -> bool:
    def amount(value: str) -> list[str]:
        return [str(_SPELLED.index(word) + 1) if word in _SPELLED else stem(word) for word in words(value)[-2:]]

    return amount(one) == amount(other)
