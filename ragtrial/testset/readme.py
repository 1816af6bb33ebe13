"""Keeping the notes that people add to a set's README when ragtrial rewrites it.

A comment at the end of the README lists a digest of each generated line. Any other line is a note, and is written back
at the end of the section that it was in.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ragtrial.errors import InputError, Unreadable
from ragtrial.io.files import digest
from ragtrial.io.text import TextFile
from ragtrial.text.blocks import blocks, headings

_FRONT_MATTER = re.compile(r"(?s)\A\s*---[ \t]*\n(.*?)(?<=\n)---[ \t]*(?:\n|\Z)")
_MARK = re.compile(r"<!-- ragtrial keeps your notes\. Its own lines: ([\w ]*)\.(?: Copied: ([\w ]*)\.)? -->")
_PARAGRAPH = re.compile(r"(?m)(?:^[^\n]*\S[^\n]*\n?)+")
_TABLE_RULE = re.compile(r"[ :|-]*\|[ :|-]*")
_DIGEST = re.compile(r"(?<=[Dd]igest )\w{16}")
_TOP, _TITLE = "", "#"  # the section names for notes above the title, and for notes just below it


@dataclass
class Notes:
    front_matter: str = ""  # the whole front matter, verbatim
    title: str = ""  # a title that replaces the generated one
    blocks: list[tuple[str, str]] = field(default_factory=list)  # (the generated heading above the note, the note)

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [self.title, *(block for _, block in self.blocks)]))

    def metadata(self) -> dict[str, Any]:
        import yaml

        try:
            found = yaml.safe_load(self.front_matter) or {}
        except (yaml.YAMLError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise InputError(f"The front matter of the set's README.md is not YAML: {reason}. Correct it.") from error
        if not isinstance(found, dict):
            raise InputError("The front matter of the set's README.md must hold 'name: value' lines. Correct it.")
        return found


def read_notes(readme: bytes, unmarked_card: Callable[[], str], *, copied: bool = True) -> Notes:
    """Separate people's notes from the generated lines of a README.

    `unmarked_card` returns the generated text, for a README from release 0.1, which has no list of digests. With
    `copied=False`, notes that an upload copied from the set's folder are left out.
    """
    try:
        text = TextFile.of(readme).whole()
    except Unreadable as problem:
        raise InputError(f"Can't read the notes in the set's README.md: {problem}") from problem
    front_matter, body = _split(text)
    if mark := _MARK.search(body):
        ours = Counter([*mark[1].split(), *([] if copied else (mark[2] or "").split())])
    else:
        ours = Counter(_digests(_MARK.sub("", _split(unmarked_card())[1])))
    notes, section = Notes(front_matter), _TOP
    for block, is_code in _blocks(_MARK.sub("", body)):
        if is_code:
            if Counter(_digests(block)) - ours:
                notes.blocks.append((section, block))
            continue
        own: list[tuple[str, str]] = []
        for line in block.splitlines():
            if own and _TABLE_RULE.fullmatch(line):
                own.append((section, line))
            elif ours[key := _digest(line)] > 0:
                ours[key] -= 1
                section = _section(line) or section
            elif section == _TOP and _section(line) == _TITLE and not _has_our_title(body, ours):
                notes.title, section = line, _TITLE
            else:
                own.append((section, line))
        if own:
            notes.blocks.append((own[0][0], "\n".join(line for _, line in own)))
    return notes


def with_notes(card: str, notes: Notes, copied: Notes | None = None) -> str:
    """Insert the notes into the card and append the list of digests. `copied` notes come from the set's folder."""
    from_folder = copied.blocks if copied else []
    waiting = [*from_folder, *(note for note in notes.blocks if note not in from_folder)]
    title = notes.title or (copied.title if copied else "")
    parts, section = [], _TOP
    for block, _ in _blocks(card):
        if following := _section(block):
            parts += [note for place, note in waiting if place == section]
            waiting, section = [note for note in waiting if note[0] != section], following
        parts.append(title if title and following == _TITLE else block)
    mark = f"<!-- ragtrial keeps your notes. Its own lines: {' '.join(_digests(card))}."
    mark += f" Copied: {' '.join(_digests(copied.text))}. -->" if copied and copied.text else " -->"
    return "\n\n".join([*parts, *(note for _, note in waiting), mark]) + "\n"


def merged_metadata(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two front matters. `ours` wins, except that tags and task categories are combined."""
    merged = {**theirs, **ours}
    for name in ("tags", "task_categories"):
        given = [side.get(name) or [] for side in (theirs, ours)]
        if items := [str(item) for each in given for item in (each if isinstance(each, list) else [each])]:
            merged[name] = list(dict.fromkeys(items))
    return merged


def updated_front_matter(notes: Notes, ours: str) -> str:
    """Update the data digests in the user's front matter from `ours`, keeping its formatting where possible."""
    import yaml

    theirs, text = notes.metadata(), notes.front_matter
    if not text.strip():
        return ours
    if not isinstance(theirs.get("configs"), list):
        theirs["configs"] = []
    configs = {each.get("config_name"): each for each in theirs["configs"] if isinstance(each, dict)}
    for config in yaml.safe_load(ours)["configs"]:
        if not (known := configs.get(config["config_name"])):
            theirs["configs"].append(config)
            continue
        described, new = str(known.get("description") or ""), config["description"].split()[-1]
        if old := _DIGEST.search(described):
            known["description"], text = described.replace(old[0], new), text.replace(old[0], new, 1)
        else:
            known["description"] = f"{described} (digest {new})".strip()
    if (yaml.safe_load(text) or {}) == theirs:
        return text
    comments = "".join(f"{line}\n" for line in text.splitlines() if line.startswith("#"))
    return comments + str(yaml.safe_dump(theirs, sort_keys=False, allow_unicode=True))


def _split(readme: str) -> tuple[str, str]:
    found = _FRONT_MATTER.match(readme)
    return (found[1], readme[found.end() :]) if found else ("", readme)


def _blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each code block and each run of other lines verbatim, with whether it is code."""
    done = 0
    for code in [*(block for block in blocks(text) if block.kind == "code"), None]:
        start = text.rfind("\n", 0, code.start) + 1 if code else len(text)
        yield from ((lines.rstrip("\n"), False) for lines in _PARAGRAPH.findall(text, done, start))
        if code:
            yield text[start : code.end], True
            done = code.end


def _section(text: str) -> str | None:
    """Return the name of the section that the text starts, if it starts with a title or a second-level heading."""
    level = next((heading.level for heading in headings(text) if heading.start == 0), None)
    return _TITLE if level == 1 else text.strip() if level == 2 else None


def _has_our_title(body: str, ours: Counter[str]) -> bool:
    return any(ours[_digest(line)] > 0 for line in body.splitlines() if _section(line) == _TITLE)


def _digests(text: str) -> list[str]:
    return [_digest(line) for line in text.splitlines() if line.strip()]


def _digest(line: str) -> str:
    """Hash a line, ignoring the spaces and dashes that a Markdown formatter adds to tables."""
    return digest(re.sub(r"-+", "-", "".join(line.split())), 7)
