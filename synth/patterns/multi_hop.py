"""A question about a named thing, with the name replaced by what another passage says of it.

A small model can't plan this, so it writes the two halves, each is verified alone, and code joins them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from ragtrial.models.chat import Request
from ragtrial.prompts import writing
from ragtrial.synth.drafts import Draft, Pattern, Seed, reading
from ragtrial.synth.facts import Fact
from ragtrial.synth.material import Material, concreteness
from ragtrial.synth.names import facts_by_name, mention
from ragtrial.text import share_found, terms, words

_MENTIONS_TRIED = 24
_PAIRS_PER_NAME = 6
_APART = 400  # characters, for two facts in one section


def _pairs(name: str, facts: Sequence[Fact], material: Material) -> Iterator[tuple[float, Seed]]:
    finder = mention(name)
    mentions = {fact: match for fact in facts[:_MENTIONS_TRIED] if (match := finder.search(fact.text))}
    # A member of a list ("Ghent, Bremen and Rotterdam") is not singled out by what is said of it.
    alone = {fact: match for fact, match in mentions.items() if not _in_list(fact.text, match)}
    for (bridge, named), (target, subject) in permutations(alone.items(), 2):
        if _apart(bridge, target) and not bridge.cell and share_found(bridge.text, target.text) < 0.6:
            # The best bridge points at the thing ("... are handled by X"); the best target is about it ("X has ...").
            merit = concreteness(target) + concreteness(bridge) / 2 + (subject.start() == 0) + (named.start() > 0)
            merit -= len(words(f"{bridge.text} {target.text}")) / 25 + (len(bridge.evidence) > 1)
            merit += 1.2 * (bridge.doc_id != target.doc_id) + 0.5 * material.chance(bridge.text, target.text)
            article = "the " if subject.group().lower().startswith("the ") or name.islower() else ""
            yield merit, Seed((bridge, target), {"name": name, "article": article})


def _apart(one: Fact, other: Fact) -> bool:
    return one.topic != other.topic or abs(one.evidence[-1].start - other.evidence[-1].start) > _APART


def _in_list(text: str, match: re.Match[str]) -> bool:
    joined = r"(?:,| and| or|, and|, or) (?:the )?"
    return bool(re.match(rf"{joined}[A-Z]", text[match.end() :]) or re.search(r"\b(?:and|or) $", text[: match.start()]))


def plan(material: Material) -> list[Seed]:
    pairs = [
        (merit - rank / 2, seed)
        for name, facts in facts_by_name(material.facts, material.ubiquitous).items()
        for rank, (merit, seed) in enumerate(
            sorted(_pairs(name, facts, material), key=lambda pair: -pair[0])[:_PAIRS_PER_NAME]
        )
    ]
    ordered = material.spread(pairs, "multi_hop", lambda pair: pair[1].facts[0], lambda pair: pair[0])
    return [seed for _, seed in ordered]


def ask(seed: Seed) -> list[Request[Any]]:
    bridge, target = seed.facts
    name = seed.notes["article"] + seed.notes["name"]
    return [
        Request(writing.DESCRIBE_NAME, writing.DESCRIBE_NAME.messages(fact=bridge.text, name=name), opening="the"),
        Request(writing.ABOUT_NAME, writing.ABOUT_NAME.messages(fact=target.text, name=name)),
    ]


def compose(seed: Seed, replies: Sequence[Any], material: Material) -> Draft:
    bridge, target = seed.facts
    name = seed.notes["name"]
    description = re.sub("^The ", "the ", replies[0].phrase.strip(" ."))
    direct, answer = replies[1].question.strip(), replies[1].answer.strip()
    question, replaced = mention(name).subn(lambda _: description, direct, count=1)
    aliases = re.findall(rf"{re.escape(name)} \(([^)]+)\)", f"{bridge.text} {target.text}")
    # Of "Elm branch", "branch" may stay: it is the rarest word that gives the name away.
    rarest = min(material.vocabulary[term] for term in terms(name) or [""])
    telling = {term for term in terms(name) if material.vocabulary[term] == rarest}
    proper = {term for word in name.split() if word[0].isupper() for term in terms(word)}
    giveaways = (proper & telling or proper or telling) | set(terms(" ".join(aliases)))
    clues = set(terms(description)) & set(terms(bridge.text)) - set(terms(name))
    news = set(terms(answer)) - set(terms(direct))
    return Draft(
        question[:1].upper() + question[1:],
        answer,
        (
            reading("first_hop", f"What is {description}?", [bridge], name),
            reading("second_hop", direct, [target], answer),
        ),
        rules={
            "name_hidden": replaced == 1 and not giveaways & set(terms(question)),
            "reads_well": not re.search(rf"\b(?:the|an?|our|your) [a-z]+ {re.escape(description)}", question),
            # The second fact does not say which thing is meant, and the first does not hold the answer.
            "needs_both": len(clues - set(terms(target.text))) >= 2 and bool(news - set(terms(bridge.text))),
        },
        tags=("cross_document",) if bridge.doc_id != target.doc_id else (),
    )


MULTI_HOP = Pattern(
    "multi_hop",
    definition="One passage shows which thing is meant, and another gives the answer; neither is enough alone.",
    needs="a named thing that two different passages say something about",
    plan=plan,
    ask=ask,
    compose=compose,
)
