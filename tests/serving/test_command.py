import socket
import subprocess
import sys

import httpx
import pytest

from tonegate.runtime.errors import TonegateError
from tonegate.serving.app import create_app
from tonegate.serving.options import ServerOptions
from tonegate.serving.server import serve


def test_the_command_serves_on_loopback_and_logs_no_comment_or_key(toxicity_bundle):
    command = [sys.executable, "-m", "tonegate", "serve", "--model", toxicity_bundle, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            address = f"{url}/v1/models/toxicity/predict?key=hidden"
            reply = httpx.post(address, json={"texts": ["idiot"]}, timeout=60).json()
        finally:
            server.terminate()
        assert server.stdout.read() == ""
    assert reply["results"][0]["predicted"] == ["toxic"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "team.example"])
def test_any_other_address_needs_a_key(host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(TonegateError, match="TONEGATE_API_KEY"):
        serve(["no-such-model"], host, 0, ServerOptions())


def test_a_taken_port_is_one_clear_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(TonegateError, match="another --port"):
            serve(["no-such-model"], "127.0.0.1", port, ServerOptions())


def test_two_models_cannot_share_a_name(toxicity_bundle):
    with pytest.raises(TonegateError, match="--model other="):
        create_app([str(toxicity_bundle)] * 2)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("TOXICITY=toxic", "MODEL:LABEL"), ("TOXICITY=toxicity:rude", "toxicity:threat")],
)
def test_a_wrong_attribute_setting_is_refused_at_the_start(toxicity_bundle, setting, cause):
    with pytest.raises(TonegateError, match=cause):
        create_app([str(toxicity_bundle)], ServerOptions(attributes=[setting]))
