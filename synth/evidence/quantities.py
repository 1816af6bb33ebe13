"""The figures in English prose, and what each measures."""

import re
from dataclasses import dataclass

from ragtrial.text.words import stem, words

_SPELLED = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
NUMBER = rf"(?:\d+(?:[.,]\d+)*|(?i:{'|'.join(_SPELLED)}))"
BOUND = r"(?:at least|at most|up to)"
_TIME_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
TIME_UNIT = rf"(?:{'|'.join(_TIME_UNITS)})"
PERIOD = r"(?:hour|day|week|month|year)"  # of a rate
WAY_OF_COUNTING = r"(?:working|business|calendar|consecutive)"
_QUANTITY = re.compile(
    rf"(?:\b{BOUND} )?(?<!than )(?<!for every )(?<!first )(?<!last )(?<!\d to )"
    rf"(?:(?P<currency>[$€£]){NUMBER}[kKM]?\b|(?<![\w:.$€£-]){NUMBER}(?P<percent> ?%)"
    rf"|(?<![\w:.$€£-]){NUMBER} (?:(?:{WAY_OF_COUNTING}|contiguous) )?"
    rf"(?P<unit>[a-z]{{2,}}s|[KMGT]i?B|percent|minute|{PERIOD})\b)"
    rf"(?:(?: per | a | each |/){PERIOD}\b)?"
    r"(?![^,.;]* for every )"  # half of a ratio
)
_MONEY = {"euro", "dollar", "pound", "cent", "credit"}
_TIME = {stem(unit) for unit in _TIME_UNITS}


@dataclass(frozen=True)
class Attribute:
    name: str  # as it opens a phrase
    question: str  # how to ask for it


_WEIGHT = Attribute("the weight given for", "How much is the weight for {}?")
_DISTANCE = Attribute("the distance given for", "How far is the distance for {}?")
_MEASURES = {"grams": _WEIGHT, "kilograms": _WEIGHT, "kilometres": _DISTANCE, "miles": _DISTANCE}
# The first whose family and cue match. A cue is looked for in the sentence, with @ in the figure's place.
_ATTRIBUTES = (
    ("money", r"\b(?:fee|fine|charge|penalty)s?\b", "the fee for", "What is the fee for {}?"),
    ("money", r"\b(?:costs?|price[ds]?)\b", "the price of", "What is the price of {}?"),
    ("money", r"budget|stipend|allowance|reimburs|refund|bonus|pay for", "the amount for", "How much is given for {}?"),
    ("time", r"@\W+(?:\w+ ){0,2}(?:in advance|notice|before|ahead|prior)|notice\b[^@]*@", "the notice needed for",
     "How much notice is needed for {}?"),
    ("time", r"\bwithin @", "the time limit for", "What is the time limit for {}?"),
    ("time", r"\b(?:retain\w*|retention|kept|keeps?|stored?)\b", "the retention period for", "How long are {} kept?"),
    ("time", r"\b(?:wait|takes?) @", "the waiting time for", "How long can {} take?"),
    ("time", r"\b(?:lasts?|valid for|offers?|granted|receives?|gets?|entitled to|term of|over) @", "the length of",
     "How long is {}?"),
    ("time", r"@\)? (?:of )?(?:paid|unpaid|long|leave)\b", "the length of", "How long is {}?"),
    ("percent", r"\bdiscount", "the discount for", "What is the discount for {}?"),
    ("percent", r"\b(?:covers?|contributes?|pays?|match)", "the share paid for", "What percentage is paid for {}?"),
    ("size", r"\b(?:memory|RAM)\b", "the memory of", "How much memory does {} have?"),
    ("size", r"\b(?:limit|max|cap)|up to @", "the size limit of", "What is the size limit of {}?"),
)  # fmt: skip


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    attribute: Attribute


def quantities_in(sentence: str) -> list[Quantity]:
    """None where the sentence has many, or two of one kind, as a small model then loses track of which is which."""
    matches = list(_QUANTITY.finditer(sentence))
    found = [
        Quantity(match.group(), *match.span(), attribute)
        for match in (matches if len(matches) <= 2 else [])
        if (attribute := _attribute(match, f"{sentence[: match.start()]}@{sentence[match.end() :]}"))
    ]
    rivals = len(found) == 2 and found[0].attribute == found[1].attribute
    return [] if rivals and sentence[found[0].end : found[1].start] != " (" else found


def _attribute(match: re.Match[str], around: str) -> Attribute | None:
    unit = match["unit"] or ""
    if match["currency"] or stem(unit) in _MONEY:
        family = "money"
    elif match["percent"] or unit == "percent":
        family = "percent"
    elif stem(unit) in _TIME or unit.endswith("B"):
        family = "size" if unit.endswith("B") else "time"
    elif unit in _MEASURES:
        return _MEASURES[unit]
    elif unit == "times":
        return None  # a count, or a multiple
    else:
        return Attribute(f"the number of {unit} for", f"How many {unit} are there for {{}}?")
    return next((Attribute(*rest) for its, cue, *rest in _ATTRIBUTES if its == family and re.search(cue, around)), None)


def number_in(figure: str) -> float:
    spelled = figure.lower()
    return float(_SPELLED.index(spelled) + 1 if spelled in _SPELLED else figure.replace(",", ""))


def with_figures_apart(text: str) -> str:
    """Makes "5 node plan" of "5node plan", so that the figure is a word of its own."""
    return re.sub(r"(?<=\d)(?=[a-z])", " ", text)


def amount_of(quantity: str) -> tuple[str, ...]:
    """The same for "twelve contiguous weeks" and "12 week"."""
    said = [str(_SPELLED.index(word) + 1) if word in _SPELLED else stem(word) for word in words(quantity)]
    return (*(word for word in said if word[0].isdigit()), said[-1])
