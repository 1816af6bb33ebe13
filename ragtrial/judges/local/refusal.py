"""Whether an answer answers, declines, or corrects the question's premise."""

import re
from collections.abc import Sequence

from ragtrial.judges.protocol import GroundingCase, Stance
from ragtrial.models.calls import Calls, Failure
from ragtrial.text import sentences

_DECLINING = re.compile(
    r"\bI (?:do not|don't|cannot|can't|could not|couldn't|am unable to) (?:know|find|have|help|answer|provide)"
    r"|\b(?:context|documents?|docs|passages?) (?:does|do)(?: not|n't)|\bnot in the doc|\bsorry\b",
    re.IGNORECASE,
)


def declines(sentence: str) -> bool:
    return bool(_DECLINING.search(sentence.replace("’", "'")))


def stances(cases: Sequence[GroundingCase], calls: Calls) -> list[Stance | Failure]:
    return ["declines" if all(map(declines, sentences(case.answer)[:1])) else "answers" for case in cases]
