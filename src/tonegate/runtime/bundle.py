"""The bundle format: a folder that holds everything needed to score."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from tokenizers import Tokenizer

from .errors import TonegateError
from .windows import Windower

FORMAT_VERSION = 2
MANIFEST = "bundle.json"
GRAPH = "model.onnx"
TOKENIZER = "tokenizer.json"
PREPROCESSING = "preprocessing.json"

Kind = Literal["multi_label", "multi_class"]


@dataclass(frozen=True)
class Manifest:
    """`bundle.json`. Lists follow the order of `labels`."""

    task: str
    labels: list[str]
    kind: Kind
    language: str
    # Calibration: score = sigmoid or softmax of (logit * scale + bias).
    scales: list[float]
    biases: list[float]
    # Multi-label only. A score from the review threshold up to the threshold goes to a person.
    thresholds: list[float] = field(default_factory=list)
    review_thresholds: list[float] = field(default_factory=list)
    # What the decision rule gave on validation rows, by label.
    operating_points: dict[str, dict[str, float]] = field(default_factory=dict)
    network: dict[str, Any] = field(default_factory=dict)
    lineage: dict[str, Any] = field(default_factory=dict)
    checksums: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @property
    def languages(self) -> list[str]:
        """Those that it was trained for, or has earned on a test set."""
        return list(self.lineage.get("languages", [self.language]))

    @property
    def digest(self) -> str:
        """Identifies the bundle: it covers the manifest and, by their checksums, the files."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Written last: a folder is a bundle only once it has a manifest."""
    checksums = {name: file_checksum(folder / name) for name in (GRAPH, TOKENIZER, PREPROCESSING)}
    sealed = replace(manifest, checksums=checksums)
    (folder / MANIFEST).write_text(json.dumps(asdict(sealed), indent=1) + "\n", encoding="utf-8")
    return sealed


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise TonegateError(f"{folder} is not a model bundle: it has no {MANIFEST}.")
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise TonegateError(
                f"The bundle in {folder} has format {fields['format_version']}, and this Tonegate "
                f"reads up to format {FORMAT_VERSION}. Upgrade Tonegate."
            )
        return _checked(Manifest(**fields))
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, f"{MANIFEST} cannot be read ({error})") from error


def verify_files(folder: Path, manifest: Manifest) -> None:
    for name, checksum in manifest.checksums.items():
        if not (folder / name).is_file() or file_checksum(folder / name) != checksum:
            raise _damaged(folder, f"{name} is missing or has changed")


def write_windower(folder: Path, windower: Windower) -> None:
    windower.tokenizer.save(str(folder / TOKENIZER), pretty=False)
    (folder / PREPROCESSING).write_bytes(json.dumps(windower.settings, ensure_ascii=False).encode())


def read_windower(folder: Path) -> Windower:
    tokenizer = Tokenizer.from_buffer((folder / TOKENIZER).read_bytes())
    return Windower(tokenizer, json.loads((folder / PREPROCESSING).read_bytes()))


def _checked(manifest: Manifest) -> Manifest:
    """No checksum covers the manifest, and people edit it to move a threshold."""
    if manifest.kind not in get_args(Kind):
        raise ValueError(f"kind is '{manifest.kind}'")
    names = ["scales", "biases"]
    if manifest.kind == "multi_label":
        names += ["thresholds", "review_thresholds"][: 2 if manifest.review_thresholds else 1]
    for name in names:
        is_number = [isinstance(value, int | float) for value in getattr(manifest, name)]
        if is_number != [True] * len(manifest.labels):
            raise ValueError(f"{name} needs one number for each label")
    return manifest


def _damaged(folder: Path, cause: str) -> TonegateError:
    return TonegateError(f"The bundle in {folder} is damaged: {cause}. Copy or train it again.")
