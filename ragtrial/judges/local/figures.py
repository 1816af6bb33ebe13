"""Telling when an answer gives the reference's figure, rounded or on another scale."""

import re
from decimal import Decimal

_SCALES = {"thousand": 3, "k": 3, "million": 6, "mn": 6, "billion": 9, "bn": 9, "trillion": 12, "%": -2, "percent": -2}
_FIGURE = re.compile(
    rf"(?<![\w.,:/])(\d{{1,3}}(?:,\d{{3}}){{1,6}}|\d{{1,18}})(\.\d{{1,9}})?(?![.,:/]?\d)"
    rf"(?: ?({'|'.join(_SCALES)})s?)?(?!\w)",
    re.IGNORECASE,
)
_ASKED_SCALE = re.compile(r"\bin (?:\w+ )?(thousand|million|billion)s\b", re.IGNORECASE)
_FEWEST_DIGITS = 2  # "5" is no rounding of "4.6"


def with_figures_of(reference: str, question: str, answer: str) -> str:
    """The answer, with each figure that agrees with one of the reference written as the reference writes it."""
    asked = _ASKED_SCALE.search(question)
    scales = {0, _SCALES[asked[1].lower()]} if asked else {0}
    # Version 3.1 is no rounding of 3.12, so only amounts count: figures with a scale, or a reference that is a figure.
    wanted = [each for each in _FIGURE.finditer(reference) if each[3] or each[0] == reference.strip(" $€£-.")]

    def rewritten(given: re.Match[str]) -> str:
        is_amount = given[3] or asked or not re.search(r"(?i)\b(?:version|release)", question)
        agreeing = (
            each[0]
            for each in wanted
            if is_amount
            and any(_agree(one, other) for one in _values(each, scales) for other in _values(given, scales))
        )
        return next(agreeing, given[0])

    return _FIGURE.sub(rewritten, answer)


def _values(figure: re.Match[str], scales: set[int]) -> list[Decimal]:
    """A figure without a scale of its own may be on the one that the question asks for."""
    number = Decimal(figure[1].replace(",", "") + (figure[2] or ""))
    return [number.scaleb(scale) for scale in ([_SCALES[figure[3].lower()]] if figure[3] else scales)]


def _agree(one: Decimal, other: Decimal) -> bool:
    """Whether they are equal to the last digit that both give."""
    rough = max(one, other, key=lambda each: int(each.as_tuple().exponent))
    _, digits, exponent = rough.as_tuple()
    return one == other or (len(digits) >= _FEWEST_DIGITS and 2 * abs(one - other) <= Decimal(1).scaleb(int(exponent)))
