"""Numbers that an answer gives with the wrong sign."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ragtrial.judges.exact.mismatch import Mismatch
from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain

# A dash after a word or a number joins a range or a name. After UTC or GMT it is a sign.
_NUMBER = re.compile(
    r"(?P<minus>(?:(?<![\w%°)/.+-])(?<![\d%°] )|(?<=UTC)|(?<=GMT))[-−–]|\b(?:minus|negative) )?[$€£]?"
    r"(?<![\d.,])(?P<size>\d+(?:[.,]\d+)*)(?= ?(?P<unit>%|°|[^\W\d]+)?)"
)
_DOWNWARD = re.compile(
    r"(?i)\b(?:below|under|behind|down|less|lower\w*|fewer|f[ae]ll\w*|drop\w*|los[st]\w*|lose\w*|de(?:creas|clin|duct"
    r"|ficit)\w*|reduc\w*|shr[aiu]nk\w*|cuts?|off|discount\w*|subtract\w*|outflow|penalty|south|west)\b|\(\$?[\d.,]+\)"
)


@dataclass(frozen=True)
class _Number:
    written: str
    size: str
    unit: str
    negative: bool


def wrong_sign(text: str, passages: Sequence[str], question: str = "") -> Mismatch | None:
    """A number of the text that the passages have only with the other sign. "Fell by 5%" may stand for "-5%"."""
    asked = {(number.size, number.negative) for number in _numbers(question)}
    for number in _numbers(text):
        same_size = [
            (index, sentence, other)
            for index, passage in enumerate(passages)
            for sentence, other in _by_size(passage).get(number.size, ())
        ]
        rivals = [each for each in same_size if each[2].unit == number.unit] or same_size
        if not rivals or (number.size, number.negative) in asked:
            continue
        if all(
            other.negative != number.negative and not _DOWNWARD.search(sentence if number.negative else text)
            for _, sentence, other in rivals
        ):
            index, sentence, other = rivals[0]
            return Mismatch(number.written, f"the passage has {other.written}, not {number.written}", index, sentence)
    return None


@lru_cache(maxsize=256)
def _by_size(passage: str) -> dict[str, list[tuple[str, _Number]]]:
    """A passage's numbers with their sentences, by the number without its sign."""
    found: dict[str, list[tuple[str, _Number]]] = {}
    for sentence in sentences(passage):
        for number in _numbers(plain(sentence)):
            found.setdefault(number.size, []).append((sentence, number))
    return found


def _numbers(text: str) -> Iterator[_Number]:
    for match in _NUMBER.finditer(text):
        unit = (match["unit"] or "").lower().replace("degrees", "°").replace("percent", "%")
        # At the start of a line, a dash before a count is a bullet: "-2 eggs".
        bullet = match.start() == 0 and len(unit) > 3 and match["minus"] == "-"
        yield _Number(match.group(), match["size"], unit, bool(match["minus"]) and not bullet)
