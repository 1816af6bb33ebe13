"""Small differences that make an answer wrong, however much else it shares with the reference."""

import re
from itertools import pairwise

from ragtrial.judges.exact.signs import wrong_sign
from ragtrial.judges.local.references import keys, new_keys, unaccented
from ragtrial.judges.local.wording import NEGATION, Quantity, wording
from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain, stem, words

_MEASURES = ("second minute hour day week month year", "kb mb gb tb", "km mile", "gram kg lb", "euro dollar percent")
_UNIT_FAMILIES = [frozenset(map(stem, units.split())) for units in _MEASURES]
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<=://)[\w./-]*\w")
_SETTING = re.compile(r"(?<![\w?&])([a-z_]\w+)=[\"']?([\w-]+)")
_YES = re.compile(r"(?i)(?:yes|yeah|yep|correct|true|ja|oui|sí)(?:\s*[,.!:;–—-]|$)|yes\b|是的")
_NO = re.compile(r"(?i)(?:no|nope|false|nein|non|(?:unfortunately|sadly),? (?:no|not))(?:\s*[,.!:;–—]|\s+-|$)|不是")
_COMPARATIVE = re.compile(
    r"(?i)(?<!\bat )\b(?:more|most|less|least|fewer"
    r"|(?:high|low|larg|bigg|great|small|long|short|heavi|light|fast|slow|earli|lat|old|young|cheap)(?:er|est))\b"
)
_OPPOSITE_WORDS = """more/less more/fewer most/least higher/lower larger/smaller longer/shorter heavier/lighter
faster/slower earlier/later before/after above/below over/under first/last minimum/maximum increase/decrease
enabled/disabled required/optional mandatory/optional public/private"""
_OPPOSITES = [frozenset(map(stem, pair.split("/"))) for pair in _OPPOSITE_WORDS.split()]


def yes_or_no(text: str) -> bool | None:
    """The yes or no that a text opens with."""
    text = plain(text)
    return True if _YES.match(text) else False if _NO.match(text) else None


def conflict(question: str, reference: str, answer: str) -> str | None:
    """What the answer changes, if anything. Each test needs a rival value: leaving something out is no conflict."""
    tests = (_changed_sign, _changed_number, _changed_address, _changed_setting, _changed_name, _reversed)
    return next(filter(None, (test(question, unaccented(reference), unaccented(answer)) for test in tests)), None)


def _changed_sign(question: str, reference: str, answer: str) -> str | None:
    changed = wrong_sign(plain(answer), [reference])
    return f"It gives {changed.words} with another sign than the reference." if changed else None


def _changed_number(question: str, reference: str, answer: str) -> str | None:
    expected, given, asked = wording(reference), wording(answer), wording(question)
    known = expected.values | asked.values
    rivals = [each for each in given.quantities if each.value not in known]
    for wanted in expected.quantities:
        if wanted.value in given.values:
            units = {each.unit for each in given.quantities if each.value == wanted.value}
            named = expected.stems | {each.unit for each in expected.quantities}
            allowed = named if any(wanted.unit in family for family in _UNIT_FAMILIES) else named | asked.stems
            if units and any(family & named and units <= family - allowed for family in _UNIT_FAMILIES):
                return f"It gives {wanted.value} in another unit than the reference."
        elif wanted.value not in asked.values:
            for rival in rivals:
                if _comparable(wanted, rival):
                    return f"It gives {rival.value} where the reference has {wanted.value}."
    return None


def _comparable(one: Quantity, other: Quantity) -> bool:
    years = [bool(re.fullmatch(r"1\d{3}|20\d\d", each.value)) for each in (one, other)]
    if any(years):
        return all(years)
    if "1" in (one.value, other.value):  # as often an article or a footnote as a count
        return one.unit == other.unit != ""
    return one.unit == other.unit or not (one.unit and other.unit)


def _changed_address(question: str, reference: str, answer: str) -> str | None:
    expected, given = (set(_ADDRESS.findall(text.casefold())) for text in (reference, answer))
    return "It gives another address than the reference." if expected and given and not expected & given else None


def _changed_setting(question: str, reference: str, answer: str) -> str | None:
    """Another name or value for a `name=value`, which the models would read as the same words."""
    expected, given = (set(_SETTING.findall(text.casefold())) for text in (reference, answer))
    for name, value in sorted(expected - given):
        for other, its_value in sorted(given - expected):
            if other == name or (its_value == value and set(other.split("_")) & set(name.split("_"))):
                return f"It gives {other}={its_value} where the reference has {name}={value}."
    return None


def _changed_name(question: str, reference: str, answer: str) -> str | None:
    """The same statement, but for another name in the same place."""
    missing, added = new_keys(reference, question) - keys(answer), new_keys(answer, question) - keys(reference)
    if len(keys(reference) & keys(answer)) < 2 or len(missing) > 2 or len(added) > 2:
        return None
    for wanted in missing & wording(reference).names:
        for rival in added & wording(answer).names:
            shortened = wanted.startswith(rival) or rival.startswith(wanted)
            if not shortened and _neighbours(wanted, reference) & _neighbours(rival, answer):
                return "It gives another name than the reference."
    return None


def _neighbours(name: str, text: str) -> set[tuple[str, str]]:
    pairs = pairwise(map(stem, words(text)))
    return {("", right) if left == name else (left, "") for left, right in pairs if name in (left, right)}


def _reversed(question: str, reference: str, answer: str) -> str | None:
    """The same sentence, but for a negation or one word turned into its opposite."""
    for expected in sentences(reference):
        for given in sentences(answer):
            first, second = _affirmed(expected), _affirmed(given)
            changed = [{one, other} for one, other in zip(first, second, strict=False) if one != other]
            if len(first) == len(second) > 1 and (not changed or (len(changed) == 1 and changed[0] in _OPPOSITES)):
                turns = len(changed) + len(NEGATION.findall(expected)) + len(NEGATION.findall(given))
                if turns % 2:
                    return "It says the opposite of the reference."
    return None


def _affirmed(sentence: str) -> list[str]:
    sentence = re.sub(r"(?i)\bcan(?:not|['’]t)", "can", re.sub(r"(?i)\bwon['’]t", "will", sentence))
    sentence = re.sub(r"(?i)n['’]t\b|\b(?:not|never)\b", "", sentence)
    return [stem(word) for word in words(sentence) if word not in ("do", "does", "did")]


def same_choice(question: str, reference: str, answer: str) -> bool | None:
    """For "Which is heavier, A or B?": whether both texts pick the same one. None where either pick is unclear."""
    offered = re.search(r"[,:] ([^,:?]+?),? or ([^,:?]+)\?\s*$", question)
    if not offered:
        return None
    left, right = keys(offered[1]), keys(offered[2])
    picks = [_pick(question, (left - right, right - left), text) for text in (reference, answer)]
    return None if None in picks else picks[0] == picks[1]


def _pick(question: str, options: tuple[frozenset[str], frozenset[str]], text: str) -> bool | None:
    """Whether the text picks the first option: the only one that it names, or names before its comparative."""
    asked, said = _COMPARATIVE.search(question), _COMPARATIVE.search(text)
    subject = text[: said.start()] if said else text
    first, second = (bool(option & keys(subject)) for option in options)
    if first == second or NEGATION.search(subject):
        return None
    if not said:
        return first if len(words(text)) <= 8 else None
    if asked and asked.group().lower() == said.group().lower():
        return first
    opposed = asked and {stem(asked.group().lower()), stem(said.group().lower())} in _OPPOSITES
    return not first if opposed else None
