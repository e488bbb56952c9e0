"""The one predictor: evaluation, the CLI, the server and the MLflow model all score through it."""

from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import bundle
from .errors import TonegateError
from .explain import Span, find_spans
from .graph import Graph
from .graph import Scores as Scores


class Classifier:
    """A loaded bundle. Safe to share between threads."""

    def __init__(self, folder: Path, version: str | None = None) -> None:
        self.folder = folder
        self.manifest = bundle.read_manifest(folder)
        bundle.verify_files(folder, self.manifest)
        self.labels = self.manifest.labels
        self.version = version or self.manifest.digest[:12]
        self.windower = bundle.read_windower(folder)
        self._scales = np.array(self.manifest.scales, np.float32)
        self._biases = np.array(self.manifest.biases, np.float32)
        self._multi_label = self.manifest.kind == "multi_label"
        self._graph = Graph(folder, self.manifest, self.windower)

    def scores(self, texts: Iterable[str | None]) -> Scores:
        """Calibrated probabilities: a row a text, a column a label. Blank texts get NaN."""
        return probabilities(self.logits(texts), self.manifest.kind)

    def predict(self, texts: Iterable[str | None]) -> list[list[str]]:
        """The labels decided for each text. A blank text gets none."""
        return self.decide(self.scores(texts))

    def explain(self, text: str, label: str | None = None) -> list[Span]:
        """The spans of `text` that cause the score of `label`.

        The default is the highest of the labels decided, or of all labels where none is.
        """
        if label is not None and label not in self.labels:
            raise TonegateError(
                f"Unknown label '{label}'. The model has: {', '.join(self.labels)}."
            )
        scores = self.scores([text])
        if np.isnan(scores[0, 0]):
            return []
        # Thresholds differ, so the highest score need not be the one that flagged the text.
        leading = int(np.lexsort((scores[0], self.flags(scores)[0]))[-1])
        column = leading if label is None else self.labels.index(label)
        bound = self.windower.normaliser.bind_spaced_letters(text)
        threshold = self.manifest.thresholds[column] if self._multi_label else 0.5
        return find_spans(
            text, bound, self.labels[column], threshold, lambda texts: self.scores(texts)[:, column]
        )

    def flags(self, scores: Scores) -> NDArray[np.bool_]:
        """Which labels the bundle's decision rule gives to each row of scores."""
        if self._multi_label:
            return scores >= np.array(self.manifest.thresholds, np.float32)
        winners = scores.argmax(axis=1)[:, None] == np.arange(len(self.labels))
        return np.where(np.isnan(scores), False, winners)

    def decide(self, scores: Scores) -> list[list[str]]:
        return [list(compress(self.labels, row)) for row in self.flags(scores).tolist()]

    def actions(self, scores: Scores) -> list[str] | None:
        """For each row allow, review, block or unscored; None if there is no review band."""
        if not self.manifest.review_thresholds:
            return None
        doubtful = scores >= np.array(self.manifest.review_thresholds, np.float32)
        conditions = [np.isnan(scores[:, 0]), self.flags(scores).any(axis=1), doubtful.any(axis=1)]
        return list(np.select(conditions, ["unscored", "block", "review"], "allow").tolist())

    def columns(self, scores: Scores) -> dict[str, Any]:
        """The columns that every table of results has, by name."""
        columns: dict[str, Any] = {
            f"score_{label}": scores[:, index] for index, label in enumerate(self.labels)
        }
        columns["predicted"] = [",".join(labels) for labels in self.decide(scores)]
        if (actions := self.actions(scores)) is not None:
            columns["action"] = actions
        return columns

    def logits(self, texts: Iterable[str | None]) -> Scores:
        """Calibrated logits, of which `scores` is the sigmoid or softmax."""
        if isinstance(texts, str):
            raise TonegateError("Pass a list of texts, such as [text], not one string.")
        strings = [text if isinstance(text, str) else _as_text(text) for text in texts]
        return self._graph.logits(strings) * self._scales + self._biases


def probabilities(logits: Scores, kind: bundle.Kind) -> Scores:
    if kind == "multi_label":
        return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 80))))
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        raise TonegateError("Pass texts as str, not as bytes.")
    # pandas and NumPy mark a missing cell in several ways, which all print as one of these.
    return "" if (text := str(value)) in ("None", "nan", "<NA>", "NaT") else text
