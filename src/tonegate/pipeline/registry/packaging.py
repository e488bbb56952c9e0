"""Builds the MLflow model around a bundle, for consumers who do not have Tonegate."""

import hashlib
import shutil
import tempfile
from importlib.metadata import requires
from pathlib import Path

import mlflow.pyfunc

import tonegate
from tonegate.runtime.bundle import Manifest, file_checksum

_LOADER = "pipeline/registry/pyfunc_loader.py"
_LIBRARIES = ("numpy>", "onnxruntime>", "pandas>", "tokenizers>")


def save_model(folder: Path, manifest: Manifest) -> None:
    """All but the bundle, which is large, and so goes from `models/` straight to the store."""
    source = Path(tonegate.__file__).parent
    files = [*sorted(source.glob("runtime/*.py")), source / _LOADER]
    # Python imports a name once, so versions with different code need different names.
    content = hashlib.sha256("".join(map(file_checksum, files)).encode()).hexdigest()
    name = f"tonegate_{content[:16]}"
    with tempfile.TemporaryDirectory() as temporary:
        package = Path(temporary, name)
        for file in files:
            copy = package / file.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        for parent in (package, package / "pipeline", package / "pipeline/registry"):
            (parent / "__init__.py").touch()
        libraries = [line for line in requires("tonegate") or [] if line.startswith(_LIBRARIES)]
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=f"{name}.pipeline.registry.pyfunc_loader",
            code_paths=[str(package)],
            pip_requirements=["mlflow>=3", *libraries],
            metadata={"labels": manifest.labels, "kind": manifest.kind, "digest": manifest.digest},
        )
