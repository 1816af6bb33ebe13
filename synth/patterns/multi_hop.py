"""A question that needs two documents.

A bridge question is about a named thing, with the name replaced by what another document says of it. A breadth
question gathers two facts from unrelated documents. A small model can plan neither, so it writes the two halves, each
is verified alone, and code joins them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, permutations
from typing import Any

from ragtrial.models.chat import Request
from ragtrial.prompts import write
from ragtrial.text.words import share_found, terms, words

from ..evidence.facts import Fact
from ..evidence.names import facts_by_name, mention
from ..evidence.pool import Material, concreteness
from . import factual
from .declaration import Draft, Part, Pattern, Seed
from .steps import step
from .subjects import lowered, missing_subject, raised

_MENTIONS_TRIED = 24
_PAIRS_PER_NAME = 6
_LONGEST_DESCRIPTION = 14  # words
_ENDS_A_PHRASE = re.compile(r"[.,;]| (?:in|on|at|by|for|within|before|after)\b")
_STATED = 0.8  # share of an answer's terms
_SEARCHED = 200  # facts that wait for a partner


def _bridges(name: str, facts: Sequence[Fact], material: Material) -> Iterator[tuple[float, Seed]]:
    if len({fact.doc_id for fact in facts[:_MENTIONS_TRIED]}) < 2:
        return
    finder = mention(name)
    mentions = {fact: match for fact in facts[:_MENTIONS_TRIED] if (match := finder.search(fact.text))}
    alone = {fact: match for fact, match in mentions.items() if _stands_for_the_thing(fact, match)}
    said = {fact.text: set(terms(fact.text)) for fact in alone}
    for (bridge, named), (target, subject) in permutations(alone.items(), 2):
        first, second = said[bridge.text], said[target.text]
        apart = bridge.doc_id != target.doc_id and len(first & second) < 0.6 * len(first)
        # The bridge points at the thing ("... are handled by X"), and the target is about it ("X has ...").
        linked = named.start() > 0 and _ENDS_A_PHRASE.match(bridge.text, named.end()) and subject.start() == 0
        if apart and linked and not bridge.cell and concreteness(target) >= 0.2 and concreteness(bridge) >= -0.2:
            merit = concreteness(target) + concreteness(bridge) / 2
            merit -= (len(bridge.text) + len(target.text)) / 150 + (len(bridge.evidence) > 1)
            merit += 0.5 * material.chance(bridge.text, target.text)
            article = "the " if subject.group().lower().startswith("the ") or name.islower() else ""
            yield merit, Seed("bridge", (bridge, target), {"name": name, "article": article})


def _stands_for_the_thing(fact: Fact, match: re.Match[str]) -> bool:
    """Not so a member of a list ("Ghent, Bremen and Rotterdam"), a unit, or a part of a longer name."""
    before, after = fact.text[: match.start()], fact.text[match.end() :]
    in_list = re.match(r"(?:,| and| or|, and|, or) (?:the )?[A-Z]", after) or re.search(r"\b(?:and|or) $", before)
    return not (in_list or re.search(r"(?:\d|[A-Z]\w*) $", before) or re.match(r" (?:of )?[A-Z]", after))


def _breadth(material: Material) -> Iterator[Seed]:
    waiting: list[tuple[Fact, set[str]]] = []
    for fact in factual.best(material.facts, "breadth", material):
        own = set(terms(fact.text))
        for index, (other, its) in enumerate(islice(waiting, _SEARCHED)):
            if other.doc_id != fact.doc_id and 2 * len(own & its) <= min(len(own), len(its)):
                del waiting[index]
                yield Seed("breadth", (other, fact))
                break
        else:
            waiting.append((fact, own))


def plan(material: Material) -> list[Seed]:
    pairs = [
        (merit - rank / 2, seed)
        for name, facts in facts_by_name(material.facts, material.ubiquitous).items()
        for rank, (merit, seed) in enumerate(
            sorted(_bridges(name, facts, material), key=lambda pair: -pair[0])[:_PAIRS_PER_NAME]
        )
    ]
    ordered = material.spread(pairs, "multi_hop", lambda pair: pair[1].facts[0], lambda pair: pair[0])
    return [*(seed for _, seed in ordered), *_breadth(material)]


def ask(seed: Seed, material: Material) -> Sequence[Request[Any]]:
    if seed.kind == "breadth":
        return factual.ask(seed, material)
    (bridge, target), name = seed.facts, seed.notes["article"] + seed.notes["name"]
    return [
        step(write.DESCRIBE_NAME, bridge, material, "the", name=name),
        step(write.ABOUT_NAME, target, material, name=name),
    ]


def compose(seed: Seed, replies: Sequence[Any], material: Material) -> Draft:
    return (_gathered if seed.kind == "breadth" else _bridged)(seed, replies, material)


def _gathered(seed: Seed, replies: Sequence[Any], material: Material) -> Draft:
    parts, rules, halves = [], [], []
    for fact, reply in zip(seed.facts, replies, strict=True):
        part, its_rules = factual.simple_question("half", fact, reply, material)
        parts.append(part)
        rules += its_rules
        subject = missing_subject(part.question, fact, material)
        halves.append((f"regarding {subject}, " if subject else "") + lowered(part.question))
    question = f"{raised(halves[0]).rstrip('?')}, and {halves[1]}"
    # Documents repeat each other, so a passage near the one fact may state the other too.
    near = [passage.text for fact in seed.facts for passage in material.lookup.around(fact.evidence)]
    together = any(all(share_found(part.answer, text) >= _STATED for part in parts) for text in near)
    rules.append(("needs_each", not together, "one passage answers both halves"))
    return Draft(question, " ".join(part.answer for part in parts), parts, rules)


def _bridged(seed: Seed, replies: Sequence[Any], material: Material) -> Draft:
    (bridge, target), name = seed.facts, seed.notes["name"]
    description = re.sub("^The ", "the ", replies[0].phrase.strip(" ."))
    second = factual.part("second_hop", target, replies[1])
    question, replaced = mention(name).subn(lambda _: description, second.question, count=1)
    aliases = re.findall(rf"{re.escape(name)} \(([^)]+)\)", f"{bridge.text} {target.text}")
    # Of "Elm branch", "branch" may stay: it is the rarest word that gives the name away.
    rarest = min(material.vocabulary[term] for term in terms(name) or [""])
    telling = {term for term in terms(name) if material.vocabulary[term] == rarest}
    proper = {term for word in name.split() if word[0].isupper() for term in terms(word)}
    giveaways = (proper & telling or proper or telling) | set(terms(" ".join(aliases)))
    clues = set(terms(description)) & set(terms(bridge.text)) - set(terms(f"{name} {target.topic} {target.text}"))
    news = set(terms(second.answer)) - set(terms(f"{second.question} {bridge.text}"))
    # In "a Ledgerly account", the name is no noun of its own.
    inside_a_phrase = re.search(rf"\b(?:the|an?|our|your|my) [a-z]+ {re.escape(description)}", question) or any(
        re.search(rf"\b(?:an?|my|your) {re.escape(name)} [a-z]", text) for text in (second.question, target.text)
    )
    short = len(words(description)) <= _LONGEST_DESCRIPTION
    return Draft(
        raised(question),
        second.answer,
        [Part("first_hop", f"What is {description}?", name, bridge.evidence), second],
        [
            factual.pointed(second),
            ("name_hidden", replaced == 1 and not giveaways & set(terms(question)), "it gives the bridge's name away"),
            ("reads_well", short and not inside_a_phrase, "the description does not fit in the name's place"),
            (
                "bridged",
                len(clues) >= 2 and bool(news) and factual.asks_for_a_value(second),
                "one document says both which thing is meant and the answer",
            ),
        ],
    )


MULTI_HOP = Pattern(
    "multi_hop",
    definition="Its full answer needs facts from two or more documents, chained or gathered; no one of them is enough.",
    needs="two or more documents that state something",
    kinds={"bridge": 0.5, "breadth": 0.5},
    plan=plan,
    ask=ask,
    compose=compose,
)
