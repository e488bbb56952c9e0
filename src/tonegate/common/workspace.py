"""A workspace's stages, and where things lie, relative to the folder that holds `params.yaml`."""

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


class TaskPaths:
    """What each stage of one task writes. `dvc.yaml` names the same paths."""

    def __init__(self, task: str) -> None:
        # Where users drop corrections. No stage writes here.
        self.labels = LABELS / task
        # Labelled comments that were picked at random, and so may judge a model.
        self.reference = self.labels / "reference"

        work = WORK / task
        self.ingested = work / "ingested"
        self.validated = work / "validated.json"
        self.cleaned = work / "cleaned"
        self.split = work / "split"
        # Only what fitting reads of the split, so that a new test source changes nothing here.
        self.fitted = work / "fitted.parquet"
        # The manifests of its teacher tasks, which give DVC the edges from those to this one.
        self.awaited = WORK / "awaited" / task
        self.vectors = work / "vectors"
        self.features = work / "features"
        self.smote = work / "smote.parquet"
        # No stage's output, so that DVC leaves it for the run that resumes.
        self.checkpoints = work / "checkpoints"
        self.weights = work / "weights"
        self.history = work / "history.json"
        # A bundle that has its graph, but no calibration or thresholds yet.
        self.exported = work / "exported"

        self.bundle = Path("models") / task
        self.report = Path("reports") / task
        self.data_docs = Path("reports/data_docs") / task
