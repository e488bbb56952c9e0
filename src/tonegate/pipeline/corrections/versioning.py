"""Keeps data/labels under DVC, so that `dvc push` saves it and `dvc pull` gives it to a clone."""

import json
import os
from pathlib import Path

import yaml

from tonegate.common.files import matching_files, write_json
from tonegate.common.terminal import printable
from tonegate.common.workspace import LABELS
from tonegate.pipeline.operations.dvc_command import run_dvc
from tonegate.pipeline.operations.state import STATE
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError

POINTER = LABELS.with_suffix(".dvc")

# The pointer and the files as this workspace last saw them. It saves a start of DVC.
_LAST_SEEN = STATE / "labels.json"


def require_pulled_labels() -> None:
    """A clone must not train without the corrections, and then record that there are none."""
    if not POINTER.is_file() or _last_seen().get("pointer") == file_checksum(POINTER):
        return
    listed = yaml.safe_load(POINTER.read_bytes())["outs"][0].get("nfiles", 0)
    if (present := sum(path.is_file() for path in LABELS.rglob("*"))) < listed:
        raise TonegateError(
            f"{POINTER.as_posix()} lists {listed:,} files of labels, and {present:,} are here. "
            f"Get them with `dvc pull {POINTER.as_posix()}`, or delete it to go on without them."
        )


def version_labels() -> None:
    # Experiments, those of studies too, may run in a copy of the workspace, and change no label.
    if "DVC_EXP_NAME" in os.environ or not Path(".dvc").is_dir():
        return
    files = {path.as_posix(): file_checksum(path) for path in matching_files(LABELS)}
    if not (files or POINTER.is_file()) or _last_seen() == _state(files):
        return
    LABELS.mkdir(parents=True, exist_ok=True)
    try:
        run_dvc("add", LABELS.as_posix())
    except TonegateError as error:
        # For example, the user keeps them in git. Training does not depend on this.
        print(printable(f"{LABELS.as_posix()} was not put under DVC: {error}"))
    else:
        write_json(_LAST_SEEN, _state(files))
        print(f"Labels changed. To save them, commit {POINTER.as_posix()} and run `dvc push`.")


def _state(files: dict[str, str]) -> dict[str, object]:
    return {"pointer": POINTER.is_file() and file_checksum(POINTER), "files": files}


def _last_seen() -> dict[str, object]:
    return json.loads(_LAST_SEEN.read_bytes()) if _LAST_SEEN.is_file() else {}
