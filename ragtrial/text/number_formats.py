"""Writing a spreadsheet's value as its number format shows it, because the format may hold its unit or round it."""

import operator
import re
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

from ragtrial.text.blocks import GAP

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)|@|\.?[0#?][0#?,.]*(?:[Ee][+-]0+|(?:\\? [0#?]+)?/[0-9#?]+)?'
    r"|(?i:am/pm|y+|m+|d+|h+|s+)|."
)
_TIME_CODE = re.compile(r"(?i)am/pm|[a-z]+|\.?0+|\[[hms]+\]")
_DIGITS = re.compile(r"\.?[0#?]|@|(?i:general)")
_CONDITION = re.compile(r"\[(<>|[<>]?=|[<>])(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_PARTIAL_DATES = {"my": "%B %Y", "dm": "%d %B", "y": "%Y", "m": "%B", "d": "%d", "w": "%A", "": ""}

Section = list[str]  # The tokens of one part of a format. Semicolons separate the parts.


def shown(value: object, layout: str) -> str:
    """Write a value as its cell shows it. A whole date is written as 2031-03-01, which is the same in every country."""
    sections = _sections(layout)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _signed(value, sections)
    if isinstance(value, date | time | timedelta):
        return _moment(value, sections[0])
    if value is None:
        return ""
    section = sections[-1] if len(sections) == 4 or "@" in sections[-1] else ["@"]
    return "".join(str(value) if token == "@" else _literal(token) for token in section)


def unrounded(value: float, layout: str) -> str:
    """Write all of a number's digits, with the percent sign, currency or leading zeros of its format."""
    tokens = _sections(layout)[0]
    pattern = next(filter(_DIGITS.match, tokens), None)
    number = abs(value) * 100 ** tokens.count("%")
    digits = str(number) if isinstance(number, int) else f"{number:.15G}"
    if tokens == [pattern] and not tokens[0].strip("0"):
        digits = digits.zfill(len(tokens[0]))
    at = tokens.index(pattern) if pattern else 0
    signs = [
        (place, text)
        for place, token in enumerate(tokens)
        if re.search("[$€£¥₹%]", text := _literal(token).strip()) or (text and token.startswith("[$"))
    ]
    if signs:
        place, sign = signs[0]
        digits = sign + digits if place < at else digits + " " * (sign != "%") + sign
    return "-" * (value < 0) + digits


def _sections(layout: str) -> list[Section]:
    sections: list[Section] = [[]]
    for token in _TOKEN.findall(layout or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _signed(value: float, sections: list[Section]) -> str:
    sections = [each for each in sections[:3] if "@" not in each] or [["General"]]
    section = _chosen(value, sections)
    text = _written(Decimal(f"{abs(value):.15g}"), section)
    # A section for negative numbers may say so in its own way, as with brackets or "below". A colour is not enough.
    has_own_sign = set(_words(section)) - set(_words(sections[0])) - {" "} and section is not sections[0]
    return f"-{text}" if value < 0 and re.search("[1-9]", text) and not has_own_sign and text[0] != "-" else text


def _chosen(value: float, sections: list[Section]) -> Section:
    """Return the first section whose condition is met. By default they are for positive, negative and other numbers."""
    usual = [(">" if len(sections) > 2 else ">=", "0"), ("<", "0")][: len(sections) - 1]
    for index, section in enumerate(sections):
        conditions = _CONDITION.findall("".join(section)) or usual[index : index + 1]
        if all(_COMPARISONS[sign](value, float(bound)) for sign, bound in conditions):
            return section
    return ["General"]


def _written(number: Decimal, tokens: Section) -> str:
    number *= 100 ** tokens.count("%")
    places = [token for token in tokens if _DIGITS.match(token)]
    if len(places) < 2:
        return "".join(_number(number, token) if token in places else _literal(token) for token in tokens).strip()
    # A mask, as for a phone number, is filled from the right.
    if not re.fullmatch(r"[0#]+(?:\.[0#]+)?", "".join(places)) or "." in "".join(places[:-1]):
        return GAP
    whole, point, decimals = _number(number, "".join(places)).partition(".")
    filled: list[str] = []
    for place in reversed(places[1:]):
        cut = max(0, len(whole) - len(place.partition(".")[0]))
        whole, filled = whole[:cut], [whole[cut:], *filled]
    parts = iter([whole, *filled[:-1], filled[-1] + point + decimals])
    return "".join(next(parts) if token in places else _literal(token) for token in tokens).strip()


def _number(number: Decimal, pattern: str) -> str:
    if "/" in pattern:
        return _fraction(Fraction(number), pattern)
    if set(pattern) - set("0#?,."):  # General, or a power of ten
        return f"{number.normalize():f}"
    bare = pattern.rstrip(",")
    whole, _, decimals = bare.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        scaled = number / 1000 ** (len(pattern) - len(bare))
        text = f"{scaled:{',' * (',' in whole)}.{len(decimals)}f}"
    before, _, after = text.partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return "" if not number and not bare.strip("?") else before.zfill(whole.count("0")) + f".{after}" * bool(after)


def _fraction(number: Fraction, pattern: str) -> str:
    """Write 1.5 as 1 1/2. The pattern gives the denominator, or else its number of digits."""
    top, _, bottom = pattern.partition("/")
    fixed = int(bottom) if bottom.isdecimal() else 0
    denominator = fixed or number.limit_denominator(10 ** len(bottom) - 1).denominator
    numerator = round(number * denominator)
    whole, rest = divmod(numerator, denominator) if " " in top else (0, numerator)
    return " ".join([str(whole)] * bool(whole or not rest) + [f"{rest}/{denominator}"] * bool(rest))


def _moment(value: date | time | timedelta, tokens: Section) -> str:
    """Write the parts of a date, a time or a duration that the format shows, with the words before and after them."""
    coded = [at for at, token in enumerate(tokens) if _TIME_CODE.fullmatch(token)] or [0]
    codes = re.sub("am/pm|general", "", "".join(tokens[at] for at in coded).lower()) if tokens else ""
    has_words = re.search(r"\w", _words([each for each in tokens if not _TIME_CODE.fullmatch(each)]))
    if has_words and not ("d" in codes and "y" in codes):
        return _in_place(value, tokens)
    if isinstance(value, timedelta):
        text = _duration(round(value.total_seconds()), [unit for unit in _SECONDS if unit in codes] or [*_SECONDS])
    else:
        has_time = isinstance(value, time) or "h" in codes or "s" in codes
        parts = set(re.sub("d{3,}", "w", re.sub(r"(?<=h)m+|m+(?=s)", "", codes))) & set("dmwy")
        partial = _PARTIAL_DATES.get("".join(sorted(parts - {"w"} or parts)), "%Y-%m-%d")
        day = value.strftime(partial if parts or has_time else "%Y-%m-%d") if isinstance(value, date) else ""
        text = f"{day} {value.strftime('%H:%M:%S' if 's' in codes else '%H:%M') * has_time}".strip()
    before, after = _words(tokens[: coded[0]]), _words(tokens[coded[-1] + 1 :])
    return (before * before.endswith(" ") + text + after * after.startswith(" ")).strip()


def _in_place(value: date | time | timedelta, tokens: Section) -> str:
    """Write each part where the format has it, as the words around it say what it is: 1 h 30 min, or FY31."""
    codes = [token.lower().strip("[]") if _TIME_CODE.fullmatch(token) else "" for token in tokens]
    units = [unit for unit in _SECONDS if any(code.startswith(unit) for code in codes)] or [*_SECONDS]
    if isinstance(value, timedelta):
        counts = dict(zip(units, _duration(round(value.total_seconds()), units).split(":"), strict=False))
    else:
        has_time = isinstance(value, time) or units != ["m"]
        hour = "%I" if "am/pm" in codes else "%H"
        parts = {"h": hour, "m": "%M" if has_time else "%m", "s": "%S", "am/pm": "%p", "yy": "%y", "yyyy": "%Y"}
        parts |= {"mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
        counts = {code: value.strftime(form) for code, form in parts.items()}
        counts["d"] = str(value.day) if isinstance(value, date) else "0"  # Less than a day is stored as a time.

    def part(code: str) -> str:
        count = counts.get(code) or counts.get(code[0], GAP)
        return str(int(count)).zfill(len(code)) if code[0] in "dhms" and count.isdecimal() else count

    return "".join(part(code) if code else _literal(token) for code, token in zip(codes, tokens, strict=True)).strip()


def _duration(seconds: int, units: list[str]) -> str:
    """Write a duration such as 36:00. The first unit has no upper bound."""
    counts = [abs(seconds) // _SECONDS[unit] for unit in units]
    return "-" * (seconds < 0) + ":".join([str(counts[0]), *(f"{count % 60:02}" for count in counts[1:])])


def _words(tokens: Section) -> str:
    return "".join(_literal(token) for token in tokens if not _DIGITS.match(token))


def _literal(token: str) -> str:
    if token[0] == "[":  # a currency such as [$€-407], a colour or a condition
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return "" if token[0] in "_*" else token.strip('"').removeprefix("\\")
