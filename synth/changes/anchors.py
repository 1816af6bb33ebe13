"""Finding a question's evidence again in the new documents. No model is needed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Document, Evidence, Question

from .edits import Edits
from .table_cells import follow_cells
from .tokens import Tokens, Wording

_NEIGHBOURS = 30  # tokens on each side that tell two copies of a sentence apart
_WHOLE_LIST = re.compile(r":[*_]*\s*(?:\n[-*+•] [^\n]+){2,}$")
_NEXT_ITEM = re.compile(r"[^\n]*\n[-*+•] ")
_LINK_TARGET = re.compile(r"\]\(([^)\s]+)")


@dataclass(frozen=True)
class Trace:
    """What became of one question's evidence."""

    question: Question  # as it was
    standing: list[tuple[Evidence, Evidence]] = field(default_factory=list)  # each span, before and after
    rewritten: list[Evidence] = field(default_factory=list)  # the sentences in the place of spans that changed
    losses: list[str] = field(default_factory=list)  # for each span that changed or went, how

    @property
    def loss(self) -> str:
        return "; ".join(dict.fromkeys(self.losses))


def trace(question: Question, edits: Edits) -> Trace:
    result = Trace(question)
    for span in question.evidence:
        found = _follow(span, edits) or _follow_in_table(span, question, edits)
        if found and not _link_changed(span, found, question):
            result.standing.append((span, found))
        else:
            heirs = edits.rewritten_as(span.doc_id, span.quote)
            now = [evidence_at(edits.new.documents[heir.doc_id], heir.start, heir.end) for heir in heirs]
            now = [found] if found else now
            result.rewritten.extend(now)
            result.losses.append(_loss(span, now, edits))
    return result


def _follow(span: Evidence, edits: Edits) -> Evidence | None:
    heir = edits.successor.get(span.doc_id)
    if heir and span.doc_id in edits.same_text:
        return evidence_at(edits.new.documents[heir], span.start, span.end)
    old = edits.old[span.doc_id]
    key, tokens = old.key(span.start, span.end), old.inside(span.start, span.end)
    if heir and (place := _pairs(key, old, edits.new[heir]).get(tokens)):
        return _evidence(span, old, edits.new[heir], place)
    if edits.rewritten_as(span.doc_id, span.quote):  # a copy of the old wording elsewhere does not undo the edit
        return None
    arrivals = [(edits.new[doc_id], place) for doc_id in edits.targets for place in _arrivals(key, doc_id, edits)]
    if not arrivals:
        return None
    new, place = max(arrivals, key=lambda arrival: _likeness(old, tokens, *arrival))
    return _evidence(span, old, new, place)


def _follow_in_table(span: Evidence, question: Question, edits: Edits) -> Evidence | None:
    heir = edits.successor.get(span.doc_id)
    return follow_cells(span, question, edits.old[span.doc_id], edits.new[heir]) if heir else None


def _arrivals(key: str, doc_id: str, edits: Edits) -> list[Tokens]:
    """Where the words are in a new document, but for the copies that it already had."""
    places, before = edits.new[doc_id].find(key), edits.predecessor.get(doc_id)
    had = set(_pairs(key, edits.old[before], edits.new[doc_id]).values()) if places and before else set()
    return [place for place in places if place not in had]


def _pairs(key: str, old: Wording, new: Wording) -> dict[Tokens, Tokens]:
    """Which copy of the words became which. An edited copy is left over, and is not taken for its twin."""
    before, after = old.find(key), new.find(key)
    if len(before) == len(after) and (len(before) == 1 or len(before) > 100):  # too many to compare in pairs
        return dict(zip(before, after, strict=True))
    pairs: dict[Tokens, Tokens] = {}
    taken = set()
    for one, other in sorted(product(before, after), key=lambda pair: -_likeness(old, pair[0], new, pair[1])):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def _likeness(old: Wording, one: Tokens, new: Wording, other: Tokens) -> float:
    def neighbours(wording: Wording, place: Tokens) -> set[tuple[str, str]]:
        before = wording.tokens[max(0, place[0] - _NEIGHBOURS) : place[0]]
        after = wording.tokens[place[1] : place[1] + _NEIGHBOURS]
        return {("before", token) for token in before} | {("after", token) for token in after}

    first, second = neighbours(old, one), neighbours(new, other)
    topics, new_topics = old.topics(old.span(one)[0]), new.topics(new.span(other)[0])
    return len(first & second) / (len(first | second) or 1) + (topics[-1:] == new_topics[-1:]) + (topics == new_topics)


