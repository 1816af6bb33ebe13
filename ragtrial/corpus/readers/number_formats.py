"""Writing a spreadsheet's number or date as its cell shows it, because the format may hold its unit or round it."""

import re
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from ragtrial.io.text import unix_lines
from ragtrial.text.blocks import GAP

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)|@|[0#?][0#?,.]*(?:[Ee][+-]0+| ?[#?]*/[?\d]+)?|.')
_DIGITS = re.compile(r"[0#?@]|(?i:general)")


def shown(cell: Any) -> str:
    value, layout = cell.value, cell.number_format or "General"
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, date | time):
        codes = set(re.sub(r'"[^"]*"|\[[^\]]*\]', "", layout.lower())) & set("dmyh")
        partial = {"my": "%B %Y", "dm": "%d %B", "y": "%Y", "m": "%B"}.get("".join(sorted(codes)))
        return value.strftime(partial) if partial and isinstance(value, date) else _iso(value, has_time="h" in codes)
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return unix_lines(str(value or "").replace("_x000D_", "\r"))
    if re.search(r"\[[<>=]", layout):  # Which part of the format applies depends on a condition.
        return GAP
    sections: list[list[str]] = [[]]  # for positive numbers, negative ones, and zero
    for token in _TOKEN.findall(layout):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    chosen = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    text = _written(Decimal(f"{abs(value):.15g}"), sections[chosen])
    return f"-{text}" if value < 0 and text and not re.search(r"^\(|[-−]", text.partition("E")[0]) else text


def _iso(value: date | time, has_time: bool) -> str:
    text = value.isoformat().replace("T", " ").partition(".")[0]
    return text.removesuffix(":00") if has_time or isinstance(value, time) else text[:10]


def _written(number: Decimal, tokens: list[str]) -> str:
    places = [token for token in tokens if _DIGITS.match(token)]
    number *= 100 ** tokens.count("%")
    if len(places) > 1:  # A mask, as for a phone number, is filled from the right.
        digits = f"{number:f}".zfill("".join(places).count("0"))
        if not digits.isdigit() or set("".join(places)) - set("0#") or len(digits) != len("".join(places)):
            return GAP
        rest = iter(digits)
        return "".join("".join(next(rest) for _ in each) if each in places else _literal(each) for each in tokens)
    return "".join(_number(number, token) if token in places else _literal(token) for token in tokens).strip()


def _number(number: Decimal, pattern: str) -> str:
    if set(pattern) - set("0#?,."):  # General, a fraction or a power of ten
        return f"{number.normalize():f}"
    bare = pattern.rstrip(",")
    whole, _, decimals = bare.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        scaled = number / 1000 ** (len(pattern) - len(bare))
        text = f"{scaled:{',' * (',' in whole)}.{len(decimals)}f}"
    before, _, after = text.partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return "" if not number and not bare.strip("?") else before.zfill(whole.count("0")) + f".{after}" * bool(after)


def _literal(token: str) -> str:
    if token[0] == "[":  # a currency such as [$€-407], or a colour
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return "" if token[0] in "_*" else token.strip('"').removeprefix("\\")
