"""Deletes the versions of files in DVC's cache that hold a comment."""

import json
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from tonegate.common.workspace import RAW
from tonegate.pipeline.feedback.traces import TABLES, UnwantedComment, files_below
from tonegate.pipeline.operations.dvc_command import run_dvc
from tonegate.runtime.bundle import PREPROCESSING, TOKENIZER

_TOKENS = "tokens.npy"


def purge_cache(comment: UnwantedComment, root: Path) -> Iterator[str]:
    if not (root / ".dvc").is_dir():
        return
    with chdir(root):
        cache = Path(run_dvc("cache", "dir").splitlines()[-1])
    objects = {path.parent.name + path.name: path for path in files_below(cache / "files/md5")}
    folders = {md5: _members(path) for md5, path in objects.items() if md5.endswith(".dir")}
    names = {md5: name for members in folders.values() for md5, name in members.items()}
    # The user's data as it is now, of which this may be the only copy.
    pointer = root / RAW.with_suffix(".dvc")
    tracked = yaml.safe_load(pointer.read_bytes())["outs"] if pointer.is_file() else []
    current = {md5 for out in tracked for md5 in folders.get(out["md5"], {})}
    holding = {
        md5
        for md5, path in objects.items()
        if md5 not in folders and _holds(comment, path, Path(names.get(md5, "")).name)
    }
    if doomed := holding - current:
        doomed |= {md5 for md5, name in names.items() if name == _TOKENS and md5 in objects}
        for md5 in doomed:
            # Windows deletes no file that is read-only.
            objects[md5].chmod(0o600)
            objects[md5].unlink()
        # Or DVC would try to restore a stage from what is gone.
        shutil.rmtree(cache / "runs", ignore_errors=True)
        yield f"Deleted {len(doomed):,} files from DVC's cache in {cache}"
    for md5 in sorted(holding & current):
        yield (
            f"DVC's cache keeps its copy of your {RAW / names[md5]}. Edit that file, "
            f"run `dvc add {RAW.as_posix()}`, and forget the comment again."
        )


def _members(listing: Path) -> dict[str, str]:
    return {member["md5"]: member["relpath"] for member in json.loads(listing.read_bytes())}


def _holds(comment: UnwantedComment, path: Path, name: str) -> bool:
    if name in (TOKENIZER, PREPROCESSING):
        return False
    # A table is read by its extension, which the cache does not keep.
    if Path(name).suffix.lower() not in TABLES:
        return comment.is_in(path)
    with TemporaryDirectory() as folder:
        return comment.is_in(Path(shutil.copyfile(path, Path(folder, name))))
