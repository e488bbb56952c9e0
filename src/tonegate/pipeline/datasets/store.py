"""Puts files into data/raw, under DVC, and loses none that are there."""

import filecmp
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tonegate.common.files import replacing
from tonegate.common.terminal import printable
from tonegate.common.workspace import RAW
from tonegate.pipeline.prepare.locate import source_files
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError, needs_extra

# Hidden, so that no source's pattern matches what is in it.
REPLACED = RAW / ".replaced"


@dataclass
class Imported:
    copied: int = 0
    unchanged: int = 0
    set_aside: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        kept = (printable(f"The file that was replaced is kept as {p}") for p in self.set_aside)
        return "\n".join([f"{self.copied} files copied, {self.unchanged} there already.", *kept])


def check_store() -> None:
    with needs_extra("pipeline"):
        import dvc  # noqa: F401
    if not Path(".dvc").is_dir():
        raise TonegateError("This is not a DVC workspace. Make one: tonegate init DIR")
    pointer = RAW.with_suffix(".dvc")
    if pointer.is_file() and not RAW.is_dir():
        raise TonegateError(
            f"{pointer} lists data that is not here. Get it with `dvc pull` or `dvc checkout`, "
            f"or delete {pointer} to start afresh."
        )


def import_folder(folder: Path) -> Imported:
    check_store()
    if not folder.is_dir():
        raise TonegateError(f"{folder} is not a folder. Give one laid out as in docs/data.md.")
    here, there = RAW.resolve(), folder.resolve()
    if here != there and (here.is_relative_to(there) or there.is_relative_to(here)):
        raise TonegateError(f"{folder} overlaps {RAW}. Give a folder that holds only the data.")
    files = source_files(Source(path="**/*"), folder)
    if not files:
        raise TonegateError(f"{folder} holds no files.")
    imported = Imported()
    for file in files:
        _copy(file, RAW / file.relative_to(folder), imported)
    _track()
    return imported


def _copy(file: Path, target: Path, imported: Imported) -> None:
    if target.is_file() and filecmp.cmp(file, target, shallow=False):
        imported.unchanged += 1
        return
    with replacing(target) as partial:
        shutil.copyfile(file, partial)
        if target.is_file():
            kept = REPLACED / file_checksum(target)[:12] / target.relative_to(RAW)
            kept.parent.mkdir(parents=True, exist_ok=True)
            target.replace(kept)
            imported.set_aside.append(kept)
    imported.copied += 1


def _track() -> None:
    command = [sys.executable, "-m", "dvc", "add", RAW.as_posix()]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise TonegateError(
            f"The files are in {RAW}, but `dvc add {RAW.as_posix()}` failed: "
            f"{' '.join(done.stderr.split())}"
        )
