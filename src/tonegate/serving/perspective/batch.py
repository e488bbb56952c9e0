"""Google's batch format: whole HTTP messages as the parts of a multipart/mixed body."""

import re
from dataclasses import dataclass
from email.message import Message
from email.parser import BytesParser
from http import HTTPStatus
from secrets import token_hex
from urllib.parse import unquote, unquote_plus

from starlette.responses import Response

from tonegate.serving import limits
from tonegate.serving.wire import ApiError

_NOT_A_BATCH = "A batch is a multipart/mixed body, with one HTTP request a part."
_KEY = re.compile(rb"^POST \S*?[?&]key=([^&\s]*)", re.MULTILINE)
_REQUEST_LINE = re.compile(rb"POST (?:https?://[^/\s]*)?([^?\s]*)")
_END_OF_HEADERS = re.compile(rb"\r?\n\r?\n")


@dataclass(frozen=True)
class Call:
    content_id: str
    path: str
    body: bytes


def inner_key(body: bytes) -> str:
    """Google's clients put the key on each call, and none on the batch."""
    return unquote_plus(found[1].decode("latin-1")) if (found := _KEY.search(body)) else ""


def read_calls(content_type: str, body: bytes) -> list[Call]:
    try:
        batch = BytesParser().parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
        parts = [part for part in batch.walk() if not part.is_multipart()]
    # What the email library raises on endless nesting, or on a garbled boundary.
    except (RecursionError, TypeError, ValueError):
        raise ApiError(400, _NOT_A_BATCH) from None
    if not batch.is_multipart():
        raise ApiError(400, _NOT_A_BATCH)
    if len(parts) > (limit := limits.PERSPECTIVE_BATCH_CALLS):
        raise ApiError(413, f"{len(parts):,} calls is over the limit of {limit:,} a batch.")
    return [_call(part) for part in parts]


def write_replies(calls: list[Call], replies: list[Response]) -> Response:
    boundary = f"batch_{token_hex(16)}"
    lines = []
    for call, reply in zip(calls, replies, strict=True):
        lines += [
            f"--{boundary}",
            "Content-Type: application/http",
            f"Content-ID: <response-{call.content_id}>",
            "",
            f"HTTP/1.1 {reply.status_code} {HTTPStatus(reply.status_code).phrase}",
            *(f"{name}: {value}" for name, value in reply.headers.items()),
            "",
            bytes(reply.body).decode(),
        ]
    content = "\r\n".join([*lines, f"--{boundary}--", ""])
    return Response(content, media_type=f"multipart/mixed; boundary={boundary}")


def _call(part: Message) -> Call:
    message = part.get_payload(decode=True)
    head, *body = _END_OF_HEADERS.split(message if isinstance(message, bytes) else b"", maxsplit=1)
    target = _REQUEST_LINE.match(head)
    # A long header arrives folded over several lines.
    content_id = " ".join(str(part.get("Content-ID", "")).split()).strip("<>")
    return Call(content_id, unquote(target[1]) if target else "", b"".join(body))
