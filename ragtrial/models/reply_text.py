"""Finding the reply in what a model wrote, among reasoning, code fences and pleasantries."""

import json
import re
from collections.abc import Iterator
from typing import Any

_THINKING = re.compile(r"\s*<(think|thinking|thought|reasoning)>")
_OBJECT_START = re.compile(r'\{\s*["}]')


def without_thinking(text: str, is_json: bool) -> str:
    """Reasoning holds drafts, which must never be taken for the reply."""
    while opened := _THINKING.match(text):
        _, closed, text = text.partition(f"</{opened[1]}>")
        if not closed:
            raise ValueError("it ends while still reasoning")
    # Some chat templates open the block themselves. A reply may also quote the tag, but then within one line.
    if closed_alone := is_json and re.search(r"</think>(?=\s*\n|\s*```|\s*\{\s*\"|\s*$)", text):
        text = text[closed_alone.end() :]
    return text.strip()


def json_objects(text: str) -> Iterator[str]:
    """The whole, outermost objects. Raises ValueError for a broken one, which may be the reply that was meant."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)  # line breaks in strings do no harm
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
            yield json.dumps(value)
        except json.JSONDecodeError as error:
            raise ValueError(f"its JSON is broken or cut short ({error.msg}: character {error.pos})") from None
        except RecursionError:
            raise ValueError("its JSON is nested too deeply") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if any(value[key] != item for key, item in pairs if value[key] is not item):
        raise ValueError("it gives one key two values")
    return value
