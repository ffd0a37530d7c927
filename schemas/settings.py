"""Settings, read from PATSIFT_* environment variables when a command starts."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PATSIFT_", env_ignore_empty=True, hide_input_in_errors=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".local/share/patsift")

    elasticsearch_url: SecretStr | None = None
    elasticsearch_api_key: SecretStr | None = None
    elasticsearch_ca: Path | None = None
    elasticsearch_shards: int = Field(default=1, ge=1, le=1024)
    broker_url: SecretStr | None = None
    broker_ca: Path | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: int = Field(default=9464, ge=0, le=65535)

    desk_password: SecretStr | None = None
    desk_hosts: str = ""

    models_dir: Path | None = None
    encoder: str | None = None
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    precision: Literal["auto", "fp32", "fp16", "bf16", "int8"] = "auto"
    classifier: str = "default"
    ipc_scheme: Path | None = None
    effect_words: Path | None = None

    office: str | None = Field(default=None, pattern=r"^[A-Za-z]{2}$")
    top: int = Field(default=20, ge=1, le=500)
    rerank: int = Field(default=20, ge=0, le=500)
    batch_size: int = Field(default=64, ge=1, le=1000)

    @field_validator("*")
    @classmethod
    def _expand_home_folder(cls, value: object) -> object:
        """No shell expands a "~" that comes from a unit file or is quoted."""
        return value.expanduser() if isinstance(value, Path) else value

    @field_validator("office")
    @classmethod
    def _in_capitals(cls, code: str | None) -> str | None:
        return code and code.upper()

    @property
    def models_folder(self) -> Path:
        """Holds downloaded encoders and the office's own trained models."""
        return self.models_dir or self.home / "models"
