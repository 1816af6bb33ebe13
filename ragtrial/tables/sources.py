"""Records from a table file or a Hub dataset, each with its place for messages."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ragtrial.corpus.content import Unreadable
from ragtrial.corpus.plain import decode, unix_lines
from ragtrial.corpus.reading import user_path
from ragtrial.errors import InputError
from ragtrial.tables.columns import field_of
from ragtrial.tables.delimited import read_delimited
from ragtrial.tables.sets import read_parquet

Placed = tuple[str, dict[str, Any]]

_FORMATS = "JSONL, JSON, CSV, TSV or Parquet"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_HUB_SOURCE = re.compile(r"hf:([\w.-]+/[\w.-]+)(?:@(\S+))?")


def read_records(source: str | Path) -> list[Placed]:
    """The records of a JSONL, JSON, CSV, TSV or Parquet file, or of `hf:org/name[@revision]`. There is at least one."""
    records = _from_hub(str(source)) if str(source).startswith("hf:") else _from_file(user_path(source))
    if not records:
        raise InputError(f"{source} has no rows. Check that it is the right one, and was saved in full.")
    return records


def _from_file(path: Path) -> list[Placed]:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a {_FORMATS} file.")
        data = path.read_bytes()
        if suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
            return _numbered(read_parquet(path), f"{path.name} row")
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
            raise InputError(f"{path} is a workbook or an archive. Save it as CSV UTF-8, or unpack it.")
        text = unix_lines(decode(data)[0])
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"Can't read {path}: {error}. Export it again.") from error
    except Unreadable as error:
        raise InputError(f"Can't read {path}: {error}") from error
    if suffix in _JSON_SUFFIXES or re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        return _from_json(text, path.name)
    if suffix not in (".csv", ".tsv", ".tab", ".txt", ""):
        raise InputError(f"Can't read {path}: {suffix} files are not read as rows. Give a {_FORMATS} file.")
    return read_delimited(text, path.name, "\t" if suffix in (".tsv", ".tab") else ",")


def _from_json(text: str, name: str) -> list[Placed]:
    """Values one after another, so a file is read by what it holds: JSON lines, indented objects or one array."""
    values = list(_json_values(text, name))
    if len(values) == 1 and (items := _items_of(values[0][1])) is not None:
        return _numbered(items, f"{name} item")
    return [_placed(f"{name} line {line}", value) for line, value in values]


def _json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    visible = re.compile(r"[^\s\ufeff]")  # files joined end to end may each bring a byte order mark
    line, start, end = 1, 0, 0
    while found := visible.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line that was cut short is only noticed on the next one.
            cut_short = error.colno == 1 and text[error.pos : error.pos + 1] in ("{", "") and text[start] == "{"
            where = f"line {line}" if cut_short else f"line {error.lineno}, column {error.colno}"
            problem = "it ends too early" if cut_short else error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(f"{name} {where} is not valid JSON ({problem}). Correct or remove it.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} line {line} can't be read: {error}. Correct or remove it.") from error
        yield line, value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record and record[key] != value:
            raise ValueError(f"the key '{key}' has two values")
        record[key] = value
    return record


def _items_of(value: Any) -> list[Any] | None:
    """The rows of an array, or of a wrapper such as {"results": [...]}. None for a lone row."""
    if isinstance(value, dict) and not any(field_of(key) in ("input", "output", "contexts") for key in value):
        lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
        return lists[0] if len(lists) == 1 else None
    return value if isinstance(value, list) else None


def _numbered(items: Iterable[Any], prefix: str) -> list[Placed]:
    return [_placed(f"{prefix} {number}", item) for number, item in enumerate(items, 1)]


def _placed(place: str, item: Any) -> Placed:
    if not isinstance(item, dict):
        raise InputError(f'{place} is not an object. Write each row as {{"input": "...", "output": "..."}}.')
    return place, item


def _from_hub(source: str) -> list[Placed]:
    named = _HUB_SOURCE.fullmatch(source)
    if not named:
        raise InputError(f"'{source}' names no dataset. Write it as hf:org/name or hf:org/name@revision.")
    try:
        with _quiet_datasets() as datasets:
            splits = datasets.load_dataset(named[1], revision=named[2])
    except Exception as error:  # the network, the Hub and each file format raise their own kinds
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(
            f"Can't load {source}: {reason}. Check the name and your connection; a private dataset needs HF_TOKEN."
        ) from error
    if "test" not in splits and len(splits) != 1:
        raise InputError(
            f"{source} has the splits {', '.join(splits)}, and none named test. Save one to a file, and give that."
        )
    return _numbered(splits["test" if "test" in splits else next(iter(splits))].to_list(), f"{source} row")


@contextmanager
def _quiet_datasets() -> Iterator[Any]:
    """`datasets` with no progress bars, and without the request by which it counts downloads."""
    import datasets

    counted, bars_shown = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS, not datasets.are_progress_bars_disabled()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    if bars_shown:
        datasets.disable_progress_bars()
    try:
        yield datasets
    finally:
        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = counted
        if bars_shown:
            datasets.enable_progress_bars()
