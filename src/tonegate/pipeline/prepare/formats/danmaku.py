"""Crawls and saved platform files. They carry no labels."""

from pathlib import Path

import pandas as pd

from tonegate.pipeline.settings.teaching import Source
from tonegate.tables.cells import as_text


def read(path: Path, source: Source) -> tuple[pd.DataFrame, Source]:
    from tonegate.danmaku.formats import is_danmaku_file, read_danmaku

    # A crawl's folder holds records of the crawl too.
    table = read_danmaku(path) if is_danmaku_file(path) else pd.DataFrame({"text": []})
    return as_text(table).set_axis(range(1, len(table) + 1)), source
