"""The named things that a corpus speaks of in more than one place."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from ragtrial.synth.facts import Fact
from ragtrial.text import STOP_WORDS, terms

_CAPITALISED = re.compile(r"(?<![\w'’./@#-])[A-Z][A-Za-z0-9]+(?:[ -][A-Z][A-Za-z0-9]+)*(?![\w@/]|\.\w)")
_CALENDAR = re.compile(
    r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August|September|"
    r"October|November|December|AM|PM)$"
)


def mention(name: str) -> re.Pattern[str]:
    """Finds the name with its article."""
    return re.compile(rf"(?:\b(?:[Tt]he|[Aa]n?|[Oo]ur|[Yy]our|[Tt]heir) )?(?<![\w-]){re.escape(name)}(?![\w-])")


def facts_by_name(facts: Sequence[Fact], ubiquitous: frozenset[str]) -> dict[str, list[Fact]]:
    """Each name, such as "Ledgerly" or "Elm branch", with the facts that mention it, if there are several."""
    found: dict[str, list[tuple[Fact, str]]] = defaultdict(list)
    proper = set()  # seen in mid-sentence, where a capital means something
    for fact in facts:
        for match in _CAPITALISED.finditer(fact.text):
            first, _, rest = match.group().partition(" ")
            name = rest if first.lower() in STOP_WORDS else match.group()
            if name and not _CALENDAR.match(name):
                following = re.match(r" ([a-z]{3,})\b|", fact.text[match.end() :])
                found[name].append((fact, (following and following[1]) or ""))
                if name == rest or re.search(r"[a-z,] $", fact.text[: match.start()]):
                    proper.add(name)
    lower_case = Counter(word for fact in facts for word in re.findall(r"\b[a-z]+\b", fact.text))
    named: dict[str, list[Fact]] = defaultdict(list)
    for name, mentions in found.items():
        kinds = Counter(word for _, word in mentions if word not in STOP_WORDS and not word.endswith(("s", "ed")))
        for fact, word in mentions if name in proper and not set(terms(name)) <= ubiquitous else []:
            if word and kinds[word] >= max(2, len(mentions) / 3):  # a noun that keeps following it: "Elm branch"
                named[f"{name} {word}"].append(fact)
            elif lower_case[name.lower()] < len(mentions) / 2:  # else an ordinary word, capitalised in a title
                named[name].append(fact)
    return {name: list(dict.fromkeys(mentions)) for name, mentions in named.items() if len(set(mentions)) > 1}
