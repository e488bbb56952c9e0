"""What terms and capture cost, and how soon a new term takes effect. Needs wrk on PATH.

python benchmarks/controls.py --model toxicity-fast --texts data/raw/jigsaw/train.csv

Each share is given by wall time and by CPU time. The second holds on a busy machine too.
"""

import argparse
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
from serving import BATCH, PREDICT, Figures, distinct_texts, load, serving

import tonegate

TERMS = 10_000
ROUNDS = 3


def write_policy(path: Path, terms: list[str], *more: str) -> None:
    policy = {
        "block_terms": [*terms[len(terms) // 10 :], *more],
        "allow_terms": terms[: len(terms) // 10],
    }
    path.write_text(json.dumps(policy, ensure_ascii=False), "utf-8")


def rare_terms(texts: list[str]) -> list[str]:
    """Words and phrases shaped like the texts' own. A tenth occur in them, and the rest do not."""
    chance = random.Random(0)
    counts = Counter(word for text in texts for word in text.lower().split())
    words = [word[:8] for word, count in counts.items() if count == 1 and word.isalpha()]
    words = list(dict.fromkeys(word for word in words if len(word) > 3))
    real = chance.sample(words, min(len(words), TERMS // 10))
    made = {" ".join(chance.sample(words, 2)) for _ in range(TERMS // 3)}
    while len(made) < TERMS - len(real):
        made.add("".join(chance.sample(words, 2)))
    return [*sorted(made)[: TERMS // 10 - 100], *real, *sorted(made)[TERMS // 10 - 100 :]]


def library_pace(model: str, policy: Path | None, texts: list[str]) -> Any:
    """Wall and CPU seconds a text, with a cold word cache."""
    classifier = tonegate.load(model, policy)
    wall, cpu = time.perf_counter(), time.process_time()
    classifier.judge(texts)
    return np.array([time.perf_counter() - wall, time.process_time() - cpu]) / len(texts)


def server_pace(url: str, server: Any, texts: list[str], size: int, seconds: int) -> Any:
    cpu = sum(server.cpu_times()[:2])
    run = load(url + PREDICT, "texts", texts, size, seconds)
    assert not run["errors"], run
    return np.array(
        [1 / run["texts_per_s"], (sum(server.cpu_times()[:2]) - cpu) / run["requests"] / size]
    )


def shares(plain: list[Any], loaded: list[Any]) -> Figures:
    """The throughput that is kept, best round against best round."""
    wall, cpu = (np.min(plain, axis=0) / np.min(loaded, axis=0)).round(3)
    return {
        "by_wall_time": wall,
        "by_cpu_time": cpu,
        "plain_texts_per_s": round(1 / np.min(plain, axis=0)[0]),
    }


def capture_cost(model: str, texts: list[str], folder: Path, seconds: int) -> Figures:
    capture = ["--capture", "--feedback", str(folder / "feedback.sqlite")]
    figures = {}
    with serving(model) as plain, serving(model, *capture) as capturing:
        for name, size in (("single", 1), ("batch", BATCH)):
            rounds = [
                [server_pace(*server, texts, size, seconds) for server in (plain, capturing)]
                for _ in range(ROUNDS)
            ]
            figures[name] = shares(*map(list, zip(*rounds, strict=True)))
    return figures


def term_delay(model: str, texts: list[str], terms: list[str], policy: Path) -> Figures:
    """A term is added to 10,000 others while the server is under load."""
    with serving(model, "--policy", str(policy)) as (url, _), ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load, url + PREDICT, "texts", texts, 1, 6)
        time.sleep(1)
        write_policy(policy, terms, "glorpnik")
        began, body = time.monotonic(), {"texts": ["hello glorpnik"]}
        while "glorpnik" not in httpx.post(url + PREDICT, json=body).raise_for_status().text:
            time.sleep(0.1)
        delay = round(time.monotonic() - began, 2)
        return {"seconds": delay, **{key: loading.result()[key] for key in ("requests", "errors")}}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default="toxicity-fast")
    parser.add_argument("--texts", type=Path, default=Path("data/sample/jigsaw/train.csv"))
    parser.add_argument("--rows", type=int, default=10_000, help="distinct comments to send")
    parser.add_argument("--seconds", type=int, default=2, help="of each timed run")
    parser.add_argument("--only", choices=["terms", "new_term", "capture"])
    options = parser.parse_args()
    model, texts = options.model, distinct_texts(options.texts, options.rows)
    with TemporaryDirectory() as folder:
        policy, terms = Path(folder, "policy.yaml"), rare_terms(texts)
        write_policy(policy, terms)

        def term_cost() -> Figures:
            rounds = [
                [library_pace(model, own, texts) for own in (None, policy)] for _ in range(ROUNDS)
            ]
            return shares(*map(list, zip(*rounds, strict=True)))

        for name, measure in (
            ("terms", term_cost),
            ("new_term", lambda: term_delay(model, texts, terms, policy)),
            ("capture", lambda: capture_cost(model, texts, Path(folder), options.seconds)),
        ):
            if options.only in (None, name):
                print(name, json.dumps(measure()), flush=True)


if __name__ == "__main__":
    main()
