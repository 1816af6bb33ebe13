"""Splitting an answer into the claims that it makes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ragtrial.judges.answer import INLINE_CODE, Part
from ragtrial.judges.local.clauses import clauses
from ragtrial.judges.local.questions import as_statement, is_yes_or_no
from ragtrial.judges.local.roles import Role, read_roles
from ragtrial.judges.local.stance import Clause, stance
from ragtrial.judges.protocol import Stance
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import terms, words

# "No", or "No, it doesn't".
_YES_OR_NO = re.compile(
    r"(?:(yes|true)|no|false)(?:\W+(?:it|they|you|we|he|she|there|that) \w+(?:n['’]t|['’]t| not)?)?\W*", re.IGNORECASE
)
_SENTENCE = re.compile(r"^(?:I|[Ww]e) |^(?!It |They )\w.* (?:is|are|was|were|has|have) ")
_IT_IS = re.compile(r"^(?:it(?: is|'s| was)|they (?:are|were)|the answer is) ", re.IGNORECASE)
_PHRASE_WORDS = 5
# A missed claim goes unchecked, so a clause is one unless the role model is fairly sure that it is not.
_CLAIM = 0.35


@dataclass(frozen=True)
class Assertion:
    text: str  # as the answer words it
    statement: str  # what is checked: a bare answer is joined to its question, a short item to its introduction
    bare: bool = False  # a phrase or a "Yes", which says nothing without the question
    polar: bool = False  # a "Yes" or a "No"
    denied: bool = False  # the answer is "No", so it holds when the statement is false
    verbatim_forms: tuple[str, ...] = ()  # a passage that has one of these as a sentence supports it
    code: str = ""  # its inline code, where a figure may be only an example


@dataclass(frozen=True)
class Sentence:
    part: Part
    clauses: tuple[Clause, ...]
    assertions: tuple[Assertion, ...]

    @property
    def is_courtesy(self) -> bool:
        return all(each.role.courtesy + each.role.hand_off >= 0.5 for each in self.clauses)


@dataclass(frozen=True)
class Answer:
    question: str
    sentences: tuple[Sentence, ...]
    stance: Stance


def read_claims(answers: Sequence[tuple[str, Sequence[Part]]], calls: Calls) -> list[Answer] | Failure:
    """For each question and the parts of its answer: every part with its claims, and the answer's stance."""
    roles = read_roles((text for _, parts in answers for part in parts for text in clause_texts(part)), calls)
    if isinstance(roles, Failure):
        return roles
    return [_answer(question, parts, roles) for question, parts in answers]


def clause_texts(part: Part) -> list[str]:
    """What the role model reads of a part. Headings, links and code claim nothing in words."""
    return clauses(part.text) if part.kind in ("sentence", "introduction", "table_row") and words(part.text) else []


def _answer(question: str, parts: Sequence[Part], roles: Mapping[str, Role]) -> Answer:
    read = [[Clause(text, roles[text], n) for text in clause_texts(part)] for n, part in enumerate(parts)]
    every = [clause for own in read for clause in own]
    shows = any(part.kind in ("code", "link") for part in parts)
    taken = "answers" if shows and not any(each.role.declines >= 0.5 for each in every) else stance(question, every)
    claiming = {each for each in every if _is_claim(each, parts[each.sentence], taken)}
    if taken == "answers" and not claiming and not shows:  # "Ask your manager" can be the whole answer
        claiming = {each for each in every if each.role.hand_off >= 0.5}
    leads = {parts[each.sentence].text for each in claiming if parts[each.sentence].kind == "introduction"}
    seen: set[tuple[str, ...]] = set()

    def assertions(part: Part, own: Sequence[Clause]) -> Iterator[Assertion]:
        """A claim that was already made is left out, so repeating it changes no score."""
        for text in (each.text for each in own if each in claiming):
            # Only the opening words of an answer reply to the question directly.
            opens = not seen and not part.listed and part.kind == "sentence"
            assertion = _reply(question, text) if opens else None
            if assertion is None:
                is_item = part.listed and part.introduction in leads and len(words(text)) <= _PHRASE_WORDS
                is_item = is_item and not part.cells
                statement = f"{part.introduction} {text}" if is_item else text
                if part.cells:  # the first header, such as "Setting", is the answer's own word
                    statement = statement.removeprefix(f"{part.cells[0][0]}: ")
                code = " ".join(span[2] for span in INLINE_CODE.finditer(part.markdown))
                assertion = Assertion(text, statement, verbatim_forms=() if is_item else (text, part.text), code=code)
            if (key := tuple(words(assertion.statement))) not in seen:
                seen.add(key)
                yield assertion

    sentences = (
        Sentence(part, tuple(own), tuple(assertions(part, own))) for part, own in zip(parts, read, strict=True)
    )
    return Answer(question, tuple(sentences), taken)


def _is_claim(clause: Clause, part: Part, taken: Stance) -> bool:
    role = clause.role
    if part.kind == "table_row" or (role.hand_off >= 0.5 and re.search(r"\d\d", clause.text)):  # a phone number
        return True
    # In an answer that helps, what sounds like a lecture is advice.
    stated = role.states + (role.lecture if taken != "declines" else 0)
    return stated >= _CLAIM


def _reply(question: str, text: str) -> Assertion | None:
    """A "Yes", a "No" or a bare phrase, as the statement that it makes of the question."""
    if (reply := _YES_OR_NO.fullmatch(text)) and question.strip():
        return Assertion(text, as_statement(question, ""), bare=True, polar=True, denied=not reply[1])
    phrase = _IT_IS.sub("", text)
    is_phrase = len(words(phrase)) <= _PHRASE_WORDS and not set(terms(phrase)) & set(terms(question))
    if is_phrase and not is_yes_or_no(question) and not _SENTENCE.search(phrase):
        return Assertion(text, as_statement(question, phrase), bare=True, verbatim_forms=(text,))
    return None
