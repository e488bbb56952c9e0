"""Downloads one file. A broken download resumes, and the target appears only when it is whole."""

from pathlib import Path

import httpx
from filelock import FileLock
from tqdm import tqdm

from tonegate.common.http import http_client
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError

_ATTEMPTS = 4
_CUT_OFF = (httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError)


def fetch(url: str, target: Path, sha256: str | None = None) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.partial")
    version = target.with_name(f"{target.name}.version")
    with FileLock(target.with_name(f"{target.name}.lock")):
        attempts = 0
        while not target.is_file():
            attempts += 1
            try:
                _continue(url, partial, version)
            except httpx.HTTPError as error:
                if attempts >= _ATTEMPTS or not isinstance(error, _CUT_OFF):
                    raise _failed(url, str(error) or type(error).__name__) from error
            else:
                partial.replace(target)
                version.unlink()
        if sha256 and (found := file_checksum(target)) != sha256:
            target.unlink()
            raise _failed(url, f"its SHA-256 is {found}, but should be {sha256}")
    return target


def _continue(url: str, partial: Path, version: Path) -> None:
    # Offsets must count the file's own bytes, not those of a compressed transfer.
    headers = {"Accept-Encoding": "identity"}
    known = version.read_text("utf-8") if version.is_file() and partial.is_file() else ""
    if known:
        # If the file has changed since, the server sends all of it.
        headers |= {"Range": f"bytes={partial.stat().st_size}-", "If-Range": known}
    with (
        http_client() as client,
        client.stream("GET", url, headers=headers, follow_redirects=True, timeout=30) as reply,
    ):
        current = reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")
        # Some servers ignore If-Range.
        is_another_file = reply.status_code == 206 and current != known
        if known and (reply.status_code == 416 or is_another_file):
            partial.unlink()
            return _continue(url, partial, version)
        if not reply.is_success:
            raise _failed(url, f"the server answered {reply.status_code} {reply.reason_phrase}")
        if "text/html" in reply.headers.get("Content-Type", ""):
            raise _failed(url, "a web page came back in place of the file")
        with partial.open("ab" if reply.status_code == 206 else "wb") as file:
            version.write_text(current, "utf-8")
            total = file.tell() + int(reply.headers.get("Content-Length", 0))
            with tqdm(
                desc=partial.stem, total=total, initial=file.tell(), unit="B", unit_scale=True
            ) as bar:
                for block in reply.iter_bytes():
                    bar.update(file.write(block))


def _failed(url: str, cause: str) -> TonegateError:
    return TonegateError(
        f"Could not download {url}: {cause}. Check the network and run the command again to "
        "resume, or get the files another way and use `tonegate data import DIR`."
    )
