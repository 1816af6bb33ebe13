"""The named things that a corpus speaks of in more than one place."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ragtrial.text.words import STOP_WORDS, terms

from .facts import Fact

_CAPITALISED = re.compile(r"(?<![\w'’./@#-])[A-Z][A-Za-z0-9]+(?:[ -][A-Z][A-Za-z0-9]+)*(?![\w@/]|\.\w)")
MONTH = r"(?:January|February|March|April|May|June|July|August|September|October|November|December)"
WEEKDAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
CALENDAR = re.compile(rf"(?:{WEEKDAY}s?|{MONTH}|AM|PM)$")
_AFTER_ARTICLE = re.compile(r"\b(?:[Tt]he|[Aa]n?|[Oo]ur|[Yy]our) ([a-z]{3,})(?: ([a-z]{3,}))?\b")


def mention(name: str) -> re.Pattern[str]:
    """Finds the name with its article."""
    article = r"\b(?:[Tt]he|[Aa]n?|[Oo]ur|[Yy]our|[Tt]heir|[Tt]his) "
    return re.compile(rf"(?:{article})?(?<![\w-]){re.escape(name)}(?![\w'’-])")


def facts_by_name(facts: Sequence[Fact], ubiquitous: frozenset[str]) -> dict[str, list[Fact]]:
    """Each name, such as "Ledgerly", "Elm branch" or "sabbatical", with the facts that mention it, if several do."""
    named = _terms_of_art(facts) | _proper_names(facts)
    return {
        name: list(dict.fromkeys(mentions))
        for name, mentions in named.items()
        if len(set(mentions)) > 1 and not set(terms(name)) <= ubiquitous
    }


def _terms_of_art(facts: Sequence[Fact]) -> dict[str, list[Fact]]:
    """Nouns that the documents have a section about, and so treat as one particular thing."""
    topics = {fact.topic.lower() for fact in facts}
    # One word makes a vague heading ("Schedule"), so it must be a whole document's title.
    titles = {part for topic in topics for index, part in enumerate(topic.split(": ")) if index == 0 or " " in part}
    phrases = {
        phrase
        for fact in facts
        for first, second in _AFTER_ARTICLE.findall(fact.text)
        for phrase in (first, f"{first} {second}".strip())
        if titles & {phrase, f"{phrase}s", f"{phrase}es"} and not phrase.endswith(("ed", "ns", "es", "ts"))
    }
    return {phrase: [fact for fact in facts if phrase in fact.text] for phrase in sorted(phrases)}


def _proper_names(facts: Sequence[Fact]) -> dict[str, list[Fact]]:
    found: dict[str, list[tuple[Fact, str]]] = defaultdict(list)
    proper = set()  # seen in mid-sentence, where a capital means something
    for fact in facts:
        for match in _CAPITALISED.finditer(fact.text):
            first, _, rest = match.group().partition(" ")
            name = rest if first.lower() in STOP_WORDS else match.group()
            if name and not CALENDAR.match(name):
                following = re.match(r" ([a-z]{3,})\b|", fact.text[match.end() :])
                found[name].append((fact, (following and following[1]) or ""))
                if name == rest or re.search(r"[a-z,] $", fact.text[: match.start()]):
                    proper.add(name)
    lower_case = Counter(word for fact in facts for word in re.findall(r"\b[a-z]+\b", fact.text))
    named: dict[str, list[Fact]] = defaultdict(list)
    for name, mentions in found.items():
        kinds = Counter(word for _, word in mentions if word not in STOP_WORDS and not word.endswith(("s", "ed")))
        for fact, word in mentions if name in proper else []:
            if word and kinds[word] >= max(2, len(mentions) / 3):  # a noun that keeps following it: "Elm branch"
                named[f"{name} {word}"].append(fact)
            elif lower_case[name.lower()] < len(mentions) / 2:  # else an ordinary word, capitalised in a title
                named[name].append(fact)
    return named
