"""Reading the records of a table file, each with its place in the file for error messages."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ragtrial.errors import InputError, Unreadable
from ragtrial.io import limits
from ragtrial.io.files import user_path
from ragtrial.io.text import Opener, TextFile, read_whole
from ragtrial.tables.columns import field_of
from ragtrial.tables.formats.delimited import read_delimited
from ragtrial.tables.formats.grid import Naming, Placed
from ragtrial.tables.formats.json_file import numbered_records, read_json
from ragtrial.tables.formats.workbook import read_workbook, workbook_records
from ragtrial.tables.problems import Faults

Source = Callable[[Faults], Iterator[Placed]]  # Each call reads from the start. Faulty rows go to `Faults`.

_FORMATS = "JSONL, JSON, CSV, TSV, xlsx or Parquet"
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_PARQUET_BATCH = 256  # rows


def read_records(path: str | Path) -> list[Placed]:
    """The records of a table file, under its own column names. There is at least one."""
    faults = Faults()
    records = list(file_source(path)(faults))
    faults.raise_any()
    if not records:
        raise no_rows(path)
    return records


def no_rows(name: object) -> InputError:
    return InputError(f"{name} has no rows. Check that it is the right one, and was saved in full.")


def file_source(given: str | Path, naming: Naming = field_of) -> Source:
    """Open a table file, recognising its format by content first and suffix second. `naming` finds the header."""
    path = user_path(given)
    with _explained(path):
        read = _source(path, naming)

    def explained(faults: Faults) -> Iterator[Placed]:
        with _explained(path):
            yield from read(faults)

    return explained


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn a failure to read the file into an InputError that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}. Check the path.") from error
    except (Unreadable, limits.OverLimit) as error:
        raise InputError(f"Can't read {path}: {error}") from error


def _source(path: Path, naming: Naming) -> Source:
    if path.is_dir():
        raise InputError(f"{path} is a folder, and not a test set. Give a {_FORMATS} file.")
    limits.check_size(path.stat().st_size, limits.TABLE_BYTES)
    opener: Opener = partial(_opened, path)
    if not path.is_file():  # a pipe can be read only once
        opener = partial(io.BytesIO, read_whole(opener))
    with opener() as file:
        start = file.read(8)
    suffix = path.suffix.lower()
    if suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        return lambda faults: numbered_records(_parquet_rows(opener), f"{path.name} row", faults)
    if start.startswith(b"PK\x03\x04"):
        name, grid = read_workbook(read_whole(opener), path.name, naming)
        return partial(workbook_records, grid, name, naming)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it is an old xls workbook, or has a password. Save it as xlsx with no password, or as CSV.")
    if start.startswith(b"\x1f\x8b"):
        raise Unreadable("it is packed with gzip. Unpack it.")
    text = TextFile(opener)
    if suffix in _JSON_SUFFIXES or re.match(r'\s*(?:\[\s*)?\{\s*"', text.head):
        read = partial(read_json, text, path.name, naming)
    elif suffix in (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls", ""):
        read = partial(read_delimited, text, path.name, "\t" if suffix in (".tsv", ".tab") else ",", naming)
    else:
        raise Unreadable(f"{suffix} files are not read as rows. Give a {_FORMATS} file.")

    def with_warnings(faults: Faults) -> Iterator[Placed]:
        for warning in text.warnings:
            faults.note(path.name, warning)
        return read(faults)

    return with_warnings


def _opened(path: Path) -> BinaryIO:
    return path.open("rb")


def _parquet_rows(opener: Opener) -> Iterator[dict[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    with opener() as file:
        try:
            table = pyarrow.parquet.ParquetFile(
                file, page_checksum_verification=True, buffer_size=limits.MB, pre_buffer=False
            )
            size = 0
            for batch in table.iter_batches(_PARQUET_BATCH, use_threads=False):
                size += batch.nbytes
                limits.check_size(size, limits.TABLE_BYTES)  # the limit also applies after decompression
                yield from batch.to_pylist(maps_as_pydicts="lossy")
        except (OSError, pyarrow.ArrowException, ValueError, OverflowError) as error:
            raise Unreadable("it is damaged or not a Parquet file. Export it again.") from error
