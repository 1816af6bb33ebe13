"""The public `export` function. It takes a set or a run, so it stands above both `synth` and `evaluate`."""

from os import PathLike, fspath
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.evaluate.run.store import JOURNAL, Run, is_run, read_run
from ragtrial.io.files import user_path
from ragtrial.io.outputs import Output, check_outputs
from ragtrial.synth.export.formats import Export, export_set
from ragtrial.tables.sheets import columns_of, write_sheet


def export(test_set: str | PathLike[str] | Run, to: str, out: str | Path, *, overwrite: bool = False) -> Export:
    """Write a set in another format, or a run as a sheet.

    Args:
        test_set: A set's folder or `hf:org/name[@revision]`; or a run, or its folder.
        to: One of jsonl, csv, xlsx, ragas, deepeval, promptfoo, beir, trec and poisoned-corpus. For a run, csv or xlsx.
        out: The file to write, or the folder for beir, trec and poisoned-corpus.
        overwrite: Replace an earlier export at `out`.
    """
    if not isinstance(test_set, Run):
        if not (is_run(folder := user_path(fspath(test_set))) or (folder / JOURNAL).is_file()):
            return export_set(test_set, to, out, overwrite=overwrite)
        test_set = read_run(folder)
    return _export_run(test_set, to.strip().lower(), user_path(out), overwrite)


def _export_run(run: Run, to: str, path: Path, overwrite: bool) -> Export:
    if to not in ("csv", "xlsx"):
        raise InputError(f"A run is exported as csv or xlsx, not as '{to}'. Its rows.jsonl is JSONL already.")
    if path.suffix.lower() != f".{to}":
        raise InputError(f"{path} is named as another kind of file. For {to}, end it with .{to}.")
    columns = run.to_columns()

    def is_ours(earlier: Path) -> bool:
        """A column that this run lacks may hold someone's notes, so such a sheet is not replaced."""
        found = columns_of(earlier)
        return "cause" in found and all(name in columns or name.endswith(("_label", "_reason")) for name in found)

    check_outputs(Output(path, "an export of this run", is_ours), overwrite=overwrite)
    write_sheet(
        path, list(columns), (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    )
    return Export(path, [path], len(run.rows), [])
