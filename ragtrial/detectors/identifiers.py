"""Finding emails, phone numbers and other personal identifiers.

Regexes find candidates, and libraries validate them.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator

import phonenumbers
from stdnum import iban, luhn
from stdnum.us import ssn

from ragtrial.text.words import Span

# Not \w, so that an address or number is still found between Chinese characters.
_ALNUM = "0-9A-Za-z\u00c0-\u024f"
_STARTS = rf"(?<![{_ALNUM}_])(?<![{_ALNUM}]-)(?<!\d[.,/])"
_ENDS = rf"(?![{_ALNUM}_%]|-[{_ALNUM}]|[.,/:]\d)"

_EMAIL = re.compile(
    rf"(?<![{_ALNUM}])[{_ALNUM}][{_ALNUM}._%+'-]{{0,63}}@(?:[{_ALNUM}][{_ALNUM}-]{{0,62}}\.){{1,8}}[A-Za-z]{{2,24}}"
    rf"(?![{_ALNUM}])"
)
_NOT_A_MAILBOX = re.compile(r"git@.*|.*\.(?:png|jpe?g|gif|svg|webp|js|css|json|service)", re.IGNORECASE)
_URL_USER = re.compile(r"://[^/\s]*$")

_IBAN = re.compile(rf"(?<![{_ALNUM}])(?=([A-Za-z]{{2}}\d\d(?:[ -]?[0-9A-Za-z]){{11,30}}))")

_CARD = re.compile(rf"{_STARTS}(?<!\+)(?=(\d{{12,19}}|\d{{4}}([ .-])\d{{4,6}}(?:\2\d{{1,5}}){{1,3}}))")
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}|220\d{13,16}"  # Mastercard, Mir
    r"|3[47]\d{13}|3[0689]\d{12,17}"  # American Express, Diners Club
    r"|35\d{14,17}|(?:2131|1800)\d{11}"  # JCB
    r"|(?:5[06-8]|6\d)\d{10,17}"  # Maestro, Discover, UnionPay
)
_CARD_WORD = re.compile(r"\b(?:cards?|cc|visa|mastercard|amex|\w*karte|carte|tarjeta)\b|卡号", re.IGNORECASE)

_SSN = re.compile(rf"{_STARTS}\d{{3}}([ .-]?)\d\d\1\d{{4}}{_ENDS}")
_SSN_WORD = re.compile(r"\bssn\b|\bss ?#|\bsocial\b", re.IGNORECASE)

_IPV4 = re.compile(rf"(?<![{_ALNUM}_])(?<![{_ALNUM}]\.)\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?![{_ALNUM}_]|\.\d)")
_IPV6 = re.compile(rf"(?<![{_ALNUM}_])(?:[0-9A-Fa-f]{{1,4}}::?){{1,7}}[0-9A-Fa-f]{{1,4}}(?![{_ALNUM}_]|[.:]\d)")
_VERSION_BEFORE = re.compile(
    r"(?:\b(?:v|ver|versions?|release|build|firmware|patch|section|clause|chapter|paragraph|oid)\b\W{0,3}(?:is |to )?"
    r"|\b(?:up|down)(?:grad|dat)\w+ (?:from [\d.]+ )?(?:to|from) |§ ?|[=<>~]=)$",
    re.IGNORECASE,
)

_PHONE = re.compile(
    rf"{_STARTS}(?<![$€£¥#+=])(?P<number>(?:\(?\+)?\(?\d(?:(?:[ .-]|[ .-]?\(|\)[ .-]?| ?/ ?)?\d){{6,16}})"
    rf"(?: ?(?:x|ext\.?|extension) ?\d{{1,6}})?{_ENDS}"
)
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\(\d{3}\)[ -]?\d{3}[ .-]|\d{3}([.-])\d{3}\1)\d{4}")
_WITH_AREA_CODE = re.compile(r"0\d{1,4}[ ./-]|\(\d{2,5}\)")
_GROUPED = re.compile(r"\d{2,4}(?:-\d{2,4}){2,4}|[2-9]\d\d \d{3} \d{4}|[1-9]\d(?:\d \d\d| \d{3})(?: \d\d){2}")
_PHONE_WORD = re.compile(
    r"\b(?:(?:tele|cell)?phoned?|tel|call(?:ed|ing)?|dial|ring|fax|mobile?|cell|landline|(?:hot|help)line|whatsapp|sms"
    r"|voicemail|messages?|(?:office|desk|home|work|direct|contact|ph|[tm])(?=:)|reached|contacted"
    r"|answer(?:s|ing) (?:at|on)|mob|texted|(?:a text|texts) to|get hold of|reachable|switchboard"
    r"|(?:reach|contact) (?:\w+ ){1,3}(?:at|on)(?= $)"
    r"|(?:text|reach|contact) (?:me|us|him|her|them)|(?:my|his|her|their|contact|home|office|work) number"
    r"|telefon\w*|handy\w*|rufnummer|anrufen|t[eé]l[eé](?:phone|fono)|appelez|m[oó]vil|llam[ae]\w*)\b|电话|手机|致电",
    re.IGNORECASE,
)
_EMAIL_BEFORE = re.compile(r"@[\w.-]+ ?[,|·] ?$")
_EMAIL_AFTER = re.compile(r" ?[,|·] ?[\w.+-]+@")
_DATE_OR_QUANTITY = re.compile(
    r"(?:(?:19|20)\d\d([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2(?:19|20)?\d\d)(?:\D.*)?"
    r"|(?:19|20)\d\d(?: ?[/ -] ?(?:19|20)\d\d)+|\d+\.\d+|[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000|\d*00 ?- ?\d*00"
)
_UNIT_AFTER = re.compile(r" ?(?:[$€£¥]|(?:usd|eur|euros?|dollars|bytes|times|calls|minutes|seconds|users)\b)", re.I)
# Numbering plans to try for a number that is written without its country.
_REGIONS = ("US", "GB", "DE", "FR", "ES", "IT", "NL", "CH", "SE", "PL", "AU", "IN", "CN", "JP", "BR")

_OTHER_NUMBER_BEFORE = re.compile(
    r"\b(?:order|invoice|ticket|case|tracking|reference|ref|serial|sku|part|model|item|product|isbn|imei|ean|upc"
    r"|transaction|confirmation|booking|policy|version|build|error|code|id|licen[cs]e|passport|zip|timestamp)"
    r"(?:\W{1,3}(?:number|no|nr|id|is|was))*\W{0,4}$",
    re.IGNORECASE,
)
_CONTEXT_CHARACTERS = 50  # characters on each side of a number that are searched for a word such as "phone"


def _before(text: str, start: int) -> str:
    return text[max(0, start - _CONTEXT_CHARACTERS) : start]


def _emails(text: str) -> Iterator[Span]:
    for match in _EMAIL.finditer(text):
        if not _NOT_A_MAILBOX.fullmatch(match.group()) and not _URL_USER.search(_before(text, match.start())):
            yield match.span()


def _longest_valid_prefix(text: str, span: Span, valid: Callable[[str], bool]) -> Iterator[Span]:
    """Yield the longest valid prefix that ends with a group of digits. A regex can't tell where the number ends."""
    start, limit = span
    for end in range(limit, start + 11, -1):
        ends_group = text[end - 1].isalnum() and not re.match(f"[{_ALNUM}]", text[end : end + 1])
        if ends_group and valid(re.sub(r"\W", "", text[start:end])):
            yield start, end
            return


