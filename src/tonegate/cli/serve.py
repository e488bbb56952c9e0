"""`tonegate serve`."""

from pathlib import Path
from typing import Annotated

import typer

from tonegate.runtime.errors import TonegateError
from tonegate.serving.options import Capture, ServerOptions

app = typer.Typer()


@app.command()
def serve(
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]MODEL",
            help="A ready-made model, a bundle's folder or a models:/ URI. May repeat. "
            "By default, toxicity and danmaku.",
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    api_key: Annotated[
        str, typer.Option(envvar="TONEGATE_API_KEY", help="The key that callers must send.")
    ] = "",
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ATTRIBUTE=MODEL:LABEL",
            help="Answer one of Perspective's attributes with this label. May repeat.",
        ),
    ] = None,
    policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE",
            help="Thresholds and terms, for one model or all. Edits take effect as it runs.",
        ),
    ] = None,
    feedback: Annotated[
        Path | None,
        typer.Option(
            envvar="TONEGATE_FEEDBACK",
            help="The SQLite file for decisions and captured comments. By default, "
            "data/feedback.sqlite in a workspace, and elsewhere one in your user's data folder.",
        ),
    ] = None,
    capture: Annotated[
        bool,
        typer.Option("--capture", help="Keep uncertain comments and a random sample, for review."),
    ] = False,
    capture_share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of comments that is kept at random.")
    ] = Capture.random_share,
    capture_rows: Annotated[
        int, typer.Option(min=2, help="The most comments that wait for review, for each model.")
    ] = Capture.rows,
    capture_days: Annotated[
        float, typer.Option(min=0, help="How long a comment waits before it is deleted.")
    ] = Capture.days,
) -> None:
    """Serve models over HTTP, with a web page and stand-ins for Perspective's and OpenAI's APIs."""
    from tonegate.serving import server

    bounds = Capture(capture_share, capture_rows, capture_days)
    if bounds != Capture() and not capture:
        raise TonegateError("--capture-share, --capture-rows and --capture-days need --capture.")
    options = ServerOptions(
        attributes=attribute or [],
        policies=policy or [],
        api_key=api_key.strip() or None,
        feedback=feedback,
        capture=bounds if capture else None,
    )
    server.serve(model or ["toxicity", "danmaku"], host, port, options)
