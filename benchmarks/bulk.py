"""`tonegate predict` on a large file against the library on the same texts, with peak memory.

python benchmarks/bulk.py --model toxicity --texts data/raw/jigsaw/train.csv --rows 1000000
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

import tonegate
from tonegate.bulk.inputs import comment_chunks
from tonegate.tables.spreadsheet import write_table

LIBRARY_BATCH = 50_000


def time_library(model: str, texts: list[str], rows: int) -> float:
    classifier = tonegate.load(model)
    stream = islice(cycle(texts), rows)
    start = time.perf_counter()
    while batch := list(islice(stream, LIBRARY_BATCH)):
        classifier.scores(batch)
    return time.perf_counter() - start


def time_command(model: str, texts: list[str], rows: int, kind: str) -> tuple[float, list[int]]:
    """Seconds, start-up included, and the resident memory every twentieth of a second."""
    with TemporaryDirectory() as folder:
        source = Path(folder) / f"in.{kind}"
        write_table(
            source, pd.DataFrame(enumerate(islice(cycle(texts), rows)), None, ["id", "text"])
        )
        command = [sys.executable, "-m", "tonegate", "predict", "--model", model]
        command += ["--input", str(source), "--output", f"{folder}/out.{kind}"]
        memory = []
        start = time.perf_counter()
        with subprocess.Popen(command) as running:
            process = psutil.Process(running.pid)
            while running.poll() is None:
                memory.append(process.memory_info().rss)
                time.sleep(0.05)
        seconds = time.perf_counter() - start
    if running.returncode:
        sys.exit(running.returncode)
    return seconds, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="toxicity")
    parser.add_argument("--texts", type=Path, default=Path("data/sample/jigsaw/train.csv"))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["csv", "jsonl", "parquet", "xlsx"], default="csv")
    options = parser.parse_args()
    texts = [text for _, chunk in comment_chunks(options.texts, None) for text in chunk]
    command, memory = time_command(options.model, texts, options.rows, options.format)
    library = time_library(options.model, texts, options.rows)
    quarters = [max(memory[: len(memory) * part // 4 + 1]) / 1e6 for part in range(1, 5)]
    print(f"{options.rows:,} rows, from {len(texts):,} texts, on {os.cpu_count()} cores")
    print(f"library  {options.rows / library:,.0f} rows/s")
    print(f"command  {options.rows / command:,.0f} rows/s ({library / command:.0%} of the library)")
    print("peak MB by the end of each quarter of the run:", *(f"{mb:.0f}" for mb in quarters))


if __name__ == "__main__":
    main()
