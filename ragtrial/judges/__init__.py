"""Judges check answers, passages and questions, for both the evaluator and the synthesizer."""

from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import Calls
from ragtrial.models.specs import is_local, is_local_chat, load_chat_model


def load_judge(spec: str, calls: Calls) -> Judge:
    """Return the judge that `spec` names, which makes its model calls through `calls`.

    A trained checker that the user names is tested at once. Other judges call no model until they are asked.
    """
    if is_local(spec) and not is_local_chat(spec):
        from ragtrial.judges.local.checker import verify_checker
        from ragtrial.judges.local.english_only import EnglishOnly
        from ragtrial.judges.local.follow_ups import FollowUpJudge

        if checker := spec.partition(":")[2] or None:
            verify_checker(checker, calls)
        return EnglishOnly(FollowUpJudge(calls, checker))
    from ragtrial.judges.chat.judge import ChatJudge

    return ChatJudge(load_chat_model(spec, calls))
