"""Finding a question's evidence again after the documents were edited, without a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product, takewhile
from operator import eq
from typing import Any

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Document, Evidence, Question

from .diff import CorpusDiff
from .table_cells import follow_cells
from .tokens import TokenizedDocument, TokenRange, token_key

_NEIGHBOURS = 30  # tokens compared on each side, to tell two copies of a sentence apart
_LINK_TARGET = re.compile(r"\]\(([^)\s]+)")


@dataclass(frozen=True)
class TrackedEvidence:
    """Where one question's evidence is in the new documents."""

    question: Question  # before the edit
    intact: list[tuple[Evidence, Evidence]] = field(default_factory=list)  # (old, new) for unchanged spans
    rewritten: list[Evidence] = field(default_factory=list)  # the new sentences that replaced changed spans
    losses: list[str] = field(default_factory=list)  # a description of each span that changed or was deleted

    @property
    def loss(self) -> str:
        return "; ".join(dict.fromkeys(self.losses))


def track_evidence(question: Question, diff: CorpusDiff) -> TrackedEvidence:
    """Look for each of the question's spans in the new documents."""
    result = TrackedEvidence(question)
    for span in question.evidence:
        found = _follow(span, diff) or _follow_in_table(span, question, diff)
        if found and not _link_changed(span, found, question):
            result.intact.append((span, found))
        else:
            rewritten = diff.rewritten_as(span.doc_id, span.quote)
            now = [found] if found else [evidence_at(diff.new.documents[s.doc_id], s.start, s.end) for s in rewritten]
            result.rewritten.extend(now)
            result.losses.append(_describe_loss(span, now, diff))
    return result


def with_alternatives_followed(question: Question, diff: CorpusDiff) -> Question:
    """Return the question with its alternative evidence in the new documents. A span that changed is left out."""
    followed = (_follow(span, diff) for span in question.alternatives)
    return question.model_copy(update={"alternatives": [span for span in followed if span]})


def _follow(span: Evidence, diff: CorpusDiff) -> Evidence | None:
    """Find the span's words in the same document, or else in a document that they were moved to."""
    successor = diff.successor.get(span.doc_id)
    if successor and span.doc_id in diff.same_text:
        return evidence_at(diff.new.documents[successor], span.start, span.end)
    old = diff.old[span.doc_id]
    key, tokens = old.key(span.start, span.end), old.token_range(span.start, span.end)
    if successor and (place := _pair_occurrences(key, old, diff.new[successor]).get(tokens)):
        return _evidence(span, old, diff.new[successor], place)
    if diff.rewritten_as(span.doc_id, span.quote):  # it was edited, even if another document still has the old text
        return None
    occurrences = [
        (diff.new[doc_id], place) for doc_id in diff.new_changed for place in _new_occurrences(key, doc_id, diff)
    ]
    if not occurrences:
        return None
    new, place = max(occurrences, key=lambda occurrence: _similarity(old, tokens, *occurrence))
    return _evidence(span, old, new, place)


def _follow_in_table(span: Evidence, question: Question, diff: CorpusDiff) -> Evidence | None:
    successor = diff.successor.get(span.doc_id)
    return follow_cells(span, question, diff.old[span.doc_id], diff.new[successor]) if successor else None


def _new_occurrences(key: str, doc_id: str, diff: CorpusDiff) -> list[TokenRange]:
    """Return where the tokens occur in a new document, except where they already occurred before the edit."""
    places, before = diff.new[doc_id].find(key), diff.predecessor.get(doc_id)
    had = set(_pair_occurrences(key, diff.old[before], diff.new[doc_id]).values()) if places and before else set()
    return [place for place in places if place not in had]


def _pair_occurrences(key: str, old: TokenizedDocument, new: TokenizedDocument) -> dict[TokenRange, TokenRange]:
    """Match old occurrences of the tokens to new ones by their context. One that was edited stays unmatched."""
    before, after = old.find(key), new.find(key)
    if len(before) == len(after) and (len(before) == 1 or len(before) > 100):  # too many to compare in pairs
        return dict(zip(before, after, strict=True))
    pairs: dict[TokenRange, TokenRange] = {}
    taken = set()
    for one, other in sorted(product(before, after), key=lambda pair: -_similarity(old, pair[0], new, pair[1])):
        if one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


def _similarity(old: TokenizedDocument, one: TokenRange, new: TokenizedDocument, other: TokenRange) -> float:
    """Score how alike two places are, by the tokens around them and the headings above them."""

    def neighbours(document: TokenizedDocument, place: TokenRange) -> set[tuple[str, str]]:
        before = document.tokens[max(0, place[0] - _NEIGHBOURS) : place[0]]
        after = document.tokens[place[1] : place[1] + _NEIGHBOURS]
        return {("before", token) for token in before} | {("after", token) for token in after}

    first, second = neighbours(old, one), neighbours(new, other)
    heading_path, new_heading_path = old.heading_path(old.span(one)[0]), new.heading_path(new.span(other)[0])
    return (
        len(first & second) / (len(first | second) or 1)
        + (heading_path[-1:] == new_heading_path[-1:])
        + (heading_path == new_heading_path)
    )


