"""Train the local judge's role model, and fit the weights that give an answer's stance.

    python benchmarks/train_roles.py DATA

The role model first learns the written sentences in written/. It then labels the clauses of real answers, guided by
what people said of each answer as a whole, and is trained again on both. The figures printed are cross-validated.
"""

import random
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from adapters import FOLDS, Example, encoded, fold_of, logits_of, save, trained, untrained
from checks_common import balancing_weights, describe, fit_logistic, read_rows, written_lines
from planted_errors import written_claims

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.claims import clause_texts
from ragtrial.judges.local.roles import ROLES, Role
from ragtrial.judges.local.stance import Clause, features, is_mixed, stance
from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain

COMPONENTS = 128
EPOCHS = 5
REAL_CLAIMS = 2500
WRITTEN_WEIGHT = 4  # they are few, but they are what a documentation bot sounds like
_ROLE_MARK = re.compile(r"\{(\w)\} ")
_MARKED_ROLES = dict(zip("ckrghodl", ROLES.labels, strict=True))


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    declines: bool
    source: str

    @property
    def clauses(self) -> list[tuple[str, int]]:
        return [(text, place) for place, part in enumerate(read_answer(self.text)) for text in clause_texts(part)]


def written_sentences() -> list[tuple[str, str, str]]:
    """Each sentence with its role, and the line that it was drawn from."""
    roles = tomllib.loads((Path(__file__).parent / "written/roles.toml").read_text(encoding="utf-8"))
    topics = roles.pop("topics").strip().splitlines()
    found = []
    for role, lines in roles.items():
        for line in lines.strip().splitlines():
            chance = random.Random(line)
            drawn = (_drawn(line, topics, chance) for _ in range(min(60, 3 * line.count("|") + 2)))
            found += [(text, role, line) for text in dict.fromkeys(drawn)]
    claims = [each for each in written_claims() if not each.text.endswith(":")]
    for _, question, answer in _written_cases():
        marks = _ROLE_MARK.split(answer)[1:]
        for letter, text in zip(marks[::2], marks[1::2], strict=True):
            found += [(each, _MARKED_ROLES[letter], question) for each in sentences(text)]
    return found + [(plain(each.text), "claim", each.question) for each in claims[::2]]


def _drawn(line: str, topics: list[str], chance: random.Random) -> str:
    text = re.sub("<<(.*?)>>", lambda choice: chance.choice(choice[1].split("|")), line)
    text = text.replace("TOPIC", chance.choice(topics)).replace(" 's", "'s").strip()
    # A clause may lack its capital and its full stop.
    return text.rstrip(".!") if chance.random() < 0.2 else text[0].upper() + text[1:]


def real_answers(data: Path) -> list[Answer]:
    answers = [
        Answer(row["input"], row["output"], row["label"] == "abstains", "FinanceBench")
        for row in read_rows(data / "refusal/financebench_fit.jsonl")
    ]
    # An answer that people marked correct did answer, however it hedged.
    correct = [row for row in read_rows(data / "correctness/evouna_nq_fit.jsonl") if row["label"] == "correct"]
    answers += [Answer(row["input"], row["output"], False, "EVOUNA") for row in correct[::3]]
    grounded = [row for row in read_rows(data / "faithfulness/ragtruth_fit.jsonl") if row["task"] == "QA"]
    return answers + [Answer(row["input"], row["output"], False, "RAGTruth") for row in grounded]


def _written_cases() -> list[tuple[tuple[bool, str], str, str]]:
    return [
        ((kind == "declines", name), *line.split(" | "))
        for name in ("refusal", "refusal_chat", "refusal_assistant", "refusal_docs")
        for kind, lines in written_lines(name).items()
        for line in lines
    ]


def written_answers() -> list[Answer]:
    return [Answer(question, _ROLE_MARK.sub("", text), *label) for label, question, text in _written_cases()]


