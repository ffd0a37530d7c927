"""What every test shares: a clean environment, seeded property tests and one models folder."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

TESTS = Path(__file__).parent

# The folder that the user's own commands fill, so that the encoder is downloaded once for each machine.
MODELS_FOLDER = Path(os.environ.get("PATSIFT_MODELS_DIR") or Path.home() / ".local/share/patsift/models")

# Tests never touch a server or an index that the environment names.
for name in [name for name in os.environ if name.upper().startswith("PATSIFT_")]:
    del os.environ[name]

pytest_plugins = [f"tests.support.{path.stem}" for path in sorted((TESTS / "support").glob("*.py"))]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def models_folder(tmp_path_factory):
    """Point every `Settings()` and every child process at one models folder and a scratch home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATSIFT_MODELS_DIR", str(MODELS_FOLDER))
        patch.setenv("PATSIFT_HOME", str(tmp_path_factory.mktemp("session-home")))
        yield MODELS_FOLDER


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
