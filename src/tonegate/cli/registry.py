from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from tonegate.common.terminal import printable

if TYPE_CHECKING:
    from tonegate.loading.store import Store

app = typer.Typer()

TaskName = Annotated[str, typer.Argument(help="A task, or a registered model's name.")]
TaskNames = Annotated[list[str] | None, typer.Argument(help="By default, every task.")]


@app.command()
def status(tasks: TaskNames = None) -> None:
    """Show each champion, its lineage and the last decisions."""
    from tonegate.pipeline.registry.status import registered_names, status_lines

    with _store() as store:
        for task, name in registered_names(store, tasks).items():
            lines = status_lines(store, name) if name else [f"{task}: not trained yet (dvc repro)"]
            print(*map(printable, lines), sep="\n")


@app.command()
def promote(
    task: TaskName,
    version: Annotated[str, typer.Argument(help="A number or an alias.")] = "challenger",
) -> None:
    """Make a version the champion, whatever the gate decided."""
    from tonegate.pipeline.registry.aliases import Aliases
    from tonegate.pipeline.registry.status import registered_name

    with _store() as store:
        print(Aliases(store, registered_name(store, task)).promote(version.removeprefix("@")))


@app.command()
def rollback(task: TaskName) -> None:
    """Restore the previous champion."""
    from tonegate.pipeline.registry.aliases import Aliases
    from tonegate.pipeline.registry.status import registered_name

    with _store() as store:
        print(Aliases(store, registered_name(store, task)).rollback())


@app.command()
def prune(
    tasks: TaskNames = None,
    keep: Annotated[int, typer.Option(min=0, help="How many of the newest to spare.")] = 3,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
) -> None:
    """Delete old versions that were never champion and have no alias."""
    from tonegate.pipeline.registry import prune as pruning
    from tonegate.pipeline.registry.status import registered_names

    with _store() as store:
        names = filter(None, registered_names(store, tasks).values())
        pruned = [own for name in names for own in pruning.prune(store, name, keep, dry_run)]
    verb = "Would delete" if dry_run else "Deleted"
    print("\n".join(f"{verb} {version}." for version in pruned) or "Nothing to prune.")


@contextmanager
def _store() -> Iterator["Store"]:
    from tonegate.loading.store import find_store, follow_move, store_errors

    store = find_store()
    with store_errors(store):
        follow_move(store)
        yield store
