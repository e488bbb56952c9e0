"""A bundle earns a language by ranking that language's test rows well."""

import numpy as np
import pandas as pd

from tonegate.evaluation.metrics import roc_auc
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix

EARNING_ROC_AUC = 0.8

_MOST_ROWS = 1000
_FEWEST_OF_A_KIND = 20


def language_scores(classifier: Classifier, test: pd.DataFrame) -> dict[str, dict[str, float]]:
    """By language and source: the ROC-AUC of the first label that has rows enough."""
    found: dict[str, dict[str, float]] = {}
    sample = test.sort_values("key").groupby(["language", "source"]).head(_MOST_ROWS)
    for (language, source), rows in sample.groupby(["language", "source"]):
        truth = label_matrix(rows, classifier.labels)
        rarer = np.minimum((truth == 0).sum(axis=0), (truth == 1).sum(axis=0))
        for column in np.flatnonzero(rarer >= _FEWEST_OF_A_KIND)[:1]:
            scores = classifier.scores(rows["text"].tolist())[:, column]
            area = round(float(roc_auc(truth[:, column], scores)), 3)
            found.setdefault(str(language), {})[str(source)] = area
    return found
