"""Asks people to label the comments that a model is least sure of, and takes their answers."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit
from tqdm import tqdm

from tonegate.bulk.inputs import open_comments
from tonegate.bulk.scoring import with_results
from tonegate.common.files import matching_files, replacing
from tonegate.common.workspace import CRAWLS, TaskPaths
from tonegate.danmaku.formats import is_danmaku_file
from tonegate.pipeline.prepare.faults import describe, label_faults
from tonegate.pipeline.prepare.ingest import read_source_file
from tonegate.pipeline.prepare.keys import KEY_VERSION, near_duplicate_keys
from tonegate.pipeline.prepare.locate import STAMP, all_sources, task_files
from tonegate.pipeline.settings.task import Task
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.classifier import Classifier, Scores
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.normalise import hash_texts
from tonegate.tables.cells import as_text
from tonegate.tables.columns import fold
from tonegate.tables.csv_writer import without_formula_guards
from tonegate.tables.labelled import by_majority, has_label, label_columns
from tonegate.tables.spreadsheet import write_table
from tonegate.tables.xlsx_writer import EXCEL_CELL_CHARACTERS

# 0 and 1 have no log-odds.
_OPEN_RANGE = (1e-6, 1 - 1e-6)


def crawl_files() -> list[Path]:
    files = list(filter(is_danmaku_file, matching_files(CRAWLS)))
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
    exclusive = task.kind == "multi_class"
    outputs, wanted = set(classifier.labels), set(task.labels)
    if not wanted <= outputs or (exclusive and wanted != outputs):
        raise TonegateError(
            f"The model's labels ({', '.join(classifier.labels)}) are not those of '{task.name}'."
        )
    labelled, best = _labelled_keys(task, cache), pd.DataFrame()
    chunks = (chunk for path in paths for chunk in _chunks(path, text_column, task.labels))
    for chunk in tqdm(chunks, "Scoring", unit=" chunks", delay=1):
        rows = chunk[chunk["text"].str.len() <= EXCEL_CELL_CHARACTERS].drop_duplicates("text")
        rows = rows.set_axis(_margins(classifier, classifier.scores(rows["text"]), task.labels))
        ranked = pd.concat([best, rows[rows.index.notna()]]).sort_index(kind="stable")
        best = ranked.iloc[_first_new(ranked["text"], labelled, count)]
    if best.empty:
        raise TonegateError("Nothing to label: every comment is blank or labelled already.")
    best, blanks = best.reset_index(drop=True).fillna(""), ["label"] if exclusive else task.labels
    sheet = pd.DataFrame({"text": best.pop("text"), **dict.fromkeys(blanks, "")}).join(best)
    return with_results(sheet, classifier.judge(sheet["text"]))


def _chunks(path: Path, text_column: str | None, labels: list[str]) -> Iterator[pd.DataFrame]:
    """With the comments as `text`. A column that an import would take for labels is renamed."""
    taken = {"text", "label", "labels", *map(fold, labels)}
    with open_comments(path, text_column) as comments:
        for frame in comments.frames:
            others = as_text(frame.drop(columns=comments.column))
            names = {name: name for name in others.columns}
            for name in (name for name in names if fold(name) in taken):
                while names[name] in others.columns:
                    names[name] = f"input_{names[name]}"
            yield others.rename(columns=names).assign(text=pd.array(comments.texts(frame), "str"))


def import_sheet(task: Task, sheet: Path, text_column: str | None) -> tuple[Path, int]:
    """Stores the sheet's labelled rows as the task's newest corrections."""
    source = Source(path=sheet.as_posix(), text_column=text_column)
    rows = read_source_file(sheet, source, task, partial=True)
    if faults := label_faults(rows, task):
        raise TonegateError(describe(faults, len(faults)))
    rows = rows[has_label(rows) & (rows["text"].str.strip() != "")]
    if rows.empty:
        raise TonegateError(f"No row of {sheet} has a text and a label. Fill it in and save it.")
    guarded = sheet.suffix.lower() in (".csv", ".tsv")
    table = pd.DataFrame(
        {"text": without_formula_guards(rows["text"]) if guarded else rows["text"]}
    )
    for label in task.labels:
        table[label] = by_majority(rows[label_columns([label])]).iloc[:, 0].astype("Int8")
    folder, moment = TaskPaths(task.name).labels, datetime.now(UTC)
    while any(folder.glob(f"{moment:{STAMP}}*")):
        moment += timedelta(seconds=1)
    # JSON Lines, since it keeps any text exactly.
    target = folder / f"{moment:{STAMP}}-{sheet.stem}.jsonl"
    write_table(target, table)
    return target, len(table)


def _labelled_keys(task: Task, cache: Path) -> set[int]:
    sources = all_sources(task)
    keys: set[int] = set()
    for name, paths in task_files(task)[1].items():
        for path in paths if sources[name].role != "unlabelled" else []:
            rows = read_source_file(path, sources[name], task, partial=name not in task.sources)
            keys.update(_cached_keys(rows.loc[has_label(rows), "text"].tolist(), cache).tolist())
    return keys


def _cached_keys(texts: list[str], cache: Path) -> NDArray[np.uint64]:
    """Making the keys is most of an export's time, and labelled files seldom change."""
    saved = cache / "keys" / f"{KEY_VERSION}-{hash_texts([repr(texts)])[0]:x}.npy"
    if not saved.is_file():
        with replacing(saved) as partial, partial.open("wb") as file:
            np.save(file, near_duplicate_keys(texts))
    return np.asarray(np.load(saved))


def _margins(classifier: Classifier, scores: Scores, labels: list[str]) -> NDArray[np.float32]:
    """How far each text is from another decision, in log-odds; NaN for a blank one."""
    if classifier.manifest.kind == "multi_class":
        ranked = np.log(np.sort(scores, axis=1).clip(1e-12))
        return np.asarray(ranked[:, -1] - ranked[:, -2])
    thresholds = np.array(classifier.manifest.thresholds, np.float32)
    distances = np.abs(logit(scores.clip(*_OPEN_RANGE)) - logit(thresholds.clip(*_OPEN_RANGE)))
    return np.asarray(distances[:, np.isin(classifier.labels, labels)].min(axis=1))


def _first_new(texts: Iterable[str], labelled: set[int], count: int) -> list[int]:
    """The places of the first texts that are like no labelled row, and like no earlier text."""
    places: dict[int, int] = {}
    for place, text in enumerate(texts):
        if (key := int(near_duplicate_keys([text])[0])) not in labelled:
            places.setdefault(key, place)
        if len(places) == count:
            break
    return list(places.values())
