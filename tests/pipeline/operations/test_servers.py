import os
import socket

import pytest
from fastapi import FastAPI, WebSocket
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect
from support.workspaces import Workspace, ask, free_ports
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tonegate.common.http import skip_proxies_for_loopback
from tonegate.pipeline.operations.servers import announcing, start_prefect
from tonegate.pipeline.operations.up import up
from tonegate.pipeline.operations.web import ALLOWED_HOSTS, guarded
from tonegate.runtime.errors import TonegateError


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv(ALLOWED_HOSTS, "0.0.0.0,pipeline:5000, team.example,")
    app = FastAPI()
    app.post("/")(lambda: "done")

    @app.websocket("/")
    async def events(websocket: WebSocket):
        await websocket.accept()
        await websocket.send_text("done")

    return TestClient(guarded(app), base_url="http://127.0.0.1:4200")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:4200"}, 200),
        ({"Host": "localhost:4200", "Origin": "http://localhost:4200"}, 200),
        ({"Host": "[::1]:4200"}, 200),
        ({"Host": "pipeline:5000"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example:4200", "Origin": "http://other.example:4200"}, 403),
    ],
)
def test_only_programs_and_the_servers_own_pages_may_call(client, headers, status):
    assert client.post("/", headers=headers).status_code == status


def test_other_pages_cannot_open_a_websocket(client):
    url = "ws://127.0.0.1:4200/"
    with client.websocket_connect(url) as own:
        assert own.receive_text() == "done"
    other = client.websocket_connect(url, headers={"Origin": "https://other.example"})
    with pytest.raises(WebSocketDisconnect), other:
        pass


def check_closed_to_other_pages(server):
    assert "frame-ancestors 'self'" in server.get("/").headers["Content-Security-Policy"]
    for headers in ({"Origin": "http://localhost:1"}, {"Host": "other.example"}):
        assert server.get("/", headers=headers).status_code == 403


def test_up_guards_both_servers_and_tells_the_truth_about_schedules(tmp_path, encoder):
    # Nothing listens at the proxy's address, so any call through it fails.
    proxy = f"http://127.0.0.1:{free_ports(1)[0]}"
    workspace = Workspace(tmp_path / "work", HTTP_PROXY=proxy).create(encoder)
    with workspace.params() as params:
        yearly = params["tasks"]["toy"] | {"schedule": "0 3 1 1 *"}
        params["tasks"] |= {name: dict(yearly) for name in ("active", "paused", "removed")}
    with workspace.up() as (_, prefect, mlflow):
        check_closed_to_other_pages(prefect)
        check_closed_to_other_pages(mlflow)
        events = str(prefect.base_url.copy_with(scheme="ws", path="/api/events/out"))
        with pytest.raises(InvalidStatus, match="403"):
            connect(events, origin="http://localhost:1", proxy=None)
        assert mlflow.get("/api/2.0/mlflow/registered-models/search").status_code == 200
        assert mlflow.get("/ajax-api/3.0/mlflow/assistant/config").status_code == 404
        paused = prefect.get("/api/deployments/name/retrain/paused").json()
        schedule = f"/api/deployments/{paused['id']}/schedules/{paused['schedules'][0]['id']}"
        prefect.patch(schedule, json={"active": False}).raise_for_status()
        ask(prefect, "deployments/", name="my-own", flow_id=paused["flow_id"])
    with workspace.params() as params:
        del params["tasks"]["removed"]
    with workspace.up() as (_, prefect, _):
        names = {deployment["name"] for deployment in ask(prefect, "deployments/filter")}
    assert names == {"toy", "active", "paused", "my-own"}
    announced = workspace.up_log.read_text()
    assert "Retraining toy only when asked\n" in announced
    assert "Retraining active on the schedule 0 3 1 1 * (UTC)" in announced
    assert "Retraining paused only when asked: its schedule 0 3 1 1 * is paused" in announced
    assert workspace.processes() == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, None),
        ({"HTTP_PROXY": "http://proxy"}, "localhost,127.0.0.1,::1"),
        ({"all_proxy": "http://proxy", "NO_PROXY": ".corp,::1"}, ".corp,::1,localhost,127.0.0.1"),
        ({"HTTP_PROXY": "http://proxy", "no_proxy": "*"}, "*"),
    ],
)
def test_loopback_joins_the_hosts_that_skip_the_proxy(monkeypatch, before, after):
    monkeypatch.setattr(os, "environ", dict(before))
    skip_proxies_for_loopback()
    assert os.environ.get("no_proxy") == after


def test_a_taken_port_names_its_setting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = start_prefect(*taken.getsockname(), {})
        with pytest.raises(TonegateError, match=r"set prefect\.port"), server:
            pass


def test_a_workspace_is_up_only_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with announcing(), pytest.raises(TonegateError, match="already running"), announcing():
        pass


def test_a_bad_schedule_is_refused_before_anything_starts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/schedule.py").touch()
    task = "{labels: [a], sources: {s: {path: s.csv}}, network: gated_cnn, schedule: nightly}"
    (tmp_path / "params.yaml").write_text(f"tasks: {{toy: {task}}}")
    with pytest.raises(TonegateError, match=r"tasks\.toy\.schedule: 'nightly' is not a cron line"):
        up("127.0.0.1", [])
