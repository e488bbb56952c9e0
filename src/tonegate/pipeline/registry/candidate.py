"""A bundle that the registry has not seen: judges it, and makes it a version."""

import json
import tempfile
from pathlib import Path

from mlflow.exceptions import MlflowException

from tonegate.common.settings import PARAMS
from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.details import read_details
from tonegate.evaluation.report import headline_metrics
from tonegate.evaluation.scores import SCORES, with_scores
from tonegate.loading.fetch import BUNDLE, MODEL, MissingFilesError
from tonegate.loading.store import Store, connect, without_passwords
from tonegate.loading.versions import DIGEST, SETTINGS, SUMMARY, Version
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.pipeline.registry import gate, tracking
from tonegate.pipeline.registry.card import CARD, render_card
from tonegate.pipeline.registry.drift import data_changes, measure_drift
from tonegate.pipeline.registry.evidence import EVIDENCE, Champion, write_evidence
from tonegate.pipeline.registry.experiments import settings_digest
from tonegate.pipeline.registry.packaging import save_model
from tonegate.pipeline.registry.prune import delete_files
from tonegate.pipeline.registry.summary import Summary
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.classifier import Classifier

_LONGEST_DESCRIPTION = 5000


class Candidate:
    def __init__(self, store: Store, task: Task, name: str) -> None:
        self.store, self.task, self.name = store, task, name
        self.client = connect(store.uri)
        self.paths = TaskPaths(task.name)
        self.card = render_card(self.paths.bundle, self.paths.report)
        self.details = read_details(self.paths.report)
        self.classifier = Classifier(self.paths.bundle)
        self.manifest = self.classifier.manifest
        self.rows = read_rows(self.paths.split)
        test_rows = self.rows[self.rows["part"] == "test"]
        self.scored = with_scores(self.classifier, test_rows, self.paths.report / SCORES)

    def judge(self, champion: Version | None, experiment: str | None) -> Summary:
        summary = Summary(
            task=self.task.name,
            decision="challenger",
            reasons=gate.against_chance(self.scored, self.manifest.labels, self.task.gate),
            warnings=self.details["warnings"],
            metrics=headline_metrics(self.details),
            lineage=self._lineage(),
            compared_with=champion.number if champion else None,
            comparison=None,
            data_changes=[] if champion else data_changes(self.manifest, None),
            drift=None,
            experiment_id=tracking.find_experiment(self.store, self.name),
        )
        if champion:
            try:
                self._compare(Champion.fetch(self.store, champion), summary)
            except MissingFilesError as error:
                summary["reasons"].append(f"It cannot be compared with the champion. {error}")
        if experiment:
            summary["decision"] = "experiment"
            origin = f"It or its settings come from the experiment {experiment}"
            summary["reasons"].insert(0, f"{origin}, so a person must promote it.")
        elif not summary["reasons"]:
            summary["decision"] = "champion"
            summary["reasons"] = [
                "It passed the gate." if champion else "It is the first to clearly beat chance."
            ]
        return summary

    def publish(self, summary: Summary) -> None:
        """The version is created last, in one step, so that a version always has its files."""
        tracking.discard_unfinished_runs(self.store, self.name, summary["experiment_id"])
        run = tracking.start_run(self.store, self.task, self.manifest, self.details, summary).info
        try:
            self.upload(run.run_id)
        except BaseException:
            # A full disk gets its space back at once.
            delete_files(self.store, run.artifact_uri)
            raise
        try:
            self.client.create_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        tags = {
            DIGEST: self.manifest.digest,
            SETTINGS: settings_digest(self.task),
            SUMMARY: json.dumps(summary),
        }
        source = f"{run.artifact_uri}/{MODEL}"
        self.client.create_model_version(
            self.name, source, run.run_id, tags, description=self._description()
        )

    def upload(self, run_id: str) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            save_model(folder / MODEL, self.manifest)
            (folder / MODEL / CARD).write_bytes(self.card.encode())
            write_evidence(folder / EVIDENCE, self.manifest, self.rows, self.scored)
            # Scheduled runs commit nothing, so the git commit alone does not tell what was run.
            for file in filter(Path.is_file, (PARAMS, Path("dvc.lock"))):
                text = without_passwords(file.read_text("utf-8", "replace"))
                (folder / file.name).write_bytes(text.encode())
            self.client.log_artifacts(run_id, temporary)
        self.client.log_artifacts(run_id, str(self.paths.report), "report")
        self.client.log_artifacts(run_id, str(self.paths.bundle), BUNDLE)

    def _compare(self, champion: Champion, summary: Summary) -> None:
        summary["data_changes"] = data_changes(self.manifest, champion.classifier.manifest)
        summary["drift"] = measure_drift(self.rows, champion)
        if not (reasons := gate.incomparable(self.manifest, champion.classifier.manifest)):
            reasons, summary["comparison"] = gate.against_champion(
                self.task, self.classifier, self.scored, champion
            )
        summary["reasons"] += reasons

    def _lineage(self) -> dict[str, str]:
        lineage = self.manifest.lineage
        sources = (f"{name} ({own['read']:,})" for name, own in lineage["sources"].items())
        facts = {
            "Labels": ", ".join(self.manifest.labels),
            "Network": self.task.network,
            "Encoder": lineage.get("encoder"),
            "Teacher": lineage.get("teacher"),
            "Base": lineage.get("base"),
            "Rows read": ", ".join(sources),
            "Git commit": tracking.git_commit(),
        }
        return {title: fact for title, fact in facts.items() if fact}

    def _description(self) -> str:
        """As many whole sections of the card as MLflow has room for."""
        if len(self.card) <= _LONGEST_DESCRIPTION:
            return self.card
        ending = f"\nThe whole card is {MODEL}/{CARD} among the run's artifacts."
        return self.card[: _LONGEST_DESCRIPTION - len(ending)].rpartition("\n## ")[0] + ending
