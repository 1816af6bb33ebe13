"""Writing variants with a model. A variant that fails a check is written again."""

from collections.abc import Sequence
from typing import Any

from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import DRY_RUN, Calls, Failure
from ragtrial.models.chat import ChatModel, Filtered, Request, TooLong, Unusable
from ragtrial.prompts import vary as prompts
from ragtrial.prompts.template import PlainText
from ragtrial.records import Turn

from .checks import Draft, check_by_judge, check_by_rule, words_of_evidence
from .ways import LANGUAGES, Way

_ATTEMPTS = 3
_PROMPTS = {
    "keywords": prompts.KEYWORDS,
    "reworded": prompts.REWORDED,
    "follow_up": prompts.FOLLOW_UP,
    "language": prompts.TRANSLATION,
}


def write_variants(drafts: Sequence[Draft], way: Way, model: ChatModel, judge: Judge, calls: Calls) -> None:
    """Fill in each draft's wording, and its fault if no attempt passed."""
    for attempt in range(1 if calls.dry_run else _ATTEMPTS):
        replies = model.ask([_request(draft, way, attempt) for draft in drafts], f"Writing variants: {way}")
        for draft, reply in zip(drafts, replies, strict=True):
            draft.fault = ""
            if reply == DRY_RUN:
                draft.input = draft.original.input  # so that its checks are counted
            elif isinstance(reply, Failure):
                is_final = isinstance(reply, Filtered | TooLong | Unusable)
                draft.fault, draft.call_failed = reply.reason, not is_final
            else:
                _take(reply, draft)
                draft.fault = check_by_rule(draft, way)
        check_by_judge([draft for draft in drafts if not draft.fault], way, judge, calls)
        if not (drafts := [draft for draft in drafts if draft.fault and not draft.call_failed]):
            return


def _request(draft: Draft, way: Way, attempt: int) -> Request[Any]:
    prompt, original = _PROMPTS[way.kind], draft.original
    messages = prompt.messages(
        question=original.input,
        avoid=words_of_evidence(original.input, draft),
        language=LANGUAGES.get(way.language),
        rejected=draft.input,
    )
    return Request(prompt, messages, attempt, likely_tokens=60 if way.kind == "follow_up" else 25)


def _take(reply: PlainText | prompts.Chat, draft: Draft) -> None:
    if isinstance(reply, PlainText):
        text = reply.text.strip().removeprefix("<question>").removesuffix("</question>").strip()
        draft.input = text[1:-1] if text[:1] + text[-1:] in ('""', "<>") else text
        return
    draft.input, draft.history = reply.last.strip(), []
    for each in reply.earlier:
        draft.history += [Turn(role="user", content=each.user), Turn(role="assistant", content=each.assistant)]
