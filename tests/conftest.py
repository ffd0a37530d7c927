"""What every test shares: a clean environment and seeded property tests."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

TESTS = Path(__file__).parent

# Tests never touch a server or an index that the environment names.
for name in [name for name in os.environ if name.upper().startswith("PATSIFT_")]:
    del os.environ[name]

pytest_plugins = [f"tests.support.{path.stem}" for path in sorted((TESTS / "support").glob("*.py"))]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_unconfigure():
    gc.unfreeze()  # A pipeline freezes what it finds, and Triton reports that as leaked.


@pytest.fixture(scope="session", autouse=True)
def models_folder(tmp_path_factory):
    """Keep every `Settings()` and child process away from the user's own index and trained models.

    The base encoder comes from Hugging Face's cache, so it is downloaded once for each machine.
    """
    scratch = tmp_path_factory.mktemp("session-home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATSIFT_HOME", str(scratch))
        yield scratch / "models"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty PATSIFT_HOME for one test."""
    monkeypatch.setenv("PATSIFT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared_data():
    folder = TESTS.parents[1] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs real patent data in {folder}, which is not part of the project")
    return folder
