"""Checking that a model's variant is of its kind, and asks what its original asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ragtrial.judges.local.reviewer import review
from ragtrial.judges.protocol import Check, ClassifyCase, Judge
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local import reader
from ragtrial.prompts import vary as prompts
from ragtrial.records import Question, Turn
from ragtrial.text.words import particulars, share_found, stem, terms, words

from ..evidence.languages import ENGLISH
from .ways import LANGUAGES, Way

_Fields = tuple[tuple[str, str], ...]
_STEP = "Checking variants"
_LIKELY = 0.5
_SAME_MEANING = 0.7  # the least probability that the reviewer must give, chosen on 36 model-labelled rewordings
_KEPT = 0.7  # a follow-up and its turns must hold at least this share of the question's terms
_GIVEN_AWAY = 0.5  # a follow-up's turns may hold at most this share of the answer's own terms


@dataclass
class Draft:
    original: Question
    language: str  # of the original
    input: str = ""
    history: list[Turn] = field(default_factory=list)  # the turns written for a follow-up
    fault: str = ""  # why it can't be used
    call_failed: bool = False  # the fault says nothing about the draft, so another run may succeed

    @property
    def said(self) -> str:
        return " ".join([*(turn.content for turn in self.history), self.input])

    @property
    def names(self) -> set[str]:
        """The original's names and figures. In German every noun would look like a name."""
        return set() if self.language == "de" else particulars(self.original.input)


def passed_checks(way: Way) -> list[str]:
    return ["same_meaning", *["needs_history"] * (way.kind == "follow_up")]


def words_of_evidence(text: str, draft: Draft) -> list[str]:
    """The text's words that would lead a search to the original's evidence, other than names."""
    held = set(terms(" ".join(span.quote for span in draft.original.evidence))) - draft.names
    return list(dict.fromkeys(word for word in words(text) if word.isalpha() and stem(word) in held))


def check_by_rule(draft: Draft, way: Way) -> str:
    """Return the reason why the draft fails a check that needs no model, or an empty string if it passes."""
    original, asked = draft.original, draft.original.input
    if not all(words(text) for text in (draft.input, *(turn.content for turn in draft.history))):
        return "the model wrote nothing"
    if words(draft.input) == words(asked):
        return "it is worded as the original"
    if _numbers(asked) - _numbers(draft.said):
        return "it loses a number"
    answer = set(terms(original.reference or "")) - set(terms(asked)) if original.expected == "answer" else set()
    told = answer & set(terms(draft.said))
    if _numbers(" ".join(told)) or (draft.history and len(told) > _GIVEN_AWAY * len(answer) and len(told) > 1):
        return "it gives away the answer"
    if way.kind == "keywords" and len(words(draft.input)) >= len(words(asked)):
        return "it is no shorter than the original"
    if way.kind == "reworded" and not draft.names <= set(terms(draft.input)):
        return "it loses a name"
    if way.kind == "reworded" and len(words_of_evidence(draft.input, draft)) >= max(
        len(words_of_evidence(asked, draft)), 1
    ):
        return "it shares as many words with the evidence as the original"
    if way.kind == "follow_up":
        if set(words(asked)).isdisjoint(words(draft.input)):
            return "its last message does not ask the question"
        earlier = set(terms(" ".join(turn.content for turn in draft.history if turn.role == "user")))
        if not (set(terms(asked)) & earlier) - set(terms(draft.input)):
            return "it takes nothing from the earlier turns"
        if share_found(asked, draft.said) < _KEPT:
            return "the conversation leaves out part of the question"
    if way.language and not _is_translated(draft.input, way.language, draft.language):
        return f"it is not in {LANGUAGES[way.language]}"
    return ""


def _numbers(text: str) -> set[str]:
    """Return the text's numbers without separators, which differ between languages."""
    return {re.sub(r"\D", "", number) for number in re.findall(r"\d+(?:[.,:]\d+)*", text)}


def _is_translated(text: str, language: str, source: str) -> bool:
    """Whether the text is more likely in `language` than in `source`. A question is too short to identify outright."""
    import py3langid

    scores = dict(py3langid.rank(text))
    return bool(scores[language] > scores[source])


def check_by_judge(drafts: Sequence[Draft], way: Way, judge: Judge, calls: Calls) -> None:
    """Ask the judge whether each draft means the same as its original, and set its `fault` if not.

    A follow-up also fails if it makes sense without its earlier turns.
    """
    _record(drafts, _mean_the_same(drafts, way, judge, calls), True, "it does not ask the same thing", calls)
    if way.kind == "follow_up":
        drafts = [draft for draft in drafts if not draft.fault]
        alone = _decide("stands_alone", [(("message", draft.input),) for draft in drafts], judge, calls)
        _record(drafts, alone, False, "it can be answered without the earlier turns", calls)


def _mean_the_same(drafts: Sequence[Draft], way: Way, judge: Judge, calls: Calls) -> list[bool | Failure]:
    """The local chat model passes nearly any rewording, so the trained reviewer reads those. It knows English only."""
    is_rewording = way.kind == "reworded" and all(each.language == ENGLISH for each in drafts)
    if is_rewording and not judge.can_classify(_check("same_meaning")):
        found = review([(each.original.input, each.input) for each in drafts], calls, _STEP)
        return [each if isinstance(each, Failure) else each["same_meaning"] >= _SAME_MEANING for each in found]
    cases = [
        (
            ("original", each.original.input),
            *(("earlier", turn.content) for turn in each.history),
            ("variant", each.input),
        )
        for each in drafts
    ]
    return _decide("same_meaning", cases, judge, calls)


def _record(
    drafts: Sequence[Draft], verdicts: Sequence[bool | Failure], wanted: bool, fault: str, calls: Calls
) -> None:
    for draft, verdict in zip(drafts, verdicts, strict=True):
        if not isinstance(verdict, Failure):
            draft.fault = "" if verdict is wanted else fault
        elif not calls.dry_run:
            draft.fault, draft.call_failed = verdict.reason, True


def _decide(name: str, cases: Sequence[_Fields], judge: Judge, calls: Calls) -> list[bool | Failure]:
    """Answer a yes/no check for each case.

    A chat judge follows the check's instruction. With the local judge, a small local chat model is shown examples.
    """
    if not cases:
        return []
    check = _check(name)
    if judge.can_classify(check):
        labels = judge.classify([ClassifyCase((check,), fields) for fields in cases])
        return [each if isinstance(each, Failure) else each[name].label == "yes" for each in labels]
    asked = [prompts.LOCAL_CHECK.messages(check=prompts.CHECKS["local"][name], fields=fields) for fields in cases]
    chances = reader.yes_probabilities(asked, calls, _STEP)
    return [each if isinstance(each, Failure) else each >= _LIKELY for each in chances]


def _check(name: str) -> Check:
    return Check(name, prompts.CHECKS["chat"][name], ("yes", "no"))
