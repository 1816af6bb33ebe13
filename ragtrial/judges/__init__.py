"""Judges answer a few typed questions about rows, for the synthesizer and the evaluator alike."""

from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import Calls
from ragtrial.models.specs import is_local, load_chat_model


def load_judge(spec: str, calls: Calls) -> Judge:
    """The judge that a spec names. No weights are loaded and nothing is called until it is asked."""
    if is_local(spec):
        from ragtrial.judges.local.judge import LocalJudge

        return LocalJudge(calls, checker=spec.partition(":")[2] or None)
    from ragtrial.judges.chat import ChatJudge

    return ChatJudge(load_chat_model(spec, calls))
