"""The endpoints that take files: a table to score, and danmaku to chart."""

import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO
from urllib.parse import quote

from fastapi import FastAPI, UploadFile
from fastapi.responses import HTMLResponse, StreamingResponse

from tonegate.runtime.errors import TonegateError
from tonegate.serving import limits
from tonegate.serving.models import Models
from tonegate.serving.scorer import VERSION_HEADER
from tonegate.serving.wire import ApiError, overloaded

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_UNSAFE_IN_NAMES = re.compile(r"[^\w.-]|^\.|\.$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.I)
_LONGEST_NAME = 60


def add_routes(app: FastAPI, models: Models) -> None:
    slots = threading.Semaphore(limits.FILES_AT_ONCE)

    @app.post(
        "/v1/models/{name}/file",
        tags=["Files"],
        response_class=StreamingResponse,
        responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
    )
    def score_table(name: str, file: UploadFile, text_column: str = "") -> StreamingResponse:
        """The file's rows with scores added: xlsx for xlsx, and CSV for any other format."""
        # Imported here, so that a server that is sent no files never loads pandas.
        from tonegate.bulk.scoring import score_file

        scorer = models.scorer(name)
        with _saved([file], slots) as [path]:
            suffix = ".xlsx" if path.suffix.lower() == ".xlsx" else ".csv"
            scored = path.with_name(f"{path.stem}-scored{suffix}")
            score_file(
                scorer.classifier,
                path,
                scored,
                text_column or None,
                progress=False,
                max_bytes=limits.UNPACKED_BYTES,
            )
            headers = {
                "Content-Disposition": f"attachment; filename*=UTF-8''{quote(scored.name)}",
                VERSION_HEADER: scorer.tag,
            }
            chunks = _chunks(_nameless_copy(scored))
        return StreamingResponse(chunks, headers=headers, media_type=_MEDIA_TYPES[suffix])

    @app.post("/v1/models/{name}/timeline", tags=["Files"], response_class=HTMLResponse)
    def chart_danmaku(name: str, file: list[UploadFile]) -> HTMLResponse:
        """A page that charts the audience's reaction. Repeat `file` for a video's segments."""
        from tonegate.danmaku.timeline import timeline_html

        scorer = models.scorer(name)
        with _saved(file, slots) as paths:
            page = timeline_html(scorer.classifier, paths, limits.UNPACKED_BYTES)
        return HTMLResponse(page, headers={VERSION_HEADER: scorer.tag})


@contextmanager
def _saved(uploads: list[UploadFile], slots: threading.Semaphore) -> Iterator[list[Path]]:
    """The uploads as files under their own names, which tell the readers their format."""
    with TemporaryDirectory(prefix="tonegate-") as folder:
        paths = _places(Path(folder), uploads)
        if not slots.acquire(blocking=False):
            raise overloaded()
        try:
            for upload, path in zip(uploads, paths, strict=True):
                path.parent.mkdir(exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(upload.file, file)
            yield paths
        except TonegateError as error:
            message = re.sub(rf"{re.escape(folder + os.sep)}\d+.", "", str(error))
            raise ApiError(400, message) from None
        finally:
            slots.release()


def _places(root: Path, uploads: list[UploadFile]) -> list[Path]:
    """One folder, since that makes segments one video; only a name that repeats gets another."""
    seen: Counter[str] = Counter()
    paths = []
    for name in map(_safe_name, uploads):
        seen[name.casefold()] += 1
        paths.append(root / str(seen[name.casefold()]) / name)
    return paths


def _safe_name(upload: UploadFile) -> str:
    name = PureWindowsPath(upload.filename or "").name[-_LONGEST_NAME:]
    return _UNSAFE_IN_NAMES.sub("_", name) or "upload"


def _nameless_copy(path: Path) -> IO[bytes]:
    """The system deletes this copy however the download ends."""
    copy = TemporaryFile()  # noqa: SIM115
    with path.open("rb") as file:
        shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(limits.MEBIBYTE):
            yield chunk
