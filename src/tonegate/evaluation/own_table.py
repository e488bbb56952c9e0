"""Evaluates any model on a user's labelled table."""

from pathlib import Path

import pandas as pd

from tonegate.common.files import name_as_text
from tonegate.common.judging import Evaluation
from tonegate.evaluation.behaviour import check_behaviour, passes_by_kind
from tonegate.evaluation.details import Assessor, Details
from tonegate.evaluation.report import write_report
from tonegate.evaluation.scores import one_a_group, with_scores
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.tables.label_columns import LabelColumns
from tonegate.tables.labelled import read_labelled


def evaluate_table(
    classifier: Classifier,
    path: Path,
    columns: LabelColumns,
    output: Path,
    behaviour: Path | None = None,
) -> Details:
    """Writes the report into `output`. The two classes are the first label, or the first two."""
    if output.is_file():
        raise TonegateError(f"{output} is a file. Give --output a folder for the report.")
    manifest = classifier.manifest
    checks = check_behaviour(classifier, behaviour)
    scored = score_table(classifier, path, columns)
    two_class = manifest.labels[: 2 if manifest.kind == "multi_class" else 1]
    assessor = Assessor(classifier, Evaluation(two_class=two_class))
    headline = assessor.assess(scored, "", test_only=False)
    details = Details(
        digest=manifest.digest,
        two_class=two_class,
        warnings=[],
        headline=headline,
        sources={},
        behaviour=passes_by_kind(checks),
    )
    write_report(output, details, assessor, scored, checks, epochs=[])
    return details


def score_table(classifier: Classifier, path: Path, columns: LabelColumns) -> pd.DataFrame:
    manifest = classifier.manifest
    rows = read_labelled(path, columns, manifest.labels, manifest.kind, partial=True)
    # The pipeline's key needs the pipeline extra. Here a group is what the model reads alike.
    groups, _ = pd.factorize(rows["text"].map(classifier.windower.normaliser))
    scored = with_scores(
        classifier, rows.assign(source=name_as_text(path.name), role="split", key=groups)
    )
    if one_a_group(scored, manifest.labels).empty:
        raise TonegateError(f"{path} has no row with both a text and a label.")
    return scored


def label_columns(
    labels: list[str],
    text_column: str | None,
    label_column: str | None,
    pairs: list[str] | None,
    slices: list[str] | None = None,
) -> LabelColumns:
    """From a command's options. `pairs` are "VALUE=LABEL"."""
    meanings: dict[str | int, str | None] = {}
    for pair in pairs or []:
        value, equals, label = pair.rpartition("=")
        if not equals or label not in (*labels, "none"):
            raise TonegateError(
                f"--map takes VALUE=LABEL, not '{pair}'. LABEL is {', '.join(labels)} or none."
            )
        meanings[value] = label if label in labels else None
    return LabelColumns(
        text_column=text_column,
        label_column=label_column,
        label_map=meanings,
        labels=[label for label in labels if label in meanings.values()] or None,
        slices=slices or [],
    )
