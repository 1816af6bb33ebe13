"""The checks that code makes on a question's words."""

import re

from ragtrial.text.words import plain, terms, words

from ..evidence.languages import ENGLISH, is_written_in
from ..evidence.pool import Material
from ..evidence.quantities import NUMBER, with_figures_apart
from .candidate import Candidate

_SOURCE = re.compile(
    r"(?i)\b(?:the|this|that) (?:given |above |provided )?(?:passage|text|fact|context|excerpt|sentence|statement|"
    r"topic|paragraph|evidence)\b(?! (?:of|that|message|editor|field))|\b(?:mentioned|described above|aforementioned)\b"
)
# Words that point at nothing. A sentence before the question may give them something to point at.
_DANGLING = re.compile(
    r"(?i)\b(?:this|these|those)\b(?! (?:year|month|week|quarter|who)\b)|^(?:\w+ ){1,3}(?:they|he|she|his|her|their)\b"
    r"|^(?:\w+ ){1,3}its?\b(?!.* (?:to|that|for|if|when) )|\bthe (?:following|latter|former)\b|\bthe same\?"
)
_POLAR = re.compile(r"(?i)(?:^|[,.:] )(?:is|are|do|does|did|can|will|should|must|may|has|have) [^,]*\?$")
_HOW_MANY = re.compile(r"(?i)\bhow many\b")
_AN_AMOUNT = re.compile(
    rf"\d|\b(?:{NUMBER}|\w+(?:teen|ty)|no|none|once|twice|half|any|unlimited|hundreds?|thousands?)\b"
)
_WHERE = re.compile(r"(?i)(?:^|[,.:] )where\b")
_A_TIME = re.compile(r"(?i)\d:\d\d|\d ?[ap]m\b|\b(?:minutes|hours|days|weeks|months)\b")
_NEAR_COPY = 0.7  # share of the question's runs of words that its evidence has too
_MARKS = "?？؟"


def check_wording(candidate: Candidate, material: Material, *, generated: bool = False) -> None:
    """People may write "Explain ..." or ask for a yes or no. What is `generated` is held to more."""
    question, reference = candidate.question.input, candidate.question.reference or ""
    answered = candidate.question.expected != "abstain"
    well_formed = len(words(question)) >= 3
    if generated:
        marks = _MARKS + ";\u037e" * (candidate.language == "el")
        one_question = sum(map(question.count, marks)) == 1 and question[-1] in marks and "\n" not in question
        well_formed = one_question and 4 <= len(words(question)) <= 90 and bool(words(reference))
    candidate.record("well_formed", well_formed, "it is not one question with an answer")
    same = is_written_in(question, candidate.language)
    if generated or not same:
        candidate.record("same_language", same, f"it is not in the documents' language ({candidate.language})")
    # Each half of a joined question must stand alone too.
    asked = [(question, reference), *((part.question, part.answer) for part in candidate.parts if part.role == "half")]
    for text, answer in asked:
        _stands_alone(candidate, text, material, generated)
        if answered and answer:
            _keeps_its_answer(candidate, text, answer, generated)
    if answered and candidate.question.evidence:
        copied = _copied(question, " ".join(plain(span.quote) for span in candidate.question.evidence))
        candidate.record("original", copied < _NEAR_COPY, "it is nearly a copy of its evidence")


def _stands_alone(candidate: Candidate, question: str, material: Material, generated: bool) -> None:
    if candidate.language == ENGLISH:
        vague = _SOURCE.search(question) or (not re.search(r"\w\. [A-Z]", question) and _DANGLING.search(question))
        candidate.record("self_contained", not vague, f"it leans on unseen text: '{vague and vague.group()}'")
    own = set(terms(question))
    specific = len(own) >= 3 and bool(own - material.ubiquitous or len(own) > 3) if generated else bool(own)
    candidate.record("specific", specific, "it has too few words to say what it is about")


def _keeps_its_answer(candidate: Candidate, question: str, answer: str, generated: bool) -> None:
    yes_or_no = words(answer)[:1] in (["yes"], ["no"]) and not re.match(r"No \w", answer)
    if generated and candidate.language == ENGLISH:
        candidate.record("open_ended", not yes_or_no and not _POLAR.search(question), "yes or no can be guessed")
        candidate.record("answer_type", _is_of_the_type_asked(question, answer), "the answer is of another kind")
    is_a_choice = not generated and " or " in question
    hidden = not _gives_away(question, answer, generated) or yes_or_no or is_a_choice
    candidate.record("answer_hidden", hidden, "it gives its answer away")


def _gives_away(question: str, answer: str, generated: bool) -> bool:
    said = set(terms(answer))
    asked = set(terms(question)) | set(terms(with_figures_apart(question)))
    names = set(terms(" ".join(re.findall(r"\b[A-Z]{2,}\b", answer))))
    only_names = len(said) <= 3 and not _AN_AMOUNT.search(" ".join(said - asked))
    return said <= asked or (generated and only_names and bool(names & asked))


def _is_of_the_type_asked(question: str, answer: str) -> bool:
    asked = set(words(question))
    if _HOW_MANY.search(question):
        return bool(_AN_AMOUNT.search(" ".join(word for word in words(answer) if word not in asked)))
    return not (_WHERE.search(question) and _A_TIME.search(answer) and not re.search(r"\b(?:in|at|to) \D", answer))


def _copied(question: str, evidence: str) -> float:
    asked, stated = words(question), words(evidence)
    length = 4 if " " in question.strip() and len(asked) < len(question) / 2 else 8  # else each character is a word
    runs = [tuple(asked[start : start + length]) for start in range(len(asked) - length + 1)]
    known = {tuple(stated[start : start + length]) for start in range(len(stated))}
    return sum(run in known for run in runs) / len(runs) if len(runs) >= 3 else 0.0
