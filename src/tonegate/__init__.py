"""Comment classifiers for ordinary CPUs."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tonegate.runtime.classifier import Classifier

__version__ = "0.2.0"

# Libraries read these on import, and child processes inherit them.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "ORT_DISABLE_TELEMETRY": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
}.items():
    os.environ.setdefault(_name, _value)
if os.environ.get("HF_ENDPOINT"):
    # Xet fetches weights from Hugging Face's own servers, whatever mirror is named.
    os.environ.setdefault("HF_HUB_DISABLE_XET", "1")


def load(model: str | os.PathLike[str], policy: str | os.PathLike[str] | None = None) -> Classifier:
    """Open a ready-made model by name, a bundle's folder, or an MLflow `models:/` URI.

    `policy` is a YAML file of thresholds and terms, which is read once.
    """
    from tonegate.loading import load_classifier

    return load_classifier(model, policy)
