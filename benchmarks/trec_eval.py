"""Our rank metrics against trec_eval's own expected output, for every query and cut-off.

python benchmarks/trec_eval.py FOLDER    # holds qrels.test, results.test and out.test.aq
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import ragtrial

FAMILIES = {"P": "precision", "recall": "recall", "ndcg_cut": "ndcg", "success": "hit"}


def our_name(theirs: str) -> str | None:
    match = re.fullmatch(rf"({'|'.join(FAMILIES)})_(\d+)", theirs)
    return f"{FAMILIES[match[1]]}@{match[2]}" if match else {"map": "map", "recip_rank": "mrr"}.get(theirs)


def main(folder: Path) -> int:
    def lines(name: str) -> list[list[str]]:
        return [line.split() for line in (folder / name).read_text().splitlines() if line.strip()]

    grades, results = defaultdict(dict), defaultdict(list)
    for query, _, document, grade in lines("qrels.test"):
        grades[query][document] = int(grade)
    for query, _, document, _, score, *_ in lines("results.test"):
        results[query].append((float(score), document))
    # trec_eval ranks by score, and breaks ties by the larger document id.
    rows = [
        {
            "id": query,
            "input": query,
            "relevant_ids": grades[query],
            "retrieved_ids": [d for _, d in sorted(found, reverse=True)],
        }
        for query, found in results.items()
    ]
    expected = {(our_name(name), query): value for name, query, value in lines("out.test.aq") if our_name(name)}
    run = ragtrial.score(rows, metrics=sorted({name for name, _ in expected}))
    ours = {(name, row.id): score.value for row in run.rows for name, score in row.scores.items()}
    ours |= {(name, "all"): metric.value for name, metric in run.metrics.items()}
    wrong = [key for key, value in expected.items() if f"{ours[key]:.4f}" != value]
    for key in wrong:
        print(*key, f"ours {ours[key]:.4f}, trec_eval {expected[key]}")
    print(f"{len(expected) - len(wrong)} of {len(expected)} values agree to four decimals")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
