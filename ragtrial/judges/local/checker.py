"""Verdicts from the user's own grounding checker: a sequence classifier over a passage and a claim."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.judges.local.evidence import Excerpt, premise
from ragtrial.judges.local.signals import find_conflict
from ragtrial.judges.local.support import STEP, Inquiry, softmax
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Claim
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.checkpoints import classifier_labels
from ragtrial.models.local.encoders import label_logits

_SUPPORTING = ("entailment", "entailed", "supported", "supports", "consistent", "faithful", "grounded", "factual")
_CONTRADICTING = ("contradiction", "contradicted", "refutes", "refuted")
_WINDOW_CHARACTERS = 900
_WINDOWS_READ = 3
_ADVICE = (
    "Give --judge local, an NLI model such as local:cross-encoder/nli-deberta-v3-base, "
    "or a chat model, such as local:HuggingFaceTB/SmolLM3-3B, ollama:<model> or openai:<model>."
)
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
    pairs = [
        (premise(stretch), inquiry.assertion.statement)
        for inquiry, own in zip(inquiries, stretches, strict=True)
        for stretch in own
    ]
    replies = iter(label_logits(pairs, calls, STEP, checker))
    return [
        _verdict(checker, inquiry, own, [next(replies) for _ in own])
        for inquiry, own in zip(inquiries, stretches, strict=True)
    ]


def verify_checker(checker: str, calls: Calls) -> None:
    """Refuse a model whose verdicts we would misread, by its kind, by its labels, and by trying it on plain cases."""
    if "minicheck" in Path(checker).name.lower():
        raise InputError(f"'{checker}' takes its input in MiniCheck's own form, which ragtrial can't write. {_ADVICE}")
    label = supporting_label(checker, [name.lower() for name in classifier_labels(checker, _ADVICE)])
    pairs = [(trial[0], claim) for trial in _TRIALS for claim in trial]
    replies = label_logits(pairs, calls, "Trying the checker", checker)
    support = [softmax(reply)[label] for reply in replies if not isinstance(reply, Failure)]
    if len(support) < len(pairs):  # a dry run
        return
    right = sum(own >= 0.5 > invented for own, invented in zip(support[::2], support[1::2], strict=True))
    if right < len(_TRIALS) - 1:
        raise InputError(
            f"'{checker}' can't be used as a grounding checker: with '{label}' read as supported, it fails to tell a "
            f"passage's own sentence from an invented one. Its head may be untrained, or its labels swapped. {_ADVICE}"
        )


def supporting_label(checker: str, labels: Collection[str]) -> str:
    """Labels such as 0 and 1 are refused: 1 means supported in some checkers, and hallucinated in others."""
    named = [label for label in labels if label in _SUPPORTING]
    if len(named) != 1 or len(labels) not in (2, 3):
        raise InputError(
            f"'{checker}' can't be used as a grounding checker: its labels ({', '.join(labels)}) don't say which means "
            "supported. If you know which, save a copy whose config.json has 'supported' and 'unsupported' in "
            f"id2label. {_ADVICE}"
        )
    return named[0]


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
    checker: str, inquiry: Inquiry, stretches: list[list[Excerpt]], replies: list[dict[str, float] | Failure]
) -> Claim | Failure:
    support, conflict = [], []
    for logits in replies:
        if isinstance(logits, Failure):
            return logits
        shares = softmax(logits)
        support.append(shares[supporting_label(checker, shares)])
        conflict.append(sum(shares.get(label, 0) for label in _CONTRADICTING))
    if ruled := find_conflict(inquiry.assertion.statement, inquiry.question, inquiry.evidence, stretches[0]):
        return ruled.claim(inquiry.assertion)
    if inquiry.assertion.denied:
        # A checker with two labels can't tell false from unmentioned, so "No" holds wherever "Yes" does not.
        support, conflict = conflict if any(conflict) else [1 - max(support)], support
    text = inquiry.assertion.text
    if max(support) >= 0.5:
        best = stretches[support.index(max(support))][0]
        return Claim(text, "supported", best.passage, best.quote)
    if conflict[0] >= 0.5:
        return Claim(text, "contradicted", stretches[0][0].passage, stretches[0][0].quote, "the passage says otherwise")
    return Claim(text, "unsupported", reason=f"{checker} gives it a probability of {max(support):.2f}")
