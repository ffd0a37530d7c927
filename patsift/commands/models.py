"""`models fetch`."""

from patsift.commands import Commands


def register(commands: Commands) -> None:
    commands.models.command()(fetch)


def fetch() -> None:
    """Fill the models folder, checked by checksum. A closed network needs only a copy of it."""
    from schemas.settings import Settings

    settings = Settings()
    from models.encoder import fetch_encoder

    print(f"The encoder is in {fetch_encoder(settings)}.")
    print(f"On a closed network, set PATSIFT_MODELS_DIR to a copy of {settings.models_folder}.")
