"""Finds a base encoder's files: in a folder, in the models folder, or on Hugging Face."""

import json
import shutil
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from models.store import checksum
from schemas.errors import ModelError
from schemas.settings import Settings

DEFAULT_BASE = "ibm-granite/granite-embedding-107m-multilingual"
_DEFAULT_REVISION = "d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
# The shipped weights are differences from exactly these files.
_DEFAULT_CHECKSUMS = {
    "config.json": "aa3b6a5d1d6efeacdb844fb8ba773556463af2195003ad5e70a6f014d11be9cf",
    "tokenizer.json": "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78",
    "model.safetensors": "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
}
_MODEL_FILES = ["*config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "model*.safetensors*"]
# What sentence-transformers adds after the pooling, and the prompts.
_MODULE_FILES = [
    "modules.json",
    "config_sentence_transformers.json",
    "[2-9]_*/*.json",
    "[2-9]_*/*.safetensors",
]
_MANIFEST = "checksums.json"


def base_name(settings: Settings) -> str:
    return settings.encoder or DEFAULT_BASE


def base_files(settings: Settings, *, download: bool) -> tuple[Path, dict[str, str]]:
    """The folder of the base encoder, and the verified checksums of its files."""
    name = base_name(settings)
    fetched = _place_in_models_folder(settings)
    if Path(name).is_dir():
        folder = Path(name)
    else:
        folder = fetched if (fetched / _MANIFEST).exists() else _from_hub(name, download=download)
    if name != DEFAULT_BASE and (folder / "1_Pooling").exists() and not (folder / "modules.json").exists():
        raise ModelError(
            f"{folder} lacks modules.json, so its pooling would be ignored: copy the encoder's folder whole, "
            "or delete this one and run `patsift models fetch`"
        )
    patterns = [*_MODEL_FILES, *(f"1_*/{pattern}" for pattern in _MODEL_FILES), *_MODULE_FILES]
    files = {path for pattern in patterns for path in folder.glob(pattern)}
    found = {path.relative_to(folder).as_posix(): checksum(path) for path in sorted(files)}
    expected = json.loads((folder / _MANIFEST).read_bytes()) if (folder / _MANIFEST).exists() else {}
    for file, expected_checksum in (_DEFAULT_CHECKSUMS if name == DEFAULT_BASE else expected).items():
        if found.get(file) != expected_checksum:
            raise ModelError(
                f"{folder / file} fails its checksum: delete {folder}, then run `patsift models fetch`"
            )
    return folder, _DEFAULT_CHECKSUMS if name == DEFAULT_BASE else found


def is_module_file(file: str) -> bool:
    return any(fnmatch(file, pattern) for pattern in _MODULE_FILES)


def fetch_encoder(settings: Settings) -> Path:
    """Put the base encoder in the models folder, which is then all that a closed network needs."""
    source, checksums = base_files(settings, download=True)
    target = _place_in_models_folder(settings)
    if source == target or Path(base_name(settings)).is_dir():
        return source
    for file in checksums:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file, target / file)
    # Written last: a folder without it is an interrupted copy, and is ignored.
    (target / _MANIFEST).write_text(json.dumps(checksums, indent=1))
    return target


def _place_in_models_folder(settings: Settings) -> Path:
    return settings.models_folder / "encoders" / base_name(settings).replace("/", "--")


def _from_hub(name: str, *, download: bool) -> Path:
    from huggingface_hub import try_to_load_from_cache

    default = name == DEFAULT_BASE
    revision = _DEFAULT_REVISION if default else None
    try:
        # Of another encoder, a cache may lack just the files that say how to pool.
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in _DEFAULT_CHECKSUMS]
        if default and all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        from huggingface_hub import hf_hub_download, snapshot_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        patterns = list(_DEFAULT_CHECKSUMS) if default else [*_MODEL_FILES, *_MODULE_FILES]
        # The cache also remembers that a model has no such file. If it knows nothing, it is incomplete.
        if not default and try_to_load_from_cache(name, "modules.json") is None:
            with suppress(RemoteEntryNotFoundError):
                hf_hub_download(name, "modules.json", local_files_only=not download)
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=not download)
        )
    except Exception as error:  # The hub's client raises its own errors and those of its HTTP library.
        raise ModelError(
            f"the encoder {name} is not on this machine and was not downloaded ({type(error).__name__}): run "
            "`patsift models fetch` where huggingface.co is reachable, then copy its models folder here"
        ) from error
