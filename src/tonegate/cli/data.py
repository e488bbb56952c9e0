from pathlib import Path
from typing import Annotated

import typer

from tonegate.common.terminal import printable
from tonegate.runtime.errors import TonegateError, needs_extra

app = typer.Typer()
data = typer.Typer(help="Put real data into data/raw, under DVC.", no_args_is_help=True)
label = typer.Typer(help="Label the comments that a model is least sure of.", no_args_is_help=True)
app.add_typer(data, name="data")
app.add_typer(label, name="label")

TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A task in params.yaml.")]
TextColumn = Annotated[str | None, typer.Option(help="The column with the text.")]


@data.command()
def download(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="jigsaw, cad, bilibili or abuse. Default: all."),
    ] = None,
) -> None:
    """Download the public data sets. Run it again to resume."""
    from tonegate.pipeline.datasets.public import download_sets
    from tonegate.pipeline.settings.task import load_params

    download_sets(names or [], load_params().cache / "downloads")
    _print_sources()


@data.command("import")
def import_data(
    folder: Annotated[Path, typer.Argument(help="Laid out as the paths in params.yaml are.")],
) -> None:
    """Copy a folder of data sets into data/raw."""
    from tonegate.pipeline.datasets.store import import_folder

    print(f"data/raw: {import_folder(folder)}")
    _print_sources()


def _print_sources() -> None:
    from tonegate.pipeline.prepare.locate import task_files
    from tonegate.pipeline.settings.task import load_params

    for task in load_params().tasks.values():
        sample, files = task_files(task)
        found = [name for name, paths in files.items() if paths]
        needed = [source.path for source in task.sources.values() if source.role == "split"]
        state = f"still the sample (no {needed[0]})" if sample else f"real ({', '.join(found)})"
        print(printable(f"{task.name}: {state}"))


@label.command()
def export(
    name: TaskName,
    output: Annotated[
        Path | None, typer.Option(help="The sheet to write. Default: TASK-to-label.xlsx.")
    ] = None,
    inputs: Annotated[
        list[Path] | None, typer.Option("--input", help="Comments; may repeat. Default: crawls.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="Default: the task's champion.")] = None,
    count: Annotated[int, typer.Option(min=1, help="How many comments.")] = 200,
    text_column: TextColumn = None,
) -> None:
    """Write the comments that the model is least sure of to a sheet."""
    from tonegate.loading import load_classifier
    from tonegate.loading.versions import model_name
    from tonegate.pipeline.prepare.locate import task_files
    from tonegate.pipeline.settings.task import load_params
    from tonegate.tables.spreadsheet import check_writable, write_table

    with needs_extra("pipeline"):
        from tonegate.pipeline.corrections.labelling import crawl_files, least_sure

    params = load_params()
    task = params.task(name)
    output = output or Path(f"{name}-to-label.xlsx")
    check_writable(output)
    if output.exists():
        raise TonegateError(f"{output} exists, and may hold labels. Give --output another name.")
    paths = inputs or crawl_files()
    registered = model_name(name, sample=task_files(task)[0])
    classifier = load_classifier(model or f"models:/{registered}@champion")
    sheet = least_sure(task, classifier, paths, count, text_column, params.cache)
    write_table(output, sheet)
    exclusive = task.kind == "multi_class"
    how = f"'label' with one of {', '.join(task.labels)}" if exclusive else "each label with 1 or 0"
    print(printable(f"Wrote {len(sheet):,} comments to {output}. Fill in {how}, then run:"))
    print(printable(f'  tonegate label import {name} "{output}"'))


@label.command("import")
def import_labels(
    name: TaskName,
    sheet: Annotated[Path, typer.Argument(help="The sheet, filled in.")],
    text_column: TextColumn = None,
) -> None:
    """Add a filled sheet to a task's corrections."""
    from tonegate.pipeline.settings.task import load_params

    with needs_extra("pipeline"):
        from tonegate.pipeline.corrections.labelling import import_sheet

    target, rows = import_sheet(load_params().task(name), sheet, text_column)
    print(printable(f"Saved {rows:,} labelled rows as {target}."))
    print("The next run trains on those that are not test rows, and says how many it learnt.")
