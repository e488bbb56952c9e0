"""A workspace's stages, and where things lie, relative to the folder that holds `params.yaml`."""

from dataclasses import dataclass
from pathlib import Path

RAW = Path("data/raw")
SAMPLE = Path("data/sample")
LABELS = Path("data/labels")
CRAWLS = Path("data/crawls")
WORK = Path("data/work")
SETTINGS = WORK / "settings"

# Each module has a function of the stage's name. Only the stage that runs is imported.
STAGES = {
    "ingest": "prepare.ingest",
    "validate": "prepare.validate",
    "clean": "prepare.clean",
    "split": "prepare.split",
    "await_teacher": "features.await_teacher",
    "vectors": "features.vectors",
    "features": "features.stage",
    "smote": "features.smote",
    "train": "training.stage",
    "evaluate": "evaluation.stage",
    "register": "registry.stage",
    # Only in a study's own workspace, in place of the last two.
    "measure": "studies.measure",
}


@dataclass(frozen=True)
class TaskPaths:
    """What each stage of one task writes. `dvc.yaml` names the same paths."""

    task: str

    @property
    def labels(self) -> Path:
        """Where users drop corrections. No stage writes here."""
        return LABELS / self.task

    @property
    def ingested(self) -> Path:
        return WORK / self.task / "ingested"

    @property
    def validated(self) -> Path:
        return WORK / self.task / "validated.json"

    @property
    def cleaned(self) -> Path:
        return WORK / self.task / "cleaned"

    @property
    def split(self) -> Path:
        return WORK / self.task / "split"

    @property
    def vectors(self) -> Path:
        return WORK / self.task / "vectors"

    @property
    def features(self) -> Path:
        return WORK / self.task / "features"

    @property
    def smote(self) -> Path:
        return WORK / self.task / "smote.parquet"

    @property
    def checkpoints(self) -> Path:
        """No stage's output, so that DVC leaves it for the run that resumes."""
        return WORK / self.task / "checkpoints"

    @property
    def history(self) -> Path:
        return WORK / self.task / "history.json"

    @property
    def bundle(self) -> Path:
        return Path("models") / self.task

    @property
    def report(self) -> Path:
        return Path("reports") / self.task

    @property
    def data_docs(self) -> Path:
        return Path("reports/data_docs") / self.task
