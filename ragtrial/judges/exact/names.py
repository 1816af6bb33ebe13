"""Names in code that the passages don't have: identifiers, settings, flags, commands and files.

The product's own names must be documented. The reader's names and values need not be: variables, strings, numbers,
arguments of commands, and whatever the language or the shell itself provides.
"""

import builtins
import keyword
import re
import sys
from collections.abc import Iterator, Sequence

from ragtrial.judges.exact.addresses import PLACEHOLDER, without_addresses
from ragtrial.judges.exact.mismatch import Mismatch
from ragtrial.text.words import stem

_STANDARD_WORDS = """console log error json JSON stringify parse then catch fetch require function const let var new
process env environ getenv Promise Error Date length push map forEach main fmt Println Printf err nil null true false
undefined System out println text content status_code read write close sleep run loads dumps load dump Path method
headers body Content-Type Accept PATH HOME"""
_STANDARD = frozenset(
    [
        *_STANDARD_WORDS.split(),
        *keyword.kwlist,
        *sys.stdlib_module_names,
        *dir(builtins),
        *dir(str),
        *dir(list),
        *dir({}),
    ]
)
_EVERYDAY_COMMANDS = "cd ls cat echo mkdir cp mv rm grep curl wget chmod source touch tail jq nano vim python python3"
_INSTALLERS = re.compile(r"(?:pip3?|pipx|npm|yarn|pnpm|brew|apt(?:-get)?|gem|cargo|conda|uv|poetry) (?:install|add|i) ")
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "powershell", "cmd")
_SETTINGS = ("ini", "toml", "env", "dotenv", "properties", "conf", "cfg", "hcl")
_UNCHECKED = ("text", "txt", "plaintext", "markdown", "md", "csv", "mermaid")

