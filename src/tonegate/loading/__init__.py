"""Turns a model's name, folder or registry URI into a classifier."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tonegate.runtime.errors import TonegateError, needs_extra

if TYPE_CHECKING:
    from tonegate.runtime.classifier import Classifier

READY_MADE = Path(__file__).parents[1] / "ready_made"
REGISTRY_SCHEME = "models:/"


def locate(model: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """The bundle's folder, and its registry version if it came from the registry."""
    names = sorted(path.parent.name for path in READY_MADE.glob("*/bundle.json"))
    if isinstance(model, str) and model in names:
        return READY_MADE / model, None
    if isinstance(model, str) and model.startswith(REGISTRY_SCHEME):
        with needs_extra("registry"):
            from tonegate.loading.fetch import fetch_bundle

            return fetch_bundle(model)
    if not Path(model).is_dir():
        raise TonegateError(
            f"Unknown model '{model}'. Give a ready-made model ({', '.join(names)}), "
            "a bundle's folder, or a URI such as models:/toxicity@champion."
        )
    return Path(model), None


def load_classifier(
    model: str | os.PathLike[str], policy: str | os.PathLike[str] | None = None
) -> Classifier:
    from tonegate.runtime.classifier import Classifier

    folder, version = locate(model)
    classifier = Classifier(folder, version=version)
    if policy is None:
        return classifier
    from tonegate.loading.policy_file import read_policy

    return classifier.with_policy(read_policy(policy))
