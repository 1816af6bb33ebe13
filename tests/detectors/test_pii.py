"""Finding personal data. Every value here is made up, or a number that its issuer publishes for testing."""

import time
from pathlib import Path

import pytest

from ragtrial.detectors.pii import Finding, find_pii
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls, Failure


def found(text: str, *allow: str) -> list[tuple[str, str]]:
    [findings] = find_pii([text], Calls(), names=False, allow=allow)
    assert not isinstance(findings, Failure)
    assert all(text[finding.start : finding.end] == finding.text for finding in findings)
    return [(finding.kind, finding.text) for finding in findings]


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("email", "ana.o'neil+hr@mail.example.co.uk", "Write to '{}'."),
        ("email", "jürgen@example.de", "[mail](mailto:{})"),
        ("email", "li@example.cn", "请联系{}获取帮助"),
        ("phone", "(415) 555-0132", "She is on {}."),
        ("phone", "415-555-0132", "Try {} 24 hours a day."),
        ("phone", "415-555-0132", "Ask Dana ({})."),
        ("phone", "415\u2011555\u20110132", "Try {}."),
        ("phone", "1-800-555-0199 ext. 12", "It is {}, on weekdays."),
        ("phone", "415.555.0132x204", "Desk: {}"),
        ("phone", "+44 20 7946 0958", "London: {}"),
        ("phone", "+44 20 7946 0958", "Use {} 24 hours a day."),
        ("phone", "+49 (0)30 901820", "Berlin: {}"),
        ("phone", "+14155550132", "Use {}."),
        ("phone", "020 7946 0958", "The London desk is on {}."),
        ("phone", "01 99 00 12 34", "Paris : {}"),
        ("phone", "4155550132", "Call her on {}."),
        ("phone", "555-0132", "My number is {}"),
        ("phone", "612 34 56 78", "She is on {} until noon."),
        ("phone", "5312 3456", "Reach the front desk at {}."),
        ("phone", "5312 3456", "Dana Ruiz\n{}\n"),
        ("phone", "521 2345", "Dana Ruiz\n{}\n"),
        ("phone", "13800138000", "电话{}。"),
        ("card", "4111 1111 1111 1111", "We charged {} 12 times."),
        ("card", "5555-5555-5555-4444", "Use {}."),
        ("card", "3782 822463 10005", "Amex {}"),
        ("card", "6011111111111117", "It was {}, expiring 04/29."),
        ("iban", "DE89 3704 0044 0532 0130 00", "Pay {} by Friday."),
        ("iban", "gb82west12345698765432", "iban {}"),
        ("ssn", "536-90-4399", "It is {}."),
        ("ssn", "536904399", "Her social security number is {}."),
        ("ip", "203.0.113.42", "The login came from {}."),
        ("ip", "192.168.10.7", "Open http://{}:8080/admin"),
        ("ip", "2001:db8::8a2e:370:7334", "From {}."),
    ],
)
def test_finds_the_kind_and_the_exact_span(kind: str, value: str, text: str) -> None:
    assert found(text.format(value)) == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Your order number is 415-555-0132, and the invoice is #4155550132.",
        "Tracking number 4111111111111111 shipped.",
        "The card 4111 1111 1111 1112 fails its checksum, as DE89 3704 0044 0532 0130 01 does.",
        "Call us between 2024-01-15 and 15.02.2024, or on 03/04/2025 10:30.",
        "Each call costs $1234567.89, or 1 250 000 in all, for 2019-2024.",
        "Upgrade to 10.2.1.4, since version 9.0.0.1 and v1.2.3.4 are old. See section 4.1.2.3.",
        "Bind to 127.0.0.1 or 0.0.0.0 with the mask 255.255.255.0; 999.1.1.1 is no address.",
        "ISBN 978-0-306-40615-7, part 536-90-4399, and 000-12-3456.",
        "Clone git@example.com:team/app.git, install react@18.2.0, and load logo@2x.png.",
        "The job 550e8400-e29b-41d4-a716-446655440000 ended at 12:30:45, or 1700000000000.",
        "Use std::bad_cast, items[1::2] and the adapter 00:1A:2B:3C:4D:5E.",
        "Pi is 3.141592653589793, revenue rose +1234567.50, and the population is 8336817.",
        "The draw was 12 19 23 31 44, and the total came to\n2 345 678\n",
        "",
    ],
)
def test_other_numbers_are_not_personal(text: str) -> None:
    assert found(text) == []


def test_findings_come_in_order() -> None:
    text = "415-555-0132 / 415-555-0133, +44 20 7946 0958 +44 20 7946 0959, a@example.com"
    assert [kind for kind, _ in found(text)] == ["phone"] * 4 + ["email"]


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("HELP@example.com", ["phone", "card"]),
        ("*@example.com", ["phone", "card"]),
        ("*@example.org", ["email", "phone", "card"]),
        ("+1 415 555 0132", ["email", "card"]),
        ("4155550132", ["email", "card"]),
        ("555-0132", ["email", "phone", "card"]),
        ("4111-1111-1111-1111", ["email", "phone"]),
        ("phone", ["email", "card"]),
    ],
)
def test_allow_list(entry: str, left: list[str]) -> None:
    assert [kind for kind, _ in found("help@Example.com, (415) 555-0132, 4111 1111 1111 1111", entry)] == left


def test_long_repetitive_text_is_quick() -> None:
    started = time.process_time()
    for piece in ("a", "a.", "1", "1 ", "1-", "a@", "1:", "("):
        found(piece * 20_000)
    assert time.process_time() - started < 5


def test_a_dry_run_finds_no_names_but_fails(tmp_path: Path) -> None:
    calls = Calls(cache=Cache(tmp_path), dry_run=True)
    assert find_pii(["Ask Maria Lopez."], calls, names=True) == [Failure("dry run")]


@pytest.mark.slow
def test_names_are_found_past_the_first_window(tmp_path: Path) -> None:
    filler = "The depot in Rotterdam closes at noon. " * 70
    texts = [filler + "Ask Maria Gonzalez-Okafor.", "I met John. Mary left.", "Refunds take five days."]
    start = len(filler) + 4
    assert find_pii(texts, Calls(cache=Cache(tmp_path)), names=True, allow=["mary"]) == [
        [Finding("name", start, start + 21, "Maria Gonzalez-Okafor")],
        [Finding("name", 6, 10, "John")],
        [],
    ]
