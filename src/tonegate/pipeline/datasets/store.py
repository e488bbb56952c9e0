"""Puts files into data/raw, under DVC, and loses none that are there."""

import filecmp
import shutil
from pathlib import Path

from tonegate.common.files import matching_files, replacing
from tonegate.common.terminal import printable
from tonegate.common.workspace import RAW
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError, needs_extra

with needs_extra("pipeline"):
    import dvc  # noqa: F401

    from tonegate.pipeline.operations.dvc_command import run_dvc

# Hidden, so that no source's pattern matches what is in it.
REPLACED = RAW / ".replaced"


def check_store() -> None:
    if not Path(".dvc").is_dir():
        raise TonegateError("This is not a DVC workspace. Make one: tonegate init DIR")
    pointer = RAW.with_suffix(".dvc")
    if pointer.is_file() and not RAW.is_dir():
        raise TonegateError(
            f"{pointer} lists data that is not here. Get it with `dvc pull` or `dvc checkout`, "
            f"or delete {pointer} to start afresh."
        )


def import_folder(folder: Path) -> str:
    """Returns what was done, for the user to read."""
    check_store()
    if not folder.is_dir():
        raise TonegateError(f"{folder} is not a folder. Give one laid out as in docs/data.md.")
    here, there = RAW.resolve(), folder.resolve()
    if here != there and (here.is_relative_to(there) or there.is_relative_to(here)):
        raise TonegateError(f"{folder} overlaps {RAW}. Give a folder that holds only the data.")
    files = matching_files(folder)
    if not files:
        raise TonegateError(f"{folder} holds no files.")
    copied, notes = 0, []
    for file in files:
        target = RAW / file.relative_to(folder)
        if target.is_file() and filecmp.cmp(file, target, shallow=False):
            continue
        copied += 1
        with replacing(target) as partial:
            shutil.copyfile(file, partial)
            if target.is_file():
                kept = REPLACED / file_checksum(target)[:12] / target.relative_to(RAW)
                kept.parent.mkdir(parents=True, exist_ok=True)
                target.replace(kept)
                notes.append(printable(f"The file that was replaced is kept as {kept}"))
    try:
        run_dvc("add", RAW.as_posix())
    except TonegateError as error:
        raise TonegateError(f"The files are in {RAW}, but `dvc add` failed: {error}") from error
    return "\n".join([f"{copied} files copied, {len(files) - copied} there already.", *notes])
