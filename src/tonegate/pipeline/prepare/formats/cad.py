"""The Contextual Abuse Dataset (Vidgen et al. 2021): tab-separated, with no quoting."""

from pathlib import Path

import pandas as pd

from tonegate.pipeline.settings.teaching import Source
from tonegate.tables.columns import find_text_column
from tonegate.tables.reading import read_table

_ABUSIVE = ("IdentityDirectedAbuse", "AffiliationDirectedAbuse", "PersonDirectedAbuse")
_HARMLESS = ("Neutral", "CounterSpeech")


def read(path: Path, source: Source) -> tuple[pd.DataFrame, Source]:
    """Abuse means the first of the source's labels, unless its `label_map` says otherwise."""
    table = read_table(path, source.text_column, quoted=False)
    text = find_text_column(table, source.text_column)
    table[text] = table[text].str.replace("[linebreak]", "\n", regex=False)
    abuse = (source.labels or ["toxic"])[0]
    meanings: dict[str | int, str | None] = dict.fromkeys(_HARMLESS)
    meanings.update(dict.fromkeys(_ABUSIVE, abuse) | source.label_map)
    known = source.labels or sorted(set(filter(None, meanings.values())))
    column = source.label_column or "labels"
    return table, source.model_copy(
        update={"label_column": column, "label_map": meanings, "labels": known}
    )
