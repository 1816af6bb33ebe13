"""Judges answer a few typed questions about rows, for the synthesizer and the evaluator alike."""

from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import Calls
from ragtrial.models.specs import is_local, is_local_chat, load_chat_model


def load_judge(spec: str, calls: Calls) -> Judge:
    """The judge that a spec names. A checker of the user's own is tried at once; no other is called until asked."""
    if is_local(spec) and not is_local_chat(spec):
        from ragtrial.judges.local.checker import verify_checker
        from ragtrial.judges.local.english_only import EnglishOnly
        from ragtrial.judges.local.judge import LocalJudge

        if checker := spec.partition(":")[2] or None:
            verify_checker(checker, calls)
        return EnglishOnly(LocalJudge(calls, checker))
    from ragtrial.judges.chat.judge import ChatJudge

    return ChatJudge(load_chat_model(spec, calls))
