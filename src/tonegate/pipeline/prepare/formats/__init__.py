"""The formats that a source may have. A new one is one module and one entry."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tonegate.pipeline.prepare.formats import cad, danmaku, jigsaw, table
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.errors import TonegateError


@dataclass(frozen=True)
class Format:
    # A table of text cells, and the source with what the format knows of its columns filled in.
    read: Callable[[Path, Source], tuple[pd.DataFrame, Source]]
    # Other files that `read` opens.
    companions: Callable[[Path], list[Path]] = lambda path: []


FORMATS = {
    "table": Format(table.read),
    "jigsaw": Format(jigsaw.read, jigsaw.label_files),
    "cad": Format(cad.read),
    "danmaku": Format(danmaku.read),
}


def source_format(source: Source) -> Format:
    if source.format not in FORMATS:
        raise TonegateError(f"Unknown format '{source.format}'. Use: {', '.join(FORMATS)}.")
    return FORMATS[source.format]


def opened_files(source: Source, files: list[Path]) -> list[Path]:
    return [path for file in files for path in (file, *source_format(source).companions(file))]
