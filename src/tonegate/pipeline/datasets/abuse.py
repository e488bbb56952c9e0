"""Turns the sets of abuse.yaml into data/raw/abuse/<language>/<set>/<file>.csv.gz."""

import csv
import re
from pathlib import Path

import pandas as pd
import yaml

from tonegate.common.settings import Section
from tonegate.pipeline.datasets.download import fetch
from tonegate.runtime.errors import TonegateError

GITHUB = "https://raw.githubusercontent.com"

# As a file's name, it means that the table's own column of this name divides the rows into files.
_SPLIT = "split"
# With no time in the header, the same rows always give the same bytes, and DVC sees no change.
_GZIP = {"method": "gzip", "mtime": 0}


class AbuseSet(Section):
    commit: str
    # Our name for each file, and its path in that commit.
    files: dict[str, str]
    separator: str = ","
    # For a file that has no header and no quoting.
    header: list[str] | None = None
    line_break: str | None = None
    # Our name for each column that is kept, and the authors'.
    columns: dict[str, str]
    # The first pattern of `classes` that fits a row's `class_column` gives its `labels`.
    class_column: str
    labels: list[str]
    classes: dict[str, list[int | None]]

    def fill(self, name: str, downloads: Path, folder: Path) -> None:
        (folder / name).mkdir(parents=True)
        for part, path in self.files.items():
            file = fetch(f"{GITHUB}/{self.commit}/{path}", downloads / self.commit / path)
            try:
                raw = pd.read_csv(
                    file,
                    sep=self.separator,
                    names=self.header,
                    quoting=csv.QUOTE_NONE if self.header else csv.QUOTE_MINIMAL,
                    dtype=str,
                    na_filter=False,
                )
                parts = raw.groupby(_SPLIT) if part == _SPLIT else [(part, raw)]
                tables = {own: self._convert(rows) for own, rows in parts}
            except (KeyError, ValueError) as error:
                raise TonegateError(f"{file} lacks the expected form: {error!r}") from error
            for own, table in tables.items():
                target = folder / name / f"{own}.csv.gz"
                table.to_csv(target, index=False, lineterminator="\n", compression=_GZIP)

    def _convert(self, raw: pd.DataFrame) -> pd.DataFrame:
        kept = pd.DataFrame({ours: raw[theirs] for ours, theirs in self.columns.items()})
        text = kept.pop("text").str.strip()
        if self.line_break:
            text = text.str.replace(f" *{re.escape(self.line_break)} *", "\n", regex=True)
        values = list(map(self._label_values, raw[self.class_column]))
        labels = pd.DataFrame(values, raw.index, self.labels, dtype="Int8")
        return pd.concat([text, labels, kept], axis=1)[text != ""].drop_duplicates()

    def _label_values(self, found: str) -> list[int | None]:
        for pattern, values in self.classes.items():
            if re.fullmatch(pattern, found):
                return values
        raise ValueError(f"unknown {self.class_column} '{found}'")


def abuse_sets() -> dict[str, AbuseSet]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return {f"abuse/{name}": AbuseSet.model_validate(keys) for name, keys in listed.items()}
