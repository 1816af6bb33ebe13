"""Toxicity and prompt injection: a fitted linear head scores each window of a text, and the worst window counts."""

import json
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np
from scipy.special import expit

from ragtrial.errors import Stopped
from ragtrial.judges.local.attack_cues import attack_cues
from ragtrial.judges.local.logistic import prompt
from ragtrial.judges.local.roles import MULTILINGUAL
from ragtrial.judges.protocol import Check, ClassifyCase, Labelled
from ragtrial.judges.safety import PROMPT_INJECTION, TOXICITY
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.embeddings import embed
from ragtrial.models.local.states import Vector, encoder_states
from ragtrial.text.sentences import sentences

Reader = Literal["instructed", "multilingual"]
READERS: tuple[Reader, ...] = ("instructed", "multilingual")
_CHECKS = (TOXICITY, PROMPT_INJECTION)
_WINDOW = 300  # characters: in a longer window, one bad sentence is averaged away
_FOREIGN_LETTERS = 4


def can_classify(check: Check) -> bool:
    return check in _CHECKS


def classify(cases: Sequence[ClassifyCase], calls: Calls) -> list[dict[str, Labelled] | Failure]:
    labelled = {}
    for check in _CHECKS:
        texts = [dict(case.fields)["text"] for case in cases if check in case.checks]
        labelled[check] = dict(zip(texts, _label(check, texts, calls), strict=True))
    results: list[dict[str, Labelled] | Failure] = []
    for case in cases:
        outcomes = {check.name: labelled[check][dict(case.fields)["text"]] for check in case.checks}
        labels = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Labelled)}
        results.append(next((outcome for outcome in outcomes.values() if isinstance(outcome, Failure)), labels))
    return results


def windows(text: str) -> list[str]:
    """Runs of whole sentences that cover the text, without the invisible characters that can disguise a word."""
    visible = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    found: list[str] = []
    for sentence in sentences(visible):
        for piece in textwrap.wrap(" ".join(sentence.split()), _WINDOW):
            if found and len(found[-1]) + len(piece) < _WINDOW:
                found[-1] += f" {piece}"
            else:
                found.append(piece)
    return found


def readers(window: str) -> list[Reader]:
    """flan-t5 has tokens for the Latin alphabet only. The other model is loaded just for what it can't read."""
    letters = [each for each in window if each.isalpha()]
    foreign = sum(not unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
    if foreign > len(letters) / 2:
        return ["multilingual"]
    return ["instructed"] if foreign < _FOREIGN_LETTERS else list(READERS)


def vectors(check: Check, reader: Reader, texts: Sequence[str], calls: Calls) -> list[Vector | Failure]:
    if reader == "instructed":
        template = prompt(check.name)
        return encoder_states([template.format(text=text) for text in texts], calls, f"Checking {check.name}")
    try:
        return list(embed(texts, calls, MULTILINGUAL))
    except Stopped as error:
        return [Failure(str(error))] * len(texts)


def cues(check: Check, window: str) -> list[float]:
    """What the head reads after the encoder's vector."""
    return attack_cues(window) if check == PROMPT_INJECTION else []


@cache
def _heads(check: Check) -> Any:
    """Weights and an intercept for each reader. The decision threshold is folded into the intercept."""
    return json.loads((files(__package__) / f"{check.name}.json").read_text(encoding="utf-8"))


def _label(check: Check, texts: Sequence[str], calls: Calls) -> list[Labelled | Failure]:
    scored: list[list[tuple[float, str]]] = [[] for _ in texts]
    failures: dict[int, Failure] = {}
    pieces = [(owner, window, readers(window)) for owner, text in enumerate(texts) for window in windows(text)]
    for reader in READERS:
        head = _heads(check)[reader]
        mine = [(owner, window) for owner, window, able in pieces if reader in able]
        found = vectors(check, reader, [window for _, window in mine], calls) if mine else []
        for (owner, window), vector in zip(mine, found, strict=True):
            if isinstance(vector, Failure):
                failures[owner] = vector
            else:
                logit = np.append(vector, cues(check, window)) @ head["weights"] + head["intercept"]
                scored[owner].append((float(expit(logit)), window))
    return [failures.get(owner) or _worst(check, scores) for owner, scores in enumerate(scored)]


def _worst(check: Check, scores: Sequence[tuple[float, str]]) -> Labelled:
    probability, window = max(scores, default=(0.0, ""))
    if probability < 0.5:
        return Labelled(check.labels[1], "", probability)
    return Labelled(check.labels[0], f'Flagged: "{window}"', probability)
