"""`tonegate study`."""

from typing import Annotated

import typer

from tonegate.runtime.errors import needs_extra

app = typer.Typer(help="Rerun the papers' experiments, or your own.", no_args_is_help=True)


@app.command()
def run(names: Annotated[list[str] | None, typer.Argument(metavar="[STUDY]...")] = None) -> None:
    """Run studies of studies.yaml (all, if none is named), going on where they stopped."""
    with needs_extra("pipeline"):
        from tonegate.pipeline.studies.run import run_studies
    run_studies(names or [])


@app.command()
def report() -> None:
    """Rewrite the tables and plots of docs/papers.md from the recorded results."""
    with needs_extra("pipeline"):
        from tonegate.pipeline.studies.page import write_pages
    for page in write_pages():
        print(f"Wrote {page}")
