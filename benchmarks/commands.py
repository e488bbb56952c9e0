"""Times each command that needs no network, and each endpoint, on a small and a large input.

python benchmarks/commands.py DATA WORKSPACE [--task toxicity]

DATA holds cad/, cold/ and danmaku_wire/. WORKSPACE has a champion and a challenger of the task.
Its registry is copied, so nothing in it changes. A command is timed once, start-up included; a
request is the median of up to 21, after one that warms the server.
"""

import argparse
import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import pandas as pd
import yaml

from tonegate.common.settings import PARAMS
from tonegate.loading.store import ARTIFACTS, DATABASE
from tonegate.serving import limits
from tonegate.tables.reading import read_table
from tonegate.tables.spreadsheet import write_table

TONEGATE = [sys.executable, "-m", "tonegate"]
SMALL_ROWS = 100
SMALL_VIDEO = "danmaku_wire/bilibili/2170097.xml"
LARGE_VIDEO = "danmaku_wire/bilibili/745913430-0.pb"
REQUESTS = 21
SECONDS_A_REQUEST = 1


def report(name: str, given: str, seconds: float) -> None:
    shown = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"
    print(f"| `{name}` | {given} | {shown} |", flush=True)


def command(name: str, given: str = "", *arguments: str | Path) -> None:
    start = time.perf_counter()
    done = subprocess.run([*TONEGATE, *name.split(), *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"tonegate {name} failed: {done.stderr}")
    report(name, given, time.perf_counter() - start)


@contextlib.contextmanager
def running(name: str, ready: str, *arguments: str) -> Iterator[str]:
    """Times a server until it prints a line that starts with `ready`, and yields that line."""
    start = time.perf_counter()
    with subprocess.Popen([*TONEGATE, name, *arguments], stdout=subprocess.PIPE, text=True) as run:
        try:
            line = next((line for line in run.stdout if line.startswith(ready)), None)
            if line is None:
                sys.exit(f"tonegate {name} did not start.")
            report(name, "until ready", time.perf_counter() - start)
            yield line
        finally:
            run.terminate()
            run.communicate()


def request(client: httpx.Client, method: str, path: str, given: str = "", **body: Any) -> None:
    times: list[float] = []
    while len(times) <= REQUESTS and sum(times[1:]) < SECONDS_A_REQUEST:
        start = time.perf_counter()
        client.request(method, path, **body).raise_for_status()
        times.append(time.perf_counter() - start)
    report(f"{method} {path}", given, statistics.median(times[1:]))


def read_comments(data: Path) -> dict[str, pd.DataFrame]:
    """By model, texts with labels that it knows. COLD's are a stand-in, since only time counts."""
    cad = read_table(data / "cad/cad_v1_1_train.tsv", quoted=False)
    cold = read_table(data / "cold/train.csv")
    mood = cold["label"].map({"0": "neutral", "1": "negative"})
    return {
        "toxicity": pd.DataFrame({"text": cad["text"], "toxic": cad["labels"] != "Neutral"}),
        "danmaku": pd.DataFrame({"text": cold["TEXT"], "label": mood}),
    }


def write_inputs(rows: pd.DataFrame, model: str, suffix: str) -> dict[str, Path]:
    files = {}
    for count in (SMALL_ROWS, len(rows)):
        path = files[f"{count:,} rows, {suffix}"] = Path(f"{model}-{count}.{suffix}")
        if not path.exists():
            write_table(path, rows.head(count))
    return files


def longest_text(rows: pd.DataFrame, characters: int) -> str:
    return " ".join(rows["text"])[:characters]


def time_model_commands(comments: dict[str, pd.DataFrame], data: Path) -> None:
    for model, rows in comments.items():
        predict = f"predict --model {model}"
        for characters in (100, 30_000):
            text = longest_text(rows, characters)
            command(predict, f"{characters:,} characters", "--", text)
            command(f"{predict} --explain", f"{characters:,} characters", "--", text)
        for suffix in ("csv", "xlsx"):
            for given, path in write_inputs(rows, model, suffix).items():
                command(predict, given, "--input", path, "--output", f"scored.{suffix}")
        for given, path in write_inputs(rows, model, "csv").items():
            command(f"evaluate --model {model}", given, "--input", path)
    command("timeline", "one video", data / SMALL_VIDEO)
    command("timeline", "every video", data / "danmaku_wire")


def time_workspace_commands(comments: dict[str, pd.DataFrame], data: Path, task: str) -> None:
    for folder in (data / "danmaku_wire", data):
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        command("data import", f"{size / 1e6:.0f} MB", folder)
    for model, rows in comments.items():
        for given, path in write_inputs(rows, model, "xlsx").items():
            options = ["--model", model, "--input", path, "--output", f"unsure-{path}"]
            command(f"label export {model}", given, *options)
            command(f"label import {model}", given, path)
    for name in ("status", f"promote {task}", f"rollback {task}", "prune --dry-run"):
        command(name)
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = {"mlflow": {"port": a.getsockname()[1]}, "prefect": {"port": b.getsockname()[1]}}
    PARAMS.write_text(yaml.safe_dump(yaml.safe_load(PARAMS.read_bytes()) | ports))
    with running("up", "Ctrl-C"):
        pass


def time_endpoints(client: httpx.Client, comments: dict[str, pd.DataFrame], data: Path) -> None:
    documented = client.get("/openapi.json").json()["paths"]
    for path in ["/", "/docs", "/openapi.json", *(p for p in documented if "get" in documented[p])]:
        request(client, "GET", path)
    for model, rows in comments.items():
        for name, most in (("predict", limits.PREDICT_TEXTS), ("explain", limits.EXPLAIN_TEXTS)):
            for given, texts in {
                "100 characters": [longest_text(rows, 100)],
                f"{limits.TEXT_CHARACTERS:,} characters": [
                    longest_text(rows, limits.TEXT_CHARACTERS)
                ],
                f"{most:,} texts": rows["text"].head(most).tolist(),
            }.items():
                request(client, "POST", f"/v1/models/{model}/{name}", given, json={"texts": texts})
        for given, path in write_inputs(rows, model, "csv").items():
            files = {"file": (path.name, path.read_bytes())}
            request(client, "POST", f"/v1/models/{model}/file", given, files=files)
    for path in (data / SMALL_VIDEO, data / LARGE_VIDEO):
        given, files = (
            f"{path.stat().st_size / 1e6:.1f} MB",
            {"file": (path.name, path.read_bytes())},
        )
        request(client, "POST", "/v1/models/danmaku/timeline", given, files=files)


def time_perspective(client: httpx.Client, rows: pd.DataFrame) -> None:
    def analysis(text: str) -> dict[str, Any]:
        asked = {"requestedAttributes": {"TOXICITY": {}}, "languages": ["en"]}
        return {"comment": {"text": text}, **asked}

    analyze, suggest = "/v1alpha1/comments:analyze", "/v1alpha1/comments:suggestscore"
    for characters in (100, 20_000):
        given, body = f"{characters:,} characters", analysis(longest_text(rows, characters))
        request(client, "POST", analyze, given, json=body)
        request(client, "POST", analyze, f"{given}, spans", json=body | {"spanAnnotations": True})
        scores = {"attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}}}
        request(client, "POST", suggest, given, json={"comment": body["comment"], **scores})
    for count in (1, limits.PERSPECTIVE_BATCH_CALLS):
        calls = "".join(
            f"--next\r\nContent-Type: application/http\r\n\r\nPOST {analyze} HTTP/1.1\r\n\r\n"
            f"{json.dumps(analysis(text))}\r\n"
            for text in rows["text"].head(count)
        )
        headers = {"Content-Type": "multipart/mixed; boundary=next"}
        given = f"{count:,} call{'s' * (count > 1)}"
        request(client, "POST", "/batch", given, content=f"{calls}--next--", headers=headers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("workspace", type=lambda path: Path(path).resolve())
    parser.add_argument("--task", default="toxicity", help="as the registry names it")
    options = parser.parse_args()
    # It would send `promote` and `prune` to a real registry instead of the copy.
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    comments = read_comments(options.data)
    print("| Command or request | Input | Time |\n|---|---|--:|")
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        command("--help")
        command("init .")
        shutil.copy(options.workspace / DATABASE, DATABASE)
        shutil.copytree(options.workspace / ARTIFACTS, ARTIFACTS)
        time_model_commands(comments, options.data)
        time_workspace_commands(comments, options.data, options.task)
        with (
            running("serve", "Serving on", "--port", "0") as line,
            httpx.Client(base_url=line.split()[-1], timeout=None, trust_env=False) as client,
        ):
            time_endpoints(client, comments, options.data)
            time_perspective(client, comments["toxicity"])


if __name__ == "__main__":
    main()
