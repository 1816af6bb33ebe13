"""What a job wrote, what it rejected, and how much of the documents its questions cover."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ragtrial.records import Question

from .quota import Quota


def pattern_counts(quotas: Sequence[Quota]) -> dict[str, dict[str, Any]]:
    """Each pattern's counts of drafts and questions, as the manifest stores them."""
    return {
        quota.pattern.name: {
            "wanted": quota.wanted,
            "evidence": quota.planned,
            "written": len(quota.questions),
            "attempts": quota.attempts,
            "rejected": dict(quota.rejections.most_common()),
            "shortfall": quota.shortfall() if quota.missing else None,
        }
        for quota in quotas
    }


def funnel(patterns: Mapping[str, Mapping[str, Any]]) -> dict[str, int]:
    """How many drafts each check rejected, the most first."""
    return dict(sum((Counter(counts["rejected"]) for counts in patterns.values()), Counter[str]()).most_common())


def coverage(questions: Sequence[Question], doc_ids: Sequence[str]) -> dict[str, int]:
    """How many questions rest on each document, the most first."""
    counts = Counter(name for question in questions for name in question.relevant_ids)
    return {name: counts[name] for name in sorted(doc_ids, key=lambda name: -counts[name])}
