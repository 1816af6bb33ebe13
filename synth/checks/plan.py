"""Whether a draft does what its writer set out to do. The writer states its plan, so code can hold it to that."""

from itertools import groupby

from ragtrial.prompts.write import Answered, AnsweredForACase, AnsweredInSteps, Compared, Written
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
    if isinstance(reply, Answered) and reply.type == "how_to":
        _check_steps(candidate, reply, seed)
    if isinstance(reply, AnsweredForACase):
        stated = " ".join(f"{section.title} {section.text}" for section in seed.sections)
        is_stated = share_found(reply.condition, stated) >= _COPIED
        candidate.record("fits_pattern", is_stated, f"the lines have no such condition: {reply.condition}")
    if isinstance(reply, AnsweredInSteps):
        differ = set(terms(reply.first.answer)) != set(terms(reply.second.answer))
        candidate.record("fits_pattern", differ, "the two parts of its answer say the same")
    if isinstance(reply, Compared):
        _check_comparison(candidate, reply)


def _check_steps(candidate: Candidate, reply: Answered, seed: Seed) -> None:
    """An answer that rests on a numbered list rests on all of it, and has a word of every step."""
    said, evidence = set(terms(reply.answer)), candidate.question.evidence
    for _, lines in groupby(seed.sections[0].lines, lambda line: line.kind in ("item", "code")):
        steps = {line: any(overlaps(line, span) for span in evidence) for line in lines if line.is_step}
        left_out = [line for line, is_cited in steps.items() if not is_cited or said.isdisjoint(terms(line.text))]
        if left_out and any(steps.values()):
            candidate.record("well_formed", False, f"its answer leaves out a step: {left_out[0].text}")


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
