"""The `tonegate` command. Commands are thin, and import what they need only when they run."""

import typer

from tonegate.cli import (
    audience,
    data,
    evaluate,
    feedback,
    operate,
    predict,
    registry,
    serve,
    study,
)
from tonegate.common.terminal import one_line_errors

app = typer.Typer(
    help="Train, keep fresh and serve comment classifiers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in (predict, evaluate, serve, feedback, audience, data, operate, registry):
    app.add_typer(_module.app)
app.add_typer(study.app, name="study")


def main() -> None:
    with one_line_errors():
        # On Windows, a comment such as "???" would be expanded into file names.
        app(prog_name="tonegate", windows_expand_args=False)
