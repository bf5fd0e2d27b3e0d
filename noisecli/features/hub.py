"""Finding a pretrained model and its revision without loading it, and without the network once it is here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from noisecli.errors import InputError, NoiseError

WEIGHTS = "model.safetensors"
# People behind a slow mirror set the hub's timeouts to decades, and a socket's wait overflows past 24 days.
LONGEST_WAIT_SECONDS = 86_400


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Hub clients and model libraries fail in many ways, which all have the same remedies."""
    from huggingface_hub import constants
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    for timeout in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, timeout, min(getattr(constants, timeout), LONGEST_WAIT_SECONDS))
    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except (NoiseError, MemoryError):
        raise
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(
            f"The encoder {name!r} could not be loaded: {cause}\nCheck the name and the connection to "
            "huggingface.co, pass a local folder with --encoder, or use --encoder none, which needs no download."
        ) from None


def fetch(name: str, file: str, revision: str | None = None) -> Path:
    """A file of a hub model or of a local folder."""
    if Path(name).is_absolute():
        if not (Path(name) / file).is_file():
            raise InputError(f"The encoder's folder {name} has no {file}.")
        return Path(name) / file
    with loading(name):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(name, file, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file, revision=revision))


def revision_of(name: str) -> str:
    """A hub model's commit, or a digest of a local folder's files."""
    folder = fetch(name, "config.json").parent
    if not Path(name).is_absolute():
        return folder.name
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"{name} has no .safetensors weights. Pickled ones can run code, so they are not loaded.")
    digest = xxhash.xxh3_128()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts):
            with path.open("rb") as file:
                while block := file.read(1 << 24):
                    digest.update(block)
    return digest.hexdigest()


def check_unchanged(name: str, revision: str) -> None:
    """A hub revision is fetched by its commit, but a folder can be changed under us."""
    if Path(name).is_absolute() and revision_of(name) != revision:
        raise InputError(f"The encoder in {name} has changed since the model was trained. Restore it, or train again.")


def sentence_model_folder(name: str, revision: str) -> Path:
    """The weights are fetched last, so a folder that has them is whole, and needs no network."""
    folder = fetch(name, "config.json", revision).parent
    if not Path(name).is_absolute() and not any(folder.glob("*.safetensors")):
        from huggingface_hub import snapshot_download

        for patterns in (["*.json", "*.txt", "*.model", "*/*.safetensors"], ["*.safetensors"]):
            snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns=["onnx/*", "openvino/*"]
            )
    return folder
