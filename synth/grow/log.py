"""Reading users' messages from a log, and masking the personal data in them. Nothing else in a log is read."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from ragtrial.detectors.sensitive import absent_from, masked, sensitive_in_each
from ragtrial.errors import InputError, Unreadable
from ragtrial.io.files import user_path
from ragtrial.io.limits import OverLimit
from ragtrial.io.text import TextFile
from ragtrial.models.calls import Calls
from ragtrial.records import Document
from ragtrial.tables.cells import Spoiled
from ragtrial.tables.column_map import ColumnMap, Pairs
from ragtrial.tables.columns import field_of, folded
from ragtrial.tables.load import Importable, source_of
from ragtrial.tables.problems import Faults
from ragtrial.traces.rows import is_trace_file, read_traces

Log = Importable | Sequence[str]

_COUNT = "times_asked"
# As chat APIs and help desks label the turns that are not the user's.
_BOT_ROLES = ("assistant", "ai", "model", "bot", "chatbot", "agent", "operator", "system", "developer", "tool")


def read_log(log: Log, mapping: Pairs, warnings: list[str]) -> Counter[str]:
    """Count each distinct message of a table, a trace file, a text file with one on each line, or a list."""
    path = user_path(fspath(log)) if isinstance(log, str | PathLike) else None
    if path and is_trace_file(path):
        if mapping:
            raise InputError(f"{path} holds traces, whose attributes have fixed names. Leave out --map.")
        rows, notes = read_traces(path)
        warnings += notes
        counted: Iterable[tuple[str, int]] = ((row.input, 1) for row in rows)
    elif path and path.suffix.lower() == ".txt" and not mapping:
        counted = ((line, 1) for line in _lines(path, warnings))
    else:
        is_list = isinstance(log, list | tuple)
        data: Any = [{"input": each} if isinstance(each, str) else each for each in log] if is_list else log  # type: ignore[union-attr]
        counted = _table_messages(data, ColumnMap(mapping, also=[_COUNT]), str(path or "The log"))
    messages: Counter[str] = Counter()
    for text, count in counted:
        if text.strip() and count:
            messages[text.strip()] += count
    if not messages:
        raise InputError(f"{path or 'The log'} holds no message. Check that it is the right one.")
    return messages


def _lines(path: Path, warnings: list[str]) -> list[str]:
    try:
        file = TextFile.at(path)
        warnings += [f"{path.name}: {warning}" for warning in file.warnings]
        return file.whole().split("\n")
    except (OSError, OverLimit, Unreadable) as error:
        raise InputError(f"Can't read {path}: {getattr(error, 'strerror', error)}") from error


def _table_messages(data: Importable, columns: ColumnMap, name: str) -> list[tuple[str, int]]:
    """Return each message of a table with its count. Blank messages, repeated ids and other columns are no error."""
    faults, messages, headers = Faults(), [], dict[str, Any]()
    for place, record in source_of(data, columns)(faults):
        headers |= dict.fromkeys(record)
        cells = {field_of(column) or folded(column): value for column, value in columns.apply(record).items()}
        if "input" not in cells:
            continue
        text, count = cells["input"], str(cells.get(folded(_COUNT), "")).strip()
        if isinstance(text, Spoiled):
            faults.add(place, f"the message {text.cause}")
        elif isinstance(text, list | Mapping):
            faults.add(
                place, "the message is a list or an object. Name the text in it, as in --map input=request.text."
            )
        elif not re.fullmatch(r"(?:\d{1,9}(?:\.0)?|None)?", count):
            faults.add(place, f"'{_COUNT}' is '{count}'. Give a whole number.")
        else:
            is_users = text is not None and str(cells.get("role")).lower() not in _BOT_ROLES
            messages.append((str(text) if is_users else "", int(float(count)) if count[:1].isdigit() else 1))
    faults.raise_any()
    columns.check_found(name, headers)
    if headers and not messages:
        raise InputError(
            f"{name} has no column of questions. It has {', '.join(headers)}. Name one with --map input=COLUMN."
        )
    return messages


def without_personal_data(
    messages: Counter[str], documents: Sequence[Document], allow: Sequence[str], calls: Calls, warnings: list[str]
) -> Counter[str]:
    """Mask personal data and secrets. A value that the documents have too, such as a help desk address, is kept."""
    is_private = absent_from([each.text for each in documents])
    found_in_each = sensitive_in_each(list(messages), allow, None if calls.dry_run else calls)
    safe, kinds = Counter[str](), Counter[str]()
    for text, findings in zip(messages, found_in_each, strict=True):
        private = [each for each in findings if is_private(each.text)]
        kinds.update(each.kind for each in private)
        safe[masked(text, private)] += messages[text]
    if kinds:
        found = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
        warnings.append(f"Masked in the log: {found}. To keep any, give --allow with a value, a pattern or a kind.")
    return safe
