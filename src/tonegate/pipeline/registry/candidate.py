"""A bundle that the registry has not seen: judges it, and makes it a version."""

import json
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tonegate.common.settings import PARAMS
from tonegate.common.workspace import LABELS, TaskPaths
from tonegate.evaluation.details import read_details
from tonegate.evaluation.report import headline_metrics
from tonegate.evaluation.scores import SCORES, headline_rows, with_scores
from tonegate.loading.fetch import BUNDLE, MODEL, MissingFilesError
from tonegate.loading.store import Store, connect, without_passwords
from tonegate.loading.versions import DIGEST, SETTINGS, SUMMARY, Version, ignoring
from tonegate.pipeline.operations.git import ask_git
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.pipeline.registry import gate, tracking
from tonegate.pipeline.registry.aliases import Aliases
from tonegate.pipeline.registry.comparison import corrections_learnt, operating_points
from tonegate.pipeline.registry.drift import data_changes, measure_drift
from tonegate.pipeline.registry.evidence import EVIDENCE, Champion, write_evidence
from tonegate.pipeline.registry.experiments import experiment_behind, settings_digest
from tonegate.pipeline.registry.packaging import save_model
from tonegate.pipeline.registry.prune import delete_files
from tonegate.pipeline.registry.summary import Summary, differences_path
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.tables.spreadsheet import write_table

_RUN_INPUTS = (PARAMS, Path("dvc.lock"), LABELS.with_suffix(".dvc"))


class Candidate:
    def __init__(self, store: Store, task: Task, name: str) -> None:
        self.store, self.task, self.name = store, task, name
        self.client = connect(store.uri)
        self.paths = TaskPaths(task.name)
        self.details = read_details(self.paths.report)
        self.classifier = Classifier(self.paths.bundle)
        self.manifest = self.classifier.manifest
        self.rows = read_rows(self.paths.split)
        test_rows = self.rows[self.rows["part"] == "test"]
        self.scored = with_scores(self.classifier, test_rows, self.paths.report / SCORES)
        self.differences = pd.DataFrame()
        if self.details["digest"] != self.manifest.digest:
            raise TonegateError(f"{self.paths.report} describes another model. Run: dvc repro")

    def judge(self, versions: list[Version], was_pruned: bool) -> Summary:
        """It faces the last champion, whether or not that still has its alias."""
        aliases, labels = Aliases(self.store, self.name), self.task.labels
        line = aliases.line(versions)
        champion = line[-1] if line else None
        objections = ["It was registered before, and pruned."] if was_pruned else []
        if not champion and aliases.numbers(versions):
            objections.append("Every earlier champion was deleted, so it has none to face.")
        summary = Summary(
            task=self.task.name,
            decision="challenger",
            reasons=objections + gate.against_chance(self.scored, self.task),
            warnings=self.details["warnings"],
            metrics=headline_metrics(self.details),
            lineage=self._lineage(),
            compared_with=champion.number if champion else None,
            comparison=None,
            best=None,
            operating_points={"candidate": operating_points(self.classifier, self.scored, labels)},
            differing_rows=0,
            corrections=corrections_learnt(self.classifier, self.rows, labels),
            data_changes=[] if champion else data_changes(self.manifest, None),
            drift=None,
            experiment_id=tracking.find_experiment(self.store, self.name),
        )
        if champion:
            try:
                fetched = Champion.fetch(self.store, champion)
            except TonegateError as error:
                summary["reasons"].append(f"It cannot be compared with the champion. {error}")
            else:
                best = next((own for own in line if own.number == champion.best), None)
                self._compare(fetched, best, summary)
        if experiment := experiment_behind(self.manifest.digest, self.task, champion):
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
        differences_path(self.task.name).unlink(missing_ok=True)
        if len(self.differences):
            write_table(differences_path(self.task.name), self.differences)
        tracking.discard_unfinished_runs(self.store, self.name, summary["experiment_id"])
        run = tracking.start_run(self.store, self.task, self.manifest, summary).info
        try:
            self.upload(run.run_id)
        except BaseException:
            # A full disk gets its space back at once.
            delete_files(self.store, run.artifact_uri)
            raise
        with ignoring("RESOURCE_ALREADY_EXISTS"):
            self.client.create_registered_model(self.name)
        tags = {
            DIGEST: self.manifest.digest,
            SETTINGS: settings_digest(self.task),
            SUMMARY: json.dumps(summary),
        }
        source = f"{run.artifact_uri}/{MODEL}"
        self.client.create_model_version(self.name, source, run.run_id, tags)

    def upload(self, run_id: str) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            save_model(folder / MODEL, self.manifest)
            write_evidence(folder / EVIDENCE, self.manifest, self.rows, self.scored)
            # Scheduled runs commit nothing, so the git commit alone does not tell what was run.
            for file in filter(Path.is_file, _RUN_INPUTS):
                text = without_passwords(file.read_text("utf-8", "replace"))
                (folder / file.name).write_bytes(text.encode())
            if len(self.differences):
                write_table(folder / "gate/differences.csv", self.differences)
            self.client.log_artifacts(run_id, temporary)
        self.client.log_artifacts(run_id, str(self.paths.bundle), BUNDLE)

    def _compare(self, champion: Champion, best: Version | None, summary: Summary) -> None:
        theirs = champion.classifier
        summary["data_changes"] = data_changes(self.manifest, theirs.manifest)
        summary["drift"] = measure_drift(self.rows, champion)
        scored = with_scores(theirs, headline_rows(self.scored), champion.test_scores)
        summary["operating_points"]["champion"] = operating_points(theirs, scored, self.task.labels)
        if reasons := gate.incomparable(self.task, theirs.manifest):
            summary["reasons"] += reasons
            return
        contest = gate.Contest(self.task, self.classifier, self.rows, self.scored, champion)
        reasons, summary["comparison"] = contest.as_champion()
        self.differences = contest.reference.differences()
        summary["differing_rows"] = len(self.differences)
        # An earlier champion that has lost its files, or its rows, leaves the champion as the best.
        with suppress(MissingFilesError):
            earlier = replace(contest, champion=Champion.fetch(self.store, best)) if best else None
            if earlier and earlier.mean:
                contest, reasons = earlier, reasons or earlier.as_best()
        if contest.mean and contest.mean.candidate <= contest.mean.champion:
            summary["best"] = contest.champion.number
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
            "Git commit": ask_git("rev-parse", "HEAD"),
        }
        return {title: fact for title, fact in facts.items() if fact}
