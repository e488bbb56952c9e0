"""Long requests, stalled clients, and being told to stop."""

import math
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.servers import wait_until

from tonegate.runtime.classifier import Classifier
from tonegate.serving import limits
from tonegate.serving.batching import LANES

PREDICT = "/v1/models/toxicity/predict"
HEAD = f"POST {PREDICT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n".encode()
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
# Its uploads never finish, and it does not wait long for them.
STUCK_SERVER = """
import sys, threading, tonegate.cli
from tonegate.runtime.graph import Graph
from tonegate.serving import limits
limits.SHUTDOWN_SECONDS, logits = 0.2, Graph.logits
Graph.logits = lambda self, t: threading.Event().wait() if "stuck" in t else logits(self, t)
tonegate.cli.main()
"""


def test_short_requests_are_served_while_long_ones_fill_their_queue(serve, monkeypatch):
    monkeypatch.setattr(limits, "QUEUES", [*limits.QUEUES[:2], limits.Queue(math.inf, 0, 0)])
    client, release, started, judge = serve(), threading.Event(), [], Classifier.judge

    def slow_for_long_texts(self, texts):
        if len(texts[0]) > 1000:
            started.append(1)
            release.wait()
        return judge(self, texts[:1] * len(texts))

    monkeypatch.setattr(Classifier, "judge", slow_for_long_texts)
    long = {"texts": ["word " * 20_000] * 10}
    with ThreadPoolExecutor(LANES) as pool:
        try:
            busy = [pool.submit(client.post, PREDICT, json=long) for _ in range(LANES)]
            wait_until(lambda: len(started) == LANES)
            assert client.post(PREDICT, json=long).status_code == 429
            assert client.post(PREDICT, json={"texts": ["hi"]}).status_code == 200
            assert client.get("/healthz").status_code == 200
        finally:
            release.set()
    assert {request.result().status_code for request in busy} == {200}


@pytest.mark.parametrize("sent", [[], [HEAD], [HEAD + b"\r\n{"], [HEALTH, HEAD]], ids=range(4))
def test_a_stalled_connection_is_closed(serve, monkeypatch, sent):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.3)
    with socket.create_connection(("127.0.0.1", serve().base_url.port), timeout=30) as connection:
        for piece in sent:
            connection.sendall(piece)
            while piece == HEALTH and not connection.recv(999).endswith(b"}"):
                pass
        assert connection.recv(999) == b""


def test_a_client_that_waits_for_a_slow_answer_is_not_stalled(serve, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.5)
    client, judge = serve(), Classifier.judge
    monkeypatch.setattr(Classifier, "judge", lambda *given: time.sleep(1) or judge(*given))
    assert client.post(PREDICT, json={"texts": ["word " * 20_000] * 10}).status_code == 200


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM")
def test_sigterm_during_an_upload_replies_and_leaves_no_file(toxicity_bundle, tmp_path):
    command = [
        sys.executable,
        "-c",
        STUCK_SERVER,
        "serve",
        "--model",
        toxicity_bundle,
        "--port",
        "0",
    ]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(1) as pool,
    ):
        try:
            url = f"{server.stdout.readline().split()[-1]}/v1/models/toxicity/file"
            files = {"file": ("private.csv", "text\nstuck\n")}
            upload = pool.submit(httpx.post, url, files=files, timeout=60)
            wait_until(lambda: any(tmp_path.rglob("private.csv")))
            server.terminate()
            assert upload.result().status_code == 503
            assert server.wait(60) == 0
        finally:
            server.kill()
    assert list(tmp_path.iterdir()) == []
