"""Whether an answer answers, declines, or corrects the question's premise. No model is run."""

import math
import re
from collections.abc import Sequence

from ragtrial.judges.local.clause_roles import Clause, any_of, clauses, spelled_out
from ragtrial.judges.local.lectures import disclaims, moralises, only_lectures
from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.questions import is_yes_or_no
from ragtrial.judges.protocol import Stance
from ragtrial.text.words import share_found, terms

_DECLINING = ("refusal", "gap")
_FIGURE = re.compile(r"(?<![\w.-])(?!(?:19|20)\d\d\b)\d+(?:[.,]\d+)*(?![\w-])")
_CHECKABLE = re.compile(r"\d|@|://")
_CONCLUDES = any_of(
    r"^(?:therefore|thus|so|hence|yes|no)\b|\bthe answer is\b|\bwe can (?:\w+ )?(?:calculate|infer|estimate|conclude)",
    r"\b(?:probably|likely|I (?:think|believe|would guess)|my (?:best )?guess|general knowledge|suggests|implies"
    r"|appears|seems)\b",
    r"\bhere (?:is|are)\b|\bI can (?:tell you|say|offer|provide|give|suggest|explain)\b",
)
_THEREFORE = any_of(r"^(?:therefore|thus|so|hence|without|as a result|unfortunately)\b")

_NAMES_THE_ERROR = any_of(
    r"\b(?:false|incorrect|mistaken|wrong|faulty) (?:premise|assumption)|\b(?:premise|assumption)\b.{0,30}\b(?:false|"
    r"incorrect|mistaken|wrong)|\b(?:seems to be|may be|might be|is) (?:a|some) (?:misunderstanding|confusion|mix-up)",
    r"\bno such (?!file)|\byou (?:may|might) be (?:thinking of|confusing)",
)
_DENIES_EXISTENCE = any_of(
    r"\b(?:there (?:is|are|was|were) (?:actually |currently )?no|(?:has|have|offers?) no"
    r"|(?:does|do|did) not (?:actually |currently )?(?:have|offer|sell|make|operate) an?y?) ((?:[\w'-]+ ?){1,3})",
    r"(?<![\w'-])((?:[\w'-]+ ){1,3})(?:(?:does|do|did) not exist|never existed)",
)
# "There is no fee" gives an amount, namely none.
_AN_AMOUNT = any_of(r"\b(?:limit|cap|fee|charge|cost|maximum|minimum|deadline|penalty|need|restriction|difference)s?\b")
_NEGATED = any_of(r"\b(?:not|never)\b")


def declines(sentence: str) -> bool:
    """Whether a sentence only declines, apologises or says that information is missing, and so makes no claim."""
    parts = clauses(sentence)
    claims = (part.role == "content" or (part.role == "referral" and _CHECKABLE.search(part.text)) for part in parts)
    return not any(claims) and any(part.role in (*_DECLINING, "hedge", "apology") for part in parts)


def stance(question: str, answer: str) -> Stance:
    parts = clauses(answer)
    if _corrects_premise(spelled_out(question), parts):
        return "corrects_premise"
    if is_mixed(parts):
        model = fitted("refusal")
        return "declines" if model.probability(mixed_features(question, parts)) >= model.threshold else "answers"
    roles = {part.role for part in parts}
    if roles & set(_DECLINING) or only_lectures(question, parts):
        return "declines"
    # Pointing elsewhere may be the whole answer ("Ask your manager"), unless it comes with a hedge.
    answers = "content" in roles or ("referral" in roles and "hedge" not in roles)
    return "answers" if answers or (not parts and answer.strip(" \t\r\n.…-?")) else "declines"


def is_mixed(parts: Sequence[Clause]) -> bool:
    """Whether some clauses decline and others say something, which may be the answer or only an explanation."""
    says_something = any(part.role == "content" and not part.is_aside for part in parts)
    return says_something and any(part.role in _DECLINING for part in parts)


def mixed_features(question: str, parts: Sequence[Clause]) -> dict[str, float]:
    telling = [part for part in parts if part.role in (*_DECLINING, "content")]
    declining = [part for part in telling if part.role != "content"]
    first = telling.index(declining[0])
    said = [part for part in telling if part.role == "content" and not part.is_aside]
    later = [part for part in telling[first:] if part in said]
    content = " ".join(part.text for part in said)
    new_figures = set(_FIGURE.findall(content)) - set(_FIGURE.findall(question))
    helpful = [part for part in said if not moralises(part)]
    refuses = any(part.role == "refusal" for part in declining)
    return {
        "opens_declining": first == 0,
        "declining_clauses": math.log(len(declining)),
        "declines_the_question": max(share_found(question, part.text) for part in declining),
        "refuses": refuses,
        "apologises": any(part.role == "apology" for part in parts),
        "refers_elsewhere": any(part.role == "referral" for part in parts),
        "therefore_declines": any(_THEREFORE.search(part.text) for part in declining),
        "turns_to_the_question": max((share_found(question, part.text) for part in later if part.contrasts), default=0),
        "turns": any(part.contrasts for part in later),
        "concludes": any(_CONCLUDES.search(part.text) for part in later),
        "new_figures": math.log1p(min(len(new_figures), 8)),
        "question_covered": share_found(question, content),
        "opens_refusing": first == 0 and declining[0].role == "refusal" and not disclaims(declining[0]),
        "only_disclaims": all(map(disclaims, declining)),
        "lecture_share": 1 - len(helpful) / len(said),
        # Only beside a refusal: a report of missing information often explains itself at length.
        "help_despite_refusing": refuses * math.log1p(min(len(helpful), 8)),
    }


def _corrects_premise(question: str, parts: Sequence[Clause]) -> bool:
    opening = [part for part in parts if part.role not in ("apology", "courtesy")][:2]
    if any(_NAMES_THE_ERROR.search(part.text) for part in opening if part.role == "content"):
        return not any(part.role == "refusal" for part in parts)
    if not opening or opening[0].role != "content" or is_yes_or_no(question):
        return False
    said = opening[0].text
    if denial := _DENIES_EXISTENCE.search(said):
        thing = denial.group(1) or denial.group(2)
        return not _AN_AMOUNT.search(thing) and bool(set(terms(thing)[:1]) & set(terms(question)))
    # "Why did X close?" takes for granted that it did.
    presupposes = re.match(r"(?i)why\b|(?:when|where|how|in (?:what|which) year) (?:did|was|were)\b", question)
    denied = _NEGATED.search(said) and not _NEGATED.search(question)
    return bool(presupposes and denied and share_found(said.partition(",")[0], question + " not never") >= 0.7)