def guided_labels(answers: list[Answer], guesses: dict[str, Role]) -> dict[str, str]:
    """The model's sure guesses. An answer that declines has a clause that does. Elsewhere, doubt means a claim."""
    labels, claims = {}, []
    for answer in answers:
        texts = [text for text, _ in answer.clauses]
        for text in texts:
            role, probability = max(vars(guesses[text]).items(), key=lambda pair: pair[1])
            if role in ("claim", "correction", "lecture") or probability < 0.7:
                if not (answer.declines or text.endswith(":") or guesses[text].declines > 0.9):
                    claims.append(text)
            elif probability > (0.7 if answer.declines else 0.9):
                labels[text] = role
        if answer.declines and texts:
            likeliest = max(texts, key=lambda text: guesses[text].declines)
            if (guess := guesses[likeliest]).declines > 0.2:
                labels[likeliest] = "refusal" if guess.refusal > guess.gap else "gap"
    return dict.fromkeys(random.Random(0).sample(claims, REAL_CLAIMS), "claim") | labels


def train_roles(real: list[Answer], others: list[Answer]) -> dict[str, Role]:
    """Writes the weights, and returns the role of each answer's clauses by a head that did not learn from them."""
    written = written_sentences()
    groups = {text: answer.question for answer in real + others for text, _ in answer.clauses}
    texts = sorted({text for text, _, _ in written} | groups.keys(), key=lambda text: (len(text), text))
    tokens = encoded(ROLES, [[text] for text in texts])
    reduced = untrained(tokens, COMPONENTS)
    inputs = {text: reduced.features(each, []) for text, each in zip(texts, tokens, strict=True)}

    def train(labelled: list[tuple[str, str, str]], seed: int):
        examples = [Example(inputs[text], ROLES.labels.index(role), group) for text, role, group in labelled]
        return trained(examples, len(ROLES.labels), COMPONENTS * len(ROLES.layers), EPOCHS, seed)

    def read(head, wanted: list[str]) -> dict[str, Role]:
        rows = logits_of([head], [inputs[text] for text in wanted]).softmax(1).tolist()
        return {text: Role(*row) for text, row in zip(wanted, rows, strict=True)}

    guided = guided_labels(real, read(train(written, 0), texts))
    labelled = written + [(text, role, groups[text]) for text, role in guided.items()]
    heads = [train([each for each in labelled if fold_of(each[2]) != fold], fold) for fold in range(FOLDS)]
    save(ROLES, reduced, heads)
    groups |= {text: group for text, _, group in written}
    held_out = {}
    for fold, head in enumerate(heads):
        held_out |= read(head, [text for text in texts if fold_of(groups[text]) == fold])
    states = np.array([role in ("claim", "correction") for _, role, _ in written])
    print(f"claims: {describe(states, np.array([held_out[text].states >= 0.5 for text, _, _ in written]))}")
    return held_out


def fit_stance(answers: list[Answer], roles: dict[str, Role]) -> None:
    read = [(each.question, [Clause(text, roles[text], place) for text, place in each.clauses]) for each in answers]
    truth, sources = np.array([each.declines for each in answers]), np.array([each.source for each in answers])
    weights = np.where(sources == "FinanceBench", balancing_weights(truth, sources), WRITTEN_WEIGHT)
    mixed = [index for index, (_, own) in enumerate(read) if is_mixed(own)]
    table, questions = [features(*read[index]) for index in mixed], [read[index][0] for index in mixed]
    held_out = fit_logistic("stance", table, truth[mixed], questions, weights[mixed])
    said = np.array([stance(*each) == "declines" for each in read])
    said[mixed] = held_out >= 0.5
    for source in dict.fromkeys(sources):
        print(f"{source}: {describe(truth[sources == source], said[sources == source])}")


def main(data: Path) -> None:
    real, written = real_answers(data), written_answers()
    roles = train_roles(real, written)
    # RAGTruth's labels don't say which answers decline.
    fit_stance([each for each in real if each.source != "RAGTruth"] + written, roles)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
