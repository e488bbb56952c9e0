"""Pretrained checkpoints, by Hugging Face name or folder."""

import hashlib
from functools import cache
from pathlib import Path

from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError

_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_TOKENIZER_FILES = ["tokenizer.json", "vocab.txt", "vocab.json", "spiece.model"]
_WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]


@cache
def checkpoint_folder(name: str) -> Path:
    """A downloaded checkpoint is never asked for again, so unattended runs keep their revision."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json") if _is_hub_name(name) else None
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return Path(config).parent
    try:
        # Weights come last, since they mark the download as complete.
        folder = Path(snapshot_download(name, allow_patterns=_SMALL_FILES))
        for pattern in _WEIGHT_FILES:
            if _weights(Path(snapshot_download(name, allow_patterns=pattern))):
                return folder
    except Exception as error:  # the hub client raises its own, httpx's and OS errors
        cause = str(error).strip().partition("\n")[0]
        raise TonegateError(
            f"'{name}' is not a folder, and could not be downloaded ({cause}). Check the name and "
            "the network, set HF_ENDPOINT to a mirror, or name a folder that holds the checkpoint."
        ) from error
    raise TonegateError(f"'{name}' has no PyTorch or safetensors weights.")


def checkpoint_revision(name: str) -> str:
    """The hub's commit, or a checksum of a folder's files."""
    folder = checkpoint_folder(name)
    if not Path(name).is_dir():
        return folder.name
    checksums = [file_checksum(path) for path in sorted(folder.iterdir()) if path.is_file()]
    return hashlib.sha256("".join(checksums).encode()).hexdigest()[:40]


def _is_whole(folder: Path) -> bool:
    """Another program may have downloaded the weights alone."""
    return bool(_weights(folder)) and any((folder / name).is_file() for name in _TOKENIZER_FILES)


def _weights(folder: Path) -> list[Path]:
    return [path for pattern in _WEIGHT_FILES for path in folder.glob(pattern)]


def _is_hub_name(name: str) -> bool:
    return name.count("/") <= 1 and not name.startswith((".", "/"))
