"""Finding the files under the given paths, and giving each a unique name."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ragtrial.corpus.archives import unpack
from ragtrial.errors import InputError, Unreadable
from ragtrial.io import limits

_OUR_OUTPUT = (("manifest.json", "data/questions.parquet"), ("summary.json", "rows.jsonl"))
_OURS = "it is a test set or a run that ragtrial wrote."
_IGNORED_NAMES = {"__macosx", "__pycache__", "node_modules", "thumbs.db", "desktop.ini"}
_NOTION_ID = re.compile(r" [0-9a-f]{32}(?:_all)?$")  # Notion ends each file's name with one.


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str
    holds_many: bool = False  # True if it may hold documents whose ids don't name it.


@dataclass(frozen=True)
class File:
    path: Path
    depth: int  # How many trailing parts of the path make up the id.
    is_named: bool = False  # True if the user asked for this file or its format, not just for its folder.

    @property
    def name(self) -> str:
        return _last_parts(self.path, self.depth)


class Globs:
    """Case-insensitive patterns, as in .gitignore. A pattern may also start with the folder that the user gave."""

    def __init__(self, option: str, patterns: Sequence[str] | None) -> None:
        from pathspec import GitIgnoreSpec

        self.option = option
        self.patterns = [patterns] if isinstance(patterns, str) else list(patterns or [])
        self.unused = dict.fromkeys(self.patterns)
        self._specs = {}
        for pattern in self.patterns:
            no_glob = InputError(f"{option} '{pattern}' is no glob. Give one such as '*.pdf' or 'drafts/**'.")
            if pattern.startswith("!") or not pattern.strip():
                raise no_glob
            try:
                self._specs[pattern] = GitIgnoreSpec.from_lines([_folded(pattern).replace("#", "\\#")])
            except (ValueError, re.error) as error:
                raise no_glob from error

    def match(self, root: Path, path: Path, is_folder: bool = False) -> bool:
        own = path.name if path == root else path.relative_to(root).as_posix()
        found = False
        for pattern, spec in self._specs.items():
            names = [own, path.as_posix()] if _folded(pattern).startswith(f"{_folded(root.as_posix())}/") else [own]
            if path == root and "/" in pattern.rstrip("/"):
                names.append(path.as_posix())
            if any(spec.match_file(_folded(name) + "/" * is_folder) for name in names):
                self.unused.pop(pattern, None)
                found = True
        return found


class Finder:
    """Walks folders, and passes over hidden files, excluded files and ragtrial's own output."""

    def __init__(self, include: Sequence[str] | None, exclude: Sequence[str] | None, without: Path | None) -> None:
        self._include, self._exclude = Globs("--include", include), Globs("--exclude", exclude)
        self._seen = {os.path.realpath(without)} if without else set()
        self.skipped: list[Skipped] = []
        self.unpacked: dict[Path, bytes] = {}  # The members of zips, each under a path inside its zip.

    def files(self, roots: Sequence[Path]) -> list[File]:
        """List each file once, in sorted order within each root."""
        given = set(roots)
        found = {path: root for root in roots for path in self._walk(root, root)}
        return [
            File(path, max(1, len(path.relative_to(root).parts)), path in given or self._is_named(path))
            for path, root in found.items()
            if not _is_notion_view(path, found)
        ]

    def _is_named(self, path: Path) -> bool:
        by_glob = any(pattern.lower().endswith(path.suffix.lower()) for pattern in self._include.patterns)
        return by_glob or bool(_NOTION_ID.search(path.stem))

    def excludes(self, doc_id: str) -> bool:
        return self._exclude.match(Path(), Path(doc_id.lstrip("/")), doc_id.endswith("/"))

    def admits(self, doc_id: str) -> bool:
        """Whether the globs let in a document that is not a file, going by its id."""
        root, path = Path(), Path(doc_id.lstrip("/"))
        is_included = not self._include.patterns or self._include.match(root, path)
        return not self.excludes(doc_id) and is_included

    def unused_globs(self) -> list[str]:
        """A warning for each pattern that matched nothing."""
        both = (self._include, self._exclude)
        return [f"{globs.option} '{pattern}' matches no file." for globs in both for pattern in globs.unused]

    def _walk(self, root: Path, path: Path) -> Iterator[Path]:
        is_folder = os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises without permission)
        is_zip = path.suffix.lower() == ".zip" and os.path.isfile(path)  # noqa: PTH113
        is_included = (
            is_folder or (is_zip and path == root) or not self._include.patterns or self._include.match(root, path)
        )
        is_excluded = not (is_folder and path == root) and self._exclude.match(root, path, is_folder)
        if is_excluded or not is_included:
            return
        real = os.path.realpath(path)
        if real in self._seen:  # given twice, or reached again through a link
            return
        self._seen.add(real)
        if not is_folder:
            yield from self._members(root, path) if is_zip else [path]
            return
        for child in self._children(root, path):
            if not _is_ignored(child.name):
                yield from self._walk(root, child)

    def _members(self, root: Path, archive: Path) -> Iterator[Path]:
        """Walk a zip as a folder. One that --include picked out of a folder is read whole."""
        try:
            members = unpack(archive)
        except (Unreadable, limits.OverLimit) as problem:
            self.skipped.append(Skipped(archive, str(problem), holds_many=archive == root))
            return
        ours = {
            path.parent
            for path in members
            for first, second in _OUR_OUTPUT
            if path.name == first and path.parent / second in members
        }
        self.skipped += [Skipped(folder, _OURS) for folder in sorted(ours)]
        for path, data in members.items():
            is_included = archive != root or not self._include.patterns or self._include.match(root, path)
            is_left_out = any(map(_is_ignored, path.relative_to(archive).parts)) or not ours.isdisjoint(path.parents)
            if is_included and not is_left_out and not self._exclude.match(root, path):
                self.unpacked[path] = data
                yield path

    def _children(self, root: Path, folder: Path) -> list[Path]:
        try:
            if len(folder.parts) - len(root.parts) > limits.NESTING:
                self.skipped.append(Skipped(folder, str(limits.too_deep())))
            elif any(all((folder / name).is_file() for name in names) for names in _OUR_OUTPUT):
                self.skipped.append(Skipped(folder, _OURS))
            else:  # Links go last, so that a linked file is found under its real name first.
                return sorted(folder.iterdir(), key=lambda child: (child.is_symlink(), child.name))
        except OSError as error:
            self.skipped.append(Skipped(folder, f"it can't be opened ({error.strerror}). Check its permissions."))
        return []


