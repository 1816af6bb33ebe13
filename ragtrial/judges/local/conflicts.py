"""Exact values that an answer changes. Models take `ttl=0` for `ttl=None`, so code compares these."""

import re

from ragtrial.judges.exact.signs import wrong_sign
from ragtrial.judges.local.wording import Quantity, wording

_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<=://)[\w./-]*\w")
_SETTING = re.compile(r"(?<![\w?&])([a-z_]\w+)=[\"']?([\w-]+)")


def conflict(question: str, reference: str, answer: str) -> str | None:
    """What the answer changes, if anything. Each test needs a rival value: leaving something out is no conflict."""
    if changed := wrong_sign(answer, [reference]):
        return f"It gives {changed.words} with another sign than the reference."
    expected, given = (set(_ADDRESS.findall(text.casefold())) for text in (reference, answer))
    if expected and given and not expected & given:
        return "It gives another address than the reference."
    return _changed_number(question, reference, answer) or _changed_setting(reference, answer)


def _changed_number(question: str, reference: str, answer: str) -> str | None:
    expected, given, asked = wording(reference), wording(answer), wording(question)
    missing = [each for each in expected.quantities if each.value not in given.values | asked.values]
    rivals = [each for each in given.quantities if each.value not in expected.values | asked.values]
    changes = ((wanted, rival) for wanted in missing for rival in rivals if _comparable(wanted, rival))
    return next((f"It gives {rival.value} where the reference has {wanted.value}." for wanted, rival in changes), None)


def _comparable(one: Quantity, other: Quantity) -> bool:
    years = {bool(re.fullmatch(r"1\d{3}|20\d\d", each.value)) for each in (one, other)}
    may_be_a_footnote = "1" in (one.value, other.value) and not one.unit
    return one.unit == other.unit and len(years) == 1 and not may_be_a_footnote


def _changed_setting(reference: str, answer: str) -> str | None:
    """Another value for a `name=value` of the reference, or its value under another name."""
    expected, given = (set(_SETTING.findall(text.casefold())) for text in (reference, answer))
    for name, value in sorted(expected - given):
        for other, its_value in sorted(given - expected):
            if other == name or its_value == value:
                return f"It gives {other}={its_value} where the reference has {name}={value}."
    return None
