"""The public data sets: where they are, and how each becomes the layout of data/raw."""

import csv
import io
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pandas as pd

from tonegate.common.terminal import printable
from tonegate.common.text import open_text
from tonegate.pipeline.datasets.abuse import abuse_sets
from tonegate.pipeline.datasets.download import fetch
from tonegate.pipeline.datasets.store import check_store, import_folder
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import naming

JIGSAW = "datasets/thesofakillers/jigsaw-toxic-comment-classification-challenge/resolve/main"
CAD_URL = "https://zenodo.org/record/4881008/files/data.zip?download=1"
CAD_SHA256 = "69f5ed2fd7b40de21fe54c620549f0be6c34eaf55b8de06ff481cabe3e9476d2"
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
    with _archive(CAD_URL, downloads / "cad.zip", CAD_SHA256) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        for name in (f"cad_v1_1_{part}.tsv" for part in ("train", "dev", "test")):
            if name not in members:
                raise TonegateError(f"The archive has no {name}.")
            (folder / "cad" / name).write_bytes(archive.read(members[name]))


def bilibili(downloads: Path, folder: Path) -> None:
    rows: list[tuple[str, ...]] = []
    with _archive(BILIBILI_URL, downloads / "bilibili.zip") as archive:
        for name in sorted(archive.namelist()):
            if video := _LABELLED_VIDEO.search(name):
                rows += _marked_rows(archive.read(name), video[1])
        if not rows:
            raise TonegateError("The archive has no labelled danmaku under marked/.")
    table = pd.DataFrame(rows, columns=["video", "time_s", "text", "label"])
    neutral = table.index[table["label"] == "neutral"].to_series()
    surplus = neutral.sample(max(0, len(neutral) - _NEUTRAL_ROWS), random_state=0)
    target = folder / "danmaku/bilibili/labelled_by_people.csv"
    target.parent.mkdir(parents=True)
    table.drop(surplus.index).to_csv(target, index=False, lineterminator="\n")


def download_sets(names: Sequence[str], downloads: Path) -> None:
    """Imports each set as it arrives, so one that fails holds up no other.

    A name may be a folder of sets, such as "abuse/de". No names means all sets.
    """
    # Each takes the folder for downloads, and the folder to fill.
    sets: dict[str, Callable[[Path, Path], None]] = {
        **{fill.__name__: fill for fill in (jigsaw, cad, bilibili)},
        **{name: partial(listed.fill, name) for name, listed in abuse_sets().items()},
    }
    chosen = {name: [s for s in sets if Path(s).is_relative_to(name)] for name in names or ["."]}
    if unknown := [name for name, found in chosen.items() if not found]:
        raise TonegateError(f"Unknown data set '{unknown[0]}'. Use: {', '.join(sets)}.")
    check_store()
    failed = []
    for name in dict.fromkeys(chain(*chosen.values())):
        try:
            with TemporaryDirectory() as folder:
                sets[name](downloads, Path(folder))
                print(f"{name}: {import_folder(Path(folder))}")
        except TonegateError as error:
            print(printable(f"{name}: {error}"), file=sys.stderr)
            failed.append(name)
    if failed:
        raise TonegateError(f"These sets did not arrive: {', '.join(failed)}.")


def _marked_rows(content: bytes, video: str) -> Iterator[tuple[str, ...]]:
    for cells in csv.reader(open_text(io.BytesIO(content))):
        if video == _VIDEO_WITHOUT_TIMES:
            cells.insert(0, "")
        attributes, text, code, *_ = [*cells, "", "", ""]
        if text.strip() and (label := _FEELINGS.get(code.strip().removesuffix(".0"))):
            yield video, attributes.partition(",")[0], text, label


@contextmanager
def _archive(url: str, target: Path, sha256: str | None = None) -> Iterator[zipfile.ZipFile]:
    fetch(url, target, sha256)
    try:
        with naming(target), zipfile.ZipFile(target) as archive:
            yield archive
    except TonegateError:
        target.unlink()  # So that the next run fetches it again.
        raise
