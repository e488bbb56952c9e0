"""The endpoints that take files: a table to score, and danmaku to chart."""

import json
import os
import re
import secrets
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Annotated, Any
from urllib.parse import quote

from fastapi import FastAPI, Query, UploadFile
from fastapi.responses import HTMLResponse, StreamingResponse

from tonegate.danmaku.timeline import Options, timeline_html
from tonegate.runtime.errors import TonegateError
from tonegate.serving import limits
from tonegate.serving.models import Models
from tonegate.serving.scorer import VERSION_HEADER
from tonegate.serving.wire import ApiError, overloaded

_MEDIA_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.12",
}
_FORM = "multipart/form-data"
_SUMMARY_HEADER = "X-Scoring-Summary"
_UNSAFE_IN_NAMES = re.compile(r"[^\w.-]|^\.|\.$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.I)
_LONGEST_NAME = 60


def add_routes(app: FastAPI, models: Models) -> None:
    slots = threading.Semaphore(limits.FILES_AT_ONCE)

    @app.post(
        "/v1/models/{name}/file",
        tags=["Files"],
        response_class=StreamingResponse,
        responses={200: {"content": {kind: {} for kind in (*_MEDIA_TYPES.values(), _FORM)}}},
    )
    def score_table(
        name: str, file: UploadFile, text_column: str = "", report: bool = False
    ) -> StreamingResponse:
        """The file's rows with scores added: a workbook for a workbook, TSV for TSV, or else CSV.

        The header X-Scoring-Summary says, in JSON, what was read and flagged. With `report`, the
        reply is a form of two parts: `report`, which adds the worst comments to that, and `file`.
        """
        # Imported here, so that a server that is sent no files never loads pandas.
        from tonegate.bulk.inputs import open_comments
        from tonegate.bulk.scoring import score_file
        from tonegate.tables.spreadsheet import own_suffix

        scorer = models.scorer(name)
        with (
            _saved([file], slots) as [path],
            open_comments(path, text_column or None, limits.UNPACKED_BYTES) as comments,
        ):
            scored = path.with_name(f"{path.stem}-scored{own_suffix(comments.layout)}")
            summary = score_file(scorer.classifier, comments, scored, progress=False)
            facts = summary.facts() | {"model": name}
            worst = summary.worst() if report else []
            chunks = _chunks(_nameless_copy(scored))
        headers = {VERSION_HEADER: scorer.tag, _SUMMARY_HEADER: json.dumps(facts)}
        if report:
            return _as_form(facts | {"file": scored.name, "worst": worst}, chunks, headers)
        headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(scored.name)}"
        return StreamingResponse(chunks, headers=headers, media_type=_MEDIA_TYPES[scored.suffix])

    @app.post("/v1/models/{name}/timeline", tags=["Files"], response_class=HTMLResponse)
    def chart_danmaku(
        name: str, file: list[UploadFile], options: Annotated[Options, Query()]
    ) -> HTMLResponse:
        """A page that charts the audience's reaction. Repeat `file` for a video's segments."""
        scorer = models.scorer(name)
        with _saved(file, slots) as paths:
            page = timeline_html(scorer.classifier, paths, limits.UNPACKED_BYTES, options)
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
            raise _refusal(error, folder) from None
        finally:
            slots.release()


def _refusal(error: TonegateError, folder: str) -> ApiError:
    """Without the server's paths, and with the columns to choose from where that is the cure."""
    from tonegate.tables.columns import TextColumnError

    without_paths = partial(re.sub, rf"{re.escape(folder + os.sep)}\d+.", "")
    doubt: BaseException | None = error
    while doubt and not isinstance(doubt, TextColumnError):
        doubt = doubt.__cause__
    if not isinstance(doubt, TextColumnError):
        return ApiError(400, without_paths(str(error)))
    reason = without_paths(doubt.reason)
    message = f"{reason} Name the column with ?text_column=."
    return ApiError(400, message, {"reason": reason, "text_columns": doubt.candidates})


def _as_form(
    report: dict[str, Any], chunks: Iterator[bytes], headers: dict[str, str]
) -> StreamingResponse:
    boundary = secrets.token_hex(16)
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    start = f'{part}"report"\r\n\r\n{json.dumps(report)}\r\n{part}"file"; filename="scored"\r\n\r\n'
    body = chain([start.encode()], chunks, [f"\r\n--{boundary}--\r\n".encode()])
    return StreamingResponse(body, headers=headers, media_type=f"{_FORM}; boundary={boundary}")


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
