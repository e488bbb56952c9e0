"""`studies.yaml` as typed settings, and the training runs that each study asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt, ValidationError, model_validator

from tonegate.common.settings import Section, describe_fault, read_settings
from tonegate.common.workspace import RAW, SAMPLE
from tonegate.evaluation.figures import Outcomes
from tonegate.pipeline.prepare.locate import is_own_path, task_files
from tonegate.pipeline.settings.idle import idle_settings
from tonegate.pipeline.settings.presets import Settings, merged
from tonegate.pipeline.settings.task import Name, Params, Task
from tonegate.pipeline.settings.teaching import Source
from tonegate.pipeline.studies.records import GRADIENTS, TIMING, measure_of, outcome_table
from tonegate.runtime.errors import TonegateError

STUDIES = Path("studies.yaml")
# From a study's own workspace.
TO_WORKSPACE = Path("../../..")

# ROWS/MEASURE, such as "jigsaw/two_class_f1" or "validation/threat.recall".
Figure = Annotated[str, Field(pattern=r"^[\w-]+/.+$")]

_FROM_TASK = {"name", "labels", "kind", "language", "split"}


class Table(Section):
    title: str
    columns: Annotated[dict[str, Figure], Field(min_length=1)]
    arms: list[str] = []
    # Shows each arm less this one.
    against: str | None = None
    # A row for each source that was trained on. Without it, a model is read on its own source.
    across: bool = False
    plot: Name | None = None


class Claim(Section):
    """`arm` reaches `paper`, or leads `over` by that much. With no `paper`, it merely leads."""

    says: str
    figure: Figure
    arm: str
    over: str | None = None
    paper: float | None = None
    # The lead is in percent of `over`'s figure.
    relative: bool = False

    @model_validator(mode="after")
    def _claims_something(self) -> Self:
        if self.over is None and (self.paper is None or self.relative):
            raise ValueError("give over, or else paper without relative")
        return self


class Study(Section):
    # Of this task in params.yaml it takes the labels, the sources and the split, and no more.
    task: str
    sources: Annotated[list[str], Field(min_length=1)]
    one_model_for: list[str] = []
    # Settings of a task, for all arms and for each. An arm may also give its own `seeds`.
    settings: Settings = {}
    arms: Annotated[dict[str, Settings], Field(min_length=1)]
    seeds: PositiveInt = 3
    # With these, CoGate-LSTM's runs measure their share of the embedding gradient.
    rare_labels: list[str] = []
    tables: list[Table] = []
    claims: list[Claim] = []

    @model_validator(mode="after")
    def _names_its_own(self) -> Self:
        named = [arm for table in self.tables for arm in (*table.arms, table.against)]
        named += [arm for claim in self.claims for arm in (claim.arm, claim.over)]
        if unknown := set(filter(None, named)) - {*self.arms}:
            raise ValueError(f"'{unknown.pop()}' is not one of its arms")
        if unknown := {*self.one_model_for} - {*self.sources}:
            raise ValueError(f"'{unknown.pop()}' is not one of its sources")
        return self


class Studies(Section):
    studies: dict[Name, Study]


@dataclass(frozen=True)
class Run:
    arm: str
    # "" unless the study trains one model for each source.
    source: str
    task: Task

    @property
    def name(self) -> str:
        words = f"{self.arm} {self.source} seed {self.task.train.seed}"
        return "-".join(re.findall(r"\w+", words.lower()))


def load_studies(names: list[str]) -> dict[str, Study]:
    """The named ones, or all."""
    if not STUDIES.is_file():
        raise TonegateError(f"No {STUDIES} here. Go to a workspace, or make one: tonegate init DIR")
    studies = read_settings(STUDIES, Studies).studies
    if unknown := set(names) - set(studies):
        raise TonegateError(f"Unknown study '{min(unknown)}'. {STUDIES} has: {', '.join(studies)}.")
    return {name: studies[name] for name in names or studies}


def plan_runs(study: Study, params: Params) -> list[Run]:
    """Seed by seed, so that every arm has a result early."""
    runs = sorted(_runs(study, params.task(study.task)), key=lambda run: run.task.train.seed)
    _check_figures(study, runs[0].task)
    return runs


def _check_figures(study: Study, task: Task) -> None:
    ones = np.ones((1, len(task.labels)))
    table = outcome_table(ones[:, 0], Outcomes(task.labels, ones, ones, ones == 1))
    table = table.assign(milliseconds=1, is_rare=True, stands_for=1, length=1)
    sources = task.sources.items()
    tested = [name for name, source in sources if source.role in ("split", "test")]
    tested += [f"{name}-adapted" for name, source in sources if source.adapt_on]
    tested += [f"{name}-unseen" for name, source in sources if source.hold_out]
    figures = [figure for own in study.tables for figure in own.columns.values()]
    for figure in (*figures, *(claim.figure for claim in study.claims)):
        rows, measure = figure.split("/", 1)
        if rows not in (*tested, "validation", TIMING, GRADIENTS):
            raise TonegateError(f"{STUDIES}, {figure}: the study has no rows named '{rows}'.")
        if measure not in (known := measure_of(rows, table, task)(ones[:, 0])):
            listed = ", ".join(name for name in known if "." not in name)
            raise TonegateError(f"{STUDIES}, {figure}: '{measure}' is not one of {listed}.")


def _runs(study: Study, task: Task) -> Iterator[Run]:
    if unknown := set(study.sources) - set(task.sources):
        raise TonegateError(f"{STUDIES}: task {task.name} has no source '{min(unknown)}'.")
    if unknown := set(study.rare_labels) - set(task.labels):
        raise TonegateError(f"{STUDIES}: task {task.name} has no label '{min(unknown)}'.")
    sample, files = task_files(task)
    root = SAMPLE if sample else RAW
    if absent := [name for name in study.one_model_for if not files[name]]:
        raise TonegateError(
            f"{STUDIES}: the source '{absent[0]}' has no file in {root}. Add its data, name "
            "another study, or take the source and its figures out of this one."
        )
    data = task.model_dump(mode="json", include=_FROM_TASK)
    data["evaluate"] = {"two_class": task.evaluate.two_class}
    data["sources"] = {name: _located(task.sources[name], root) for name in study.sources}
    shared = [name for name in study.sources if name not in study.one_model_for]
    for source in study.one_model_for or [""]:
        split = {"train_on": [source, *shared]} if source else {}
        for arm, own in study.arms.items():
            settings = merged(data, study.settings, own, {"split": split})
            seeds = settings.pop("seeds", study.seeds)
            if not isinstance(seeds, int) or seeds < 1:
                raise TonegateError(f"{STUDIES}, arm '{arm}': seeds is a count, such as 3.")
            for seed in range(seeds):
                yield Run(arm, source, _task(arm, merged(settings, {"train": {"seed": seed}})))


def _task(arm: str, settings: Settings) -> Task:
    try:
        task = Task.model_validate(settings)
    except ValidationError as error:
        raise TonegateError(f"{STUDIES}, arm '{arm}': {describe_fault(error)}") from error
    if task.teachers or task.base:
        raise TonegateError(f"{STUDIES}, arm '{arm}': a study takes no teacher or base.")
    # A study's shared settings need not suit every arm.
    settings = task.model_dump(mode="json")
    for key, _ in idle_settings(task):
        *sections, name = key.split(".")
        reduce(getitem, sections, settings).pop(name, None)
    files = {key: _from_lab(path) for key, path in task.vectors.files.items()}
    encoder = _from_lab(task.encoder) if Path(task.encoder).is_dir() else task.encoder
    return Task.model_validate(merged(settings, {"vectors": files, "encoder": encoder}))


def _located(source: Source, root: Path) -> Settings:
    path = source.path if is_own_path(source.path) else root / source.path
    return source.model_dump(mode="json") | {"path": _from_lab(path)}


def _from_lab(path: str | Path) -> str:
    """Relative where it can be, so that finished runs are still found after a move."""
    return (TO_WORKSPACE / path).as_posix()
