"""Errors in a claim that code can point at: a figure, or a record's yes or no."""

import re
from dataclasses import dataclass

from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, Excerpt
from ragtrial.judges.local.flags import misread_flag
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Claim

# These numbers count the answer's own steps and sources.
_NUMBERED = re.compile(r"\b(?:passage|document|source|step|option)s? #?\d\d?(?:(?:, | and |-)\d\d?)*\b", re.IGNORECASE)


@dataclass(frozen=True)
class Conflict:
    """An error that code can point at, whatever the models think."""

    reason: str
    excerpt: Excerpt | None = None  # the one that says otherwise

    def claim(self, assertion: Assertion) -> Claim:
        if self.excerpt is None:
            return Claim(assertion.text, "unsupported", reason=self.reason)
        if assertion.denied:
            return Claim(assertion.text, "supported", self.excerpt.passage, self.excerpt.quote)
        return Claim(assertion.text, "contradicted", self.excerpt.passage, self.excerpt.quote, self.reason)


def find_conflict(statement: str, question: str, evidence: Evidence) -> Conflict | None:
    return _wrong_flag(statement, evidence) or _new_figure(statement, question, evidence)


def _new_figure(statement: str, question: str, evidence: Evidence) -> Conflict | None:
    said, vouched = wording(_NUMBERED.sub(" ", statement)), evidence.values | wording(question).values | {"1"}
    figures = [each.written for each in said.quantities if each.value not in vouched and each.written[0].isdigit()]
    return Conflict(f"no passage has the figure {figures[0]}") if figures else None


def _wrong_flag(statement: str, evidence: Evidence) -> Conflict | None:
    excerpt = misread_flag(statement, evidence.excerpts)
    if excerpt is None or excerpt.field is None:
        return None
    if excerpt.field.value == "unknown":
        return Conflict(f"the record has no value for '{excerpt.field.path[-1]}'")
    return Conflict("the record says otherwise", excerpt)
