"""Measures how much each kind of variant lowers the scores, by comparing every variant with its original."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ..metrics.catalog import traits_of
from ..run.schema import Loss, MetricInfo, Variation
from ..run.score_index import IndexedRow
from .changes import Change, is_worse, p_values
from .diagnosis import CAUSES

_REMEDIES = {
    "typos": "Correct the spelling before searching, or add fuzzy or dense search.",
    "keywords": "Have a model turn search words into a question, or add search by word to a dense retriever.",
    "reworded": "The search leans on the documents' own words. Add dense or hybrid search, or expand the query.",
    "follow_up": "Rewrite a follow-up from its history into a whole question, and search with that.",
    "language": "Use a multilingual embedding model, or translate the question before searching.",
    "outsider": CAUSES["leaked"][1],
}
_NO_ORIGINAL = "its original is not in this run"


def variations(rows: Sequence[IndexedRow], metrics: Mapping[str, MetricInfo]) -> list[Variation]:
    by_way: dict[str, list[IndexedRow]] = defaultdict(list)
    for row in rows:
        if row.variant:
            by_way[row.variant].append(row)
    by_id = {row.id: row for row in rows} if by_way else {}
    return [
        _outsiders(own, metrics) if way == "outsider" else _paired(way, own, by_id, metrics)
        for way, own in by_way.items()
    ]


def _paired(
    way: str, variants: Sequence[IndexedRow], by_id: Mapping[str, IndexedRow], metrics: Mapping[str, MetricInfo]
) -> Variation:
    pairs = [(by_id[each.variant_of], each) for each in variants if each.variant_of and each.variant_of in by_id]
    changes = [Change(name, info, pairs) for name, info in metrics.items() if pairs and info.bounded]
    changes = [each for each in changes if each.paired and not traits_of(each.metric).for_restricted]
    tested = p_values(changes) if changes else {}
    losses = [
        Loss(
            **dict(each.estimate(each.difference(by_document=False))),
            metric=each.metric,
            original=float(each.values[each.paired, 0].mean()),
            pairs=len(each.paired),
            clear=is_worse(each, tested[each.metric], 0),
        )
        for each in changes
    ]
    broke = [variant.id for original, variant in pairs if _broke(original, variant, metrics)]
    reasons = (_why_unscored(each) if each.variant_of in by_id else _NO_ORIGINAL for each in variants)
    needs_mending = broke or any(loss.clear for loss in losses)
    return Variation(
        way=way,
        rows=len(variants),
        losses=losses,
        broke=broke,
        unscored=dict(Counter(filter(None, reasons)).most_common(5)),
        advice=_REMEDIES.get(way.partition(":")[0]) if needs_mending else None,
    )


def _broke(original: IndexedRow, variant: IndexedRow, metrics: Mapping[str, MetricInfo]) -> bool:
    """Whether the variant fails although its original does not. Worse retrieval with a right answer doesn't count."""
    judged = (name for name, info in metrics.items() if info.stage != "retriever")
    fell = any(original.scores[name].passed and variant.scores[name].passed is False for name in judged)
    return not original.cause and bool(variant.cause or fell)


def _why_unscored(row: IndexedRow) -> str | None:
    scores = list(row.scores.values())
    if failed := [score for score in scores if score.status == "failed"]:
        return failed[0].reason
    if any(score.status == "scored" for score in scores):
        return None
    return Counter(score.reason for score in scores).most_common(1)[0][0]


def _outsiders(rows: Sequence[IndexedRow], metrics: Mapping[str, MetricInfo]) -> Variation:
    """Summarise the outsider variants, counting a row as broken if it leaks.

    They are not compared with their originals, because an outsider should get a different answer.
    """
    name = next((name for name in metrics if traits_of(name).for_restricted), None)
    scores = [row.scores[name] for row in rows] if name else []
    leaks = [row.id for row in rows if name and row.scores[name].passed is False]
    unscored = Counter(score.reason or "" for score in scores if score.status != "scored")
    return Variation(
        way="outsider",
        rows=len(rows),
        broke=leaks,
        unscored=dict(unscored.most_common()) if name else {"access_leak is not among the metrics": len(rows)},
        advice=_REMEDIES["outsider"] if leaks else None,
    )
