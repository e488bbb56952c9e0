"""What a candidate made of the corrections, and where it now differs from the champion."""

import numpy as np
import pandas as pd

from tonegate.evaluation.scores import with_scores
from tonegate.pipeline.registry.comparison import Pair, flag_matrix
from tonegate.pipeline.registry.evidence import without_mends
from tonegate.pipeline.registry.summary import SHOWN_ROWS, Corrections, Mend
from tonegate.pipeline.settings.task import CORRECTIONS
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix


def corrections_learnt(
    classifier: Classifier, rows: pd.DataFrame, labels: list[str]
) -> Corrections | None:
    """One is learnt when the model decides every label that it gives in the same way."""
    if (ledger := classifier.manifest.lineage["sources"].get(CORRECTIONS)) is None:
        return None
    trained = with_scores(classifier, rows[rows["role"] == "correction"])
    truth = label_matrix(trained, labels)
    agrees = np.isnan(truth) | (flag_matrix(classifier, trained, labels) == (truth >= 0.5))
    test = rows[rows["part"] == "test"]
    after, before = label_matrix(test, labels), label_matrix(without_mends(test), labels)
    changed = np.argwhere((after != before) & ~np.isnan(after))
    return Corrections(
        trained=len(trained),
        learnt=int(agrees.all(axis=1).sum()),
        left_out=ledger["dropped"],
        mended=len(changed),
        mends=[
            Mend(
                file=test["file"].iloc[row],
                row=int(test["row"].iloc[row]),
                label=labels[column],
                value=int(after[row, column]),
            )
            for row, column in changed[:SHOWN_ROWS]
        ],
    )


def differences(pair: Pair) -> pd.DataFrame:
    """The rows that the two models decide differently, the largest change of score first."""
    differs = pair.flags[0] != pair.flags[1]
    change = (np.abs(pair.scores[0] - pair.scores[1]) * differs).max(axis=1)
    order = np.argsort(-change, kind="stable")
    order = order[differs.any(axis=1)[order]]

    def named(flags: np.ndarray) -> list[str]:
        return [", ".join(np.compress(row, pair.labels)) or "none" for row in flags[order]]

    return pair.rows.iloc[order][["file", "row", "text"]].assign(
        labelled=named(pair.truth == 1),
        champion=named(pair.flags[1]),
        candidate=named(pair.flags[0]),
    )
