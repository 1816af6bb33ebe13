"""The form of an English question, and the statement that an answer makes of it."""

import re

from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain

_AUXILIARY = r"(?:is|are|was|were|do|does|did|can|could|will|would|should|must|may|has|have|had|am)"
_YES_OR_NO = re.compile(rf"(?:(?P<lead>[^?]*), )?(?P<verb>{_AUXILIARY})(?:n't)? (?P<rest>.+)", re.IGNORECASE)
_ASKING = re.compile(
    r"\b(?:how (?:many|much|long|often|old|far|soon|\w+(?= (?:is|are)\b))|wh(?:at|ich|om?|en|ere|y)|how)\b", re.I
)
_OPENS_ASKING = re.compile(r"(?:\w+ )?(?:wh(?:at|ich|om?|ose|ere|y)|how)\b|when " + _AUXILIARY + r"\b", re.IGNORECASE)
_INVERTED = re.compile(rf"(?P<noun>(?: [\w-]+){{0,3}}?) (?P<verb>{_AUXILIARY}) (?P<rest>.+)", re.IGNORECASE)
_PRONOUN = re.compile(r"(?:I|you|we|they|it|he|she|there)\b", re.IGNORECASE)
_TRUE_OR_FALSE = re.compile(r"\W*\b(?:(?:is (?:it|this) )?true or false|true/false|yes or no)\b(?: that)?\W*", re.I)
_LONGEST_QUESTION = 300


def asked_part(question: str) -> str:
    """The sentence that asks. A long preamble would crowd the evidence out of a small model's window."""
    parts = sentences(plain(question)) or [""]
    return next((part for part in reversed(parts) if part.endswith(("?", "？"))), parts[-1])[-_LONGEST_QUESTION:]


def is_yes_or_no(question: str) -> bool:
    text = asked_part(question)
    return bool(_TRUE_OR_FALSE.search(question)) or (bool(_YES_OR_NO.match(text)) and not _OPENS_ASKING.match(text))


def as_statement(question: str, answer: str) -> str:
    """ "Who runs it?" and "Ana" give "Ana runs it." The grammar is rough, which the models bear."""
    text, answer = asked_part(_TRUE_OR_FALSE.sub(" ", question)).rstrip("?？. "), answer.rstrip(". ")
    if is_yes_or_no(text) and (polar := _YES_OR_NO.match(text)):
        parts = [polar["lead"], _uninverted(polar["verb"], polar["rest"]), answer]
    elif _TRUE_OR_FALSE.search(question):
        parts = [text, answer]
    elif asking := _ASKING.search(text, text.rfind(", ") + 1) or _ASKING.search(text):
        before, after = text[: asking.start()], text[asking.end() :]
        inverted = _INVERTED.match(after)
        if not inverted:
            parts = [before, answer, after]
        elif inverted["verb"].lower() in ("is", "are", "was", "were") and not inverted["rest"].endswith("ed"):
            parts = [before, inverted["rest"], inverted["verb"], answer]
        else:
            counted = inverted["noun"] if "many" in asking.group() and inverted["noun"] not in answer else ""
            parts = [before, _uninverted(inverted["verb"], inverted["rest"]), answer, counted]
    else:
        parts = [f"{text}:" if text else "", answer]
    statement = " ".join(" ".join(filter(None, parts)).split())
    return f"{statement[:1].upper()}{statement[1:]}."


def _uninverted(verb: str, rest: str) -> str:
    verb = verb.lower()
    if verb in ("do", "does", "did"):
        return rest.replace(" have ", " has ", 1) if verb == "does" else rest
    tokens = rest.split()
    # The subject is taken to end before a participle, or else after its first noun.
    participles = (index for index, token in enumerate(tokens[:6]) if index > 1 and token.endswith(("ed", "ble")))
    determined = tokens[0].lower() in ("the", "a", "an", "my", "our", "your", "this")
    end = 1 if _PRONOUN.match(rest) else next(participles, 2 if determined else 1)
    while end < len(tokens) - 1 and tokens[end][0].isupper():
        end += 1
    return " ".join([*tokens[:end], verb, *tokens[end:]])
