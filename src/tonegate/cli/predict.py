import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tonegate.common.files import matching_files
from tonegate.common.terminal import printable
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
    from tonegate.bulk.printing import print_results
    from tonegate.loading import load_classifier

    if texts and (input_path or output):
        raise TonegateError(
            "Give either texts, or --input and --output. Put a pattern such as '*.csv' in quotes."
        )
    if texts:
        return print_results(load_classifier(model, policy), texts, explain, as_json)
    if explain:
        raise TonegateError("--explain needs texts on the command line.")
    if as_json and output:
        raise TonegateError("--json prints. To write JSON to a file, give --output NAME.jsonl.")
    if input_path is None and sys.stdin.isatty():
        raise TonegateError("Nothing to score. Give texts, --input FILE, or pipe lines in.")
    if input_path == Path("-"):
        input_path = None
    _refuse_overwriting(input_path, output)

    # These load pandas, which texts on the command line must not wait for.
    from tonegate.bulk.inputs import as_file, open_comments
    from tonegate.bulk.scoring import print_scored, score_file
    from tonegate.common.settings import PARAMS, WorkspaceSettings, read_settings

    # Any DVC project has a params.yaml, and scoring must work in those that are not Tonegate's.
    if ray_address is None and PARAMS.is_file() and b"ray_address" in PARAMS.read_bytes():
        ray_address = read_settings(PARAMS, WorkspaceSettings).ray_address
    classifier = load_classifier(model, policy)
    with as_file(input_path) as path, open_comments(path, text_column) as comments:
        if output is None:
            summary = print_scored(classifier, comments, as_json, ray_address)
        else:
            summary = score_file(
                classifier, comments, output, ray_address=ray_address, processes=True
            )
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