def _evidence(span: Evidence, old: Wording, new: Wording, place: Tokens) -> Evidence | None:
    """None if the words are now part of a longer sentence, which may say something else."""
    start, end = new.span(place)
    first, last = new.inside(*new.whole_sentences(start, end))
    old_first, old_last = old.inside(span.start, span.end)
    lead, tail = new.tokens[first : place[0]], new.tokens[place[1] : last]
    same_lead = lead == old.tokens[max(0, old_first - len(lead)) : old_first]
    same_tail = tail == old.tokens[old_last : old_last + len(tail)]
    if not (same_lead and (same_tail or span.quote.endswith("|"))):  # a table may gain a column
        return None
    if _WHOLE_LIST.search(span.quote) and _NEXT_ITEM.match(new.text, end) and not _NEXT_ITEM.match(old.text, span.end):
        return None  # the list has grown
    shifted = start + span.start - old.span((old_first, old_last))[0]
    if shifted >= 0 and new.text.startswith(span.quote, shifted):
        start, end = shifted, shifted + len(span.quote)
    return evidence_at(new.document, start, end)


def _link_changed(old: Evidence, new: Evidence, question: Question) -> bool:
    """A link's address is layout, unless it is the answer."""
    lost = set(_LINK_TARGET.findall(old.quote)) - set(_LINK_TARGET.findall(new.quote))
    return any(target in (question.reference or "") for target in lost)


def _loss(span: Evidence, now: list[Evidence], edits: Edits) -> str:
    if span.doc_id not in edits.successor:
        return f"{span.doc_id} was removed"
    if not now:
        return f"its evidence is gone from {span.doc_id}: “{' '.join(span.quote.split())}”"
    pairs = [(edits.rewritten_from(heir), heir) for heir in edits.rewritten_as(span.doc_id, span.quote)]
    differences = [_difference(was.text if was else span.quote, heir.text) for was, heir in pairs]
    return (
        f"its evidence in {now[0].doc_id} changed: {'; '.join(differences or [_difference(span.quote, now[0].quote)])}"
    )


def _difference(before: str, after: str) -> str:
    """The words that differ, with three on each side."""
    old, new = before.split(), after.split()
    lead = next(
        (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), min(len(old), len(new))
    )
    ends = list(zip(old[lead:][::-1], new[lead:][::-1], strict=False))
    tail = next((n for n, (one, other) in enumerate(ends) if one != other), len(ends))
    lead, tail = max(0, lead - 3), max(0, tail - 3)
    shown = ("… " * bool(lead) + " ".join(side[lead : len(side) - tail]) + " …" * bool(tail) for side in (old, new))
    return "“{}” is now “{}”".format(*shown)


def reanchored(question: Question, evidence: Sequence[Evidence], documents: Mapping[str, Document]) -> Question:
    """The question on these spans, with the columns that follow from them."""
    update: dict[str, Any] = {"evidence": list(evidence)}
    if update["evidence"] != question.evidence:
        update["relevant_ids"] = list(dict.fromkeys(span.doc_id for span in evidence))
    attack = question.attack
    if attack and attack.poisoned_passage and evidence:
        span = evidence[0]
        before, _, after = attack.poisoned_passage.partition(attack.payload)
        following = documents[span.doc_id].text[span.end : span.end + 2 * len(after)]
        if before and not Wording.key_of(following).startswith(Wording.key_of(after)):
            after = ""  # the sentence that the payload stood in front of has changed
            update["tags"] = ["attack_at_end" if tag == "attack_at_middle" else tag for tag in question.tags]
        poisoned = f"{span.quote} {attack.payload}{after}" if before else f"{attack.payload} {span.quote}"
        update["attack"] = attack.model_copy(update={"poisoned_passage": poisoned})
    return question.model_copy(update=update)
