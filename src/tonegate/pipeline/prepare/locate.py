"""Which files a task's sources are. Nothing here reads a table."""

import glob
import re
from pathlib import Path

from tonegate.common.files import matching_files
from tonegate.common.workspace import RAW, SAMPLE, TaskPaths
from tonegate.pipeline.settings.task import CORRECTIONS, REFERENCE, Task
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.errors import TonegateError
from tonegate.tables.archives import ARCHIVES, JSON_LINES, WORKBOOKS

STAMP = "%Y-%m-%dT%H%M%SZ"

_TABLES = (".csv", ".tsv", ".txt", ".parquet", *WORKBOOKS, *JSON_LINES, *ARCHIVES)


def all_sources(task: Task) -> dict[str, Source]:
    """Those in `params.yaml`, and then the two in data/labels."""
    paths = TaskPaths(task.name)
    own = {
        REFERENCE: Source(path=paths.reference.as_posix(), labelled_by="moderators"),
        CORRECTIONS: Source(path=paths.labels.as_posix(), labelled_by="corrections"),
    }
    return task.sources | {name: source for name, source in own.items() if name not in task.sources}


def task_files(task: Task) -> tuple[bool, dict[str, list[Path]]]:
    """Whether the task runs on the sample, and its files by source, corrections included."""
    sample = not any(
        is_own_path(source.path) or source_files(source, RAW)
        for source in task.sources.values()
        if source.role == "split"
    )
    root = SAMPLE if sample else RAW
    files = {name: source_files(source, root) for name, source in task.sources.items()}
    own = _correction_files(task)
    reference = [path for path in own if path.is_relative_to(TaskPaths(task.name).reference)]
    if reference and REFERENCE in task.sources:
        raise TonegateError(
            f"'{REFERENCE}' is the name of {reference[0].parent}. Rename your source."
        )
    corrections = [path for path in own if path not in reference]
    return sample, {REFERENCE: reference, **files, CORRECTIONS: corrections}


def student_files(task: Task) -> list[tuple[Source, Path]]:
    root = SAMPLE if task_files(task)[0] else RAW
    return [(own, path) for own in task.student_sources for path in source_files(own, root)]


def is_own_path(path: str) -> bool:
    """Such a path is taken from the workspace's root, and not from data/raw or data/sample."""
    return path.replace("\\", "/").startswith(("./", "../", "/")) or Path(path).is_absolute()


def source_files(source: Source, root: Path) -> list[Path]:
    pattern = source.path.replace("\\", "/")
    path = Path(pattern) if is_own_path(pattern) else root / pattern
    if found := plain_or_packed(path):
        return [found]
    base = Path() if is_own_path(pattern) else root
    # Unlike Path.glob, this skips hidden files, and takes absolute patterns.
    matches = (base / name for name in glob.glob(pattern, root_dir=base, recursive=True))  # noqa: PTH207
    # Excel keeps "~$name" beside a file that is open.
    files = (path for path in matches if path.is_file() and not path.name.startswith("~$"))
    return sorted(files, key=Path.as_posix)


def plain_or_packed(path: Path) -> Path | None:
    forms = (Path(f"{path}{suffix}") for suffix in ("", *ARCHIVES))
    return next(filter(Path.is_file, forms), None)


def _correction_files(task: Task) -> list[Path]:
    """Oldest first, by names alone, since a copy or a clone resets the files' times."""
    files = matching_files(TaskPaths(task.name).labels)
    tables = (path for path in files if path.suffix.lower() in _TABLES)
    return sorted((path for path in tables if path.stem.lower() != "readme"), key=_order)


def date_in_name(path: Path) -> str:
    """Such as 2027-03-01 or 2027-03-01T093000Z, or "" where there is none."""
    return found[0] if (found := re.search(r"\d{4}-\d\d-\d\d(T\d{6}Z)?", path.name)) else ""


def _order(path: Path) -> tuple[str, str]:
    """By date, then by name, with "fixes 2" before "fixes 10"."""
    return date_in_name(path), re.sub(r"\d+", lambda n: n[0].zfill(20), path.as_posix().casefold())
