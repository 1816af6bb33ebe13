"""Converting a cell's value to the type that a field needs. A ValueError says what is wrong and what to do."""

import ast
import json
import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_SPACED_STRINGS = re.compile(rf"\[\s*{_QUOTED}(?:\s+{_QUOTED})+\s*\]", re.DOTALL)
# A list of strings, of Python objects or of NumPy values, or a list of numbers that NumPy shortened with "...".
_MEANT_AS_LIST = re.compile(r"""\[\s*(?:["'{“”„‘’«]|[A-Z]\w+\(\w+=|np\.\w+\(|\d[-\d.,\s]* \.\.\.,?\s)|array\(\[""")
_MARKDOWN_LINK = re.compile(r"\[[^\]\n]*\]\(")
# Excel saves TRUE and FALSE in its own language.
_TRUE = ("true", "yes", "y", "1", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro", "prawda", "истина", "sant")
_FALSE = ("false", "no", "n", "0", "falsch", "faux", "falso", "onwaar", "fałsz", "ложь", "falskt")
_TRUTHS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_NOTHING = ("", "null", "none", "nan", "n/a", "#n/a", "<na>")


class Spoiled(str):
    """The text of a broken spreadsheet cell, such as #REF!. It is an error only in a column that is used."""

    cause: str

    def __new__(cls, text: object, cause: str) -> "Spoiled":
        cell = super().__new__(cls, text)
        cell.cause = cause
        return cell


class _WithoutNumPy(ast.NodeTransformer):
    """Rewrites NumPy's printed forms, such as np.str_('a'), np.True_ and array([1, 2]), as plain literals."""

    def visit_Call(self, node: ast.Call) -> Any:
        is_numpy = re.fullmatch(r"array|np\.(?:str_|u?int\d+|float\d+|bool_?)", ast.unparse(node.func))
        return self.visit(node.args[0]) if is_numpy and len(node.args) == 1 else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        return ast.Constant(node.attr == "True_") if ast.unparse(node) in ("np.True_", "np.False_") else node


def jsonable(value: Any) -> Any:
    """Convert a value to JSON's types. NaN becomes None."""
    if isinstance(value, str):
        return value if value.isascii() else _without_lone_surrogates(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else float(value) if math.isfinite(value) else str(value)
    if isinstance(value, (list, tuple)):
        return [item if type(item) is str and item.isascii() else jsonable(item) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {jsonable(str(key)): jsonable(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return [jsonable(item) for item in sorted(value, key=str)]
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return jsonable(value.tolist())
    if hasattr(value, "model_dump"):  # such as LangChain's Document
        return jsonable(value.model_dump())
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
    raise ValueError(f"holds {type(value).__name__}, which JSON can't store. Convert it to text, or drop the column.")


def _without_lone_surrogates(text: str) -> str:
    """Replace lone surrogates, which tools leave when they cut UTF-16 text. They can't be stored or sent."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def means_nothing(value: Any) -> bool:
    """True for None and for text that stands for it, such as "null". Don't use it on answers."""
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
    found = "null" if value is None else "a list" if isinstance(value, list) else "an object"
    raise ValueError(f"holds {found} where text is needed. Put the text itself there.")


def as_id(value: Any) -> str:
    if isinstance(value, str) and "+" not in value:
        return value.strip()
    text = as_text(value).strip()
    if re.fullmatch(r"\d[.,]\d+E\+\d\d", text) or (isinstance(value, float) and abs(value) > 2**53):
        raise ValueError(f"holds {text}, a long number that has lost digits. Export it again, with ids as text.")
    return text


def truth_of(value: Any) -> bool | None:
    """Read a value as yes or no; None if it is neither."""
    return _TRUTHS.get(re.sub(r"^([01])[.,]0+$", r"\1", unicodedata.normalize("NFKC", str(value)).strip().lower()))


def as_number(value: Any) -> float:
    """A finite number; true and false count as 1 and 0."""
    if isinstance(value, str):
        truth = truth_of(value)
        value = _with_decimal_point(unicodedata.normalize("NFKC", value).strip()) if truth is None else truth
    elif type(value) is float and math.isfinite(value):
        return value
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    raise ValueError(f"holds {json.dumps(value)[:40]} where a number is needed. Use numbers, or true and false.")


def _with_decimal_point(number: str) -> str:
    """Rewrite 1,25 or 1.200,5 or 1,200.5 with a decimal point. 1,200 is ambiguous, so it is left to be refused."""
    if grouped := re.fullmatch(r"(\d{1,3}([ ,.'’])\d{3}(?:\2\d{3})*)(?!\2)[.,](\d+)", number):
        return f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}"
    return re.sub(r"^(0|\d+(?!,\d{3}$)),(\d+)$", r"\1.\2", number)


def as_list(value: Any) -> list[Any]:
    """Read a value as a list, parsing JSON or Python text. Any other value becomes a list of one."""
    value = unpacked(value)
    return value if isinstance(value, list) else [value]


def unpacked(value: Any) -> Any:
    """Parse text that is a list or an object in JSON or Python syntax. Return any other value unchanged."""
    if not isinstance(value, str) or not (text := value.strip()).startswith(("[", "{", "('", '("', "(np.", "array([")):
        return value
    with suppress(ValueError, RecursionError):
        return jsonable(json.loads(text, strict=False))
    # NumPy prints an array with no commas; read as Python, its strings would be joined into one.
    if _SPACED_STRINGS.fullmatch(text):
        text = f"[{', '.join(re.findall(_QUOTED, text, re.DOTALL))}]"
    elif re.fullmatch(r"\[\s*(?:(?:[-\d.]++(?:e[-+]\d++)?+|True|False)\s*)+\]", text):
        text = f"[{', '.join(text[1:-1].split())}]"
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if isinstance(
            literal := jsonable(ast.literal_eval(_WithoutNumPy().visit(ast.parse(text, mode="eval")))), list | dict
        ):
            return literal
    if _MEANT_AS_LIST.match(text) and not _MARKDOWN_LINK.match(text):
        raise ValueError('starts like a list, but is cut short or not well formed. Write it as JSON: ["one", "two"].')
    return value
