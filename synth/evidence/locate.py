"""Finding the evidence for a question that came without spans."""

import re
from collections.abc import Iterator, Sequence

from ragtrial.corpus.passages import Passage, evidence_at
from ragtrial.records import Evidence, Question
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import Span, share_found, terms

from .search import Lookup, in_turns

_MATCHES = 5
_MOST_SPANS = 3
_ANCHOR = 8  # words at each end of a quoted text
_SAME_TEXT = 0.8  # share of a passage's terms


def with_evidence(question: Question, evidence: Sequence[Evidence], lookup: Lookup) -> Question:
    """The question on this evidence, with its documents' ids and tags."""
    ids = list(dict.fromkeys(span.doc_id for span in evidence))
    tags = dict.fromkeys([*question.tags, *(tag for name in ids for tag in lookup.documents[name].tags)])
    return question.model_copy(update={"evidence": list(evidence), "relevant_ids": ids, "tags": list(tags)})


def stands(span: Evidence, lookup: Lookup) -> bool:
    """Whether the span's offsets still hold its quote."""
    document = lookup.documents.get(span.doc_id)
    return bool(document and span.quote and document.text[span.start : span.end] == span.quote)


def quoted(text: str, lookup: Lookup) -> list[Evidence]:
    """Where a text that another tool took from the documents lies, whatever that did to spacing and markup."""
    text = re.sub(r"^\s*<\d+-hop>", "", text)  # Ragas numbers its passages
    nearest = lookup.nearest([text], _MATCHES)[0]
    said = re.findall(r"\w+", text)
    first, last = (re.compile(r"\W+".join(map(re.escape, end))) for end in (said[:_ANCHOR], said[-_ANCHOR:]))
    for passage in nearest if said else []:
        document = lookup.documents[passage.doc_id]
        opening = first.search(document.text, max(0, passage.start - len(text)))
        closing = opening and last.search(document.text, opening.start(), opening.start() + 2 * len(text))
        if opening and closing and share_found(text, document.text[opening.start() : closing.end()]) >= _SAME_TEXT:
            return [evidence_at(document, opening.start(), closing.end())]
    same = [each for each in nearest if max(share_found(each.text, text), share_found(text, each.text)) >= _SAME_TEXT]
    return [evidence_at(lookup.documents[each.doc_id], each.start, each.end) for each in same[:_MOST_SPANS]]


def searched(question: str, reference: str, doc_ids: Sequence[str], lookup: Lookup) -> list[Evidence]:
    """The sentences that hold most of the reference and the question; from `doc_ids`, if the corpus has any of them."""
    passages = in_turns(*lookup.nearest([f"{question} {reference}", question], _MATCHES))
    if known := [name for name in doc_ids if name in lookup.documents]:
        passages = in_turns([each for each in passages if each.doc_id in known] + lookup.within(known))
    return best_spans(question, reference, passages, lookup)


def best_spans(question: str, reference: str, passages: Sequence[Passage], lookup: Lookup) -> list[Evidence]:
    """The few sentences of the passages that hold most of the reference and the question. Earlier passages win ties."""
    options = [
        (span, set(terms(span.quote)), set(terms(lookup.shown(passage))), 0.02 * min(rank, 10))
        for rank, passage in enumerate(passages)
        for span in _stretches(passage, lookup)
    ]
    asked = set(terms(question))
    wanted = set(terms(reference)) - asked or set(terms(reference))
    missing, chosen = set(wanted), list[Evidence]()

    def merit(option: tuple[Evidence, set[str], set[str], float]) -> float:
        span, own, around, lateness = option
        of_question = (len(asked & own) + len(asked & around)) / max(len(asked), 1)
        return 2 * len(missing & own) / max(len(wanted), 1) + of_question - lateness - len(span.quote) / 2000

    while options and len(chosen) < _MOST_SPANS and (not chosen or len(missing) > 0.3 * len(wanted)):
        span, own, _, _ = max(options, key=merit)
        if chosen and len(missing & own) < 2:
            break
        chosen.append(span)
        missing -= own
    return [span for each in chosen for span in _with_header(each, lookup)]


def _stretches(passage: Passage, lookup: Lookup) -> Iterator[Evidence]:
    """Each sentence, alone and with the next."""
    spans = [(start, end) for start, end in sentence_spans(passage.text) if passage.text[start] != "#"]
    for index, (start, _) in enumerate(spans):
        for _, end in spans[index : index + 2]:
            yield evidence_at(lookup.documents[passage.doc_id], passage.start + start, passage.start + end)


def _with_header(span: Evidence, lookup: Lookup) -> list[Evidence]:
    """The span, after its table's header if it is a row."""
    document, start, lines = lookup.documents[span.doc_id], span.start, list[Span]()
    while start > 0 and span.quote.startswith("|"):
        above = document.text.rfind("\n", 0, start - 1) + 1
        if not document.text.startswith("|", above):
            break
        lines.insert(0, (above, start - 1))
        start = above
    return [evidence_at(document, lines[0][0], lines[:2][-1][1]), span] if lines else [span]