_NAME = r"[A-Za-z_]\w*(?:-\w+)*"
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""")
_COMMENT = re.compile(r"(?m)(?:^|\s)(?:#|//|-- ).*")
_FILE = re.compile(
    r"(?<![\w./~-])(?:[\w.~-]*/)*[\w.-]*\.(?:ya?ml|json|toml|ini|conf|cfg|env|xml|log|lock|sh|py|pem|txt|csv|properties)"
    r"\b(?![(.]\w|\()|(?<![\w./<])(?:~|\.{0,2})/[\w.-]+(?:/[\w.{}<>:-]*[\w}>])+"
)
_IN_PROSE = re.compile(rf"(?<![\w-])--[a-z][\w-]+(?<!-)|\b[A-Za-z][A-Za-z\d]*(?:_[A-Za-z\d]+)+\b|{_FILE.pattern}")
_USED = re.compile(
    rf"(?<=[\w)\]]\.)(?P<attribute>[A-Za-z_]\w*)|(?P<call>[A-Za-z_]\w*)(?=\()|[(,]\s*(?P<argument>\w+)\s*=(?![=>])"
    rf"|(?:^|[{{,]|^\s*-)\s*(?P<key>{_NAME}):(?=\s|$)|\b(?:import|from) (?P<module>[\w., ]+?)(?= import| as |;|$)"
    r"|\b(?P<constant>[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)\b",
    re.MULTILINE,
)
_DEFINED = re.compile(
    r"(?m)\b(?:as|for|const|let|var|class|func) (\w+)|^\s*(\w+)(?:: \w+)? :?= |\b(?:def|function) (\w+\([^)]*)"
)
_SETTING = re.compile(rf"""(?P<key>-{{0,2}}{_NAME})["'`]?(?:\s*[=:]\s*|(?<=\w) (?=\w))["'`]?(?P<value>[\w.-]*\w)""")
_LITERALS = frozenset({"true", "false", "none", "null"})


class Vocabulary:
    """The names that the passages and the question have."""

    def __init__(self, passages: Sequence[str], question: str) -> None:
        self._passages = [passage.replace("\\_", "_") for passage in passages]
        self._text = "\n".join([*self._passages, question])
        self._names = {*re.findall(_NAME, self._text), *re.findall(r"\w+", self._text), *_FLAG.findall(self._text)}
        self._stems = {stem(name.lower()) for name in self._names if name.isalpha()}

    def in_prose(self, text: str) -> Iterator[Mismatch]:
        """Check names in prose that look like code without being marked as code, such as --force or max_retries."""
        return self._unknown(_IN_PROSE.findall(without_addresses(text)))

    def in_span(self, code: str, own: set[str], *, is_example: bool) -> Iterator[Mismatch]:
        """Check inline code. Names in `own`, which come from the answer's own code blocks, are allowed."""
        code = without_addresses(code).strip()
        if re.match(r"[a-z][\w-]* [\w-]", code) or code.startswith("-"):
            yield from self.in_block(code, "sh", flips=False)
        elif re.search(r"[(=]|: ", code):
            yield from self.in_block(code, "ini" if "(" not in code else "", flips=False)
        elif not is_example and not PLACEHOLDER.search(code):
            names = _FILE.findall(code) or re.findall(rf"(?<![\w.]){_NAME}|(?<=\.){_NAME}", code)
            yield from self._unknown([name for name in names if name not in own])

    def in_block(self, code: str, language: str, *, flips: bool = True) -> Iterator[Mismatch]:
        """Check a block of code. With `flips`, giving `true` where the passages show `false` is a mismatch too."""
        if language in _UNCHECKED:
            return
        code = without_addresses(code).replace("\\\n", " ")
        keys = [found[0][1:-1] for found in _STRING.finditer(code) if re.match(r"\s*:", code[found.end() :])]
        bare = _COMMENT.sub("", _STRING.sub('""', code))
        first = re.match(r"\s*(?:\$ |sudo )?([a-z][\w-]*) [\w-]", bare)
        if language in _SHELLS or (not language and first and first[1] not in _STANDARD):
            names = [name for line in re.split(r"\n|&&|[|;]", bare) for name in self._command_names(line)]
            names += re.findall(r'"(\w+)":', code) + re.findall(r"""["']([\w-]+): """, code)
        elif language in _SETTINGS:
            names = [name for key in re.findall(r"(?m)^\s*\[?([\w.-]+)\s*[=:\]]", bare) for name in key.split(".")]
        else:
            own = {name for found in _DEFINED.findall(bare) for name in re.findall(r"\w+", " ".join(found))}
            used = [(match.lastgroup, name) for match in _USED.finditer(bare) for name in _names_of(match)]
            names = [name for kind, name in used if name not in own or kind in ("argument", "attribute", "key")]
            names += [key for key in keys if re.fullmatch(_NAME, key)]
            names += re.findall(r"""env\w*(?:\.get)?[\[(]["'](\w+)""", code)
        yield from self._unknown(names)
        yield from self._unknown([path for path in _FILE.findall(code) if self._resembles_a_file(path)])
        yield from self._wrong_values(_COMMENT.sub("", code), flips)

    def _command_names(self, line: str) -> Iterator[str]:
        line = re.sub(r"^\s*(?:[$>] )?(?:sudo |export |set )?", "", line)
        yield from re.findall(r"(?<![\w$-])([A-Z][A-Z\d_]+)=", line)
        tokens = [token for token in line.split() if not re.match(r"\w+=", token)]
        if installer := _INSTALLERS.search(line):
            packages = (token for token in line[installer.end() :].split() if token[0] != "-" and "." not in token[:-4])
            yield from (name for package in packages for name in re.findall(_NAME, package.partition("==")[0]))
        elif tokens and tokens[0] not in _EVERYDAY_COMMANDS.split():
            yield from _FLAG.findall(line)
            for depth, token in enumerate(tokens[:3]):
                if not re.fullmatch(r"[a-z][a-z-]*", token):
                    break
                # A third word may be an argument. It is checked as a subcommand only if the passages show several
                # different words in that place, or a usual subcommand such as `create`.
                following = set(re.findall(rf"{re.escape(' '.join(tokens[:depth]))} ([a-z][a-z-]*)", self._text))
                if depth < 2 or len(following) > 1 or following & {"create", "list", "add", "get", "set", "delete"}:
                    yield token if depth == 0 or token in following or not following else f"{tokens[depth - 1]} {token}"

    def _unknown(self, names: Sequence[str]) -> Iterator[Mismatch]:
        for name in names:
            if not (self._has(name) or name in _STANDARD or PLACEHOLDER.search(name) or name.isdigit()):
                yield Mismatch(name, f"no passage has `{name}`")

    def _has(self, name: str) -> bool:
        if name in self._names or (name.isalpha() and name[1:] in (name[1:].lower(), name[1:].upper())):
            return name in self._names or stem(name.lower()) in self._stems
        if re.fullmatch(r"-[A-Za-z]{2,4}", name):  # short flags written together
            return all(f"-{letter}" in self._names for letter in name[1:])
        pattern = re.sub(r"(?<=/)\d+(?=/|$)", lambda _: r"[^/\s]+", re.escape(name.removeprefix("./")))
        return bool(re.search(r"[ ./]|^--", name) and re.search(rf"(?<![\w-]){pattern}(?![\w-])", self._text))

    def _resembles_a_file(self, path: str) -> bool:
        """Whether a path has the name of a documented file, ignoring its folder and extension.

        Any other path in code is taken to be the reader's own, and is not checked.
        """
        name = path.rpartition("/")[2].rpartition(".")[0]
        return bool(name) and any(
            name == each.rpartition("/")[2].rpartition(".")[0] for each in _FILE.findall(self._text)
        )

    def _wrong_values(self, code: str, flips: bool) -> Iterator[Mismatch]:
        """Yield the settings whose values contradict the passages.

        Only literals such as `true`, and settings whose choices the passages list, are checked. Other values are the
        reader's to choose.
        """
        for setting in {each.group(): each for each in _settings(code)}.values():
            key, value = setting["key"], setting["value"].lower()
            lines = [
                (index, line)
                for index, passage in enumerate(self._passages)
                for line in passage.splitlines()
                if re.search(rf"(?<![\w-]){re.escape(key)}(?![\w-])", line)
            ]
            if any(value in _values_beside(key, line) for _, line in lines):
                continue
            for index, line in lines:
                shown = {each["value"].lower() for each in _settings(line) if each["key"] == key}
                is_flip = value in ("true", "false") and bool(shown & {"true", "false"})
                wrong_literal = value in _LITERALS and shown & _LITERALS and (flips or not is_flip)
                choices = re.search(r"`[\w\"'-]+`,? (?:\(\w+\),? )?(?:or|and) `[\w\"'-]+`", line.partition(key)[2])
                in_prose = re.search(rf"(?i)`{re.escape(value)}`", self._text)
                if (wrong_literal and not in_prose) or (choices and value.isalpha() and not self._has(value)):
                    yield Mismatch(
                        setting.group(), f"no passage sets `{key}` to `{setting['value']}`", index, line.strip()
                    )
                    break


def _settings(code: str) -> Iterator[re.Match[str]]:
    """Each `key=value`, `key: value` and `--key value`."""
    for start in re.finditer(r"(?<![\w-])[\w-]", code):
        match = _SETTING.match(code, start.start())
        if match and (match["key"].startswith("--") or re.search("[=:]", match.group())):
            yield match


def _values_beside(key: str, line: str) -> list[str]:
    """The words of a line that mentions a key, without the values that it gives to other keys."""
    others = re.sub(rf"(?<![\w-])(?!{re.escape(key)}=)[\w-]+=\S+", " ", line)
    return re.findall(r"[\w.-]*\w", others.lower())


def _names_of(match: re.Match[str]) -> list[str]:
    return re.findall(_NAME, match[match.lastgroup or 0])
