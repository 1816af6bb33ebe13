"""Retrieval metrics that need no judge. The rank metrics follow trec_eval's definitions."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from ragtrial.records import Row, Score

from ..matching.ranking import Ranking, evidence_share, ranking_of
from .declaration import Metric, Symptom, Traits, metric, not_applicable


def _ranks(ranking: Ranking, k: int | None) -> list[int]:
    """The ranks, from 1, of the relevant results among the first `k`."""
    return [rank for rank, grade in enumerate(ranking.grades[:k], 1) if grade > 0]


def _hit(ranking: Ranking, k: int | None) -> float:
    return float(bool(_ranks(ranking, k)))


def _precision(ranking: Ranking, k: int | None) -> float:
    return len(_ranks(ranking, k)) / (k or 1)


def _recall(ranking: Ranking, k: int | None) -> float:
    return len(_ranks(ranking, k)) / len(ranking.gold) if ranking.gold else 0


def _reciprocal_rank(ranking: Ranking, k: int | None) -> float:
    return next((1 / rank for rank in _ranks(ranking, k)), 0)


def _average_precision(ranking: Ranking, k: int | None) -> float:
    return (
        sum(hits / rank for hits, rank in enumerate(_ranks(ranking, k), 1)) / len(ranking.gold) if ranking.gold else 0
    )


def _ndcg(ranking: Ranking, k: int | None) -> float:
    def gain(grades: Sequence[float]) -> float:
        return sum(max(grade, 0) / math.log2(rank + 1) for rank, grade in enumerate(grades[:k], 1))

    ideal = gain(sorted(ranking.grades if ranking.gold is None else ranking.gold, reverse=True))
    return min(1, gain(ranking.grades) / ideal) if ideal else 0


def _rank_metric(
    family: str,
    formula: Callable[[Ranking, int | None], float],
    meaning: str,
    k: int | None = None,
    *,
    needs_gold: bool = False,
    yes_no: bool = False,
    symptom: Symptom | None = "not_retrieved",
) -> Metric:
    """Declare a metric of the first `k` results, or of all. `needs_gold` if it must know every relevant document."""
    with_cutoff = partial(_rank_metric, family, formula, meaning, needs_gold=needs_gold, yes_no=yes_no, symptom=symptom)
    labels = "" if needs_gold else "|retrieval_relevance"

    @lru_cache(maxsize=1024)  # a large run has few distinct rankings
    def score_of(ranking: Ranking | str) -> Score:
        if isinstance(ranking, str):
            return not_applicable(ranking)
        if needs_gold and ranking.gold is None:
            return not_applicable("relevance labels alone don't say what was missed")
        details = {"unit": ranking.unit, "ranks": _ranks(ranking, None)}
        return measure.to_score(Score(value=formula(ranking, k), details=details))

    @metric(
        family if k is None else f"{family}@{k}",
        stage="retriever",
        needs=[f"relevant_ids|relevance_grades|evidence{labels}", f"retrieved_ids|contexts{labels}"],
        yes_no=yes_no,
        traits=Traits(
            meaning=meaning.format(k=k), default=True, symptom=symptom, with_cutoff=with_cutoff if k else None
        ),
    )
    def measure(row: Row) -> Score:
        return score_of(ranking_of(row))

    return measure


@metric(
    stage="retriever",
    needs=["evidence", "contexts"],
    traits=Traits(
        meaning="The share of the gold evidence that is in the retrieved text.",
        default=True,
        symptom="not_retrieved",
    ),
)
def evidence_recall(row: Row) -> Score | float:
    if row.matching and row.matching.text_unusable:
        return not_applicable("the passages are cut-off previews, or not text from the corpus")
    return evidence_share(row)


# Each k here is the default one. Precision divides by k, so with one relevant document only precision@1 can reach 1.
hit = _rank_metric("hit", _hit, "Whether anything relevant is among the first {k}.", 5, yes_no=True)
recall = _rank_metric(
    "recall", _recall, "The share of everything relevant that is among the first {k}.", 5, needs_gold=True
)
precision = _rank_metric("precision", _precision, "The share of the first {k} that is relevant.", 1, symptom=None)
mrr = _rank_metric("mrr", _reciprocal_rank, "One over the rank of the first relevant result.")
mean_average_precision = _rank_metric(
    "map", _average_precision, "Precision at each relevant result, averaged over everything relevant.", needs_gold=True
)
ndcg = _rank_metric("ndcg", _ndcg, "How near the first {k} are to the best possible order.", 5)
