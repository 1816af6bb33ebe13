"""Splitting an answer into the claims that it makes."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from ragtrial.judges.local.clauses import clauses
from ragtrial.judges.local.framing import is_about_sources, is_courtesy, unattributed, unframed
from ragtrial.judges.local.questions import as_statement, is_yes_or_no
from ragtrial.judges.local.refusal import declines
from ragtrial.judges.local.structured import table_rows
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import plain, terms, words

_YES_OR_NO = re.compile(r"(yes|no)(?:\s*[,.!:;—–]+\s*|\s+-\s+|$)", re.IGNORECASE)
_ECHO = re.compile(r"(?:it|they|you|we|he|she|there|that) \w+(?:n't|'t| not)?\W*", re.IGNORECASE)
_ANNOUNCES = re.compile(r"\b(?:here(?:'s| is| are)|follow(?:s|ing)?|steps|below)\b", re.IGNORECASE)
_ASKS = re.compile(r"(?:wh\w+|how|is|are|can|could|do|does|would|may)\b.*\?", re.IGNORECASE)
_SENTENCE = re.compile(r"^(?:I|[Ww]e) |^(?!It |They )\w.* (?:is|are|was|were|has|have) ")
_IT_IS = re.compile(r"^(?:it(?: is|'s| was)|they (?:are|were)) ", re.IGNORECASE)
_SHORT_ANSWER_WORDS = 5
_INTRO_WORDS = 12
_ITEM = re.compile(r"(?m)^[^\S\n]*(?:[-*+•]|\d+[.)])\s+")
_ITEM_START = 300  # characters, enough to know a list item by


@dataclass(frozen=True)
class Assertion:
    text: str  # as the answer words it
    statement: str  # what is checked: a bare answer is joined to its question, a table row to its header
    bare: bool = False  # a phrase or a "Yes", which says nothing without the question
    denied: bool = False  # the answer is "No", so it holds when the statement is false
    verbatim_forms: tuple[str, ...] = ()  # a passage that has one of these as a sentence supports it


@dataclass(frozen=True)
class Sentence:
    text: str
    assertions: tuple[Assertion, ...]
    introduces: bool = False  # a heading, or the line before a list
    listed: bool = False


def read_answer(question: str, answer: str) -> list[Sentence]:
    """Each sentence with its claims. A claim that was already made is left out, so repeating it changes no score."""
    spans = sentence_spans(answer)
    rows = table_rows(answer)
    pieces: list[tuple[str, list[str] | None]] = []
    for start, end in spans:
        text = answer[start:end]
        if start in rows:
            pieces.append((text, [rows[start]] if rows[start] else None))
        elif end < spans[-1][1] and _introduces(text):
            pieces.append((text, None))
        else:
            pieces.append((text, list(_claims(text))))
    seen: set[tuple[str, ...]] = set()
    items = sorted(answer[marker.end() : marker.end() + _ITEM_START] for marker in _ITEM.finditer(answer))
    result = []
    for text, claims in pieces:
        assertions = []
        listed = text.startswith("|") or _is_listed(items, text)
        for claim in claims or ():
            if (key := tuple(words(claim))) not in seen:
                # Only the opening words of an answer reply to the question directly; a list item does not.
                assertions.append(_assertion(question, claim, text, opens=not seen and not listed))
                seen.add(key)
        result.append(Sentence(text, tuple(assertions), introduces=claims is None, listed=listed))
    return result


def _is_listed(items: list[str], sentence: str) -> bool:
    """Whether one of the sorted list items starts with the sentence."""
    place = bisect_left(items, start := sentence[:_ITEM_START])
    return place < len(items) and items[place].startswith(start)


def _introduces(sentence: str) -> bool:
    if sentence.startswith(("#", "```")):
        return True
    text = unframed(sentence)
    if not plain(sentence).endswith((":", "：")):
        return False
    return len(words(text)) <= _INTRO_WORDS or bool(_ANNOUNCES.search(text))


def _claims(sentence: str) -> Iterator[str]:
    text = unframed(sentence)
    if (reply := _YES_OR_NO.match(text)) and (rest := text[reply.end() :]):
        text = reply.group(1) if _ECHO.fullmatch(rest) else rest
    parts = clauses(text)
    if _ASKS.fullmatch(text):
        return
    if len(parts) == 1 and declines(sentence):
        return
    for part in map(unframed, parts):
        has_substance = terms(part) if len(parts) > 1 else words(part)
        if has_substance and not (is_courtesy(part) or is_about_sources(part) or declines(part)):
            yield unattributed(part)


def _assertion(question: str, claim: str, sentence: str, *, opens: bool) -> Assertion:
    reply = _YES_OR_NO.fullmatch(claim)
    if reply and question.strip():
        return Assertion(claim, as_statement(question, ""), bare=True, denied=reply.group(1).lower() == "no")
    bare = len(words(claim)) <= _SHORT_ANSWER_WORDS and not set(terms(claim)) & set(terms(question))
    if opens and bare and not is_yes_or_no(question) and not _SENTENCE.search(claim):
        return Assertion(claim, as_statement(question, _IT_IS.sub("", claim)), bare=True, verbatim_forms=(claim,))
    return Assertion(claim, claim, verbatim_forms=(claim, sentence, unframed(sentence)))
