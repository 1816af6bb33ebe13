"""Whether a draft does what its writer set out to do. The writer states its plan, so code can hold it to that."""

from ragtrial.prompts.write import AnsweredForACase, AnsweredInSteps, Compared, Written
from ragtrial.text.words import contains_words, share_found, terms

from ..evidence.search import overlaps
from ..evidence.seeds import Seed
from .candidate import Candidate

_COPIED = 0.6  # share of a condition's terms that its lines must have


def check_plan(candidate: Candidate, reply: Written, seed: Seed) -> None:
    message, evidence = candidate.question.input, candidate.question.evidence
    if evidence and len(seed.sections) > 1:
        cited = (any(overlaps(line, span) for line in each.lines for span in evidence) for each in seed.sections)
        candidate.record("both_sections", all(cited), "its answer rests on only one of the two sections")
    if link := seed.notes.get("link"):
        reason = f"it names '{link}', which links its documents"
        candidate.record("name_hidden", not contains_words(message, link), reason)
    if isinstance(reply, AnsweredForACase):
        stated = " ".join(f"{section.title} {section.text}" for section in seed.sections)
        is_stated = share_found(reply.condition, stated) >= _COPIED
        candidate.record("fits_pattern", is_stated, f"the lines have no such condition: {reply.condition}")
    if isinstance(reply, AnsweredInSteps):
        differ = set(terms(reply.first.answer)) != set(terms(reply.second.answer))
        candidate.record("fits_pattern", differ, "the two parts of its answer say the same")
    if isinstance(reply, Compared):
        _check_comparison(candidate, reply)


def _check_comparison(candidate: Candidate, reply: Compared) -> None:
    """It names two things. Apart from those names, what it says of them has something in common, and differs."""
    sides = reply.first, reply.second
    one, other = (set(terms(side.name)) for side in sides)
    asked = set(terms(candidate.question.input))
    are_named = one != other and all(not own or own & asked for own in (one - other, other - one))
    candidate.record("fits_pattern", are_named, "it does not name two different things to compare")
    this, that = (set(terms(side.answer)) - set(terms(side.name)) for side in sides)
    candidate.record("fits_pattern", this != that, "the two parts of its answer say the same")
    candidate.record("fits_pattern", bool(this & that), "its answer does not compare the two in one respect")
