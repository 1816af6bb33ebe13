"""Retrieval metrics that need no judge. Those on ranks are defined as trec_eval defines them."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from ragtrial.records import Row, Score

from ..matching.ranking import Ranking, evidence_share, ranking_of
from .declaration import Metric, metric, not_applicable


def _ranks(ranking: Ranking, k: int | None) -> list[int]:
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


AT_K = {"hit": _hit, "recall": _recall, "precision": _precision, "ndcg": _ndcg}
WHOLE_LIST = {"mrr": _reciprocal_rank, "map": _average_precision}


def rank_metric(family: str, k: int | None) -> Metric:
    formula: Callable[[Ranking, int | None], float] = (AT_K | WHOLE_LIST)[family]
    needs_gold = family in ("recall", "map")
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
        yes_no=family == "hit",
    )
    def measure(row: Row) -> Score:
        return score_of(ranking_of(row))

    return measure


@metric(stage="retriever", needs=["evidence", "contexts"])
def evidence_recall(row: Row) -> Score | float:
    if row.matching and row.matching.text_unusable:
        return not_applicable("the passages are cut-off previews, or not text from the corpus")
    return evidence_share(row)
