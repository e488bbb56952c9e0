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
    "vectors": "features.vectors",
    "features": "features.stage",
    "smote": "features.smote",
    "train": "training.stage",
    "export": "export.stage",
    "decide": "evaluation.decide",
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
    def reference(self) -> Path:
        """Labelled comments that were picked at random, and so may judge a model."""
        return self.labels / "reference"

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
    def fitted(self) -> Path:
        """Only what fitting reads of the split, so that a new test source changes nothing here."""
        return WORK / self.task / "fitted.parquet"

    @property
    def awaited(self) -> Path:
        """The manifests of its teacher tasks, which give DVC the edges from those to this one."""
        return WORK / "awaited" / self.task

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
    def weights(self) -> Path:
        return WORK / self.task / "weights"

    @property
    def exported(self) -> Path:
        """A bundle that has its graph, but no calibration or thresholds yet."""
        return WORK / self.task / "exported"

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
