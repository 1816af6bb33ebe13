"""Reading and validating ragtrial.toml."""

from pathlib import Path

from pydantic import ValidationError, field_validator

from ragtrial.config.models import ModelConfig
from ragtrial.config.scoring import CriterionConfig, EvaluationConfig, MetricConfig
from ragtrial.config.section import Section
from ragtrial.config.targets import TargetConfig
from ragtrial.config.toml_file import read_toml
from ragtrial.errors import InputError, describe_invalid
from ragtrial.io.files import user_path

FILE_NAME = "ragtrial.toml"


class Config(Section):
    models: dict[str, ModelConfig] = {}
    targets: dict[str, TargetConfig] = {}
    metrics: dict[str, MetricConfig] = {}
    criteria: dict[str, CriterionConfig] = {}
    evaluations: dict[str, EvaluationConfig] = {}

    @field_validator("models")
    @classmethod
    def _leaves_local_alone(cls, models: dict[str, ModelConfig]) -> dict[str, ModelConfig]:
        """Refuse an endpoint named `local`, which would hide the built-in models."""
        if any(name.partition(":")[0] == "local" for name in models):
            raise ValueError("'local' means the built-in local models. Give your endpoint another name")
        return models


def load_config(path: str | Path | None = None) -> Config:
    """Read the file named, or else the working folder's ragtrial.toml if there is one."""
    if path is None and not Path(FILE_NAME).exists():
        return Config()
    file = user_path(path or FILE_NAME)
    try:
        return Config.model_validate(read_toml(file))
    except ValidationError as error:
        raise InputError(f"{file}: {describe_invalid(error)}") from error
