import shutil

import pytest

from tonegate.loading.store import prepare_store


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
    # A pooled connection would keep a deleted store alive.
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    return folder
