"""`tonegate feedback pull` and `tonegate forget`."""

import sys
from contextlib import chdir
from typing import Annotated

import typer

from tonegate.common.terminal import printable
from tonegate.runtime.errors import TonegateError, needs_extra

app = typer.Typer()
feedback = typer.Typer(help="Moderators' decisions.", no_args_is_help=True)
app.add_typer(feedback, name="feedback")


@feedback.command()
def pull(
    url: Annotated[str, typer.Argument(help="The address of `tonegate serve`.")],
    api_key: Annotated[str, typer.Option(envvar="TONEGATE_API_KEY", help="The server's key.")] = "",
) -> None:
    """Copy a server's decisions to this machine, for the next run to learn."""
    from tonegate.feedback.remote import fetch_decisions
    from tonegate.feedback.store import FeedbackStore

    store = FeedbackStore()
    news = store.merge(fetch_decisions(url, api_key.strip()))
    print(printable(f"{news:,} new or changed decisions, now in {store.path}"))


@app.command()
def forget(
    text: Annotated[str, typer.Argument(help="The whole comment, or - for standard input.")],
) -> None:
    """Remove a comment from all that Tonegate stored, and keep it out of later runs."""
    from tonegate.common.settings import PARAMS
    from tonegate.feedback.forgotten import folded
    from tonegate.feedback.store import FeedbackStore
    from tonegate.loading.store import workspace_root

    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == "-" else text
    if not (wanted := folded(text)):
        raise TonegateError("Give the comment to forget.")
    store, root = FeedbackStore(), workspace_root()
    rows = store.erase(lambda stored: folded(stored) == wanted)
    print(printable(f"Erased {rows:,} rows of {store.path}"))
    if not (root / PARAMS).is_file():
        return print("This is no workspace. If you have one, run this command there too.")
    with needs_extra("pipeline"):
        from tonegate.pipeline.feedback.forget import forget_in_workspace

    with chdir(root):
        for line in forget_in_workspace(text):
            print(printable(line), flush=True)
