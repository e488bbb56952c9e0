from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def evaluate(
    model: Annotated[
        str, typer.Option(help="A ready-made model, a bundle's folder, or a models:/ URI.")
    ],
    table: Annotated[Path, typer.Option("--input", help="A table of texts and their labels.")],
    output: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("evaluation"),
    text_column: Annotated[str | None, typer.Option(help="Where it is not obvious.")] = None,
    label_column: Annotated[
        str | None, typer.Option(help="One column that names each row's labels.")
    ] = None,
    label_map: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="VALUE=LABEL",
            help="What a value of the label column means, as in removed=toxic or kept=none. "
            "Only the labels named here are then scored. May repeat.",
        ),
    ] = None,
    slices: Annotated[
        list[str] | None, typer.Option("--slice", help="A column to break scores down by.")
    ] = None,
    behaviour: Annotated[Path | None, typer.Option(help="A file of behaviour checks.")] = None,
) -> None:
    """Score a model on your own labelled table, and write the report."""
    from tonegate import load
    from tonegate.common.terminal import printable
    from tonegate.evaluation import tables
    from tonegate.evaluation.own_table import evaluate_table, parse_label_map
    from tonegate.evaluation.report import REPORT
    from tonegate.tables.label_columns import LabelColumns

    classifier = load(model)
    meanings = parse_label_map(label_map or [], classifier.labels)
    columns = LabelColumns(
        text_column=text_column,
        label_column=label_column,
        label_map=meanings,
        labels=[label for label in classifier.labels if label in meanings.values()] or None,
        slices=slices or [],
    )
    details = evaluate_table(classifier, table, columns, output, behaviour)
    headline = details["headline"]
    print(f"{headline['rows']:,} rows scored on: {printable(', '.join(headline['labels']))}.")
    if headline["left_out"]:
        print(f"{headline['left_out']:,} repeated or blank texts left out.")
    for title, score in [*tables.overall(headline).rows, *tables.behaviour(details).rows]:
        print(f"  {printable(title):<30}{score}")
    print(f"Report: {output / REPORT}")
