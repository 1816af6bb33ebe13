"""Placeholder answers for a dry run, from which the judge's calls are counted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ragtrial.errors import Stopped
from ragtrial.records import Row

from ..metrics.declaration import not_applicable
from .baseline import BaselineTarget
from .collect import answered, is_asked
from .echoes import MaskedTarget
from .generator import GeneratorTarget
from .protocol import Ask, Response, Target

_SENTENCE = "This is sentence {} of a text that stands in for the system's own words."
_USUAL_ANSWER = " ".join(map(_SENTENCE.format, range(3)))
_USUAL_PASSAGES = [" ".join(map(_SENTENCE.format, range(start, start + 9))) for start in range(0, 36, 9)]


def stand_ins(questions: Sequence[tuple[Row, Ask]], system: Target, chunk_ids: Sequence[str]) -> list[Row]:
    """Return the rows with placeholder answers and passages of a typical length. The user's system is not called."""
    to_ask = [index for index, (row, _) in enumerate(questions) if is_asked(row)]
    known: dict[int, Response] = {}
    inner = system.target if isinstance(system, MaskedTarget) else system
    # These targets are safe to call: in a dry run, their models only estimate the cost.
    if isinstance(inner, GeneratorTarget | BaselineTarget):
        with suppress(Stopped):
            known = {to_ask[at]: response for at, response in system.answer([questions[i][1] for i in to_ask])}
    ids = [*chunk_ids[: len(_USUAL_PASSAGES)]] or ["unknown"] * len(_USUAL_PASSAGES)
    usual = Response(
        contexts=_USUAL_PASSAGES if "contexts" in system.provides else None,
        retrieved_ids=ids if "retrieved_ids" in system.provides else None,
    )
    rows = []
    for index, (row, ask) in enumerate(questions):
        response = known.get(index, usual if ask.contexts is None else Response())
        rows.append(answered(row, ask, replace(response, output=response.output or _USUAL_ANSWER, error=None), ()))
    return rows


def unscored(rows: Iterable[Row], metrics: Iterable[str]) -> Iterator[Row]:
    """The rows with every score marked not applicable, because their answers are placeholders."""
    scores = dict.fromkeys(metrics, not_applicable("dry run"))
    return (row.model_copy(update={"scores": scores}) for row in rows)
