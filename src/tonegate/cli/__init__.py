"""The `tonegate` command. Commands are thin, and import what they need only when they run."""

import io
import sys

import typer

from tonegate.cli import audience, data, evaluate, operate, predict, registry, serve
from tonegate.runtime.errors import TonegateError
from tonegate.terminal import printable

app = typer.Typer(
    help="Train, keep fresh and serve comment classifiers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in (predict, evaluate, serve, audience, data, operate, registry):
    app.add_typer(_module.app)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a character must not end the run.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tonegate")
    except (TonegateError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
