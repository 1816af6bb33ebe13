"""How the chat judge grounds an answer, one window of passages at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragtrial.judges.chat.windows import Piece
from ragtrial.judges.protocol import AnswerSentence, Claim, Grounding, GroundingCase
from ragtrial.models.chat import Request
from ragtrial.prompts.judge import GROUND, ClaimReply, GroundReply
from ragtrial.text.sentences import sentences
from ragtrial.text.words import contains_words, words


def request(case: GroundingCase, window: Sequence[Piece], so_far: Grounding | None) -> Request[GroundReply] | None:
    """The first window splits the answer into claims; later ones are asked only about claims still unsupported."""
    if so_far is None:
        asked = _sentences(case)
    elif not (asked := [claim.text for claim in so_far.claims if claim.verdict != "supported"]):
        return None

    def check(reply: GroundReply) -> None:
        if sorted(sentence.number for sentence in reply.sentences) != list(range(1, len(asked) + 1)):
            raise ValueError(f"sentences must hold each number from 1 to {len(asked)} once")
        for sentence in reply.sentences:
            if sentence.role in ("answer", "drift") and not sentence.claims:
                raise ValueError(f"sentence {sentence.number} has the role {sentence.role} but no claims")
            for claim in sentence.claims:
                _claim(claim, window)

    messages = GROUND.messages(question=case.question, passages=[piece.text for piece in window], sentences=asked)
    # The reply repeats each sentence as claims, with a quote of about its length.
    likely_tokens = 15 + sum(40 + len(sentence) // 2 for sentence in asked)
    return Request(GROUND, messages, check=check, likely_tokens=likely_tokens)


def merge(case: GroundingCase, window: Sequence[Piece], so_far: Grounding | None, reply: GroundReply) -> Grounding:
    judged = sorted(reply.sentences, key=lambda sentence: sentence.number)
    claims = [[_claim(claim, window) for claim in sentence.claims] for sentence in judged]
    if so_far is not None:
        rechecked = iter(claims)
        updated = (
            claim if claim.verdict == "supported" else _updated(claim, next(rechecked)) for claim in so_far.claims
        )
        return replace(so_far, claims=tuple(updated))
    distinct: dict[tuple[str, ...], Claim] = {}
    for claim in (claim for group in claims for claim in group):
        distinct.setdefault(tuple(words(claim.text)), claim)
    roles = (
        AnswerSentence(text, "padding" if sentence.role == "decline" else sentence.role)
        for text, sentence in zip(_sentences(case), judged, strict=True)
    )
    return Grounding(tuple(distinct.values()), tuple(roles), reply.addresses_question, reply.stance)


def _sentences(case: GroundingCase) -> list[str]:
    return sentences(case.answer) or [case.answer]


def _claim(reply: ClaimReply, window: Sequence[Piece]) -> Claim:
    """A verdict stands only on a quote that is really there."""
    if not window:
        return Claim(reply.claim, "unsupported", reason="there are no passages")
    if reply.verdict == "unsupported":
        return Claim(reply.claim, "unsupported", reason=reply.reason)
    parts = [part for part in re.split(r"\.{3}|…", reply.quote or "") if words(part)]
    cited = [piece for number, piece in enumerate(window, 1) if number == reply.passage]
    for piece in [*cited, *window]:
        if parts and all(_quotes(piece, part) for part in parts):
            return Claim(reply.claim, reply.verdict, piece.passage, reply.quote, reply.reason)
    raise ValueError(f"the quote for the claim {reply.claim!r} is in no passage; copy it exactly, or say unsupported")


def _quotes(piece: Piece, part: str) -> bool:
    """Most quotes are from one sentence, which is much quicker to search than the whole passage."""
    likely = (sentence for _, sentence in piece.sentences if part in sentence)
    return any(contains_words(text.replace("<", "‹"), part) for text in (*likely, piece.text))


def _updated(claim: Claim, parts: Sequence[Claim]) -> Claim:
    if parts and all(part.verdict == "supported" for part in parts):
        return replace(parts[0], text=claim.text)
    return next((replace(part, text=claim.text) for part in parts if part.verdict == "contradicted"), claim)
