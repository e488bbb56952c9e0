"""The validate stage: a Great Expectations suite for each source, and one for the task.

The suites see lengths, flags and labels. No cell of a user's file can reach the Data Docs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types import base as gx_config

from tonegate.common.files import write_json
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.data_docs import publish
from tonegate.pipeline.prepare.faults import Fault, failure, faults_path, label_faults
from tonegate.pipeline.prepare.rows import read_ledger, read_rows
from tonegate.pipeline.settings.task import REFERENCE, Params, Task
from tonegate.tables.labelled import FAULT, label_columns

# Its classes are exported in a way that type checkers do not see.
gxe: Any = gx.expectations

_LEARNT_FROM = ("split", "validation", "correction")


@dataclass(frozen=True)
class Suite:
    name: str
    files: list[str]
    rows: pd.DataFrame
    expectations: list[Any]


def validate(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    rows = read_rows(paths.ingested)
    texts = rows.pop("text")
    rows["characters"] = texts.str.len()
    rows["has_text"] = texts.str.strip() != ""
    rows["labels_valid"] = rows[FAULT] == ""
    suites = list(_suites(task, rows, read_ledger(paths.ingested)["sources"]))
    with TemporaryDirectory() as site:
        context = _context(Path(site))
        faults = [fault for suite in suites for fault in _run(context, suite, task)]
        context.build_data_docs()
        publish(Path(site), paths.data_docs)
    if faults:
        paths.validated.unlink(missing_ok=True)
        raise failure(task, faults)
    faults_path(task.name).unlink(missing_ok=True)
    passed = {s.name: {"rows": len(s.rows), "expectations": len(s.expectations)} for s in suites}
    write_json(paths.validated, passed)


def _suites(task: Task, rows: pd.DataFrame, sources: dict[str, dict[str, Any]]) -> Iterator[Suite]:
    for name, source in sources.items():
        # Files in data/labels may be tiny or not filled in yet, and lines of text may be blank.
        is_own = source["role"] == "correction" or (name == REFERENCE and name not in task.sources)
        whole = not (is_own or source["role"] == "unlabelled" or name.endswith("-unseen"))
        own = rows[rows["source"] == name]
        yield Suite(name, list(source["files"]), own, list(_source_expectations(task, whole)))
    files = [f for s in sources.values() if s["role"] in _LEARNT_FROM for f in s["files"]]
    learnt_from = rows[rows["role"].isin(_LEARNT_FROM) & rows["has_text"]]
    yield Suite("rows per label", files, learnt_from, list(_label_expectations(task)))


def _source_expectations(task: Task, whole: bool) -> Iterator[Any]:
    longest, empty = task.validation.max_characters, task.validation.max_empty_share
    rule = _rule("columns", "Run the ingest stage again.")
    yield gxe.ExpectTableColumnsToMatchSet(column_set=_checked_columns(task), meta=rule)
    rule = _rule("label values", "")
    yield gxe.ExpectColumnValuesToBeInSet(column="labels_valid", value_set=[True], meta=rule)
    advice = "Look for an unclosed quote, or raise validation.max_characters."
    rule = _rule("lengths", f"A text has over {longest:,} characters. {advice}")
    yield gxe.ExpectColumnValuesToBeBetween(column="characters", max_value=longest, meta=rule)
    if whole:
        rule = _rule("rows", "No row has a label.")
        yield gxe.ExpectTableRowCountToBeBetween(min_value=1, meta=rule)
        advice = "Check text_column, or raise validation.max_empty_share."
        rule = _rule("empty share", f"Over {empty:.0%} of the texts are blank. {advice}")
        yield gxe.ExpectColumnValuesToBeInSet(
            column="has_text", value_set=[True], mostly=1 - empty, meta=rule
        )


def _label_expectations(task: Task) -> Iterator[Any]:
    least = task.validation.min_rows_per_label
    for label, column in zip(task.labels, label_columns(task.labels), strict=True):
        advice = "Label more, or lower validation.min_rows_per_label."
        rule = _rule("rows per label", f"'{label}' needs {least} rows. {advice}")
        yield gxe.ExpectColumnSumToBeBetween(column=column, min_value=least, meta=rule)
        advice = f"No row says that '{label}' does not apply. A blank is unknown: write 0 or none."
        rule = _rule("rows without the label", advice)
        yield gxe.ExpectColumnMinToBeBetween(
            column=column, max_value=0.5, strict_max=True, meta=rule
        )


def _rule(name: str, advice: str) -> dict[str, str]:
    return {"rule": name, "advice": advice}


def _checked_columns(task: Task) -> list[str]:
    return ["characters", "has_text", "labels_valid", *label_columns(task.labels)]


def _context(site: Path) -> Any:
    docs = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(site)},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    config = gx_config.DataContextConfig(
        store_backend_defaults=gx_config.InMemoryStoreBackendDefaults(),
        data_docs_sites={"site": docs},
        progress_bars=gx_config.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _run(context: Any, suite: Suite, task: Task) -> list[Fault]:
    """What each failed expectation found, in the suite's order."""
    asset = context.data_sources.add_pandas(suite.name).add_dataframe_asset(suite.name)
    batches = asset.add_batch_definition_whole_dataframe("rows")
    stored = context.suites.add(gx.ExpectationSuite(suite.name, suite.expectations))
    definition = gx.ValidationDefinition(name=suite.name, data=batches, suite=stored)
    checked = {"dataframe": suite.rows.filter(_checked_columns(task))}
    results = context.validation_definitions.add(definition).run(
        batch_parameters=checked,
        result_format={"result_format": "SUMMARY", "partial_unexpected_count": 0},
    )
    failed = {r.expectation_config.id: r.result for r in results.results if not r.success}
    return [
        fault
        for expectation in stored.expectations
        if expectation.id in failed
        for fault in _faults(suite, expectation, failed[expectation.id], task)
    ]


def _faults(suite: Suite, expectation: Any, result: dict[str, Any], task: Task) -> list[Fault]:
    rule, advice = expectation.meta["rule"], expectation.meta["advice"]
    if rule == "label values":
        return label_faults(suite.rows, task)
    found = f" (found {result.get('observed_value') or 0:g})" * (rule == "rows per label")
    problem = f"The rule '{rule}' fails{found}. {advice}"
    if not result.get("unexpected_count"):
        return [Fault(", ".join(suite.files[:5]), problem)]
    cells = suite.rows[expectation.column]
    bad = suite.rows[~cells if cells.dtype == bool else cells > expectation.max_value]
    return [Fault(file, problem, row) for file, row in zip(bad["file"], bad["row"], strict=True)]
