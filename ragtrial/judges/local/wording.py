"""The words of a text that a small change makes false: numbers, names and negations."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ragtrial.text.words import STOP_WORDS, stem, words

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_COUNTS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_TENS = {
    word: 10 * value
    for value, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
_ORDINALS = {"third": 3, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}
_SPELLED = _COUNTS | _TENS | _ORDINALS | {"twice": 2, "dozen": 12}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9}
_NUMBER = re.compile(
    r"(?<![\d.])(?P<hour>\d{1,2})(?:[:.](?P<minute>\d\d))?\s?(?P<half>[ap])\.?m\b"
    r"|(?P<clock>\d{1,2}):(?P<past>\d{1,2})(?::\d\d)?|(?P<midday>\bnoon|\bmidnight)\b"
    r"|(?:(?P<digits>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)*)(?:st|nd|rd|th)?"
    rf"|\b(?P<tens>{'|'.join(_TENS)})[- ](?P<units>{'|'.join(list(_COUNTS)[1:10])})\b"
    rf"|\b(?P<spelled>{'|'.join(_SPELLED)})\b)(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
)
_TIME = re.compile(
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?=:(?:[0-5]\d|0)(?![\d:])|\s?[ap]\.?m\b)(?::(?P<minute>\d\d?))?"
    r"(?:\s?(?P<half>[ap])\.?m\b)?",
    re.IGNORECASE,
)
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?!\d)")
_MONTH_NAMES = "january february march april may june july august september october november december"
_DAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
MONTHS, DAYS = _MONTH_NAMES.split(), _DAY_NAMES.split()
_IN_FULL = {name[:3]: name for name in MONTHS + DAYS[:5] if name != "may"} | {"sept": "september"}
# A quantity as another unit gives it: "two years" supports "24 months".
_CONVERSIONS: dict[str, list[float]] = {
    "year": [12],
    "month": [1 / 12],
    "week": [7],
    "day": [1 / 7, 24],
    "hour": [60, 1 / 24],
    "minut": [1 / 60, 60],
}
NEGATION = re.compile(
    r"\b(?:not(?! only| just)|no(?!\.? ?\d| (?:more|later|less|fewer) than)|never|cannot|none|neither|nor|without"
    r"|unable|unavailable|lack(?:s|ing)?|exclude[sd]?|prohibited|forbidden|banned)\b|n['’]t\b|\bnon-",
    re.IGNORECASE,
)
# Words of discourse, which an answer adds without saying anything new.
_GLUE_WORDS = """not no don doesn didn isn aren wasn weren won cannot yes however additionally therefore furthermore
overall include including according based passage mention provide given also another various several well like etc
example due within per via whether either among around approximately one use make get following article summary"""
_GLUE = frozenset(stem(word) for word in _GLUE_WORDS.split())


@dataclass(frozen=True)
class Quantity:
    value: str
    unit: str  # the stem of the next word; "time" for a time of day
    written: str


@dataclass(frozen=True)
class Wording:
    content: tuple[str, ...]  # the words that carry meaning, numbers aside
    stems: frozenset[str]
    quantities: tuple[Quantity, ...]
    values: frozenset[str]  # every number that the text can vouch for, in any of its forms
    names: frozenset[str]  # stems of capitalised words
    negated: bool

    @property
    def keys(self) -> frozenset[str]:
        return self.stems | {quantity.value for quantity in self.quantities}

    def repeats(self, earlier: "Wording") -> bool:
        return bool(self.keys) and self.keys <= earlier.keys and self.negated == earlier.negated


class Said:
    """The statements of an answer so far, indexed so that a repetition is found at once."""

    def __init__(self) -> None:
        self._with_key: dict[str, list[Wording]] = {}

    def add(self, statement: Wording) -> None:
        for key in statement.keys:
            self._with_key.setdefault(key, []).append(statement)

    def has(self, statement: Wording) -> bool:
        """What it repeats has all its keys, so only the statements with its rarest key need a look."""
        candidates = [self._with_key.get(key, []) for key in statement.keys]
        rarest = min(candidates, key=len) if candidates else []
        return any(map(statement.repeats, rarest))


@lru_cache(maxsize=50_000)
def wording(text: str) -> Wording:
    text = _ISO_DATE.sub(lambda date: f"{date[3]} {MONTHS[int(date[2]) - 1].title()} {date[1]}", text)
    lowered = text.casefold()
    quantities = tuple(Quantity(*_value_and_unit(match), match.group()) for match in _NUMBER.finditer(lowered))
    content = tuple(
        _IN_FULL.get(word, word)
        for word in words(_NUMBER.sub(" ", lowered))
        if word not in STOP_WORDS and stem(word) not in _GLUE and not (len(word) == 1 and word.isascii())
    )
    stems = frozenset(map(stem, content))
    capitalised = re.findall(r"(?<=[\w,] )[A-ZÀ-Þ]\w+|\b[A-Z]\w+(?= [A-Z][a-z])", text.rpartition(": ")[2])
    names = stems & {stem(_IN_FULL.get(word.lower(), word.lower())) for word in capitalised}
    values = frozenset(form for quantity in quantities for form in _forms(quantity))
    return Wording(content, stems, quantities, values, names, bool(NEGATION.search(text)))


def _value_and_unit(match: re.Match[str]) -> tuple[str, str]:
    if match["half"]:
        hour = int(match["hour"]) % 12 + (12 if match["half"] == "p" else 0)
        return (f"{hour}:{int(match['minute'] or 0):02}", "time")
    if match["clock"]:
        return (f"{int(match['clock']) % 24}:{int(match['past']):02}", "time")
    if match["midday"]:
        return ("12:00" if match["midday"] == "noon" else "0:00", "time")
    following = re.match(r"[ -]?(%|[^\W\d]+)", match.string[match.end() : match.end() + 30])
    unit = stem(following[1].replace("%", "percent")) if following and following[1] not in STOP_WORDS else ""
    if match["tens"]:
        value = float(_TENS[match["tens"]] + _COUNTS[match["units"]])
    elif match["spelled"]:
        value = _SPELLED[match["spelled"]]
    elif match["digits"].count(".") > 1 or len(match["digits"]) > 15:
        return (match["digits"], unit)  # a version, an address or an account number
    else:
        value = float(match["digits"].replace(",", ""))
    return (f"{value * _SCALES.get(match['scale'], 1):.15g}", unit)


def _forms(quantity: Quantity) -> list[str]:
    if quantity.unit == "time" and ":" in quantity.value:
        hour, minute = quantity.value.split(":")
        on_the_dial = int(hour) % 12 or 12
        return [quantity.value, str(on_the_dial)] if minute == "00" else [quantity.value]
    if quantity.value.count(".") > 1:
        return [quantity.value]
    converted = (float(quantity.value.replace(",", "")) * factor for factor in _CONVERSIONS.get(quantity.unit, ()))
    unscaled = re.findall(r"^[\d.]+(?= ?[a-z])", quantity.written)  # "81.6 million" is also written "81.6m"
    return [quantity.value, *unscaled, *(f"{value:.12g}" for value in converted)]


def spoken(text: str) -> str:
    """Times and temperatures in one form, since the models take "17:00" and "5 PM" for a contradiction."""
    text = re.sub(r"\s?°\s?([CF])\b", lambda m: " degrees " + ("Celsius" if m[1] == "C" else "Fahrenheit"), text)
    text = re.sub(r"(?<![\d:])(\d{1,2}:\d{1,2}) ?[-–] ?(?=\d{1,2}:\d)", r"\1 to ", text)
    return _TIME.sub(_on_the_dial, text)


def _on_the_dial(time: re.Match[str]) -> str:
    hour, minute = int(time["hour"]), int(time["minute"] or 0)
    half = time["half"].lower() if time["half"] else "p" if 12 <= hour < 24 else "a"
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {half}m"
