"""A study's last stage: the bundle's outcomes on validation and test rows, and what it costs."""

import time
from collections.abc import Iterator
from functools import partial
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from tonegate.common.files import write_json
from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.details import Assessor
from tonegate.evaluation.scores import score_columns
from tonegate.pipeline.features.bundle_scorer import bundle_scorer
from tonegate.pipeline.features.frozen import frozen_features
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.pipeline.settings.task import Params, Task
from tonegate.pipeline.studies.gradients import gradient_lengths
from tonegate.pipeline.studies.records import GRADIENTS, METRICS, TIMING, measure_of, outcome_table
from tonegate.runtime.classifier import Classifier, probabilities

_TIMED_TEXTS = 60


def measure(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    classifier = Classifier(paths.bundle)
    rows = read_rows(paths.split).query("part != 'train'")
    scorer = bundle_scorer(paths.bundle, partial(frozen_features, task=task, params=params))
    scores = probabilities(scorer(rows["text"].tolist()), task.kind)
    scored = rows.assign(**dict(zip(score_columns(task.labels), scores.T, strict=True)))
    tables = dict(_outcomes(task, Assessor(classifier, task.evaluate), scored))
    tables[TIMING] = _timing(classifier, rows[rows["part"] == "validation"])
    rare_labels = yaml.safe_load(Path("rare_labels.yaml").read_bytes())["rare_labels"]
    if rare_labels and task.network == "cogate_lstm":
        tables[GRADIENTS] = gradient_lengths(task, rare_labels)
    (paths.report / "measured").mkdir(parents=True, exist_ok=True)
    metrics = {"training_rows": classifier.manifest.lineage["rows"]["train"]}
    for name, table in tables.items():
        table.to_parquet(paths.report / "measured" / f"{name}.parquet", index=False)
        values = measure_of(name, table, task)(np.ones(len(table))).items()
        metrics[name] = {key: value for key, value in values if not (isnan(value) or "." in key)}
    write_json(paths.report / METRICS, metrics)


def _outcomes(
    task: Task, assessor: Assessor, scored: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame]]:
    names = scored["source"].where(scored["part"] == "test", "validation")
    sets = {str(name): rows for name, rows in scored.groupby(names)}
    for name, rows in sets.items():
        counted, outcomes = assessor.outcomes(rows)
        keys = counted["key"].to_numpy()
        yield name, outcome_table(keys, outcomes)
        if name in task.sources and (tuning := task.sources[name].adapt_on) in sets:
            adapted, _ = assessor.adapted_outcomes(rows, sets[tuning], task.decisions)
            yield f"{name}-adapted", outcome_table(keys, adapted)


def _timing(classifier: Classifier, rows: pd.DataFrame) -> pd.DataFrame:
    """One comment at a time, as served. Processor time, which other work disturbs less."""
    chosen = rows.drop_duplicates("key").nsmallest(_TIMED_TEXTS, "key")
    classifier.scores(["The first call sets up the graph."])
    times = []
    for text in chosen["text"]:
        start = time.thread_time()
        classifier.scores([text])
        times.append(1000 * (time.thread_time() - start))
    return pd.DataFrame({"key": chosen["key"], "milliseconds": times})
