"""Replaces senders' ids with keyed hashes. Without the key, a guessed id cannot be checked."""

import hmac
import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_config_path

from tonegate.common.files import replacing


def sender_key() -> bytes:
    """Made on first use in the user's own settings folder, so that no workspace holds it."""
    default = user_config_path("tonegate", appauthor=False) / "sender.key"
    path = Path(os.environ.get("TONEGATE_SENDER_KEY_FILE") or default)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with replacing(path) as partial:
                    partial.touch(mode=0o600)
                    partial.write_bytes(secrets.token_hex(32).encode())
    return path.read_bytes()


def hash_sender(key: bytes, video: str, sender: str) -> str:
    """Differs from video to video, so that nobody can be followed across them."""
    return sender and hmac.digest(key, f"{video} {sender}".encode(), "sha256")[:8].hex()
