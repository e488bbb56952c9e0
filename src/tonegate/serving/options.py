"""What `tonegate serve` is told, beside its models and address."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Capture:
    """The bounds are on a model's comments that wait for a decision."""

    random_share: float = 0.01
    rows: int = 5_000
    days: float = 30


@dataclass(frozen=True)
class ServerOptions:
    attributes: Sequence[str] = ()
    policies: Sequence[str] = ()
    api_key: str | None = None
    feedback: Path | None = None
    capture: Capture | None = None
