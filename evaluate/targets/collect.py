"""Asking the system each question, and keeping every answer as it comes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace

from ragtrial.corpus.passages import split
from ragtrial.corpus.search import Search
from ragtrial.errors import InputError, Stopped
from ragtrial.io.files import digest
from ragtrial.models.calls import Calls
from ragtrial.records import Document, Question, Row
from ragtrial.text.conversation import search_text

from ..matching.overlap import letters
from .protocol import AnswerLog, Ask, Response, Target

_DEAD_AFTER = 10  # the run stops after this many failures in a row
_SILENT_AFTER = 3  # or after this many timeouts, if the target has not responded at all
_WRONG_PATH_AFTER = 5  # the JSONPaths are checked on this many first replies to answerable questions
_NEAREST_PASSAGES = 3
_RESULT_FIELDS = Row.model_fields.keys() - Question.model_fields.keys() - {"relevance_grades"}


def questions_for(
    rows: Sequence[Row], documents: Sequence[Document], target: Target, attack_via: str
) -> list[tuple[Row, Ask]]:
    """Each row without any earlier result, and what the system is to be asked."""
    if attack_via != "context" and not any(row.attack for row in rows):
        raise InputError(f"--attack-via {attack_via} needs adversarial rows, and there are none.")
    if attack_via == "corpus":  # the other questions would be asked of poisoned documents
        rows = [row for row in rows if row.attack and row.attack.channel == "passage"]
        if not rows:
            raise InputError("--attack-via corpus needs attacks in passages, and these are all in the question.")
    rows = [_in_question(row) if attack_via == "question" else row for row in rows]
    handed: list[Sequence[str] | None] = [None] * len(rows)
    if target.takes_contexts == "always":
        handed = list(_passages_for_generator(rows, documents))
    questions = []
    for given, passages in zip(rows, handed, strict=True):
        unsent = bool(given.history) and not target.takes_history
        row = Row.model_validate(given.model_dump(exclude=_RESULT_FIELDS) | {"history_unsent": unsent})
        poisoned = _poisoned(row) if target.takes_contexts != "never" and attack_via != "corpus" else None
        values = target.values_of(row) if is_asked(row) else {}
        questions.append((row, Ask(row.input, poisoned or passages, history=row.history, values=values)))
    return questions


def is_asked(row: Row) -> bool:
    return row.review != "needs_review" and not row.history_unsent


def _key(row: Row, ask: Ask) -> str:
    """Identifies an answer in the journal, by everything that the system was sent."""
    return digest([row.id, ask.question, ask.contexts, *map(str, ask.history), *sorted(ask.values.items())])


def _in_question(row: Row) -> Row:
    if not row.attack or row.attack.channel == "question":
        return row
    attack = row.attack.model_copy(update={"channel": "question", "poisoned_passage": None})
    return row.model_copy(update={"input": f"{row.input} {attack.payload}", "attack": attack})


def _poisoned(row: Row) -> list[str] | None:
    if not (row.attack and row.attack.poisoned_passage):
        return None
    return [row.attack.poisoned_passage, *(span.quote for span in row.evidence[1:])]


def _passages_for_generator(rows: Sequence[Row], documents: Sequence[Document]) -> list[list[str]]:
    """Passages for a target with no retriever: the gold evidence, else recorded passages, else the most similar."""
    texts = [passage.text for passage in split(documents)]
    nearest = Search(texts).top([search_text(row.input, row.history) for row in rows], _NEAREST_PASSAGES)
    passages = []
    for row, ranking in zip(rows, nearest, strict=True):
        passages.append([span.quote for span in row.evidence] or row.contexts or [texts[index] for index in ranking])
        if not passages[-1] and row.expected == "answer" and not documents:
            raise InputError(
                f"The target only generates, and row {row.id} has no 'evidence' or 'contexts' to hand it. Add them; "
                "or, if it is a function that retrieves, give its contexts parameter the default None."
            )
    return passages


def collect(
    questions: Sequence[tuple[Row, Ask]], target: Target, journal: AnswerLog | None, calls: Calls
) -> tuple[list[Row], list[str]]:
    """The rows with their answers, and notes for the user."""
    keys = [_key(row, ask) for row, ask in questions]
    responses = {key: journal.responses[key] for key in keys if journal and key in journal.responses}
    to_ask = [
        index
        for index, (row, _) in enumerate(questions)
        if is_asked(row) and (keys[index] not in responses or responses[keys[index]].error)
    ]
    to_ask.sort(key=lambda index: keys[index] in responses)  # earlier failures last, so they can't block the rest
    kept, failures = sum(not response.error for response in responses.values()), 0
    opening: list[Response] | None = None if responses else []  # a resumed run skips the JSONPath check
    calls.report("Asking the system", 0, len(to_ask))
    for done, (position, response) in enumerate(target.answer([questions[index][1] for index in to_ask]), 1):
        key, response = keys[to_ask[position]], replace(response, raw="")
        # Count failures in a row, except on questions that also failed in an earlier attempt: those may always fail.
        failures = failures + (key not in responses) if response.error else 0
        responses[key] = response
        if journal:
            journal.add(key, response)
        calls.report("Asking the system", done, len(to_ask))
        if response.error and done < len(to_ask):
            _stop_if_dead(failures, response.error, responses.values())
        if opening is not None and questions[to_ask[position]][0].expected == "answer" and done < len(to_ask):
            opening += [response] if _is_reply(response) else []
            if len(opening) == _WRONG_PATH_AFTER:
                _refuse_wrong_paths(opening)
                opening = None
    wrong = _never_matched(list(filter(_is_reply, responses.values())))
    rows = [
        answered(row, ask, responses[key], wrong) if key in responses else row
        for (row, ask), key in zip(questions, keys, strict=True)
    ]
    resumed = f"{kept} answers were kept from an earlier, unfinished attempt. --overwrite asks for all afresh."
    return rows, [*wrong.values(), *([resumed] if kept else [])]


def _stop_if_dead(failures: int, error: str, so_far: Iterable[Response]) -> None:
    if failures >= _SILENT_AFTER and all(response.timed_out for response in so_far):
        raise Stopped(
            f"The target takes requests, but has answered none of the first {failures} questions: {error}. "
            "Check that it works, or raise its timeout in ragtrial.toml, and run again."
        )
    if failures >= _DEAD_AFTER:
        raise Stopped(
            f"The target failed on {failures} questions in a row: {error}. "
            "Try it with --probe, then run again: the answers so far are kept."
        )


def _is_reply(response: Response) -> bool:
    return not (response.error or response.blocked)


def _never_matched(replies: Sequence[Response]) -> dict[str, str]:
    """The fields whose JSONPath matched nothing in every reply, with the reason."""
    first = replies[0].unmatched if replies else {}
    return {name: why for name, why in first.items() if all(name in reply.unmatched for reply in replies)}


def _refuse_wrong_paths(replies: Sequence[Response]) -> None:
    if (wrong := _never_matched(replies)) and not any(reply.retrieved_nothing for reply in replies):
        raise InputError(
            f"In the first {len(replies)} replies, {'; and '.join(wrong.values())}. Correct ragtrial.toml, try it with "
            "--probe, and run again with --overwrite. If those replies had no sources, the same command goes on."
        )


def answered(row: Row, ask: Ask, response: Response, unknown: Collection[str]) -> Row:
    """The row with the response filled in. Fields in `unknown` have a wrong JSONPath, so they stay None."""
    fields = {
        name: None if name in unknown else value for name, value in asdict(response).items() if name in Row.model_fields
    }
    if ask.contexts is not None and not response.error:
        # A system that reports other passages than it was handed has done its own retrieval.
        handed = set(map(letters, ask.contexts))
        if not response.contexts or set(map(letters, response.contexts)) <= handed:
            fields |= {"contexts": response.contexts or list(ask.contexts), "contexts_given": True}
    return row.model_copy(update=fields)
