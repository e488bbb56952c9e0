"""Asks people to label the comments that a model is least sure of, and takes their answers."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from tonegate.bulk.inputs import comment_chunks
from tonegate.bulk.scoring import with_results
from tonegate.common.files import replacing
from tonegate.common.workspace import CRAWLS, TaskPaths
from tonegate.danmaku.formats import is_danmaku_file
from tonegate.pipeline.prepare.ingest import read_source_file
from tonegate.pipeline.prepare.keys import KEY_VERSION, near_duplicate_keys
from tonegate.pipeline.prepare.locate import STAMP, source_files, task_files
from tonegate.pipeline.settings.task import CORRECTIONS, REFERENCE, Task
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.classifier import Classifier, Scores
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.normalise import hash_texts
from tonegate.tables.label_columns import LabelColumns
from tonegate.tables.labelled import has_label, read_labelled
from tonegate.tables.spreadsheet import (
    EXCEL_CELL_CHARACTERS,
    without_formula_guards,
    write_table,
)

_SHEET = LabelColumns()


def crawl_files() -> list[Path]:
    files = list(filter(is_danmaku_file, source_files(Source(path="**/*"), CRAWLS)))
    if not files:
        raise TonegateError(f"{CRAWLS} has no crawls. Run `tonegate crawl URL`, or give --input.")
    return files


def least_sure(
    task: Task,
    classifier: Classifier,
    paths: Iterable[Path],
    count: int,
    text_column: str | None,
    cache: Path,
) -> pd.DataFrame:
    """The sheet to fill in: no near-duplicates of one another or of a labelled row."""
    if set(classifier.labels) != set(task.labels):
        raise TonegateError(
            f"The model's labels ({', '.join(classifier.labels)}) are not those of '{task.name}'."
        )
    labelled = _labelled_keys(task, cache)
    best: list[tuple[float, str]] = []
    chunks = (texts for path in paths for _, texts in comment_chunks(path, text_column))
    for chunk in tqdm(chunks, "Scoring", unit=" chunks", delay=1):
        texts = [text for text in dict.fromkeys(chunk) if len(text) <= EXCEL_CELL_CHARACTERS]
        margins = _margins(classifier, classifier.scores(texts)).tolist()
        scored = [pair for pair in zip(margins, texts, strict=True) if not np.isnan(pair[0])]
        best = _first_new(sorted(best + scored), labelled, count)
    if not best:
        raise TonegateError("Nothing to label: every comment is blank or labelled already.")
    texts = [text for _, text in best]
    blanks = ["label"] if task.kind == "multi_class" else task.labels
    sheet = pd.DataFrame({"text": texts, **dict.fromkeys(blanks, "")})
    return with_results(sheet, classifier.judge(texts))


def import_sheet(task: Task, sheet: Path, text_column: str | None) -> tuple[Path, int]:
    """Stores the sheet's labelled rows as the task's newest corrections."""
    source = _SHEET.model_copy(update={"text_column": text_column})
    rows = read_labelled(sheet, source, task.labels, task.kind, partial=True)
    rows = rows[rows["text"].str.strip() != ""]
    if rows.empty:
        raise TonegateError(f"No row of {sheet} has a text and a label. Fill it in and save it.")
    guarded = sheet.suffix.lower() in (".csv", ".tsv")
    table = pd.DataFrame(
        {"text": without_formula_guards(rows["text"]) if guarded else rows["text"]}
    )
    for label in task.labels:
        table[label] = rows[f"label_{label}"].astype("Int8")
    folder, moment = TaskPaths(task.name).labels, datetime.now(UTC)
    while any(folder.glob(f"{moment:{STAMP}}*")):
        moment += timedelta(seconds=1)
    # JSON Lines, since it keeps any text exactly.
    target = folder / f"{moment:{STAMP}}-{sheet.stem}.jsonl"
    write_table(target, table)
    return target, len(table)


def _labelled_keys(task: Task, cache: Path) -> set[int]:
    sources, keys = (
        {**task.sources, **dict.fromkeys((CORRECTIONS, REFERENCE), Source(path=""))},
        set(),
    )
    for name, paths in task_files(task)[1].items():
        for path in paths if sources[name].role != "unlabelled" else []:
            rows = read_source_file(path, sources[name], task, partial=True)
            keys.update(_cached_keys(rows.loc[has_label(rows), "text"].tolist(), cache).tolist())
    return keys


def _cached_keys(texts: list[str], cache: Path) -> NDArray[np.uint64]:
    """Making the keys is most of an export's time, and labelled files seldom change."""
    saved = cache / "keys" / f"{KEY_VERSION}-{hash_texts([repr(texts)])[0]:x}.npy"
    if not saved.is_file():
        with replacing(saved) as partial, partial.open("wb") as file:
            np.save(file, near_duplicate_keys(texts))
    return np.asarray(np.load(saved))


def _margins(classifier: Classifier, scores: Scores) -> NDArray[np.float32]:
    """How far each text is from another decision, in log-odds; NaN for a blank one."""
    if classifier.manifest.kind == "multi_class":
        ranked = np.log(np.sort(scores, axis=1).clip(1e-12))
        return np.asarray(ranked[:, -1] - ranked[:, -2])
    thresholds = np.array(classifier.manifest.thresholds, np.float32)
    return np.asarray(np.abs(_log_odds(scores) - _log_odds(thresholds)).min(axis=1))


def _log_odds(scores: Scores) -> Scores:
    clipped = scores.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _first_new(
    ranked: list[tuple[float, str]], labelled: set[int], count: int
) -> list[tuple[float, str]]:
    chosen: dict[int, tuple[float, str]] = {}
    for margin, text in ranked:
        if (key := int(near_duplicate_keys([text])[0])) not in labelled:
            chosen.setdefault(key, (margin, text))
        if len(chosen) == count:
            break
    return list(chosen.values())
