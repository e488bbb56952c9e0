"""`params.yaml` as typed, frozen settings. Unknown keys are refused."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tonegate.common.settings import PARAMS, Rate, Section, Share, WorkspaceSettings, read_settings
from tonegate.evaluation.settings import Decisions, Evaluation
from tonegate.pipeline.settings.networks import OPTIONS, NetworkOptions
from tonegate.pipeline.settings.presets import PRESETS, merged
from tonegate.runtime.errors import TonegateError
from tonegate.tables.label_columns import LabelColumns

Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
Label = Annotated[str, Field(pattern=r"^[^,\s]([^,]*[^,\s])?$")]


class Ignore(Section):
    """Rows that carry `label` and match `pattern` are left out, and counted."""

    label: str
    pattern: str


class Source(LabelColumns):
    # Relative to data/raw, or to data/sample while the task has no real data. May be a glob.
    path: str
    format: str = "table"
    role: Literal["split", "train", "test", "unlabelled"] = "split"
    optional: bool = False
    # Rows with these values in these columns become the test-only source "<name>-unseen".
    hold_out: dict[str, list[str]] = {}
    ignore: list[Ignore] = []
    # A test-only source on which thresholds are chosen again, for a second set of scores.
    adapt_on: str | None = None
    # How many times an epoch its training rows are seen.
    repeat: PositiveInt = 1
    # False keeps a teacher from softening its labels, for rows that a teacher gets wrong.
    taught: bool = True
    labelled_by: str = ""
    terms: str = ""


class Validation(Section):
    max_empty_share: Rate = 0.05
    max_characters: PositiveInt = 100_000
    min_rows_per_label: PositiveInt = 10


class Split(Section):
    test_share: Share = 0.3
    validation_share: Share = 0.1
    # Only these sources are fitted and validated on. The others keep their test rows.
    train_on: list[str] = []
    # Training rows beyond this many lose their labels, for a quick run on a fixed subsample.
    labelled_rows: PositiveInt | None = None

    @property
    def shares(self) -> tuple[float, float]:
        return self.test_share, self.validation_share


class Vectors(Section):
    glove_file: str | None = None
    fasttext_file: str | None = None
    word2vec_file: str | None = None
    dimension: PositiveInt = 100
    epochs: PositiveInt = 5

    @property
    def files(self) -> dict[str, str]:
        return {key: path for key, path in self if key.endswith("_file") and path}


class Smote(Section):
    enabled: bool = True
    # A label with fewer rows than this share of the commonest label's is filled up to it.
    ratio: Annotated[float, Field(gt=0, le=1)] = 0.15
    neighbours: PositiveInt = 5


class Teacher(Section):
    task: str | None = None
    model: str | None = None
    hub: str | None = None
    max_tokens: Annotated[int, Field(gt=2, lt=512)] = 128

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if [self.task, self.model, self.hub].count(None) != 2:
            raise ValueError("give exactly one of task, model and hub")
        return self


class Augment(Section):
    """Shares of the training rows that get an altered copy."""

    disguise: Rate = 0.0
    bury: Rate = 0.0


class Training(Section):
    seed: NonNegativeInt = 0
    epochs: PositiveInt = 4
    # Small data gets more epochs, until there are this many optimiser steps.
    min_steps: NonNegativeInt = 60
    patience: PositiveInt = 2
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 2e-3
    table_learning_rate: PositiveFloat = 2e-3
    encoder_learning_rate: PositiveFloat = 4e-5
    weight_decay: NonNegativeFloat = 0.01
    # Focal loss. Both at zero give plain cross-entropy.
    focal_gamma: NonNegativeFloat = 1.0
    rare_label_weight: Annotated[float, Field(ge=0, le=1)] = 0.25
    # Distillation: the teacher's share of the loss, and how far both sides' scores are softened.
    teacher_weight: Annotated[float, Field(ge=0, le=1)] = 0.5
    temperature: PositiveFloat = 2.0
    token_dropout: Rate = 0.0
    int8_weights: bool = False


class PromotionGate(Section):
    margin: NonNegativeFloat = 0.005
    label_margin: NonNegativeFloat = 0.01
    min_positives: PositiveInt = 20
    confidence: Share = 0.95


class Task(Section):
    name: Name
    labels: Annotated[list[Label], Field(min_length=1)]
    kind: Literal["multi_label", "multi_class"] = "multi_label"
    language: str = "en"
    sources: Annotated[dict[Name, Source], Field(min_length=1)]
    network: str
    preset: str | None = None
    architecture: SerializeAsAny[NetworkOptions] = Field(default={}, validate_default=True)
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    window: Annotated[int, Field(ge=16, le=512)] = 128
    teacher: Teacher | None = None
    base: str | None = None
    validation: Validation = Validation()
    split: Split = Split()
    vectors: Vectors = Vectors()
    augment: Augment = Augment()
    smote: Smote = Smote()
    train: Training = Training()
    decisions: Decisions = Decisions()
    evaluate: Evaluation = Evaluation()
    gate: PromotionGate = PromotionGate()
    schedule: str | None = "0 3 * * *"

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, block: Any) -> Any:
        if not isinstance(block, dict) or not isinstance(name := block.get("preset"), str):
            return block
        if name not in PRESETS:
            raise ValueError(f"the preset '{name}' is not one of {', '.join(PRESETS)}")
        if block.get("network") != PRESETS[name]["network"]:
            raise ValueError(f"the preset {name} needs network: {PRESETS[name]['network']}")
        return merged(PRESETS[name], block)

    @field_validator("network")
    @classmethod
    def _is_known(cls, network: str) -> str:
        if network not in OPTIONS:
            raise ValueError(f"'{network}' is not one of {', '.join(OPTIONS)}")
        return network

    @field_validator("architecture", mode="before")
    @classmethod
    def _as_network_options(cls, value: Any, info: ValidationInfo) -> NetworkOptions:
        return OPTIONS.get(info.data.get("network", ""), NetworkOptions).model_validate(value)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("a label is listed twice")
        if self.kind == "multi_class" and len(self.labels) < 2:
            raise ValueError("multi_class needs at least two labels")
        if self.kind == "multi_class" and self.decisions != Decisions():
            raise ValueError("decisions need multi_label: in multi_class the highest score wins")
        if not any(source.role == "split" for source in self.sources.values()):
            raise ValueError("at least one source needs the role 'split'")
        if self.architecture.fitted_at_once and (
            self.teacher or self.base or self.train.int8_weights
        ):
            raise ValueError(f"{self.network} takes no teacher, base or int8_weights")
        if missing := set(self.split.train_on) - set(self.sources):
            raise ValueError(f"split.train_on names no source: '{min(missing)}'")
        named = [*self.decisions.labels, *self.decisions.review, *self.evaluate.two_class]
        for source in self.sources.values():
            named += [*(source.labels or []), *filter(None, source.label_map.values())]
            named += [rule.label for rule in source.ignore]
            if source.adapt_on is not None and source.adapt_on not in self.sources:
                raise ValueError(f"adapt_on names no source: '{source.adapt_on}'")
        if unknown := [label for label in named if label not in self.labels]:
            raise ValueError(f"'{unknown[0]}' is not one of the labels {', '.join(self.labels)}")
        return self


class Params(WorkspaceSettings):
    waits_for: dict[str, str] = {}
    tasks: dict[str, Task]

    @field_validator("tasks", mode="before")
    @classmethod
    def _name_tasks(cls, tasks: Any) -> Any:
        if not isinstance(tasks, dict):
            return tasks
        return {
            name: {**block, "name": name} if isinstance(block, dict) else block
            for name, block in tasks.items()
        }

    @model_validator(mode="after")
    def _orders_teachers(self) -> Self:
        for name, task in self.tasks.items():
            teacher = task.teacher.task if task.teacher else None
            if teacher is not None and self.waits_for.get(name) != teacher:
                raise ValueError(f"add '{name}: {teacher}' to waits_for, so DVC trains it first")
            if teacher in self.tasks and self.tasks[teacher].split.shares != task.split.shares:
                raise ValueError(f"give {name} the split of {teacher}, or its test rows leak")
        for name in (*self.waits_for, *self.waits_for.values()):
            if name not in self.tasks:
                raise ValueError(f"waits_for names no task: '{name}'")
        return self

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise TonegateError(f"Unknown task '{name}'. params.yaml has: {', '.join(self.tasks)}.")
        return self.tasks[name]


def load_params(path: Path = PARAMS) -> Params:
    if not path.is_file():
        raise TonegateError(f"No {path} here. Go to a workspace, or make one: tonegate init DIR")
    return read_settings(path, Params)
