"""Reads YAML files into typed, frozen settings. Unknown keys are refused."""

import difflib
import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from tonegate.runtime.errors import TonegateError

PARAMS = Path("params.yaml")

Rate = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


AnySection = TypeVar("AnySection", bound=Section)


class Registry(Section):
    """Null is SQLite and a folder in the workspace. MLFLOW_TRACKING_URI overrides `uri`."""

    uri: str | None = None
    artifacts: str | None = None
    port: PositiveInt = Field(
        default_factory=lambda: os.environ.get("MLFLOW_PORT") or 5000, validate_default=True
    )


class Orchestration(Section):
    port: PositiveInt = 4200
    database: str | None = None


class WorkspaceSettings(Section):
    """The top of `params.yaml`. The pipeline checks the tasks; scoring and serving need none."""

    code: str = "src/tonegate"
    cache: Path = Path(".cache")
    ray_address: str | None = None
    crawl: list[str] = []
    mlflow: Registry = Registry()
    prefect: Orchestration = Orchestration()
    waits_for: dict[str, Any] = {}
    tasks: dict[str, Any]


def read_settings(path: Path, section: type[AnySection]) -> AnySection:
    try:
        return section.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.reader.ReaderError as error:
        raise TonegateError(f"{path} cannot be read ({error.reason}). Save it as UTF-8.") from error
    except yaml.YAMLError as error:
        raise TonegateError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    except ValidationError as error:
        raise TonegateError(f"{path}: {describe_fault(error)}") from error


def describe_fault(error: ValidationError) -> str:
    faults = error.errors()
    # A misspelt key also shows as a missing one, and the misspelling is the cause.
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    if any(other["loc"][-1:] == ("network",) and other["type"] != "missing" for other in faults):
        fault = faults[0]
    place = ".".join(map(str, fault["loc"])) or "the file"
    if fault["type"] == "extra_forbidden":
        key = str(fault["loc"][-1])
        if key in _keys(Section):
            return f"{place}: this key belongs elsewhere. See docs/settings.md."
        close = difflib.get_close_matches(key, _keys(Section), n=1)
        return f"unknown key {place}." + (f" Did you mean '{close[0]}'?" if close else "")
    seen = "" if isinstance(fault["input"], dict) else f" (found {fault['input']!r})"
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}{seen}."


def _keys(section: type[Section]) -> set[str]:
    return set(section.model_fields).union(*map(_keys, section.__subclasses__()))