def _is_notion_view(path: Path, found: Collection[Path]) -> bool:
    """Notion exports a database twice: as its current view, and whole in a file whose name ends in _all."""
    return path.suffix == ".csv" and bool(_NOTION_ID.search(path.stem)) and path.with_stem(f"{path.stem}_all") in found


def title_from_name(name: str) -> str:
    return _NOTION_ID.sub("", Path(name).stem)


def _is_ignored(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _IGNORED_NAMES


def distinct_names(files: Sequence[File]) -> list[str]:
    """Name each file. Names that collide get parent folders added, so the order of the paths doesn't matter."""
    names = [file.name for file in files]
    while True:
        counts = Counter(names)
        longer = [
            _last_parts(file.path, name.count("/") + 2) if counts[name] > 1 else name
            for name, file in zip(names, files, strict=True)
        ]
        if longer == names:
            return numbered(names)  # The remaining duplicates differ only in drive or Unicode form.
        names = longer


def numbered(names: Sequence[str]) -> list[str]:
    """Make names unique: the second use of a name ends in ~2, and so on."""
    taken, met, result = set(names), Counter[str](), []
    for name in names:
        met[name] += 1
        while met[name] > 1 and f"{name}~{met[name]}" in taken:
            met[name] += 1
        result.append(f"{name}~{met[name]}" if met[name] > 1 else name)
    return result


def _last_parts(path: Path, depth: int) -> str:
    parts = Path(os.path.abspath(path)).parts[1:]  # noqa: PTH100  (Path.resolve would follow links)
    name = os.fsencode("/".join(parts[-depth:])).decode("utf-8", "backslashreplace")
    return unicodedata.normalize("NFC", name)  # macOS decomposes accents, and ids must match across machines.


def _folded(name: str) -> str:
    """A path or pattern in the form used for matching: lower case, NFC and forward slashes."""
    return unicodedata.normalize("NFC", name.replace(os.sep, "/")).lower().removeprefix("./")
