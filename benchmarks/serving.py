"""The server's throughput, latency, agreement and endurance. Needs wrk on PATH.

python benchmarks/serving.py --model toxicity --texts data/raw/jigsaw/train.csv --soak 600

The peer is `mlflow models serve` on the same bundle, from a temporary registry.
"""

import argparse
import json
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
import pandas as pd
import psutil

import tonegate
from tonegate.loading.fetch import BUNDLE, MODEL
from tonegate.loading.store import connect
from tonegate.loading.versions import DIGEST
from tonegate.runtime.classifier import Classifier
from tonegate.tables.columns import find_text_column
from tonegate.tables.reading import read_table

NAME = "benchmark"
ALIAS = f"models:/{NAME}@champion"
PREDICT = f"/v1/models/{NAME}/predict"
TONEGATE = [sys.executable, "-m", "tonegate"]
CONNECTIONS, BATCH_CONNECTIONS = 16, 4
BATCH = 64
AGREEMENT_TEXTS = 500
Figures = dict[str, Any]


@contextmanager
def started(command: list[str], probe: str) -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    # MLflow starts its server by name.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        env=os.environ | {"PATH": path},
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(url + probe).raise_for_status()
                    break
                time.sleep(0.2)
            else:
                sys.exit(f"{' '.join(command)} did not start.")
            yield url, psutil.Process(server.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)


def serving(model: str, *options: str) -> Any:
    return started([*TONEGATE, "serve", "--model", f"{NAME}={model}", *options], "/readyz")


def load(url: str, field: str, texts: list[str], size: int, seconds: int) -> Figures:
    with TemporaryDirectory() as folder:
        bodies = Path(folder, "bodies")
        starts = range(0, len(texts) - size + 1, size)
        lines = (f"{json.dumps({field: texts[i : i + size]})}\n" for i in starts)
        bodies.write_text("".join(lines), "utf-8")
        script = Path(__file__).with_suffix(".lua")
        # Many batches at once would be more than a slow model's queue takes.
        connections = CONNECTIONS if size == 1 else BATCH_CONNECTIONS
        options = f"-t1 -c{connections} -d{seconds} --timeout 30".split()
        output = subprocess.check_output(["wrk", *options, "-s", script, url, "--", bodies])
    figures: Figures = json.loads(output.splitlines()[-1])
    # The server is still at work on the last requests, which must not slow the next run.
    time.sleep(figures["p99_ms"] / 1000)
    return figures | {"texts_per_s": round(figures["requests_per_s"] * size)}


