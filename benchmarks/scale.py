"""Time and memory of the data stages at Jigsaw's size and at ten times that.

    python benchmarks/scale.py data/raw/jigsaw/train.csv [ROWS...]

Each generated row is a real one with two random words in front, so that none is a duplicate.
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from tonegate.sources.tables import read_table

STAGES = ["ingest", "validate", "clean", "split", "vectors", "features", "smote"]
EPOCH = """
import numpy, torch
from tonegate.features.snapshot import Snapshot
from tonegate.runtime.bundle import read_windower
from tonegate.training.batches import Batcher
from tonegate.workspace import TaskPaths
paths = TaskPaths("big")
batcher = Batcher(Snapshot.load(paths.features), read_windower(paths.vectors), torch.device("cpu"))
for rows in batcher.shuffled(64, numpy.random.default_rng(0)):
    batcher.batch(rows)
"""


def generate(real, rows):
    random = np.random.default_rng(0)
    words = real["comment_text"].str.findall(r"[a-z]{4,}").explode().dropna().unique()
    for start in range(0, rows, 20_000):
        chunk = real.sample(20_000, replace=True, random_state=random)
        first, second = random.choice(np.array(words), (2, len(chunk)))
        chunk["comment_text"] = first + " " + second + " " + chunk["comment_text"].to_numpy()
        chunk.to_csv("big.csv", mode="a", header=not start, index=False)


def measure(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 2**20:.2f} GB"


def main(path, *sizes):
    real = read_table(Path(path))
    task = {"labels": list(real.columns[2:]), "network": "gated_cnn"}
    task["sources"] = {"big": {"path": "./big.csv", "format": "jigsaw"}}
    for rows in map(int, sizes or (160_000, 1_600_000)):
        with TemporaryDirectory() as folder, contextlib.chdir(folder):
            generate(real, rows)
            Path("params.yaml").write_text(yaml.safe_dump({"tasks": {"big": task}}))
            measure("-m", "tonegate.stages", "settings")
            for stage in STAGES:
                print(rows, stage, measure("-m", "tonegate.stages", stage, "big"), flush=True)
            print(rows, "an epoch's batches", measure("-c", EPOCH), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
