"""Rows for the tests of the endpoint path, and ways to score them."""

from pathlib import Path

import ragtrial

CORE = "faithfulness,answer_relevancy,context_precision,context_recall,context_relevancy"


def rows(count=1):
    """Every third answer has a wrong claim, so that a default score would show."""
    return [
        {
            "id": f"row{n}",
            "input": f"What is fee {n}?",
            "reference": f"Fee {n} is 50 euros.",
            "output": f"Fee {n} is 50 euros. Fee {n} is paid within {60 if n % 3 == 2 else 70} days.",
            "contexts": ["Bikes are blue. Helmets are red.", f"Fee {n} is 50 euros. Fee {n} is paid within 70 days."],
        }
        for n in range(count)
    ]


def grade(count=1, **options):
    """Score correctness, which takes one judge call per row."""
    return ragtrial.score(rows(count), **{"metrics": "correctness", "judge": "openai:rules"} | options)


def core(count, **options):
    """Score the metrics that together take two judge calls per row."""
    return grade(count, metrics=CORE, **options)


def scores(run):
    return {row.id: row.scores for row in run.rows}


def configure(server, extra="", name="team"):
    Path("ragtrial.toml").write_text(f'[models.{name}]\nmodel = "rules"\nbase_url = "{server.url}/v1"\n{extra}')
