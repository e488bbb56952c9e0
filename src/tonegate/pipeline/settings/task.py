"""`params.yaml` as typed, frozen settings. Unknown keys are refused."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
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

from tonegate.common.judging import Decisions, Evaluation
from tonegate.common.settings import PARAMS, Rate, Section, Share, WorkspaceSettings, read_settings
from tonegate.pipeline.settings.networks import OPTIONS, NetworkOptions
from tonegate.pipeline.settings.presets import PRESETS, merged
from tonegate.pipeline.settings.promotion import PromotionGate
from tonegate.pipeline.settings.teaching import Source, Teacher
from tonegate.runtime.errors import TonegateError

# The sources that every task has, under data/labels/<task>.
CORRECTIONS = "corrections"
REFERENCE = "reference"
# What a bundle records of its task.
LINEAGE_SETTINGS = (
    "window",
    "split",
    "vectors",
    "augment",
    "smote",
    "train",
    "decisions",
)

Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
Label = Annotated[str, Field(pattern=r"^[^,\s]([^,]*[^,\s])?$")]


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
    # Keeps this many of the tokenizer's pieces, for a smaller bundle.
    vocabulary: PositiveInt | None = None

    @property
    def files(self) -> dict[str, str]:
        return {key: path for key, path in self if key.endswith("_file") and path}


class Smote(Section):
    enabled: bool = True
    # A label with fewer rows than this share of the commonest label's is filled up to it.
    ratio: Annotated[float, Field(gt=0, le=1)] = 0.15
    neighbours: PositiveInt = 5


class Augment(Section):
    """Shares of the training rows that get an altered copy."""

    disguise: Rate = 0.0
    bury: Rate = 0.0
    decorate: Rate = 0.0


class Training(Section):
    seed: NonNegativeInt = 0
    epochs: PositiveInt = 4
    # Small data gets more epochs, until there are this many optimiser steps.
    min_steps: NonNegativeInt = 300
    patience: PositiveInt = 2
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 2e-3
    table_learning_rate: PositiveFloat = 2e-3
    encoder_learning_rate: PositiveFloat = 4e-5
    weight_decay: NonNegativeFloat = 0.01
    # Focal loss. Both at zero give plain cross-entropy.
    focal_gamma: NonNegativeFloat = 1.0
    rare_label_weight: Annotated[float, Field(ge=0, le=1)] = 0.25
    # Distillation: a teacher's share of a target, and how far its scores are softened.
    teacher_weight: Annotated[float, Field(ge=0, le=1)] = 0.5
    temperature: PositiveFloat = 2.0
    token_dropout: Rate = 0.0
    # Longer texts are mostly pasted repeats, and would take most of an epoch's time.
    max_windows: PositiveInt = 4
    # The export stage reads this one.
    int8_weights: bool = False


class Export(Section):
    # "auto" takes int8 arithmetic if the validation rows' scores hardly move.
    precision: Literal["auto", "int8", "float32"] = "auto"


class Task(Section):
    model_config = ConfigDict(serialize_by_alias=True)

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
    teachers: list[Teacher] = Field([], alias="teacher")
    base: str | None = None
    # The sources whose validation rows calibrate scores and set thresholds. The default is all.
    calibrate_on: list[str] = []
    validation: Validation = Validation()
    split: Split = Split()
    vectors: Vectors = Vectors()
    augment: Augment = Augment()
    smote: Smote = Smote()
    train: Training = Training()
    export: Export = Export()
    decisions: Decisions = Decisions()
    evaluate: Evaluation = Evaluation()
    gate: PromotionGate = PromotionGate()
    schedule: str | None = "0 3 * * *"
    # The settings stage fills these in: the base's other outputs, and the sources of the tasks
    # that this one teaches, whose held-out rows it must not train on.
    kept_labels: list[Label] = []
    student_sources: list[Source] = []

    @property
    def outputs(self) -> list[str]:
        return [*self.labels, *self.kept_labels]

    @field_validator("teachers", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, dict) else value or []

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
        sources = [*self.split.train_on, *self.calibrate_on]
        sources += [source.adapt_on for source in self.sources.values() if source.adapt_on]
        sources += [name for teacher in self.teachers for name in teacher.sources or []]
        if missing := set(sources) - {*self.sources, REFERENCE}:
            raise ValueError(
                f"'{min(missing)}' is not one of the sources {', '.join(self.sources)}"
            )
        named = [*self.decisions.labels, *self.decisions.review, *self.evaluate.two_class]
        for source in self.sources.values():
            named += [*(source.labels or []), *filter(None, source.label_map.values())]
            named += [*source.columns, *source.assume, *(rule.label for rule in source.ignore)]
        for teacher in self.teachers:
            named += [*(teacher.labels or []), *teacher.columns]
        if unknown := [label for label in named if label not in self.outputs]:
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
        awaited = {(key.partition("/")[0], teacher) for key, teacher in self.waits_for.items()}
        for name, task in self.tasks.items():
            for teacher in filter(None, (teacher.task for teacher in task.teachers)):
                if (name, teacher) not in awaited:
                    key = f"{name}/{teacher}" if name in self.waits_for else name
                    raise ValueError(f"add '{key}: {teacher}' to waits_for, so DVC trains it first")
                if teacher in self.tasks and self.tasks[teacher].split.shares != task.split.shares:
                    raise ValueError(f"give {name} the split of {teacher}, or its test rows leak")
        if unknown := {name for pair in awaited for name in pair} - set(self.tasks):
            raise ValueError(f"waits_for names no task: '{min(unknown)}'")
        return self

    def task(self, name: str) -> Task:
        if name not in self.tasks:
            raise TonegateError(f"Unknown task '{name}'. params.yaml has: {', '.join(self.tasks)}.")
        return self.tasks[name]


def load_params(path: Path = PARAMS) -> Params:
    if not path.is_file():
        raise TonegateError(f"No {path} here. Go to a workspace, or make one: tonegate init DIR")
    return read_settings(path, Params)
