"""Copies the trained students into the package, with their model cards. See `make ready-made`."""

import shutil

from tonegate.common.terminal import one_line_errors
from tonegate.common.workspace import TaskPaths
from tonegate.loading import READY_MADE
from tonegate.pipeline.registry.card import CARD, render_card
from tonegate.runtime.bundle import read_manifest
from tonegate.runtime.errors import TonegateError

STUDENTS = {"toxicity": "toxicity-fast", "danmaku": "danmaku-fast"}
MOST_BYTES = 10_000_000


def package(name: str, student: TaskPaths) -> None:
    if read_manifest(student.bundle).lineage["sample"]:
        raise TonegateError(
            f"{student.task} was trained on the sample. Run: tonegate data download"
        )
    card = render_card(student.bundle, student.report)
    size = sum(path.stat().st_size for path in student.bundle.iterdir())
    if size > MOST_BYTES:
        raise TonegateError(f"{student.bundle} has {size:,} bytes; the limit is {MOST_BYTES:,}.")
    shutil.copytree(student.bundle, READY_MADE / name, dirs_exist_ok=True)
    (READY_MADE / name / CARD).write_text(card, encoding="utf-8")
    print(f"{name}: {size:,} bytes")


if __name__ == "__main__":
    with one_line_errors():
        for name, task in STUDENTS.items():
            package(name, TaskPaths(task))
