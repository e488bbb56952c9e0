"""`tonegate init` and `tonegate up`."""

from pathlib import Path
from typing import Annotated

import typer

from tonegate.common.terminal import printable
from tonegate.runtime.errors import needs_extra

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    upgrade: Annotated[
        bool,
        typer.Option("--upgrade", help="Renew dvc.yaml and flows/, and keep copies of the old."),
    ] = False,
) -> None:
    """Make a workspace: the pipeline, its settings, the flows and the sample."""
    from tonegate.pipeline.operations.new_workspace import create_workspace, set_aside_old_pipeline

    for path in set_aside_old_pipeline(folder) if upgrade else []:
        print(printable(f"Renewed {path.name}. The old one is {path}"))
    for name in create_workspace(folder):
        print(f"Kept your own {name}")
    print(f"The workspace is in {printable(str(folder))}. There, run: python flows/retrain.py")


@app.command()
def up(
    host: Annotated[
        str, typer.Option(help="There is no login, so use any but loopback with care.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name by which others reach the servers. May repeat."),
    ] = None,
) -> None:
    """Run Prefect's and MLflow's servers and the retraining schedule, until Ctrl-C."""
    with needs_extra("pipeline"):
        from tonegate.pipeline.operations.up import up as run_servers
    run_servers(host, allow_host or [])
