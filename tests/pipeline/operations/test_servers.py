import socket

import pytest
from fastapi import FastAPI, WebSocket
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from tonegate.pipeline.operations.servers import announcing, start_server
from tonegate.pipeline.operations.up import up
from tonegate.pipeline.operations.web import SameOriginOnly
from tonegate.runtime.errors import TonegateError


@pytest.fixture
def client():
    app = FastAPI()
    app.post("/")(lambda: "done")

    @app.websocket("/")
    async def events(websocket: WebSocket):
        await websocket.accept()
        await websocket.send_text("done")

    return TestClient(SameOriginOnly(app, ["pipeline:5000"]), base_url="http://127.0.0.1:4200")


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


def test_other_pages_can_neither_open_a_websocket_nor_frame_the_ui(client):
    url = "ws://127.0.0.1:4200/"
    with client.websocket_connect(url) as own:
        assert own.receive_text() == "done"
    other = client.websocket_connect(url, headers={"Origin": "https://other.example"})
    with pytest.raises(WebSocketDisconnect), other:
        pass
    assert "frame-ancestors 'self'" in client.post("/").headers["Content-Security-Policy"]


def test_a_taken_port_names_its_setting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server = start_server("mlflow", *taken.getsockname(), [], {})
        with pytest.raises(TonegateError, match=r"set mlflow\.port"), server:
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
