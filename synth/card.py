"""The dataset card of a test set."""

from collections.abc import Mapping
from typing import Any

from ragtrial.synth.patterns import PATTERNS


def card(manifest: Mapping[str, Any]) -> str:
    counts = manifest["patterns"]
    table = "\n".join(
        f"| `{name}` | {count['written']} | {sum(count['rejected'].values())} | {PATTERNS[name].definition} |"
        for name, count in counts.items()
    )
    shortfalls = "".join(f"\n- `{name}`: {count['shortfall']}" for name, count in counts.items() if count["shortfall"])
    total = sum(count["written"] for count in counts.values())
    shortfalls = shortfalls and f"\nFewer than were asked for:\n{shortfalls}\n"
    return f"""# A RAG test set

{total} questions about {manifest["documents"]} documents, made by ragtrial {manifest["ragtrial"]}.
The model `{manifest["model"]}` phrased them and the judge `{manifest["judge"]}` checked them.
No person has reviewed them. The set holds the documents' full text, so share it only where you would share those.

| Pattern | Questions | Rejected | A question of this pattern |
|---|---|---|---|
{table}
{shortfalls}
```python
from datasets import load_dataset

questions = load_dataset("path/to/this/folder", split="test")
documents = load_dataset("path/to/this/folder", "corpus", split="train")
```

Each question has its `reference` answer, its `evidence` as character spans of a document, and the `checks` that it
passed. `rejected.jsonl` holds the drafts that failed a check, with the reason.
"""
