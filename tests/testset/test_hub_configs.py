"""Datasets on the Hub that hold several tables."""

import json

import pytest
from hub_server import Repository

import ragtrial
from ragtrial.tables.load import import_rows


def test_a_config_can_be_named_and_must_be_where_there_is_no_default(hub):
    configs = [{"config_name": name, "data_files": [{"split": "test", "path": f"{name}.csv"}]} for name in ("en", "de")]
    files = {"en.csv": b"question\nWhen?\n", "de.csv": b"question\nWann?\n"}
    hub.repos["acme/faq"] = Repository(True)
    hub.repos["acme/faq"].commit(files | {"README.md": f"---\nconfigs: {json.dumps(configs)}\n---\n".encode()})
    assert [row.input for row in import_rows("hf:acme/faq:de@main").rows] == ["Wann?"]
    for source, message in (
        ("hf:acme/faq", "configs en, de, and no default.*hf:acme/faq:en"),
        ("hf:acme/faq:fr", "de, en"),
    ):
        with pytest.raises(ragtrial.InputError, match=message):
            import_rows(source)
