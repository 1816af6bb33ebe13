"""From chosen evidence to drafts: step by step for a small local model, and in one call for any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ragtrial.models.calls import DRY_RUN, Failure
from ragtrial.models.chat import ChatModel, Request
from ragtrial.models.specs import is_local
from ragtrial.prompts import write
from ragtrial.prompts.write import WholeQuestion

from ..evidence.facts import Fact
from ..evidence.languages import ENGLISH
from ..evidence.pool import Material
from ..patterns.declaration import Draft, Part, Pattern, Seed
from ..patterns.out_of_domain import reference_for
from .typos import with_slips

_CONTEXT = 350  # characters on each side of the evidence
_STYLES = (
    "short and direct", "informal, as typed into a chat", "polite and complete", "in the first person",
    "in everyday words, by someone new to the subject", "precise, by an expert in a hurry",
)  # fmt: skip
_ROLES = {"bridge": ("first_hop", "second_hop"), "breadth": ("half", "half"), "values": ("side", "side")}


@dataclass(frozen=True)
class Turn:
    pattern: Pattern
    seed: Seed
    attempt: int


def writes_whole(model: ChatModel, material: Material, fact: Fact) -> bool:
    """Joining steps takes English grammar."""
    return not is_local(model.name) or material.language(fact.doc_id) != ENGLISH


def write_drafts(turns: Sequence[Turn], model: ChatModel, material: Material) -> list[Draft | Failure]:
    whole = [writes_whole(model, material, turn.seed.facts[0]) for turn in turns]
    asked: list[Sequence[Request[Any]]] = [
        [_request(turn, material)] if at_once else turn.pattern.ask(turn.seed, material)
        for turn, at_once in zip(turns, whole, strict=True)
    ]
    requests = [replace(each, attempt=turn.attempt) for turn, own in zip(turns, asked, strict=True) for each in own]
    replies = iter(model.ask(requests, "Writing questions"))
    drafts: list[Draft | Failure] = []
    for turn, at_once, own in zip(turns, whole, asked, strict=True):
        given: list[Any] = list(islice(replies, len(own)))
        if failure := next((reply for reply in given if isinstance(reply, Failure)), None):
            drafts.append(_rehearsal(turn.seed) if failure == DRY_RUN else failure)
        elif at_once:
            drafts.append(_draft(turn, given[0]))
        else:
            drafts.append(with_slips(turn.pattern.compose(turn.seed, given, material), turn.seed))
    return drafts


def _request(turn: Turn, material: Material) -> Request[WholeQuestion]:
    seed, shown = turn.seed, []
    for fact in seed.facts:
        text, span = material.lookup.documents[fact.doc_id].text, fact.evidence[-1]
        context = text[max(0, span.start - _CONTEXT) : span.end + _CONTEXT]
        quotes = "\n".join(each.quote for each in fact.evidence)
        shown.append({"topic": fact.topic, "context": context, "fact": fact.text if fact.cell else quotes})
    hints = {name: seed.notes[name] for name in write.HINTS if name in seed.notes}
    messages = write.WHOLE.messages(
        voice=material.voice,
        kind=seed.kind,
        task=write.task(seed.kind),
        style="" if material.voice else material.pick(_STYLES, seed.facts[0].text, turn.attempt),
        evidence=shown,
        hints=hints,
    )
    return Request(write.WHOLE, messages, likely_tokens=120)


def _draft(turn: Turn, reply: WholeQuestion) -> Draft:
    seed, question = turn.seed, (reply.question or "").strip()
    if not question:
        return Draft("", "", rules=[("writable", False, f"the model turned the evidence down: {reply.plan}")])
    if turn.pattern.expected == "abstain":
        return Draft(question, reference_for(seed.kind), rewording=reply.rewording)
    steps = zip(_ROLES.get(seed.kind, ("fact",)), reply.steps, seed.facts, strict=False)
    parts = [Part(role, step.question, step.answer, fact.evidence) for role, step, fact in steps]
    complete = len(parts) == len(seed.facts)
    return Draft(question, (reply.answer or "").strip(), parts if complete else [], rewording=reply.rewording)


def _rehearsal(seed: Seed) -> Draft:
    """A stand-in of the usual size, so that a dry run can count the checks' calls."""
    text = " ".join(fact.text for fact in seed.facts)
    return Draft(f"{text}?", text)