def throughput(url: str, field: str, texts: list[str], seconds: int) -> Figures:
    # As for the library, the timed runs start with a warm word cache.
    load(url, field, texts, BATCH, max(1, seconds // 3))
    return {
        "single": load(url, field, texts, 1, seconds),
        "batch": load(url, field, texts, BATCH, seconds),
    }


def library_rate(classifier: Classifier, texts: list[str]) -> int:
    """The library at its best: every text in one call."""
    classifier.scores(texts)
    began = time.perf_counter()
    classifier.scores(texts)
    return round(len(texts) / (time.perf_counter() - began))


def http_scores(url: str, texts: list[str]) -> list[list[float]]:
    """One text a request, so that agreement also shows that batching changes nothing."""
    with httpx.Client(base_url=url, timeout=60) as client:
        replies = [client.post(PREDICT, json={"texts": [text]}).json() for text in texts]
    return [list(reply["results"][0]["scores"].values()) for reply in replies]


def cli_table(model: str, texts: list[str], folder: Path) -> pd.DataFrame:
    given, scored = folder / "given.parquet", folder / "scored.parquet"
    pd.DataFrame({"text": texts}).to_parquet(given)
    options = ["--model", model, "--input", str(given), "--output", str(scored)]
    subprocess.run([*TONEGATE, "predict", *options], check=True, stdout=subprocess.DEVNULL)
    return pd.read_parquet(scored)


def temporary_registry(classifier: Classifier, folder: Path) -> Any:
    """Holds the bundle twice, as versions 1 and 2. Child processes will use it."""
    from tonegate.pipeline.registry.packaging import save_model

    uri = os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder / 'mlflow.db'}"
    os.environ.pop("MLFLOW_REGISTRY_URI", None)
    client = connect(uri)
    save_model(folder / MODEL, classifier.manifest)
    shutil.copytree(classifier.folder, folder / BUNDLE)
    client.create_registered_model(NAME)
    for _ in range(2):
        tags = {DIGEST: classifier.manifest.digest}
        client.create_model_version(NAME, (folder / MODEL).as_uri(), tags=tags)
    client.set_registered_model_alias(NAME, "champion", "1")
    return client


def soak(registry: Any, texts: list[str], seconds: int, pause: float) -> Figures:
    delays, memory = [], []
    with serving(ALIAS) as (url, server), ThreadPoolExecutor(1) as pool, httpx.Client() as client:
        loading = pool.submit(load, url + PREDICT, "texts", texts, 1, seconds)
        while not loading.done():
            version, moved = "21"[len(delays) % 2], time.monotonic()
            registry.set_registered_model_alias(NAME, "champion", version)
            while client.get(f"{url}/readyz").json()[NAME] != version:
                if time.monotonic() - moved > 60:
                    sys.exit("The server did not follow the alias.")
                time.sleep(0.1)
            delays.append(time.monotonic() - moved)
            time.sleep(pause)
            memory.append(round(server.memory_info().rss / 1e6))
    quarters = [part.tolist() for part in np.array_split(memory, min(4, len(memory)))]
    return loading.result() | {
        "alias_moves": len(delays),
        "slowest_move_s": round(max(delays), 2),
        "median_mb_by_quarter": list(map(statistics.median, quarters)),
        "mb_after_each_move": memory,
    }


def distinct_texts(path: Path, rows: int) -> list[str]:
    table = read_table(path)
    column = table[find_text_column(table)]
    return [text for text in dict.fromkeys(column) if text.strip()][:rows]


def measure(options: argparse.Namespace, folder: Path) -> Figures:
    classifier = tonegate.load(options.model)
    texts = distinct_texts(options.texts, options.rows)
    some = texts[:AGREEMENT_TEXTS]
    columns = [f"score_{label}" for label in classifier.labels]
    figures: Figures = {"version": classifier.version, "texts": len(texts)}
    figures["library_texts_per_s"] = library = library_rate(classifier, texts)
    scores = {"cli": cli_table(options.model, some, folder)[columns]}
    with serving(options.model) as (url, _):
        scores["http"] = http_scores(url, some)
        ours = figures["tonegate"] = throughput(url + PREDICT, "texts", texts, options.seconds)
    figures["batch_share_of_library"] = round(ours["batch"]["texts_per_s"] / library, 2)
    registry = temporary_registry(classifier, folder)
    peer = [sys.executable, "-m", "mlflow", "models", "serve", "-m", ALIAS]
    with started([*peer, "--env-manager", "local"], "/ping") as (url, _):
        reply = httpx.post(f"{url}/invocations", json={"inputs": some}, timeout=600)
        scores["mlflow"] = pd.DataFrame(reply.raise_for_status().json()["predictions"])[columns]
        figures["mlflow"] = throughput(f"{url}/invocations", "inputs", texts, options.seconds)
    rates = [figures[name]["single"]["requests_per_s"] for name in ("tonegate", "mlflow")]
    figures["single_times_mlflow"] = round(rates[0] / rates[1], 1)
    if options.soak:
        figures["soak"] = soak(registry, texts, options.soak, min(10, options.soak / 10))
    expected = classifier.scores(some)
    figures["largest_gap_from_python"] = {
        name: float(np.abs(np.asarray(found) - expected).max()) for name, found in scores.items()
    }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default="toxicity")
    parser.add_argument("--texts", type=Path, default=Path("data/sample/jigsaw/train.csv"))
    parser.add_argument("--rows", type=int, default=20_000, help="distinct comments to send")
    parser.add_argument("--seconds", type=int, default=15, help="of each timed run")
    parser.add_argument("--soak", type=int, default=0, help="seconds of load with alias moves")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        parser.error("there is no wrk on PATH")
    with TemporaryDirectory() as folder:
        print(json.dumps(measure(options, Path(folder)), indent=1))


if __name__ == "__main__":
    main()
