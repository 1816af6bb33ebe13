"""Separating a system's answer from the reasoning that its model wrote on the way."""

import re

from ragtrial.records import Row

_TAGS = "think|thinking|thought|reasoning"
_ANY_TAG = re.compile(rf"(?i)[<\[]/?(?:{_TAGS})[>\]]")
_CODE_OR_REASONING = re.compile(
    rf"""(?isx)
    (?P<code> ```.*?(?:```|\Z) | `[^`\n]*` )
    | (?: (?:\A|(?<=\n))[ \t]* | (?<=[.!?>]) )  # within a sentence, the tag is being spoken of
      (?: <(?P<tag>{_TAGS})> .*? (?:</(?P=tag)>|\Z) | (?-i:\[THINK\]) .*? (?:\[/THINK\]|\Z) )
    """
)
# Some chat templates open the block themselves, so the reply holds only its end.
_UNOPENED_END = re.compile(r"""(?i)(?<![ `'"(])</think>|(?<=[ '")])</think>(?=[ \t]*\r?\n)""")


def without_reasoning(row: Row) -> Row:
    """Return the row with reasoning blocks removed from its answer. An unclosed block runs to the end of the reply."""
    if not (row.output and (first := _ANY_TAG.search(row.output))):
        return row
    unopened = _UNOPENED_END.match(row.output, first.start())
    reply = row.output[unopened.end() if unopened else 0 :]
    answer = _CODE_OR_REASONING.sub(lambda found: found["code"] or "\n", reply)
    return row if answer == row.output else row.model_copy(update={"output": answer.strip()})
