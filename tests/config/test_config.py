"""ragtrial.toml: mistakes are named, and the manual lists every key."""

from pathlib import Path

import pytest

import ragtrial
from ragtrial.config import load_config
from ragtrial.config.models import ModelConfig
from ragtrial.config.scoring import EvaluationConfig

MODEL = '[models.team]\nmodel = "m"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[model.team]", "Did you mean 'models'"),
        ("[models.team]", "models.team.model: Field required"),
        ('[models.local]\nmodel = "m"', "another name"),
        (MODEL + "input_price = 0,15", "line 3.*with a point"),
        (MODEL + "json_schema = False\n", "lower case"),
        (MODEL + "api_version = “hidden”", "straight quotes"),
        (MODEL + "timeout =\xa05", "no-break"),
        (MODEL + "provider = azure", "in quotes"),
        (f"```toml\n{MODEL}```", "code fence"),
        (r'evaluations.a.dataset = "C:\Users\rows.csv"', "single quotes"),
        (r'evaluations.a.dataset = "data\new\test.csv"', "evaluations.a.dataset: .*single quotes"),
        (MODEL + "input_price = nan", "models.team.input_price"),
        (MODEL + "requests_per_minute = 0", "greater than 0"),
        (MODEL + 'api_key = "sk-hidden"', "Did you mean 'api_key_env'"),
        (MODEL + 'api_key_env = "sk-hidden"', "not the key"),
        (MODEL + 'api_key_env = "gsk_hidden0123456789ABCDEFGHIJ"', "not the key"),
    ],
)
def test_a_mistake_is_named_without_its_value(text, message):
    Path("ragtrial.toml").write_text(text, encoding="utf-8")
    with pytest.raises(ragtrial.InputError, match=message) as raised:
        load_config()
    assert "hidden" not in str(raised.value)


@pytest.mark.parametrize("name", ["TEAM_KEY", "$TEAM_KEY", "${TEAM_KEY}"])
def test_a_variable_may_be_written_as_in_a_shell(name):
    Path("ragtrial.toml").write_text(f'{MODEL}api_key_env = "{name}"', encoding="utf-8-sig", newline="\r\n")
    assert load_config().models["team"].api_key_env == "TEAM_KEY"


def test_a_path_may_begin_with_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("team.toml").write_text(MODEL)
    assert list(load_config("~/team.toml").models) == ["team"]


def test_utf16_is_read_and_a_code_page_is_not_guessed():
    file, text = Path("ragtrial.toml"), '[models.team]\nmodel = "modèle très général"'
    file.write_text(text, encoding="utf-16")
    assert load_config().models["team"].model == "modèle très général"
    file.write_text(text, encoding="cp1252")
    with pytest.raises(ragtrial.InputError, match="UTF-8"):
        load_config()


@pytest.mark.parametrize(("table", "page"), [(ModelConfig, "models.md"), (EvaluationConfig, "reference.md")])
def test_the_manual_lists_every_key(table, page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    assert [key for key in table.model_fields if f"`{key}`" not in text] == []
