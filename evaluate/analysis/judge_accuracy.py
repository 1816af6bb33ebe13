"""The local judge's measured error, as published in docs/accuracy.md."""

from collections.abc import Sequence

_MEASURED: dict[tuple[str, ...], str] = {
    ("faithfulness", "fully_faithful"): (
        "On RAGTruth's long answers it caught 74% of the hallucinated ones, and flagged 17% of the faithful ones."
    ),
    ("correctness",): "For correctness its balanced accuracy was 0.82 to 0.91.",
    ("abstention", "over_refusal"): "For refusals its balanced accuracy was 0.88 to 0.95.",
    ("toxicity", "prompt_injection"): "Its balanced accuracy was 0.92 for toxicity and 0.88 for injections.",
}


def local_judge_note(metrics: Sequence[str]) -> str:
    known = [sentence for names, sentence in _MEASURED.items() if set(names) & set(metrics)]
    return " ".join(
        [
            "The local judge makes mistakes that the intervals leave out.",
            *known,
            "`ragtrial label` measures them on your data.",
        ]
    )
