"""Recording the questions that a refresh retires, and restoring them if their evidence comes back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ragtrial.corpus.passages import evidence_at
from ragtrial.io.files import digest
from ragtrial.records import Evidence, Question
from ragtrial.testset.versions import Retired
from ragtrial.text.words import words

from ..changes.anchors import reanchored
from ..changes.diff import CorpusDiff
from ..changes.table_cells import asked_parts
from ..changes.tokens import Sentence, TokenizedCorpus, token_key
from ..evidence.search import overlaps
from .recheck import Recheck, best_matches, caveats_for


@dataclass(frozen=True)
class Restoration:
    """A retired question whose evidence is in the documents again."""

    retired: Retired
    recheck: Recheck  # the question at its new place, with the text not yet checked

    @property
    def needs_judge(self) -> bool:
        return bool(self.recheck.after or self.recheck.new_matches)


def retire(
    reasons: Sequence[tuple[Question, str]], rechecks: Sequence[Recheck], diff: CorpusDiff, version: int
) -> list[Retired]:
    """Build the records of retired questions. Each keeps the text around its evidence, for a later comparison."""
    failed = {recheck.question.id: recheck for recheck in rechecks if recheck.failure}
    matches = best_matches([question for question, _ in reasons], diff.old)
    return [
        Retired(
            question=question,
            version=version,
            reason=reason,
            passages=list(_passages(question, diff.old)),
            held_against=_digests(each.text for each in [*found, *_caveats(question, diff.old)]),
            failed_against=_new_text(failed[question.id]) if question.id in failed else [],
        )
        for (question, reason), found in zip(reasons, matches, strict=True)
    ]


def still_retired(
    retired: Sequence[Retired], questions: Sequence[Question], dropped: Sequence[Question]
) -> list[Retired]:
    """Return the retired questions that may still be restored.

    A question that a person wrote or edited stays in the set as `needs_review`. Once they decide on it, its retired
    copy is discarded.
    """
    current, gone = {question.id: question for question in questions}, {question.id for question in dropped}

    def is_open(was: Question) -> bool:
        if not (now := current.get(was.id)):
            return was.id not in gone and was.origin != "added"
        return now.review == "needs_review" and (now.input, now.reference) == (was.input, was.reference)

    return [each for each in retired if is_open(each.question)]


def plan_restorations(retired: Sequence[Retired], diff: CorpusDiff) -> list[Restoration]:
    """Find the retired questions whose evidence is back, unless the text that they failed on is still there."""
    placed = [(each, question) for each in retired if (question := _relocated(each, diff))]
    matches = best_matches([question for _, question in placed], diff.new)
    restorations = []
    for (each, question), found in zip(placed, matches, strict=True):
        recheck = _recheck(each, question, found, diff.new)
        if not each.failed_against or not set(each.failed_against) <= set(_new_text(recheck)):
            restorations.append(Restoration(each, recheck))
    return restorations


def settle_restorations(
    restorations: Sequence[Restoration], retired: Sequence[Retired], taken: Sequence[Question]
) -> tuple[list[Recheck], list[Retired]]:
    """Split the judged restorations into (restored, still retired). A duplicate of one in `taken` is not restored."""
    asked = {(*words(question.input), question.expected): question.id for question in taken}
    staying, back = {each.question.id: each for each in retired}, []
    for each in reversed(restorations):  # of two duplicates, prefer the one retired last
        question = each.recheck.question
        if each.recheck.failure:
            staying[question.id] = each.retired.model_copy(update={"failed_against": _new_text(each.recheck)})
        elif asked.setdefault((*words(question.input), question.expected), question.id) == question.id:
            back.append(each.recheck)
            del staying[question.id]
    return back[::-1], list(staying.values())


def _relocated(retired: Retired, diff: CorpusDiff) -> Question | None:
    """Return the question with its evidence located in the new documents, or None if it is not there."""
    question = retired.question
    parts = {span: asked_parts(span, question) for span in question.evidence}
    if not retired.failed_against and not any(_is_in_new_text(part, diff) for part in chain(*parts.values())):
        return None  # a copy that existed before this edit does not count
    evidence: list[Evidence | None] = []
    for span in question.evidence:
        doc_ids = list(dict.fromkeys([*[span.doc_id] * (span.doc_id in diff.new.documents), *diff.new.documents]))
        whole = _find(span, doc_ids, diff.new)
        evidence += [whole] if whole else [_find(part, doc_ids, diff.new) for part in parts[span]]
    return None if None in evidence else reanchored(question, list(filter(None, evidence)), diff.new.documents)


def _is_in_new_text(span: Evidence, diff: CorpusDiff) -> bool:
    places = ((_find(span, [doc_id], diff.new), sentences) for doc_id, sentences in diff.new_sentences.items())
    return any(overlaps(place, sentence) for place, sentences in places if place for sentence in sentences)


def _find(span: Evidence, doc_ids: Iterable[str], corpus: TokenizedCorpus) -> Evidence | None:
    """Find the same words under the same heading, preferring the place closest to the old one."""
    key = token_key(span.quote)
    for doc_id in doc_ids:
        document = corpus[doc_id]
        if document.text.startswith(span.quote, span.start):
            places = [(span.start, span.end), *map(document.span, document.find(key))]
        else:
            places = sorted(map(document.span, document.find(key)), key=lambda place: abs(place[0] - span.start))
        for start, end in places:
            if (found := evidence_at(document.document, start, end)).heading == span.heading:
                return found
    return None


def _recheck(retired: Retired, question: Question, matches: Sequence[Sentence], corpus: TokenizedCorpus) -> Recheck:
    def is_new(sentence: Sentence) -> bool:
        return _digest(sentence.text) not in retired.held_against

    recheck = Recheck(question, caveats=[each for each in _caveats(question, corpus) if is_new(each)])
    recheck.take_matches(matches, question.evidence, is_new)
    passages = _passages(question, corpus)
    if recheck.caveats or _digests(passages) != _digests(retired.passages):
        caveat_passages = (corpus[each.doc_id].passage(each.start, each.end) for each in recheck.caveats)
        recheck.before, recheck.after = tuple(retired.passages), tuple(dict.fromkeys([*passages, *caveat_passages]))
    return recheck


def _passages(question: Question, corpus: TokenizedCorpus) -> tuple[str, ...]:
    places = ((corpus[span.doc_id], span) for span in question.evidence)
    return tuple(dict.fromkeys(document.passage(*document.nearby(span.start, span.end)) for document, span in places))


def _caveats(question: Question, corpus: TokenizedCorpus) -> list[Sentence]:
    return [sentence for span in question.evidence for sentence in caveats_for(span, corpus[span.doc_id])]


def _new_text(recheck: Recheck) -> list[str]:
    return _digests([*recheck.after, *(match.text for match in recheck.new_matches)])


def _digests(texts: Iterable[str]) -> list[str]:
    return sorted(set(map(_digest, texts)))


def _digest(text: str) -> str:
    return digest(token_key(text), 8)
