"""Blanks a comment in the reports and summaries that MLflow and Prefect keep."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tonegate.loading.fetch import MODEL
from tonegate.loading.store import Store, connect, find_store, store_errors
from tonegate.loading.versions import DIGEST
from tonegate.pipeline.feedback.traces import UnwantedComment, files_below
from tonegate.pipeline.operations.servers import prefect_api
from tonegate.pipeline.operations.state import STATE
from tonegate.pipeline.settings.task import Params
from tonegate.runtime.errors import TonegateError

_PREFECT_DATABASE = STATE / "prefect" / "prefect.db"
_PAGE = 200


def blank_in_mlflow(comment: UnwantedComment, params: Params) -> Iterator[str]:
    """But for a run's model, which holds a vocabulary and no comments."""
    store = find_store(params.mlflow)
    folder = store.local_folder(store.artifacts) if store.artifacts else None
    # The folder and not the runs, since it keeps the files of deleted runs too.
    for path in files_below(folder) if folder else ():
        if f"/artifacts/{MODEL}/" not in path.as_posix() and comment.blank_in(path):
            yield f"Blanked it in {path}"
    if store.file is None or (folder is None and store.file.exists()):
        with store_errors(store):
            yield from _blank_remote_runs(comment, store)


def blank_in_prefect(comment: UnwantedComment, params: Params) -> Iterator[str]:
    files = list(_PREFECT_DATABASE.parent.glob(f"{_PREFECT_DATABASE.name}*"))
    elsewhere = ("PREFECT_API_URL", "PREFECT_SERVER_DATABASE_CONNECTION_URL")
    # Starting a server takes seconds, so only for a database that may hold the comment.
    if not (
        params.prefect.database
        or any(map(os.environ.get, elsewhere))
        or any(comment.may_be_in(path.read_bytes().decode(errors="replace")) for path in files)
    ):
        return
    with prefect_api(params) as url, httpx.Client(base_url=url, trust_env=False) as prefect:
        try:
            yield from _blank_summaries(comment, prefect)
        except httpx.HTTPError as error:
            raise TonegateError(f"Prefect's server failed ({error}). Run this again.") from error
    if files:
        with closing(sqlite3.connect(_PREFECT_DATABASE, timeout=60)) as database:
            # Prefect's event feed holds copies of summaries, and its API cannot delete an event.
            database.execute("DELETE FROM events WHERE event LIKE 'prefect.artifact%'")
            # SQLite keeps what was overwritten, in free pages and in its log.
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def _blank_summaries(comment: UnwantedComment, prefect: httpx.Client) -> Iterator[str]:
    for offset in count(0, _PAGE):
        query = {"artifacts": {"key": {"any_": ["summary"]}}, "limit": _PAGE, "offset": offset}
        artifacts = prefect.post("artifacts/filter", json=query).raise_for_status().json()
        if not artifacts:
            return
        for artifact in artifacts:
            if (data := comment.blanked(str(artifact["data"]))) != str(artifact["data"]):
                prefect.patch(f"artifacts/{artifact['id']}", json={"data": data}).raise_for_status()
                yield f"Blanked it in Prefect's summary of {artifact['created'][:16]}"


def _blank_remote_runs(comment: UnwantedComment, store: Store) -> Iterator[str]:
    from mlflow.entities import ViewType

    client, token = connect(store.uri), None
    experiments = [own.experiment_id for own in client.search_experiments(ViewType.ALL)]
    query = f"tags.`{DIGEST}` != ''"
    while experiments:
        runs = client.search_runs(experiments, query, ViewType.ALL, page_token=token)
        for run in (run.info.run_id for run in runs):
            with TemporaryDirectory() as folder:
                for part in {artifact.path for artifact in client.list_artifacts(run)} - {MODEL}:
                    client.download_artifacts(run, part, folder)
                for copy in filter(comment.blank_in, files_below(Path(folder))):
                    name = copy.relative_to(folder).as_posix()
                    client.log_artifact(run, str(copy), name.rpartition("/")[0] or None)
                    yield f"Blanked it in {name} of MLflow's run {run}"
        if not (token := runs.token):
            return
