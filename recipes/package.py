"""Copies trained models into the package, with their cards: python package.py NAME..."""

import shutil
import sys

from tonegate.common.terminal import one_line_errors
from tonegate.common.workspace import TaskPaths
from tonegate.loading import READY_MADE
from tonegate.pipeline.registry.card import CARD, render_card


def package(name: str) -> None:
    paths = TaskPaths(name)
    card = render_card(paths.bundle, paths.report)
    shutil.copytree(paths.bundle, READY_MADE / name, dirs_exist_ok=True)
    (READY_MADE / name / CARD).write_text(card, encoding="utf-8")
    print(f"{name}: {sum(path.stat().st_size for path in paths.bundle.iterdir()):,} bytes")


if __name__ == "__main__":
    with one_line_errors():
        for name in sys.argv[1:]:
            package(name)
