"""`tonegate serve`."""

from typing import Annotated

import typer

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
) -> None:
    """Serve models over HTTP, with a web page and a stand-in for the Perspective API."""
    from tonegate.serving import server

    models = model or ["toxicity", "danmaku"]
    server.serve(models, attribute or [], host, port, api_key.strip() or None)
