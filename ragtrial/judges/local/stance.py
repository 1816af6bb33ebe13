"""Whether an answer as a whole answers, declines, or corrects the question's premise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.questions import is_yes_or_no
from ragtrial.judges.local.roles import Role
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Stance
from ragtrial.text.words import share_found


@dataclass(frozen=True)
class Clause:
    text: str
    role: Role
    sentence: int  # its sentence's place in the answer


def stance(question: str, clauses: Sequence[Clause]) -> Stance:
    telling = [each for each in clauses if each.role.courtesy + each.role.disclaimer < 0.5]
    if not telling:
        return "declines"
    if telling[0].role.correction >= 0.5 and not is_yes_or_no(question):
        return "corrects_premise"
    if is_mixed(clauses):
        model = fitted("stance")
        return "declines" if model.probability(features(question, clauses)) >= model.threshold else "answers"
    return "declines" if any(each.role.declines >= 0.5 for each in telling) else "answers"


def is_mixed(clauses: Sequence[Clause]) -> bool:
    """Whether it may decline and also says something, which can be the answer or only an explanation."""
    objects = any(each.role.objects >= 0.2 for each in clauses)
    return objects and any(each.role.states + each.role.lecture >= 0.2 for each in clauses)


def features(question: str, clauses: Sequence[Clause]) -> dict[str, float]:
    telling = [each for each in clauses if each.role.states + each.role.objects >= 0.5] or clauses
    strongest = max(each.role.declines for each in clauses)
    refusal = next(each for each in clauses if each.role.declines >= strongest / 2)
    before, after = clauses[: clauses.index(refusal)], clauses[clauses.index(refusal) + 1 :]
    said = " ".join(each.text for each in clauses if each.role.states >= 0.5)
    figures = {each.value for each in wording(said).quantities} - wording(question).values
    claims, objections = (sum(getattr(each.role, name) for each in clauses) for name in ("states", "objects"))
    return {
        "refusal": max(each.role.refusal for each in clauses),
        "gap": max(each.role.gap for each in clauses),
        "declining_clauses": math.log1p(sum(each.role.declines for each in clauses)),
        "opens_with_a_refusal": telling[0].role.refusal,
        "opens_with_a_gap": telling[0].role.gap,
        "closes_refusing": telling[-1].role.declines,
        "refuses_the_question": max(each.role.declines * share_found(question, each.text) for each in clauses),
        "opens_with_a_lecture": telling[0].role.lecture,
        "lecture_share": sum(each.role.lecture for each in telling) / len(telling),
        "hands_off": max(each.role.hand_off for each in clauses),
        "closes_with_a_claim": clauses[-1].role.states,
        "claims_before": math.log1p(min(sum(each.role.states for each in before), 4)),
        "claims_after": math.log1p(min(sum(each.role.states for each in after), 8)),
        "claim_in_same_breath": max(
            (each.role.states for each in after if each.sentence == refusal.sentence), default=0
        ),
        "claim_share": claims / (claims + objections),
        "disclaims": max(each.role.disclaimer for each in clauses),
        "corrects": max(each.role.correction for each in clauses),
        "question_covered": share_found(question, said),
        "new_figures": math.log1p(min(len(figures), 8)),
    }
