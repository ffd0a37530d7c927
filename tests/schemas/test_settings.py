from pathlib import Path

import pytest
from pydantic import ValidationError

from schemas.settings import Settings


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`PATSIFT_{name.upper()}`" not in page] == []


def test_a_password_stays_out_of_the_settings_text(monkeypatch):
    monkeypatch.setenv("PATSIFT_BROKER_URL", "amqp://office:hunter2@localhost")
    assert "hunter2" not in f"{Settings()!r} {Settings().model_dump_json()}"


def test_a_tilde_means_the_users_home(monkeypatch):
    monkeypatch.setenv("PATSIFT_HOME", "~/patents")
    assert Settings().home == Path.home() / "patents"


@pytest.mark.parametrize("name", ["DEVICE", "PRECISION", "METRICS_PORT"])
def test_an_unknown_value_is_refused_at_the_start(monkeypatch, name):
    monkeypatch.setenv(f"PATSIFT_{name}", "fastest")
    with pytest.raises(ValidationError, match=name.lower()):
        Settings()
