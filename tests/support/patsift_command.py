"""Runs `patsift` commands in the test's own process."""

import sys

import pytest

from patsift.cli import main
from tests.support.filings import pipeline_over


@pytest.fixture
def patsift(home, tmp_path, loaded_pipeline, monkeypatch, capfd):
    """Runs the command here, with the models that are already loaded. Gives its status, out and err."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "tasks.wiring.open_pipeline", lambda settings: pipeline_over(loaded_pipeline, settings)
    )

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["patsift", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capfd.readouterr()

    return call
