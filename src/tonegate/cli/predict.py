import os
import stat
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from tonegate.common.files import matching_files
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
        typer.Option(
            "--input",
            help="A table, lines of text or danmaku; or a folder or quoted pattern of parts. "
            "Default: standard input.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(help=".csv, .tsv, .jsonl, .parquet or .xlsx. Default: standard output."),
    ] = None,
    text_column: Annotated[
        str | None, typer.Option(help="The column with the text. In a workbook, also SHEET!COLUMN.")
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(help="Thresholds and terms. Adds each result's action and rule.")
    ] = None,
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
        raise TonegateError(
            "Give either texts, or --input and --output. Put a pattern such as '*.csv' in quotes."
        )
    if texts:
        return _predict_texts(model, policy, texts, explain, as_json)
    if explain:
        raise TonegateError("--explain needs texts on the command line.")
    if as_json and output:
        raise TonegateError("--json prints. To write JSON to a file, give --output NAME.jsonl.")
    if input_path is None and sys.stdin.isatty():
        raise TonegateError("Nothing to score. Give texts, --input FILE, or pipe lines in.")
    if input_path == Path("-"):
        input_path = None
    _refuse_overwriting(input_path, output)
    _predict_file(model, policy, input_path, output, text_column, as_json, ray_address)


def _predict_texts(
    model: str, policy: Path | None, texts: list[str], explain: bool, as_json: bool
) -> None:
    from tonegate.bulk import printing
    from tonegate.loading import load_classifier

    classifier = load_classifier(model, policy=policy)
    for record in printing.results(classifier, texts, explain):
        print(printing.as_json(record) if as_json else printing.as_lines(record, classifier))


def _predict_file(
    model: str,
    policy: Path | None,
    path: Path | None,
    output: Path | None,
    text_column: str | None,
    as_json: bool,
    ray_address: str | None,
) -> None:
    from tonegate.bulk.inputs import open_comments, spooled
    from tonegate.bulk.scoring import score_file
    from tonegate.bulk.standard_output import print_scored
    from tonegate.common.settings import PARAMS, WorkspaceSettings, read_settings
    from tonegate.common.terminal import printable
    from tonegate.loading import load_classifier

    # Any DVC project has a params.yaml, and scoring must work in those that are not Tonegate's.
    if ray_address is None and PARAMS.is_file() and b"ray_address" in PARAMS.read_bytes():
        ray_address = read_settings(PARAMS, WorkspaceSettings).ray_address
    classifier = load_classifier(model, policy=policy)
    with ExitStack() as stack:
        if path is None:
            path = stack.enter_context(spooled(sys.stdin.buffer))
        elif path.is_fifo():
            path = stack.enter_context(spooled(stack.enter_context(path.open("rb"))))
        comments = stack.enter_context(open_comments(path, text_column))
        if output is None:
            summary = print_scored(classifier, comments, as_json, ray_address)
        else:
            summary = score_file(classifier, comments, output, ray_address=ray_address)
    for line in summary.lines(model) + [f"Wrote {output}"] * bool(output):
        print(printable(line), file=sys.stderr)


def _refuse_overwriting(path: Path | None, output: Path | None) -> None:
    """Either end may be a file that the shell has opened, as in `--output F < F` or `>> F`."""
    # An output that does not exist yet, or a stream with no file behind it, cannot be the input.
    with suppress(OSError):
        target = output.stat() if output else os.fstat(sys.stdout.fileno())
        sources = map(Path.stat, matching_files(path)) if path else [os.fstat(sys.stdin.fileno())]
        if stat.S_ISREG(target.st_mode) and any(os.path.samestat(target, s) for s in sources):
            raise TonegateError(f"{output or 'The output'} is the input. Write to another file.")
