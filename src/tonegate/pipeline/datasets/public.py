"""The public data sets: where they are, and how each becomes the layout of data/raw."""

import csv
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pandas as pd

from tonegate.pipeline.datasets.download import fetch
from tonegate.runtime.errors import TonegateError
from tonegate.tables.delimited import open_text
from tonegate.tables.reading import naming

JIGSAW = "datasets/thesofakillers/jigsaw-toxic-comment-classification-challenge/resolve/main"
CAD_URL = "https://zenodo.org/record/4881008/files/data.zip?download=1"
BILIBILI_URL = (
    "https://github.com/MelkiorOno/DanmakuMarked-data/archive/"
    "9ac13f49e7c43cc2c8439ad359d18e3b6edf9ba7.zip"
)

# The archive's other files look like a model's output.
_LABELLED_VIDEO = re.compile(
    r"/marked/.*(BV1Ks41197Ne|BV1XZ4y1F7eG|BV1ms411b7Ph|BV1qp4y1t7DJ|BV1xW411U7JQ)"
)
_VIDEO_WITHOUT_TIMES = "BV1xW411U7JQ"
# Happy, sad, angry and none of these. 3, startled, has no polarity.
_FEELINGS = {"0": "positive", "1": "negative", "2": "negative", "4": "neutral"}
_NEUTRAL_ROWS = 6000


def jigsaw(downloads: Path, folder: Path) -> None:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    (folder / "jigsaw").mkdir()
    for name in ("train.csv", "test.csv", "test_labels.csv"):
        fetched = fetch(f"{hub}/{JIGSAW}/{name}", downloads / "jigsaw" / name)
        shutil.copyfile(fetched, folder / "jigsaw" / name)


def cad(downloads: Path, folder: Path) -> None:
    (folder / "cad").mkdir()
    with _archive(CAD_URL, downloads / "cad.zip") as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        for name in (f"cad_v1_1_{part}.tsv" for part in ("train", "dev", "test")):
            if name not in members:
                raise TonegateError(f"The archive has no {name}.")
            (folder / "cad" / name).write_bytes(archive.read(members[name]))


def bilibili(downloads: Path, folder: Path) -> None:
    rows = []
    with (
        _archive(BILIBILI_URL, downloads / "bilibili.zip") as archive,
        TemporaryDirectory() as scratch,
    ):
        marked = Path(scratch) / "marked"
        for name in sorted(archive.namelist()):
            if (video := _LABELLED_VIDEO.search(name)) and not name.endswith("/"):
                marked.write_bytes(archive.read(name))
                rows += list(_marked_rows(marked, video[1]))
        if not rows:
            raise TonegateError("The archive has no labelled danmaku under marked/.")
    table = pd.DataFrame(rows, columns=["video", "time_s", "text", "label"])
    neutral = table.index[table["label"] == "neutral"].to_series()
    surplus = neutral.sample(max(0, len(neutral) - _NEUTRAL_ROWS), random_state=0)
    target = folder / "danmaku/bilibili/labelled_by_people.csv"
    target.parent.mkdir(parents=True)
    table.drop(surplus.index).to_csv(target, index=False, lineterminator="\n")


# Each takes the folder for downloads, and the folder to fill.
PUBLIC_SETS: dict[str, Callable[[Path, Path], None]] = {
    "jigsaw": jigsaw,
    "cad": cad,
    "bilibili": bilibili,
}


def _marked_rows(path: Path, video: str) -> Iterator[tuple[str, str, str, str]]:
    with open_text(path) as file:
        for cells in csv.reader(file):
            attributes, text, code, *_ = [
                *[""] * (video == _VIDEO_WITHOUT_TIMES),
                *cells,
                "",
                "",
                "",
            ]
            if text.strip() and (label := _FEELINGS.get(code.strip().removesuffix(".0"))):
                yield video, attributes.partition(",")[0], text, label


@contextmanager
def _archive(url: str, target: Path) -> Iterator[zipfile.ZipFile]:
    fetch(url, target)
    try:
        with naming(target), zipfile.ZipFile(target) as archive:
            yield archive
    except TonegateError:
        target.unlink()  # So that the next run fetches it again.
        raise
