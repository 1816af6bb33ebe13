"""The chat judge's check of an answer against its passages, one window of passages at a time.

The model gives line numbers as evidence, and the quotes are looked up here. That keeps replies short, and output tokens
are most of a judge's cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragtrial.judges.answer import read_answer
from ragtrial.judges.chat.follow_ups import shown_question
from ragtrial.judges.chat.windows import Piece
from ragtrial.judges.protocol import AnswerSentence, Citation, Claim, Grounding, GroundingCase, cited_passages
from ragtrial.models.chat import Request
from ragtrial.prompts.judge import GROUND, FaultReply, GroundReply, SupportReply
from ragtrial.text.words import share_found, words

_QUOTED_WORDS = 30
Line = tuple[int, str]  # a passage's index, and one of its sentences


@dataclass(frozen=True)
class _Sentence:
    """What the model is asked about: a part of the answer or, in a later window, a claim."""

    shown: str
    text: str
    citations: tuple[Citation, ...] = ()


def request(case: GroundingCase, window: Sequence[Piece], so_far: Grounding | None) -> Request[GroundReply] | None:
    """Build the request for one window of passages, or return None if there is nothing left to ask.

    For the first window, the model splits the answer into claims. For later ones, it is asked only about the claims
    that still lack support.
    """
    if not (asked := _asked(case, window, so_far)):
        return None
    lines = _lines(window)
    shown = dict.fromkeys(piece.passage for piece in window)
    messages = GROUND.messages(
        question=shown_question(case),
        passages=[
            (index + 1, [(number, text) for number, (passage, text) in enumerate(lines, 1) if passage == index])
            for index in shown
        ],
        sentences=[(each.shown, [at + 1 for at in cited_passages(each.citations) if at in shown]) for each in asked],
    )
    likely_tokens = 20 + sum(17 + len(each.text) // 8 for each in asked)
    return Request(GROUND, messages, check=lambda reply: _claims(reply, asked, lines), likely_tokens=likely_tokens)


def merge(case: GroundingCase, window: Sequence[Piece], so_far: Grounding | None, reply: GroundReply) -> Grounding:
    """Return the result so far, updated with the model's reply about one more window."""
    asked = _asked(case, window, so_far)
    claims = _claims(reply, asked, _lines(window))
    if so_far is not None:
        rechecked = iter(claims)
        updated = (_updated(claim, next(rechecked)) if _is_open(claim, window) else claim for claim in so_far.claims)
        return replace(so_far, claims=tuple(updated))
    distinct: dict[tuple[str, ...], Claim] = {}
    for claim in (claim for group in claims for claim in group):
        # A repeated claim counts once. If any repeat of it is not supported, that verdict is kept.
        key = tuple(words(claim.text))
        if key not in distinct or (distinct[key].verdict == "supported" and claim.verdict != "supported"):
            distinct[key] = claim
    roles = (
        AnswerSentence(sentence.text, "padding" if judged.role == "decline" else judged.role)
        for sentence, judged in zip(asked, sorted(reply.sentences, key=lambda each: each.n), strict=True)
    )
    return Grounding(tuple(distinct.values()), tuple(roles), reply.addresses_question, reply.stance)


def _asked(case: GroundingCase, window: Sequence[Piece], so_far: Grounding | None) -> list[_Sentence]:
    if so_far is not None:
        return [_Sentence(each.text, each.text, each.citations) for each in so_far.claims if _is_open(each, window)]
    return [
        _Sentence(
            {"table_row": part.text, "code": part.written}.get(part.kind, part.markdown), part.text, part.citations
        )
        for part in read_answer(case.answer, case.passages, case.sources)
    ] or [_Sentence(case.answer, case.answer)]


def _is_open(claim: Claim, window: Sequence[Piece]) -> bool:
    """Whether this window could still support the claim, or one of its citations."""
    unconfirmed = set(cited_passages(claim.citations)).difference(claim.cited_support)
    return claim.verdict != "supported" or any(piece.passage in unconfirmed for piece in window)


def _lines(window: Sequence[Piece]) -> list[Line]:
    return [(piece.passage, text) for piece in window for _, text in piece.sentences]


def _claims(reply: GroundReply, asked: Sequence[_Sentence], lines: Sequence[Line]) -> list[list[Claim]]:
    """Each sentence's claims. Raises ValueError, with what to mend, if the reply leaves anything out."""
    numbers = range(1, len(asked) + 1)
    if sorted(sentence.n for sentence in reply.sentences) != list(numbers):
        raise ValueError(f"sentences must hold each number from 1 to {len(asked)} once")
    if any(fault.n not in numbers for fault in reply.faults):
        raise ValueError("a fault names a sentence that does not exist")
    found: list[list[SupportReply | FaultReply]] = [[] for _ in asked]
    for sentence in reply.sentences:
        found[sentence.n - 1] += sentence.ok
    for fault in reply.faults:
        found[fault.n - 1].append(fault)
    for sentence in reply.sentences:
        if sentence.role in ("answer", "drift") and not found[sentence.n - 1]:
            raise ValueError(f"sentence {sentence.n} has the role {sentence.role} but no claims")
    return [[_claim(each, sentence, lines) for each in own] for sentence, own in zip(asked, found, strict=True)]


def _claim(reply: SupportReply | FaultReply, sentence: _Sentence, lines: Sequence[Line]) -> Claim:
    """Convert one claim of the reply to a `Claim` with its quote.

    Raises ValueError if its evidence lines don't exist.
    """
    claim = Claim(reply.claim.strip() or sentence.text, "supported", citations=sentence.citations)
    if not lines:
        return replace(claim, verdict="unsupported", reason="there are no passages")
    if isinstance(reply, FaultReply):
        claim = replace(claim, verdict=reply.verdict, reason=reply.reason)
    if claim.verdict == "unsupported":
        return claim
    if not reply.at or not all(1 <= number <= len(lines) for number in reply.at):
        raise ValueError(f"the claim {claim.text!r} needs lines from 1 to {len(lines)} in 'at', or is unsupported")
    evidence = [lines[number - 1] for number in dict.fromkeys(reply.at)]
    passage = evidence[0][0]
    quote = " … ".join(_closest_stretch(text, claim.text) for index, text in evidence if index == passage)
    supporting = {index for index, _ in evidence} if claim.verdict == "supported" else set()
    cited_support = tuple(index for index in cited_passages(claim.citations) if index in supporting)
    return replace(claim, passage=passage, quote=quote, cited_support=cited_support)


def _closest_stretch(line: str, claim: str) -> str:
    """Return the line as a quote. A very long one, such as a JSON record, is cut to the part most like the claim."""
    tokens = line.split(" ")
    starts = range(0, max(len(tokens) - _QUOTED_WORDS // 2, 1), _QUOTED_WORDS // 2)
    stretches = [" ".join(tokens[start : start + _QUOTED_WORDS]) for start in starts]
    return max(stretches, key=lambda each: share_found(claim, each)) if len(tokens) > 2 * _QUOTED_WORDS else line


def _updated(claim: Claim, parts: Sequence[Claim]) -> Claim:
    """Update a claim's verdict from a later window, where the model may have split the claim into `parts`."""
    if parts and all(part.verdict == "supported" for part in parts):
        cited_support = {*claim.cited_support, *(index for part in parts for index in part.cited_support)}
        shown = claim if claim.verdict == "supported" else parts[0]
        return replace(shown, text=claim.text, cited_support=tuple(sorted(cited_support)))
    against = (replace(part, text=claim.text) for part in parts if part.verdict == "contradicted")
    return claim if claim.verdict == "supported" else next(against, claim)
