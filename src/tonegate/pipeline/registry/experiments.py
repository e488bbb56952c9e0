"""Remembers which settings and bundles came from `dvc exp run`.

An experiment leaves its settings in `params.yaml` and its bundle in `models/`, where the next
scheduled run finds them. The notes are files, so that they outlive pruning and the store itself.
"""

import hashlib
import json
import os
from pathlib import Path

from tonegate.common.files import write_json
from tonegate.loading.store import workspace_root
from tonegate.loading.versions import SETTINGS, Version
from tonegate.pipeline.settings.task import Task


def running_experiment() -> str | None:
    return os.environ.get("DVC_EXP_NAME")


def settings_digest(task: Task) -> str:
    """Covers the settings that shape a model."""
    settings = task.model_dump(
        mode="json", exclude={"evaluate", "gate", "schedule", "validation"}, exclude_defaults=True
    )
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def note_origin(digest: str) -> str | None:
    """The experiment in which these settings, or this bundle, were first seen, if it was one."""
    if not _note(digest).is_file():
        write_json(_note(digest), running_experiment())
    origin: str | None = json.loads(_note(digest).read_bytes())
    return origin


def experiment_behind(bundle_digest: str, task: Task, champion: Version | None) -> str | None:
    """The experiment that a bundle is owed to. The champion's own settings are never one."""
    settings = settings_digest(task)
    is_approved = champion and champion.tags.get(SETTINGS) == settings
    of_settings = None if is_approved else note_origin(settings)
    return running_experiment() or note_origin(bundle_digest) or of_settings


def adopt(digest: str) -> None:
    """From now on, these settings or this bundle count as ordinary."""
    write_json(_note(digest), None)


def _note(digest: str) -> Path:
    return workspace_root() / ".tonegate" / "origins" / Path(digest).name
