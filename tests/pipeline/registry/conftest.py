import shutil
from contextlib import ExitStack

import pytest
from mlflow import MlflowClient
from support.trained import make_params
from support.workspaces import free_ports

from tonegate.loading.store import prepare_store
from tonegate.pipeline.operations.servers import start_mlflow


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to build its tables, so tests start from a copy."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.chdir(tmp_path_factory.mktemp("store"))
        return prepare_store().file


@pytest.fixture(autouse=True)
def workspace(empty_database, tmp_path, monkeypatch):
    folder = tmp_path / "my 工作区"
    folder.mkdir()
    shutil.copy(empty_database, folder)
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


@pytest.fixture(scope="session")
def mlflow_server(empty_database, tmp_path_factory):
    """`mlflow server`, as `tonegate up` starts it."""
    folder = tmp_path_factory.mktemp("server")
    shutil.copy(empty_database, folder)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.chdir(folder)
        params = make_params({"port": free_ports(1)[0]})
        server = stack.enter_context(start_mlflow(params, "127.0.0.1", {}))
        patch.undo()
        yield server.url


@pytest.fixture
def server_url(mlflow_server):
    yield mlflow_server
    client = MlflowClient(mlflow_server, mlflow_server)
    for model in client.search_registered_models():
        client.delete_registered_model(model.name)
