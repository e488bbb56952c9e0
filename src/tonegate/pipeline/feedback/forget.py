"""Takes a comment out of a workspace. The user's own files are listed, and never changed."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tonegate.common.files import replacing
from tonegate.common.workspace import CRAWLS, LABELS, WORK
from tonegate.feedback.forgotten import FORGOTTEN, add_forgotten
from tonegate.feedback.store import IN_WORKSPACE
from tonegate.loading.store import ARTIFACTS, DATABASE
from tonegate.pipeline.corrections.versioning import version_labels
from tonegate.pipeline.feedback import services
from tonegate.pipeline.feedback.collect import FEEDBACK_FILES
from tonegate.pipeline.feedback.traces import UnwantedComment, files_below
from tonegate.pipeline.operations.dvc_cache import purge_cache
from tonegate.pipeline.operations.pipeline import exclusive_run
from tonegate.pipeline.operations.state import LABS
from tonegate.pipeline.prepare.locate import task_files
from tonegate.pipeline.settings.task import Params, load_params

_REPORTS, _MODELS = Path("reports"), Path("models")
_IMPORTED_SHEETS = "????-??-??T??????Z-*.jsonl"
_NEVER_COMMENTS = {".npy", ".onnx", ".pt", ".pyc", ".safetensors"}


def forget_in_workspace(text: str) -> Iterator[str]:
    """Yields a line for each thing done."""
    comment, params = UnwantedComment(text), load_params()
    with exclusive_run(print):
        # First, so that later runs leave it out even if a later step fails.
        add_forgotten(text)
        yield f"Later runs leave it out: its hash is in {FORGOTTEN}."
        for pattern in (FEEDBACK_FILES, _IMPORTED_SHEETS):
            for path in sorted(LABELS.rglob(pattern)):
                yield from _edit_lines(path, lambda row: None if _is_row_of(comment, row) else row)
        for path in sorted(CRAWLS.rglob("*.jsonl")):
            yield from _edit_lines(path, lambda line: _without_danmaku(comment, line))
        # So that DVC's copy of the labels as they now are can be told from earlier ones.
        version_labels()
        for root in (Path(), *sorted(LABS.glob("*"))):
            yield from _purge_stages(comment, root)
        yield from services.blank_in_mlflow(comment, params)
        yield from services.blank_in_prefect(comment, params)
        own = [path for path in _users_files(params) if comment.is_in(path, in_part=True)]
    yield "Your own files that still hold it:" if own else "None of your files here holds it."
    yield from (f"  {path}" for path in own)
    yield from (f"Could not look inside {path}" for path in comment.unread)
    yield "Not reached: git's history, DVC's remotes, backups, and servers on other machines."


def _purge_stages(comment: UnwantedComment, root: Path) -> Iterator[str]:
    """What the stages made: reports are blanked, and the next run makes the rest again."""
    for folder in sorted((root / WORK).glob("*/")):
        if any(map(comment.is_in, _readable(files_below(folder)))):
            # All of it, since its arrays hold the comment as tokens.
            shutil.rmtree(folder)
            yield f"Deleted {folder}, which the next run makes again."
    for path in files_below(root / _REPORTS):
        if comment.blank_in(path):
            yield f"Blanked it in {path}"
    yield from purge_cache(root, comment.is_in_copy)


def _edit_lines(path: Path, edit: Callable[[Any], Any]) -> Iterator[str]:
    """`edit` gives a JSON line's new value, or None to drop it. Other lines keep their bytes."""
    old, new = path.read_bytes(), []
    for line in old.splitlines(keepends=True):
        try:
            value = json.loads(line)
        except ValueError:
            value = None
        if not isinstance(value, dict) or (edited := edit(value)) == value:
            new.append(line)
        elif edited is not None:
            new.append(f"{json.dumps(edited)}\n".encode())
    if not new and old:
        path.unlink()
    elif (content := b"".join(new)) != old:
        with replacing(path) as partial:
            partial.write_bytes(content)
    else:
        return
    yield f"Removed it from {path}"


def _is_row_of(comment: UnwantedComment, row: dict[str, Any]) -> bool:
    return comment.is_same(str(row.get("text", "")))


def _without_danmaku(comment: UnwantedComment, line: dict[str, Any]) -> dict[str, Any]:
    if "segment" not in line:
        return line
    return line | {"comments": [row for row in line["comments"] if not comment.is_same(row[2])]}


def _users_files(params: Params) -> list[Path]:
    """Everything else in the workspace, and the sources that lie outside it."""
    ours = {
        WORK,
        _MODELS,
        Path(ARTIFACTS),
        Path(DATABASE),
        IN_WORKSPACE,
        params.cache,
        Path(params.code),
    }
    found = []
    for folder, folders, names in os.walk("."):
        here = Path(folder)
        folders[:] = [
            name
            for name in folders
            if here / name not in ours
            and not (here == Path() and name.startswith("."))
            and not (here / name / "pyvenv.cfg").exists()
        ]
        found += [here / name for name in names if here / name not in ours]
    for task in params.tasks.values():
        found += [path for paths in task_files(task)[1].values() for path in paths]
    found += files_below(params.cache / "downloads")
    return sorted(
        _readable(path for path in set(found) if os.access(path, os.R_OK) and path.is_file())
    )


def _readable(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.suffix not in _NEVER_COMMENTS]
