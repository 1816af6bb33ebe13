"""A conversation as text, for prompts, sheets and searches."""

from collections.abc import Sequence

from ragtrial.records import Turn

_TURN_CHARACTERS = 1500
_RECENT_TURNS = 12


def transcript(history: Sequence[Turn]) -> str:
    return "\n".join(map(str, history))


def recent(history: Sequence[Turn]) -> list[Turn]:
    """The last turns, with long ones cut in the middle, so that a long conversation fits in a judge's prompt."""
    half = _TURN_CHARACTERS // 2
    return [
        Turn(role=turn.role, content=f"{turn.content[:half]} … {turn.content[-half:]}")
        if len(turn.content) > _TURN_CHARACTERS
        else turn
        for turn in history[-_RECENT_TURNS:]
    ]


def user_turns(history: Sequence[Turn]) -> list[str]:
    return [turn.content for turn in history if turn.role == "user"]


def search_text(question: str, history: Sequence[Turn], turns: int = 1) -> str:
    """The question after the user's last `turns` messages, which usually name what a follow-up is about."""
    return " ".join([*(user_turns(history)[-turns:] if turns else []), question])
