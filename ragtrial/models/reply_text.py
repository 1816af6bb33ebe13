"""Finding the reply in what a model wrote, among reasoning, code fences and pleasantries."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_THINKING = re.compile(r"\s*<(think|thinking|thought|reasoning)>")
_OBJECT_START = re.compile(r'\{\s*["}]')
_OBJECT_OR_CLOSING = re.compile(f"{_OBJECT_START.pattern}|</think>")


def without_thinking(text: str, is_json: bool) -> str:
    """Remove a reasoning model's <think> block, whose drafts must never be taken for the reply."""
    while opened := _THINKING.match(text):
        _, closed, text = text.partition(f"</{opened[1]}>")
        if not closed:
            raise ValueError("it ends while still reasoning")
    return (text[_end_of_unopened_thinking(text) :] if is_json else text).strip()


def _end_of_unopened_thinking(text: str) -> int:
    """Where reasoning ends if the chat template opened the block, so that only </think> is in the text.

    A </think> quoted inside a JSON object does not count.
    """
    position = 0
    while "</think>" in text and (found := _OBJECT_OR_CLOSING.search(text, position)):
        if found[0] == "</think>":
            return found.end()
        position = found.end()
        with suppress(ValueError, RecursionError):
            position = json.JSONDecoder(strict=False).raw_decode(text, found.start())[1]
    return 0


def json_objects(text: str) -> Iterator[str]:
    """Yield each top-level JSON object. Raises ValueError for a broken one, as it may be the intended reply."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)  # line breaks in strings do no harm
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
            yield well_formed(json.dumps(value, ensure_ascii=False))
        except json.JSONDecodeError as error:
            raise ValueError(f"its JSON is broken or cut short ({error.msg}: character {error.pos})") from None
        except RecursionError:
            raise ValueError("its JSON is nested too deeply") from None


def well_formed(text: str) -> str:
    """Replace lone surrogates, which models sometimes write and UTF-8 can't encode."""
    return text.encode(errors="replace").decode()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if any(value[key] != item for key, item in pairs if value[key] is not item):
        raise ValueError("it gives one key two values")
    return value
