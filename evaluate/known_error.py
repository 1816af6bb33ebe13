"""The local judge's measured error, as published in docs/accuracy.md."""

from collections.abc import Sequence

_MEASURED: dict[tuple[str, ...], str] = {}


def local_judge_note(metrics: Sequence[str]) -> str:
    known = [sentence for names, sentence in _MEASURED.items() if set(names) & set(metrics)]
    return " ".join(
        [
            "The local judge makes mistakes that the intervals leave out.",
            *known,
            "`ragtrial label` measures them on your data.",
        ]
    )
