"""`tonegate evaluate` and `tonegate tune`, which both read a labelled table."""

from pathlib import Path
from typing import Annotated

import typer

from tonegate import load
from tonegate.common.terminal import printable
from tonegate.runtime.errors import TonegateError

app = typer.Typer()

Model = Annotated[
    str, typer.Option(help="A ready-made model, a bundle's folder, or a models:/ URI.")
]
Input = Annotated[Path, typer.Option("--input", help="A table of texts and their labels.")]
TextColumn = Annotated[str | None, typer.Option(help="Where it is not obvious.")]
LabelColumn = Annotated[str | None, typer.Option(help="One column that names each row's labels.")]
LabelMap = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="VALUE=LABEL",
        help="What a value of the label column means, as in removed=toxic or kept=none. "
        "Only the labels named here are then scored. May repeat.",
    ),
]
_TARGETS = "precision=P, recall=R, share=S, f1, or a plain threshold."


@app.command()
def evaluate(
    model: Model,
    table: Input,
    output: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("evaluation"),
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label_map: LabelMap = None,
    slices: Annotated[
        list[str] | None, typer.Option("--slice", help="A column to break scores down by.")
    ] = None,
    behaviour: Annotated[Path | None, typer.Option(help="A file of behaviour checks.")] = None,
    policy: Annotated[Path | None, typer.Option(help="A file of thresholds and terms.")] = None,
) -> None:
    """Score a model on your own labelled table, and write the report."""
    from tonegate.evaluation import tables
    from tonegate.evaluation.own_table import evaluate_table, label_columns
    from tonegate.evaluation.report import REPORT

    classifier = load(model, policy)
    columns = label_columns(classifier.labels, text_column, label_column, label_map, slices)
    details = evaluate_table(classifier, table, columns, output, behaviour)
    headline = details["headline"]
    print(f"{headline['rows']:,} rows scored on: {printable(', '.join(headline['labels']))}.")
    if headline["left_out"]:
        print(f"{headline['left_out']:,} repeated or blank texts left out.")
    for title, score in [*tables.overall(headline).rows, *tables.behaviour(details).rows]:
        print(f"  {printable(title):<30}{score}")
    for action, rows, labelled in tables.actions(headline).rows:
        print(f"  {action:<30}{rows} rows, with a label: {labelled}")
    print(f"Report: {output / REPORT}")


@app.command()
def tune(
    model: Model,
    table: Input,
    block: Annotated[str | None, typer.Option(metavar="TARGET", help=_TARGETS)] = None,
    review: Annotated[
        str | None, typer.Option(metavar="TARGET", help="The same, for review and block together.")
    ] = None,
    output: Annotated[
        Path, typer.Option(help="The policy to write. If it exists, its terms are kept.")
    ] = Path("policy.yaml"),
    label: Annotated[
        list[str] | None, typer.Option(help="Tune only this label. May repeat.")
    ] = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    label_map: LabelMap = None,
) -> None:
    """Choose thresholds on your own labelled table, and write them as a policy."""
    from tonegate.evaluation import own_table, tuning
    from tonegate.evaluation.scores import one_a_group
    from tonegate.loading.policy_file import write_thresholds

    if block is None and review is None:
        raise TonegateError("Give a target, such as --block precision=0.9 --review recall=0.8.")
    targets = [
        None if text is None else tuning.parse_target(option, text)
        for option, text in (("--block", block), ("--review", review))
    ]
    classifier = load(model, output if output.exists() else None)
    known = classifier.labels
    if set(label or ()) - set(known) or (classifier.manifest.kind == "multi_class" and not label):
        raise TonegateError(printable(f"Give --label one of: {', '.join(known)}."))
    columns = own_table.label_columns(known, text_column, label_column, label_map)
    rows = one_a_group(own_table.score_table(classifier, table, columns), known)
    policy, notes = tuning.tune(classifier, rows, label or known, *targets)
    heading = (
        f"Tuned for {classifier.manifest.task} {classifier.version} on {table.name}. "
        "Brackets hold 95% intervals on those rows."
    )
    print(*map(printable, write_thresholds(output, policy, heading, notes)), sep="\n")
    print(printable(f"Wrote {output}. Use it with --policy."))
