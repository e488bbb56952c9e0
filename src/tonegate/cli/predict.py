import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from tonegate.runtime.errors import TonegateError

app = typer.Typer()


@app.command()
def predict(
    model: Annotated[
        str, typer.Option(help="A ready-made model's name, a bundle's folder or a models:/ URI.")
    ],
    texts: Annotated[list[str] | None, typer.Argument(help="Texts to score.")] = None,
    input_path: Annotated[
        Path | None,
        typer.Option("--input", help="A table, lines of text or danmaku. Default: standard input."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(help=".csv, .tsv, .jsonl, .parquet or .xlsx. Default: standard output."),
    ] = None,
    text_column: Annotated[str | None, typer.Option(help="The column with the text.")] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the words behind each TEXT's score.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object a line.")] = False,
    ray_address: Annotated[
        str | None, typer.Option(help="Score on this Ray cluster. Default: from params.yaml.")
    ] = None,
) -> None:
    """Score texts, a file or standard input."""
    if texts and (input_path or output):
        raise TonegateError("Give either texts, or --input and --output.")
    if texts:
        return _predict_texts(model, texts, explain, as_json)
    if explain:
        raise TonegateError("--explain needs texts on the command line.")
    if as_json and output:
        raise TonegateError("--json prints. To write JSON to a file, give --output NAME.jsonl.")
    if input_path is None and sys.stdin.isatty():
        raise TonegateError("Nothing to score. Give texts, --input FILE, or pipe lines in.")
    if input_path and output and _same_file(input_path, output):
        raise TonegateError(f"{output} is the input. Give --output another name.")
    _predict_file(model, input_path, output, text_column, as_json, ray_address)


def _predict_texts(model: str, texts: list[str], explain: bool, as_json: bool) -> None:
    from tonegate.bulk import printing
    from tonegate.loading import load_classifier

    classifier = load_classifier(model)
    for record in printing.results(classifier, texts, explain):
        print(printing.as_json(record) if as_json else printing.as_lines(record, classifier.labels))


def _predict_file(
    model: str,
    path: Path | None,
    output: Path | None,
    text_column: str | None,
    as_json: bool,
    ray_address: str | None,
) -> None:
    from tonegate.bulk.inputs import spooled
    from tonegate.bulk.scoring import score_file
    from tonegate.bulk.standard_output import print_scored
    from tonegate.common.settings import PARAMS, WorkspaceSettings, read_settings
    from tonegate.common.terminal import printable
    from tonegate.loading import load_classifier

    # Any DVC project has a params.yaml, and scoring must work in those that are not Tonegate's.
    if ray_address is None and PARAMS.is_file() and b"ray_address" in PARAMS.read_bytes():
        ray_address = read_settings(PARAMS, WorkspaceSettings).ray_address
    classifier = load_classifier(model)
    with ExitStack() as stack:
        if path is None or path == Path("-"):
            path = stack.enter_context(spooled(sys.stdin.buffer))
        elif path.is_fifo():
            path = stack.enter_context(spooled(stack.enter_context(path.open("rb"))))
        if output is None:
            return print_scored(classifier, path, text_column, as_json, ray_address)
        tally = score_file(classifier, path, output, text_column, ray_address=ray_address)
    blank = f" ({tally.blank:,} blank, so not scored)" if tally.blank else ""
    print(printable(f"Wrote {tally.rows:,} rows{blank} to {output}"), file=sys.stderr)


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
