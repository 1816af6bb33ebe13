"""Keeping the questions that a refresh takes out of use, and bringing them back when their evidence returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ragtrial.corpus.passages import evidence_at
from ragtrial.io.files import digest
from ragtrial.records import Evidence, Question
from ragtrial.testset.versions import Retired
from ragtrial.text.words import words

from ..changes.anchors import reanchored
from ..changes.edits import Edits
from ..changes.table_cells import asked_parts
from ..changes.tokens import Sentence, Wording, Wordings
from ..evidence.search import overlaps
from .recheck import BEST_MATCHES, LOOK_ALIKES, Recheck, best_matches, caveats_for


@dataclass(frozen=True)
class Return:
    """A retired question whose evidence is in the documents again."""

    retired: Retired
    recheck: Recheck  # of the question on its new spans, against the text that it has not been checked with

    @property
    def needs_judge(self) -> bool:
        return bool(self.recheck.after or self.recheck.rivals)


def retire(
    reasons: Sequence[tuple[Question, str]], rechecks: Sequence[Recheck], edits: Edits, version: int
) -> list[Retired]:
    """Each question with the text that it last held against, which a later return is compared with."""
    failed = {recheck.question.id: recheck for recheck in rechecks if recheck.failure}
    matches = best_matches([question for question, _ in reasons], edits.old)
    return [
        Retired(
            question=question,
            version=version,
            reason=reason,
            passages=list(_passages(question, edits.old)),
            held_against=_marks(each.text for each in [*found, *_caveats(question, edits.old)]),
            failed_against=_new_text(failed[question.id]) if question.id in failed else [],
        )
        for (question, reason), found in zip(reasons, matches, strict=True)
    ]


def still_retired(
    retired: Sequence[Retired], questions: Sequence[Question], dropped: Sequence[Question]
) -> list[Retired]:
    """A team's own row stays in the set to await review. Once they decide on it, its earlier state is not wanted."""
    current, gone = {question.id: question for question in questions}, {question.id for question in dropped}

    def is_open(was: Question) -> bool:
        if not (now := current.get(was.id)):
            return was.id not in gone and was.origin != "added"
        return now.review == "needs_review" and (now.input, now.reference) == (was.input, was.reference)

    return [each for each in retired if is_open(each.question)]


def plan_returns(retired: Sequence[Retired], edits: Edits) -> list[Return]:
    placed = [(each, question) for each in retired if (question := _placed(each, edits))]
    matches = best_matches([question for _, question in placed], edits.new)
    returns = []
    for (each, question), found in zip(placed, matches, strict=True):
        recheck = _recheck(each, question, found, edits.new)
        if not each.failed_against or not set(each.failed_against) <= set(_new_text(recheck)):
            returns.append(Return(each, recheck))
    return returns


def settle_returns(
    returns: Sequence[Return], retired: Sequence[Retired], taken: Sequence[Question]
) -> tuple[list[Recheck], list[Retired]]:
    """After the judge has spoken: those that come back, and those that stay. No `taken` wording comes back."""
    asked = {(*words(question.input), question.expected): question.id for question in taken}
    staying, back = {each.question.id: each for each in retired}, []
    for each in reversed(returns):  # of two with one wording, the later was retired from the more recent set
        question = each.recheck.question
        if each.recheck.failure:
            staying[question.id] = each.retired.model_copy(update={"failed_against": _new_text(each.recheck)})
        elif asked.setdefault((*words(question.input), question.expected), question.id) == question.id:
            back.append(each.recheck)
            del staying[question.id]
    return back[::-1], list(staying.values())


def _placed(retired: Retired, edits: Edits) -> Question | None:
    """The question on its evidence in the new documents."""
    question = retired.question
    parts = {span: asked_parts(span, question) for span in question.evidence}
    if not retired.failed_against and not any(_arrived(part, edits) for part in chain(*parts.values())):
        return None  # a copy that was there all along is not its evidence coming back
    evidence: list[Evidence | None] = []
    for span in question.evidence:
        doc_ids = list(dict.fromkeys([*[span.doc_id] * (span.doc_id in edits.new.documents), *edits.new.documents]))
        whole = _find(span, doc_ids, edits.new)
        evidence += [whole] if whole else [_find(part, doc_ids, edits.new) for part in parts[span]]
    return None if None in evidence else reanchored(question, list(filter(None, evidence)), edits.new.documents)


def _arrived(span: Evidence, edits: Edits) -> bool:
    places = ((_find(span, [doc_id], edits.new), sentences) for doc_id, sentences in edits.new_sentences.items())
    return any(overlaps(place, sentence) for place, sentences in places if place for sentence in sentences)


def _find(span: Evidence, doc_ids: Iterable[str], wordings: Wordings) -> Evidence | None:
    """The same words under the same heading, as near to their old place as they stand."""
    key = Wording.key_of(span.quote)
    for doc_id in doc_ids:
        wording = wordings[doc_id]
        if wording.text.startswith(span.quote, span.start):
            places = [(span.start, span.end), *map(wording.span, wording.find(key))]
        else:
            places = sorted(map(wording.span, wording.find(key)), key=lambda place: abs(place[0] - span.start))
        for start, end in places:
            if (found := evidence_at(wording.document, start, end)).heading == span.heading:
                return found
    return None


def _recheck(retired: Retired, question: Question, matches: Sequence[Sentence], wordings: Wordings) -> Recheck:
    known = set(retired.held_against)
    others = [match for match in matches if not any(overlaps(match, span) for span in question.evidence)]
    recheck = Recheck(
        question,
        qualifiers=[each for each in _caveats(question, wordings) if _mark(each.text) not in known],
        rivals=[each for each in others[:BEST_MATCHES] if _mark(each.text) not in known],
        look_alikes=[each for each in others if _mark(each.text) in known][:LOOK_ALIKES],
    )
    passages = _passages(question, wordings)
    if recheck.qualifiers or _marks(passages) != _marks(retired.passages):
        caveats = (wordings[each.doc_id].passage(each.start, each.end) for each in recheck.qualifiers)
        recheck.before, recheck.after = tuple(retired.passages), tuple(dict.fromkeys([*passages, *caveats]))
    return recheck


def _passages(question: Question, wordings: Wordings) -> tuple[str, ...]:
    places = ((wordings[span.doc_id], span) for span in question.evidence)
    return tuple(dict.fromkeys(wording.passage(*wording.nearby(span.start, span.end)) for wording, span in places))


def _caveats(question: Question, wordings: Wordings) -> list[Sentence]:
    return [sentence for span in question.evidence for sentence in caveats_for(span, wordings[span.doc_id])]


def _new_text(recheck: Recheck) -> list[str]:
    return _marks([*recheck.after, *(rival.text for rival in recheck.rivals)])


def _marks(texts: Iterable[str]) -> list[str]:
    return sorted(set(map(_mark, texts)))


def _mark(text: str) -> str:
    return digest(Wording.key_of(text), 8)