def _ibans(text: str) -> Iterator[Span]:
    for match in _IBAN.finditer(text):
        yield from _longest_valid_prefix(
            text, match.span(1), lambda number: bool(iban.is_valid(number, check_country=False))
        )


def _cards(text: str) -> Iterator[Span]:
    for match in _CARD.finditer(text):
        before = _before(text, match.start())
        if not _OTHER_NUMBER_BEFORE.search(before):
            yield from _longest_valid_prefix(
                text, match.span(1), _passes_luhn if _CARD_WORD.search(before) else _is_issued
            )


def _passes_luhn(number: str) -> bool:
    return 12 <= len(number) <= 19 and len(set(number)) > 1 and bool(luhn.is_valid(number))


def _is_issued(number: str) -> bool:
    """Whether the number has a card network's prefix and length, and a valid checksum."""
    return bool(_ISSUED.fullmatch(number)) and _passes_luhn(number)


def _ssns(text: str) -> Iterator[Span]:
    for match in _SSN.finditer(text):
        before = _before(text, match.start())
        meant = _SSN_WORD.search(before) or (match.group(1) == "-" and not _OTHER_NUMBER_BEFORE.search(before))
        if meant and ssn.is_valid(re.sub(r"\D", "", match.group())):
            yield match.span()


def _ips(text: str) -> Iterator[Span]:
    for match in (*_IPV4.finditer(text), *_IPV6.finditer(text)):
        try:
            address = ipaddress.ip_address(match.group())
        except ValueError:
            continue
        not_personal = address.is_loopback or address.is_unspecified or match.group().startswith("255.")
        # "Add::face" and the slice "1::2" parse as addresses too.
        too_plain = address.version == 6 and not re.match(r"(?=.*\d)\w{3}|(?:\w+:+){4}", match.group())
        if not (not_personal or too_plain or _VERSION_BEFORE.search(_before(text, match.start()))):
            yield match.span()


