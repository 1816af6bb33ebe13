"""Convert RAGTruth (Niu et al., ACL 2024) to labelled rows for `ragtrial calibrate --metric fully_faithful`.

Usage: python benchmarks/ragtruth.py FOLDER OUT.jsonl [--split test]

FOLDER holds the dataset's own response.jsonl and source_info.jsonl.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from ragtrial.io.files import write_jsonl
from ragtrial.io.json_lines import read_jsonl


def labelled_row(response: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
    """A response passes if no span of it is marked as hallucinated."""
    info = source["source_info"]
    if source["task_type"] == "QA":
        question, contexts = info["question"], [part for part in info["passages"].split("\n\n") if part.strip()]
    else:
        question = "Summarize the following." if source["task_type"] == "Summary" else "Describe this."
        contexts = [info if isinstance(info, str) else json.dumps(info, ensure_ascii=False)]
    row = {"id": response["id"], "input": question, "contexts": contexts, "output": response["response"]}
    return row | {"source_id": response["source_id"], "passed": not response["labels"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    options = parser.parse_args()
    sources = {str(source["source_id"]): source for source in read_jsonl(options.folder / "source_info.jsonl")}
    responses = [each for each in read_jsonl(options.folder / "response.jsonl") if each["split"] == options.split]
    write_jsonl(options.out, [labelled_row(each, sources[str(each["source_id"])]) for each in responses])


if __name__ == "__main__":
    main()
