"""Combining votes into one score: one judge's votes on both passage orders, or several judges' votes.

Judges split claims differently, so they vote on the row's outcome, not on its parts.
"""

from collections import Counter
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from ragtrial.records import Score


def _outcome(score: Score) -> str:
    if score.status != "scored":
        return score.status
    return {True: "pass", False: "fail", None: "scored"}[score.passed]


def _combine(votes: Mapping[str, Score], needed: int, record: dict[str, Any]) -> Score:
    """Return the outcome that has `needed` votes, with their mean value. Without one, it is disputed or failed."""
    outcomes = Counter(_outcome(score) for score in votes.values())
    failures, flips = outcomes.pop("failed", 0), outcomes.pop("disputed", 0)
    leader, count = outcomes.most_common(1)[0] if outcomes else ("", 0)
    details = record | {
        "votes": [
            vote
            for voter, score in votes.items()
            for vote in score.details.get("votes")
            or [{"judge": voter, "vote": _outcome(score), **score.model_dump(include={"value", "label", "reason"})}]
        ]
    }
    if count >= needed:
        agreeing = [score for score in votes.values() if _outcome(score) == leader]
        values = [score.value for score in agreeing if score.value is not None]
        update = {"value": fmean(values) if values else None, "details": agreeing[0].details | details}
        return agreeing[0].model_copy(update=update)
    if failures and count + failures >= needed:  # the missing votes could have settled it
        failed = {voter: score for voter, score in votes.items() if score.status == "failed"}
        reason = "; ".join(f"{voter}: {score.reason}" for voter, score in failed.items())
        kinds = {score.label for score in failed.values()}  # such as wrong_language, which decides the advice shown
        return Score(status="failed", label=kinds.pop() if len(kinds) == 1 else None, reason=reason, details=details)
    split = ", ".join(f"{vote['judge']}: {vote['vote']}" for vote in details["votes"])
    return Score(
        status="disputed",
        reason=f"{'flipped' if flips or record.get('flipped') else 'split'} ({split})",
        details=details,
    )


def in_both_orders(votes: Mapping[str, Score]) -> Score:
    outcomes = {_outcome(score) for score in votes.values()}
    return _combine(votes, len(votes), {} if "failed" in outcomes else {"flipped": len(outcomes) > 1})


def by_jury(votes: Mapping[str, Score], majority: bool) -> Score:
    if len(votes) == 1:
        return next(iter(votes.values()))
    outcomes = {_outcome(score) for score in votes.values()}
    record: dict[str, Any] = (
        {} if "failed" in outcomes else {"agreed": len(outcomes) == 1 and "disputed" not in outcomes}
    )
    if flips := [score.details["flipped"] for score in votes.values() if "flipped" in score.details]:
        record["flipped"] = any(flips)
    return _combine(votes, len(votes) // 2 + 1 if majority else len(votes), record)