def _phones(text: str) -> Iterator[Span]:
    position = 0
    while match := _PHONE.search(text, position):
        start, end = match.start(), _end_of_phone(match)
        number = text[start : min(end, match.end("number"))]
        if _is_phone(number, _before(text, start), text[end : end + _CONTEXT_CHARACTERS]):
            yield start + (number.startswith("(") and ")" not in number), end
        position = end


def _end_of_phone(match: re.Match[str]) -> int:
    """Where the phone number ends. The match may include the next number, as in "415-555-0132 24 hours a day"."""
    number = match["number"]
    if number.startswith("+") and _is_valid_phone(number):
        return match.end()
    for space in reversed([index for index, character in enumerate(number) if character == " "]):
        if _NORTH_AMERICAN.fullmatch(number[:space]) or (number.startswith("+") and _is_valid_phone(number[:space])):
            return match.start() + space
    return match.end()


def _is_valid_phone(number: str) -> bool:
    return any(map(phonenumbers.is_valid_number, _parses(number)))


def _is_phone(number: str, before: str, after: str) -> bool:
    if _UNIT_AFTER.match(after) or _DATE_OR_QUANTITY.fullmatch(number) or _IPV4.fullmatch(number):
        return False
    if "+" in number:
        return any(map(phonenumbers.is_possible_number, _parses(number)))
    if _OTHER_NUMBER_BEFORE.search(before):
        return False
    if _NORTH_AMERICAN.fullmatch(number) or _NORTH_AMERICAN.fullmatch(number.removeprefix("(")):
        return True
    # Most runs of digits are a phone number somewhere, so one in another form needs a word or a prefix that says so.
    if _PHONE_WORD.search(before) or _PHONE_WORD.search(after[:12]):
        return any(map(phonenumbers.is_possible_number, _parses(number)))
    digits = sum(map(str.isdigit, number))
    if digits > 13 or re.fullmatch(r"\d{3}-\d\d-\d{4}", number):
        return False
    if _in_a_signature(number, before, after) or (digits >= 8 and _WITH_AREA_CODE.match(number)):
        return any(map(phonenumbers.is_possible_number, _parses(number)))
    return digits >= 8 and bool(_GROUPED.fullmatch(number)) and _is_valid_phone(number)


def _in_a_signature(number: str, before: str, after: str) -> bool:
    """Whether a grouped number has a line to itself, or is listed beside an email address."""
    if number.isdigit() or re.fullmatch(r"\d(?:[ .]\d{3}){2}", number):
        return False
    on_its_own_line = before.rstrip(" ").endswith("\n") and after.lstrip(" \r")[:1] in ("", "\n")
    return on_its_own_line or bool(_EMAIL_BEFORE.search(before) or _EMAIL_AFTER.match(after))


def _parses(number: str) -> Iterator[phonenumbers.PhoneNumber]:
    """The number as parsed under each region's numbering plan."""
    for region in _REGIONS:
        try:
            yield phonenumbers.parse(number, region)
        except phonenumbers.NumberParseException:
            continue


# Where two finders overlap, the one listed first wins, as its test is stricter.
FINDERS: dict[str, Callable[[str], Iterator[Span]]] = {
    "email": _emails,
    "iban": _ibans,
    "card": _cards,
    "ssn": _ssns,
    "ip": _ips,
    "phone": _phones,
}
