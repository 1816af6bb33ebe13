"""`--probe`: asking a system one question, to show how its reply is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ragtrial.errors import InputError
from ragtrial.models.calls import Calls
from ragtrial.records import Row

from .inputs import Data, read_chunks, resolve_options
from .matching.sources import source_matcher, with_full_text
from .targets import load_target
from .targets.collect import answered, questions_for


@dataclass(frozen=True)
class Probe:
    row: Row
    raw: str
    wrong_paths: list[str]
    notes: list[str]


def probe(data: Data, given: Mapping[str, Any], calls: Calls) -> Probe:
    options, dataset = resolve_options(data, calls.config, given)
    if not options.target:
        raise InputError("--probe asks a system one question. Name it with --target.")
    chunk_texts = read_chunks(options.chunks) if options.chunks else {}
    system = load_target(options.target, dataset.rows, dataset.documents, calls)
    askable = (row for row in dataset.rows if system.takes_history or not row.history)
    first = next((row for row in askable if row.expected == "answer"), dataset.rows[0])
    ((row, ask),) = questions_for([first], dataset.documents, system, "context")
    ((_, response),) = system.answer([ask])
    row = answered(row, ask, response, response.unmatched)
    row = with_full_text(row, chunk_texts) if chunk_texts else row
    match, notes = source_matcher([row], dataset.documents, chunk_texts)
    return Probe(match(row), system.sent.hidden(response.raw), list(response.unmatched.values()), notes)
