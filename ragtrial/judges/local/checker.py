"""Verdicts from a trained grounding checker that the user names, in place of the built-in one."""

from collections.abc import Sequence

from ragtrial.errors import InputError
from ragtrial.judges.local.evidence import Evidence, Excerpt, premise
from ragtrial.judges.local.mismatches import find_conflict
from ragtrial.judges.local.support import STEP, Inquiry
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Claim
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.checkers import ADVICE, Pair, Support, support

_WINDOW_CHARACTERS = 900
_WINDOWS_READ = 3
_QUESTION_CHARACTERS = 300
# A sentence, and an invented one. Any working checker finds that the first supports itself and not the second.
_TRIALS = (
    ("The museum opens at nine.", "The ferry was painted green."),
    ("Parcels are sent by train.", "The chef owns two parrots."),
    ("The lamp has a steel base.", "Our office moved to Lima."),
    ("Maria leads the team.", "Refunds take sixty days."),
    ("The garden is behind the house.", "Tickets cost twelve euros."),
)


def check_with(checker: str, inquiries: Sequence[Inquiry], calls: Calls) -> list[Claim | Failure]:
    """A claim is supported when the checker finds it so in any of the stretches of text closest to it."""
    stretches = [_stretches(inquiry) for inquiry in inquiries]
    answers: dict[tuple[Evidence, str], list[str]] = {}
    for each in inquiries:
        answers.setdefault((each.evidence, each.question), []).append(each.assertion.statement)
    pairs = [
        Pair(
            premise(stretch),
            each.assertion.statement,
            each.question[-_QUESTION_CHARACTERS:],
            each.evidence.passages,
            " ".join(answers[each.evidence, each.question]),
        )
        for each, own in zip(inquiries, stretches, strict=True)
        for stretch in own
    ]
    replies = iter(support(checker, pairs, calls, STEP))
    return [
        _verdict(checker, inquiry, own, [next(replies) for _ in own])
        for inquiry, own in zip(inquiries, stretches, strict=True)
    ]


def verify_checker(checker: str, calls: Calls) -> None:
    """Refuse a model whose verdicts we would misread, by its kind, by its labels, and by trying it on plain cases."""
    pairs = [Pair(trial[0], claim, "What does the passage say?") for trial in _TRIALS for claim in trial]
    replies = support(checker, pairs, calls, "Trying the checker")
    shares = [reply.probability for reply in replies if not isinstance(reply, Failure)]
    if len(shares) < len(pairs):  # a dry run
        return
    right = sum(own >= 0.5 > invented for own, invented in zip(shares[::2], shares[1::2], strict=True))
    if right < len(_TRIALS) - 1:
        raise InputError(
            f"'{checker}' can't be used as a grounding checker: it fails to tell a passage's own sentence from an "
            f"invented one. Its head may be untrained, or its labels swapped. {ADVICE}"
        )


def _stretches(inquiry: Inquiry) -> list[list[Excerpt]]:
    """The closest excerpts together; then each with its neighbours, since a checker is trained on running text."""
    excerpts = inquiry.evidence.excerpts
    keys = wording(inquiry.assertion.statement).keys
    shares = [len(keys & each.wording.keys) / (len(each.wording.keys | keys) or 1) for each in excerpts]
    closest = inquiry.evidence.closest(inquiry.assertion.statement, shares)
    stretches = [closest]
    for centre in closest:
        stretch, room = [], _WINDOW_CHARACTERS
        for each in sorted(excerpts, key=lambda each: abs(each.place - centre.place)):
            if each.passage == centre.passage and (room := room - len(each.text)) >= 0:
                stretch.append(each)
        if not any(centre in earlier for earlier in stretches[1:]):
            stretches.append(stretch)
    return stretches[:_WINDOWS_READ]


def _verdict(
    checker: str, inquiry: Inquiry, stretches: list[list[Excerpt]], replies: list[Support | Failure]
) -> Claim | Failure:
    if failure := next((reply for reply in replies if isinstance(reply, Failure)), None):
        return failure
    ruled = find_conflict(inquiry.assertion.statement, inquiry.question, inquiry.evidence)
    if ruled and (ruled.excerpt or stretches[0][0].in_record):
        return ruled.claim(inquiry.assertion)
    read = [reply for reply in replies if isinstance(reply, Support)]
    shares, against = [each.probability for each in read], [each.contradiction or 0 for each in read]
    if inquiry.assertion.denied:
        # A checker with two labels can't tell false from unmentioned, so "No" holds wherever "Yes" does not.
        shares, against = against if any(against) else [1 - max(shares)], shares
    text, best = inquiry.assertion.text, shares.index(max(shares))
    if shares[best] >= 0.5 and not ruled:
        return Claim(text, "supported", stretches[best][0].passage, stretches[best][0].quote)
    if against[0] >= 0.5:
        return Claim(text, "contradicted", stretches[0][0].passage, stretches[0][0].quote, "the passage says otherwise")
    if ruled:
        return ruled.claim(inquiry.assertion)
    marked = tuple(words for words in read[best].unsupported_words if words in text)
    reason = f"{checker} gives it a probability of {shares[best]:.2f}"
    return Claim(text, "unsupported", reason=reason, unsupported_words=marked)
