"""What every table of ragtrial.toml has in common."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from ragtrial.errors import InputError, describe_invalid, suggest


def listed(value: Any) -> list[Any]:
    """Make a list of a setting that may be one item, several or None."""
    is_several = isinstance(value, Collection) and not isinstance(value, str | Mapping)
    return list(value) if is_several else [] if value is None else [value]


def _without_escapes(path: str) -> str:
    """Refuse a Windows path whose backslashes TOML has read as escapes, as in "data\\new\\test.csv"."""
    if any(character in path for character in "\b\t\n\f\r"):
        raise ValueError("it holds a tab or a line break. Write a path with /, or in 'single quotes'")
    return path


Texts = Annotated[list[str], BeforeValidator(listed)]
PathText = Annotated[str, AfterValidator(_without_escapes)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return table


Kind = TypeVar("Kind", bound=Section)


def checked(kind: type[Kind], values: dict[str, Any]) -> Kind:
    """Validate flags or Python arguments by the same rules as ragtrial.toml."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from error
