"""The MLflow model. A copy travels with each version, beside `runtime`, so imports are relative."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...runtime.classifier import Classifier


class Model:
    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        texts = _texts(model_input)
        columns = self.classifier.judge(texts.tolist()).columns()
        return pd.DataFrame(columns, index=texts.index)


def _texts(given: Any) -> "pd.Series[Any]":
    """From a string, a list, an array, a series, or a table as a frame, dict or list of dicts."""
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if isinstance(given, dict):
        given = {name: np.atleast_1d(np.array(cells, object)) for name, cells in given.items()}
    elif isinstance(given, str):
        given = [given]
    table = pd.DataFrame(given, dtype=object)
    if table.shape[1] == 1:
        return table.iloc[:, 0]
    if "text" in table:
        return table["text"]
    if len(table):
        raise ValueError(f"Pass one column, or name one 'text'. Found: {list(table.columns)}.")
    return pd.Series([], dtype=object)


def _load_pyfunc(path: str) -> Model:
    return Model(Classifier(Path(path) / "bundle"))
