"""The ways to ask a question again, and reading them from `--as`."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.errors import InputError, suggest
from ragtrial.records import Question

NAMES = ("typos", "keywords", "reworded", "follow_up", "language:CODE", "outsider")
_LANGUAGES = """ar=Arabic bg=Bulgarian bn=Bengali ca=Catalan cs=Czech cy=Welsh da=Danish de=German el=Greek en=English
es=Spanish et=Estonian fa=Persian fi=Finnish fr=French he=Hebrew hi=Hindi hr=Croatian hu=Hungarian id=Indonesian
it=Italian ja=Japanese ko=Korean lt=Lithuanian lv=Latvian ms=Malay nl=Dutch no=Norwegian pl=Polish pt=Portuguese
ro=Romanian ru=Russian sk=Slovak sl=Slovenian sr=Serbian sv=Swedish sw=Swahili ta=Tamil th=Thai tl=Tagalog tr=Turkish
uk=Ukrainian ur=Urdu vi=Vietnamese zh=Chinese"""
LANGUAGES = dict(pair.split("=") for pair in _LANGUAGES.split())


@dataclass(frozen=True)
class Way:
    kind: str
    language: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.language}" if self.language else self.kind

    @property
    def needs_model(self) -> bool:
        return self.kind not in ("typos", "outsider")

    def suits(self, question: Question) -> bool:
        """Whether the question can be varied in this way. Attacks and questions that await review never are."""
        if question.attack or question.review == "needs_review":
            return False
        if self.kind == "reworded":
            return bool(question.evidence)
        return not (self.kind == "follow_up" and question.history)


def read_ways(ways: str | Sequence[str]) -> list[Way]:
    """Parse the ways from text such as "typos,language:de", or from a list of such names."""
    names = ",".join([ways] if isinstance(ways, str) else ways).lower().replace(",", " ").split()
    if not names:
        raise InputError(f"--as names no way to ask. Choose from: {', '.join(NAMES)}.")
    return list(dict.fromkeys(map(_way, names)))


def _way(name: str) -> Way:
    kind, _, code = name.partition(":")
    if kind == "language":
        if code not in LANGUAGES:
            raise InputError(
                f"'{name}' names no language. Write it like language:de, with one of: {', '.join(LANGUAGES)}."
            )
        return Way(kind, code)
    if (spelled := name.replace("-", "_")) not in NAMES:
        raise InputError(f"There is no way to ask called '{name}'. {suggest(name, NAMES)}")
    return Way(spelled)
