"""Any table of text and labels, or plain lines of text."""

from pathlib import Path

import pandas as pd

from tonegate.pipeline.settings.teaching import Source
from tonegate.tables.reading import read_table


def read(path: Path, source: Source) -> tuple[pd.DataFrame, Source]:
    return read_table(path, source.text_column), source
