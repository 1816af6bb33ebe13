"""The checks that code makes on a question's words."""

import re

from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain, terms, words

from ..evidence.languages import ENGLISH, is_written_in
from .candidate import Candidate

# "The text" or "the section" may be a part of the product, so they count only where they are treated as a source.
_TEXT = r"(?:the|this|that) (?:text|fact|context|sentence|statement|topic|paragraph|section|evidence)\b(?! of\b)"
_SOURCE = re.compile(
    r"(?i)\b(?:the|this|that) (?:passage|excerpt)\b(?! of\b)|\bthe (?:given|above) \w+|\baforementioned\b"
    rf"|\b(?:according to|based on|(?:mention|describ|discuss|stat|list)ed in) (?:the provided \w+|{_TEXT})"
    rf"|\b{_TEXT} (?:says?|states?|mentions?|describes?|suggests?)\b|\b(?:mentioned|described) (?:above|earlier)\b"
)
# Words that point at nothing, where the message has no other sentence for them to point at.
_DANGLING = re.compile(
    r"(?i)^(?:\w+ ){0,6}(?:this|these|those)\b(?! (?:year|month|week|quarter|who)\b|.*:)"
    r"|^(?:\w+ ){1,3}(?:they|he|she|his|her|their)\b|^(?:\w+ ){1,3}its?\b(?!.* (?:to|that|for|if|when) )"
    r"|\bthe (?:latter|former)\b"
)
_POINTS_ON = re.compile(
    r"(?i)\bthis (?:guide|article|tutorial|walkthrough)\b|\b(?:listed|described|shown) (?:here|below|above)\b|:$"
    r"|^for (?:more|further) (?:info|detail)"
)
_LINE_NUMBER = re.compile(r"(?i)(?<![\w\]])\[\d+\]|\b(?:in|see|to|per) lines? \d")
_NEAR_COPY = 0.7  # share of the question's runs of words that its evidence has too
_MOST_WORDS = 90


def check_wording(candidate: Candidate) -> None:
    """A model's draft is held to more than what people wrote."""
    question, reference = candidate.question.input, candidate.question.reference or ""
    evidence = " ".join(plain(span.quote) for span in candidate.question.evidence)
    candidate.record("well_formed", len(words(question)) >= 3, "it is too short to be a question")
    if candidate.is_draft:
        _is_whole_draft(candidate, evidence)
    same = is_written_in(question, candidate.language)
    if candidate.is_draft or not same:
        candidate.record("same_language", same, f"it is not in the documents' language ({candidate.language})")
    if candidate.language == ENGLISH:
        vague = _SOURCE.search(question) or (len(sentences(question)) == 1 and _DANGLING.search(question))
        candidate.record("self_contained", not vague, f"it leans on unseen text: '{vague and vague.group()}'")
    specific = len(set(terms(question))) >= (2 if candidate.is_draft else 1)
    candidate.record("specific", specific, "it has too few words to say what it is about")
    if candidate.question.expected != "abstain" and reference:
        decides = words(reference)[:1] in (["yes"], ["no"]) or " or " in question
        adds = not set(terms(reference)) <= set(terms(question))
        candidate.record("answer_hidden", adds or decides, "it gives its answer away")
    if evidence:
        candidate.record("original", _copied(question, evidence) < _NEAR_COPY, "it is nearly a copy of its evidence")


def _is_whole_draft(candidate: Candidate, evidence: str) -> None:
    question, reference = candidate.question.input, candidate.question.reference or ""
    candidate.record("well_formed", len(question.split()) <= _MOST_WORDS, "it is too long")
    candidate.record("well_formed", words(reference) not in ([], ["yes"], ["no"]), "it lacks an answer with a reason")
    candidate.record("well_formed", reference.count("`") % 2 == 0, "the code in its answer is cut off")
    cites = _LINE_NUMBER.search(reference)
    candidate.record("well_formed", not cites or cites.group() in evidence, "its answer speaks of line numbers")
    candidate.record("well_formed", not _POINTS_ON.search(reference), "its answer only points to other text")
    if candidate.question.expected != "abstain":
        candidate.record("evidence_found", bool(evidence), "it names no line as its evidence")


def _copied(question: str, evidence: str) -> float:
    asked, stated = words(question), words(evidence)
    length = 4 if " " in question.strip() and len(asked) < len(question) / 2 else 8  # Else each character is a word.
    runs = [tuple(asked[start : start + length]) for start in range(len(asked) - length + 1)]
    known = {tuple(stated[start : start + length]) for start in range(len(stated))}
    return sum(run in known for run in runs) / len(runs) if len(runs) >= 3 else 0.0
