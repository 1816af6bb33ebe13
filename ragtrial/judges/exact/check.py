"""All the exact checks of one answer."""

import re
from collections.abc import Iterator, Sequence

from ragtrial.judges.answer import INLINE_CODE, Part
from ragtrial.judges.citations import LINK
from ragtrial.judges.exact.addresses import unknown_addresses
from ragtrial.judges.exact.mismatch import Mismatch
from ragtrial.judges.exact.names import Vocabulary
from ragtrial.judges.exact.settings import flipped_example, wrong_item
from ragtrial.judges.exact.signs import wrong_sign
from ragtrial.judges.exact.tables import tables_in, wrong_cell
from ragtrial.judges.protocol import GroundingCase
from ragtrial.text.conversation import user_turns

_EXAMPLE = re.compile(r"(?i)\b(?:e\.g\.|for example|for instance|such as|like|say)\W+(?:`[^`]*`\W+(?:or |and )?)*$")
_CLAUSE_END = re.compile(r";|,? (?:while|whereas|but) ")


class ExactCheck:
    def __init__(self, case: GroundingCase, parts: Sequence[Part]) -> None:
        """`parts` are those of the case's answer."""
        self._case = case
        asked = "\n".join([*user_turns(case.history), case.question])  # the answer may repeat what the user said
        self._vocabulary = Vocabulary(case.passages, asked)
        self._tables = list(tables_in(case.passages))
        self._known = "\n".join([*case.passages, asked, *(name for each in case.sources for name in each.names)])
        self._in_code = {
            name for part in parts if part.kind == "code" for name in re.findall(r"[\w.-]+|\w+", part.text)
        }

    def mismatch(self, part: Part, *, makes_claims: bool = True) -> Mismatch | None:
        """Return the first address, code name, sign or table value in the part that doesn't match the passages.

        In a part that makes no claims, such as a refusal or a hand-off, only addresses are checked.
        """
        unknown = next(unknown_addresses(part.markdown, self._known, in_code=part.kind == "code"), None)
        return unknown or (next(filter(None, self._mismatches(part)), None) if makes_claims else None)

    def _mismatches(self, part: Part) -> Iterator[Mismatch | None]:
        if part.kind == "code":
            language = re.match(r"[`~]*[ \t]*(\w*)", part.written)
            yield from self._vocabulary.in_block(part.markdown, language[1].lower() if language else "")
            yield flipped_example(part.markdown, part.introduction or self._case.question, self._case.passages)
            return
        prose = LINK.sub(r"\1", part.markdown)
        for span in INLINE_CODE.finditer(prose):
            is_example = bool(_EXAMPLE.search(prose[: span.start()][-200:]))
            yield from self._vocabulary.in_span(span[2], self._in_code, is_example=is_example)
        yield from self._vocabulary.in_prose(INLINE_CODE.sub(" ", prose))
        yield wrong_sign(part.text, self._case.passages, self._case.question)
        yield wrong_item(part, self._case.passages)
        statements = [f"{part.cells[0][1]} {header} {cell}" for header, cell in part.cells[1:]]
        for statement in statements or _CLAUSE_END.split(part.text):
            for table in self._tables:
                context = (part.text, part.introduction, self._case.question)
                yield wrong_cell(statement, context, self._case.question, table)
