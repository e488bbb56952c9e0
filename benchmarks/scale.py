"""Time and peak memory of the data stages, at Jigsaw's size and at ten times that.

python benchmarks/scale.py data/raw/jigsaw/train.csv [--rows 160000 1600000]

A generated row has a real row's labels and common words. Its rare words are coined anew, so that
rows are distinct and the vocabulary keeps growing. The task is `toxicity` with the student's
network, which has no encoder to run. "Work" is a step's time without start-up and imports.
SMOTE's neighbour search is exact, so its work grows with the square of a rare label's rows.
"""

import argparse
import contextlib
import os
import resource
import string
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import yaml

from tonegate.common.settings import PARAMS
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.__main__ import STAGES, run_stage
from tonegate.pipeline.operations.stage_settings import write_settings
from tonegate.pipeline.settings.task import Task, load_params

TASK = "generated"
EPOCH = "an epoch's batches"
STEPS = ["ingest", "validate", "clean", "split", "vectors", "features", "smote", EPOCH]
CHUNK_ROWS = 20_000
# Distinct words then grow as the rows to a power near 0.75. Jigsaw's own power is 0.72.
TAIL = 0.4


def generate(source: Path, labels: list[str], rows: int) -> None:
    from tonegate.tables.reading import read_table

    real = pa.Table.from_pandas(read_table(source)[["comment_text", *labels]], preserve_index=False)
    # The empty word that the leading space makes is always coined.
    texts = pa.array([f" {text}" for text in real["comment_text"].to_pylist()])
    split = pc.split_pattern(texts, " ")
    words = split.flatten().dictionary_encode()
    sentences = pa.ListArray.from_arrays(split.offsets, words.indices)
    is_rare = np.bincount(words.indices) == 1
    stems = words.dictionary.filter(is_rare)
    endings = pa.array(["", *map("".join, product(string.ascii_lowercase, repeat=3))])
    random = np.random.default_rng(0)
    with Path("rows.csv").open("wb") as file:
        for start in range(0, rows, CHUNK_ROWS):
            chosen = random.integers(len(real), size=min(CHUNK_ROWS, rows - start))
            chunk = sentences.take(chosen)
            ids = chunk.flatten().to_numpy()
            is_coined = is_rare[ids]
            is_coined[chunk.offsets[:-1]] = True
            ending = (random.pareto(TAIL, is_coined.sum()) % len(endings)).astype(int)
            stem = random.integers(len(stems), size=len(ending))
            coined = pc.binary_join_element_wise(stems.take(stem), endings.take(ending), "")
            flat = pc.replace_with_mask(words.dictionary.take(ids), is_coined, coined)
            written = pc.binary_join(pa.ListArray.from_arrays(chunk.offsets, flat), " ")
            table = real.take(chosen).set_column(0, "comment_text", written)
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not start))


def write_params(model: Task) -> None:
    task = model.model_dump(mode="json", include={"labels", "split", "augment", "smote"})
    task |= {"network": "gated_cnn", "sources": {"rows": {"path": "./rows.csv"}}}
    PARAMS.write_text(yaml.safe_dump({"tasks": {TASK: task}}))
    write_settings(load_params())


def imported(step: str) -> Callable[[], None]:
    """The step's work, once its modules are loaded."""
    if step != EPOCH:
        import_module(f"tonegate.pipeline.{STAGES[step]}")
        return partial(run_stage, step, TASK)
    import torch

    from tonegate.pipeline.features.snapshot import Snapshot
    from tonegate.pipeline.training.batches import BatchLoader
    from tonegate.runtime.bundle import read_windower

    def load_epoch() -> None:
        paths, size = TaskPaths(TASK), load_params().task(TASK).train.batch_size
        snapshot, windower = Snapshot.load(paths.features), read_windower(paths.vectors)
        loader = BatchLoader(snapshot, windower, torch.device("cpu"), max_windows=4)
        shuffled = loader.shuffled(size, np.random.default_rng(0))
        for rows in shuffled + loader.validation_batches(size):
            loader.batch(rows)

    return load_epoch


def run_step(step: str) -> tuple[float, float]:
    """Seconds of work, and the process's peak memory in GB."""
    work = imported(step)
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def measure(source: Path, model: Task, rows: int) -> dict[str, tuple[float, float, float]]:
    """By step: seconds in all, seconds of work, and peak GB."""
    fresh_process = partial(ProcessPoolExecutor, 1, get_context("spawn"))
    results = {}
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        # Apart, since a child's peak memory starts from its parent's.
        with fresh_process() as process:
            process.submit(generate, source, model.labels, rows).result()
        write_params(model)
        for step in STEPS:
            start = time.perf_counter()
            with fresh_process() as process:
                work, peak = process.submit(run_step, step).result()
            results[step] = (time.perf_counter() - start, work, peak)
            print(f"{rows:,} rows, {step}: {work:.2f} s of work", file=sys.stderr)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jigsaw", type=Path, help="Jigsaw's train.csv")
    parser.add_argument("--rows", type=int, nargs=2, default=[160_000, 1_600_000])
    options = parser.parse_args()
    one_core = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    os.environ.update(one_core, TQDM_DISABLE="1")
    model = load_params(Path(__file__).parents[1] / PARAMS).task("toxicity")
    small, large = (measure(options.jigsaw.resolve(), model, rows) for rows in options.rows)
    sizes = " | ".join(f"{rows:,} rows" for rows in options.rows)
    print(f"| Step | {sizes} | Ratio | Work alone | Ratio of work | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for step in STEPS:
        (whole, work, peak), (large_whole, large_work, large_peak) = small[step], large[step]
        print(
            f"| {step} | {whole:.1f} s | {large_whole:.1f} s | {large_whole / whole:.1f} "
            f"| {work:.2f} s, {large_work:.2f} s | {large_work / work:.1f} "
            f"| {peak:.1f} GB, {large_peak:.1f} GB |"
        )


if __name__ == "__main__":
    main()
