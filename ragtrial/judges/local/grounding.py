"""Checking answers against their passages: exact things by code, and the claims by the models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragtrial.judges.answer import read_answer
from ragtrial.judges.exact.check import ExactCheck
from ragtrial.judges.local.citations import with_cited_support
from ragtrial.judges.local.claims import Answer, read_claims
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.relevancy import sentence_roles
from ragtrial.judges.local.support import Inquiry
from ragtrial.judges.local.verdicts import verdicts, without_restatements
from ragtrial.judges.protocol import Claim, Grounding, GroundingCase, Verdict
from ragtrial.models.calls import Calls, Failure


def ground(cases: Sequence[GroundingCase], calls: Calls, checker: str | None) -> list[Grounding | Failure]:
    answers = read_claims(
        [(case.question, read_answer(case.answer, case.passages, case.sources)) for case in cases], calls
    )
    if isinstance(answers, Failure):
        return [answers] * len(cases)
    roles = sentence_roles(answers, calls)
    if isinstance(roles, Failure):
        return [roles] * len(cases)
    groups = [inquiries(answer, Evidence(case.passages)) for case, answer in zip(cases, answers, strict=True)]
    results: list[Grounding | Failure] = []
    for case, answer, own, judged in zip(cases, answers, roles, verdicts(groups, calls, checker), strict=True):
        if isinstance(judged, Failure):
            results.append(judged)
        else:
            claims = without_restatements(_checked_exactly(case, answer, iter(judged)))
            results.append(Grounding(claims, own, any(each.role == "answer" for each in own), answer.stance))
    checked = [{each.assertion.text: each.assertion for each in group} for group in groups]
    return with_cited_support(cases, results, checked, calls, checker)


def inquiries(answer: Answer, evidence: Evidence) -> list[Inquiry]:
    assertions = [each for sentence in answer.sentences for each in sentence.assertions]
    return [Inquiry(each, answer.question, evidence, len(assertions)) for each in assertions]


def _checked_exactly(case: GroundingCase, answer: Answer, judged: Iterator[Claim]) -> Iterator[Claim]:
    """The models' verdicts, overruled where a name, an address, a sign or a table's value is not the passages'."""
    exact = ExactCheck(case, [sentence.part for sentence in answer.sentences])
    count = sum(len(sentence.assertions) for sentence in answer.sentences)
    for sentence in answer.sentences:
        part, claims = sentence.part, [next(judged) for _ in sentence.assertions]
        if count > 1 and claims and sentence.assertions[0].polar and claims[0].verdict == "unsupported":
            del claims[0]  # a "Yes" that is not contradicted stands or falls with its explanation
        if part.kind == "code" and not count:
            claims = [Claim(part.text, "supported" if case.passages else "unsupported")]
        if found := exact.mismatch(part, makes_claims=bool(claims) or part.kind == "code"):
            claims = claims or [Claim(part.text, "supported")]
            place = next((n for n, claim in enumerate(claims) if found.words in claim.text), 0)
            verdict: Verdict = "unsupported" if found.passage is None else "contradicted"
            claims[place] = Claim(
                claims[place].text, verdict, found.passage, found.quote, found.reason, unsupported_words=(found.words,)
            )
        yield from (replace(claim, citations=part.citations) for claim in claims)