def _evidence(span: Evidence, old: TokenizedDocument, new: TokenizedDocument, place: TokenRange) -> Evidence | None:
    """Return the evidence at its new place, or None if its sentence or list grew and may now mean something else."""
    start, end = new.span(place)
    first, last = new.token_range(*new.whole_sentences(start, end))
    old_first, old_last = old.token_range(span.start, span.end)
    lead, tail = new.tokens[first : place[0]], new.tokens[place[1] : last]
    same_lead = lead == old.tokens[max(0, old_first - len(lead)) : old_first]
    same_tail = tail == old.tokens[old_last : old_last + len(tail)]
    if not (same_lead and (same_tail or _ends_in_table(span, old))):  # a new table column does not change the evidence
        return None
    if _is_whole_list(span, old) and new.is_followed_by_item(end):
        return None  # the list has grown
    shifted = start + span.start - old.span((old_first, old_last))[0]
    if shifted >= 0 and new.text.startswith(span.quote, shifted):
        start, end = shifted, shifted + len(span.quote)
    return evidence_at(new.document, start, end)


def _ends_in_table(span: Evidence, document: TokenizedDocument) -> bool:
    return any(block.cells and block.end == span.end for block in document.blocks_in(span.start, span.end))


def _is_whole_list(span: Evidence, document: TokenizedDocument) -> bool:
    """Whether the span quotes a list from its introduction to its last item."""
    kinds = [block.kind for block in document.blocks_in(span.start, span.end)]
    return "paragraph" in kinds and kinds[-2:] == ["item", "item"] and not document.is_followed_by_item(span.end)


def _link_changed(old: Evidence, new: Evidence, question: Question) -> bool:
    """Whether a link target that the reference mentions has changed. Other link targets count as formatting."""
    lost = set(_LINK_TARGET.findall(old.quote)) - set(_LINK_TARGET.findall(new.quote))
    return any(target in (question.reference or "") for target in lost)


def _describe_loss(span: Evidence, now: list[Evidence], diff: CorpusDiff) -> str:
    if span.doc_id not in diff.successor:
        return f"{span.doc_id} was removed"
    if not now:
        return f"its evidence is gone from {span.doc_id}: “{' '.join(span.quote.split())}”"
    pairs = [(diff.rewritten_from(successor), successor) for successor in diff.rewritten_as(span.doc_id, span.quote)]
    differences = [_difference(was.text if was else span.quote, successor.text) for was, successor in pairs]
    return (
        f"its evidence in {now[0].doc_id} changed: {'; '.join(differences or [_difference(span.quote, now[0].quote)])}"
    )


def _difference(before: str, after: str) -> str:
    """Show the words that differ, with three words of context on each side."""
    old, new = before.split(), after.split()
    lead = _shared_start(old, new)
    tail = _shared_start(old[lead:][::-1], new[lead:][::-1])
    lead, tail = max(0, lead - 3), max(0, tail - 3)
    shown = ("… " * bool(lead) + " ".join(side[lead : len(side) - tail]) + " …" * bool(tail) for side in (old, new))
    return "“{}” is now “{}”".format(*shown)


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(eq, one, other))))


def _found_again(span: Evidence, documents: Mapping[str, Document]) -> Evidence | None:
    """Return the span where its document has the same quote, if it still does."""
    text = documents[span.doc_id].text if span.doc_id in documents else ""
    start = span.start if text.startswith(span.quote, span.start) else text.find(span.quote)
    return evidence_at(documents[span.doc_id], start, start + len(span.quote)) if text and start >= 0 else None


def reanchored(question: Question, evidence: Sequence[Evidence], documents: Mapping[str, Document]) -> Question:
    """Return the question with this evidence, and with the columns that follow from it and from `documents`."""
    alternatives = (_found_again(span, documents) for span in question.alternatives)
    update: dict[str, Any] = {"evidence": list(evidence), "alternatives": [span for span in alternatives if span]}
    if update["evidence"] != question.evidence:
        update["relevant_ids"] = list(dict.fromkeys(span.doc_id for span in evidence))
    attack = question.attack
    if attack and attack.poisoned_passage and evidence:
        span = evidence[0]
        before, _, after = attack.poisoned_passage.partition(attack.payload)
        following = documents[span.doc_id].text[span.end : span.end + 2 * len(after)]
        if before and not token_key(following).startswith(token_key(after)):
            after = ""  # the sentence after the payload has changed
            update["tags"] = ["attack_at_end" if tag == "attack_at_middle" else tag for tag in question.tags]
        poisoned = f"{span.quote} {attack.payload}{after}" if before else f"{attack.payload} {span.quote}"
        update["attack"] = attack.model_copy(update={"poisoned_passage": poisoned})
    return question.model_copy(update=update)
