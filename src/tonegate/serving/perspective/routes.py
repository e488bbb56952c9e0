"""Perspective's endpoints."""

import asyncio

from fastapi import FastAPI, Request, Response

from tonegate.feedback.store import FeedbackStore
from tonegate.serving import access
from tonegate.serving.perspective import batch, discovery, protocol
from tonegate.serving.perspective.analyze import analyze
from tonegate.serving.perspective.attributes import Attributes
from tonegate.serving.perspective.suggest import suggest
from tonegate.serving.wire import ApiError, documented_body, json_response

_ANALYZE = f"/{discovery.VERSION}/comments:analyze"
_SUGGEST = f"/{discovery.VERSION}/comments:suggestscore"
# Few enough that one batch does not fill a slow model's queue and refuse its own calls.
_CALLS_AT_ONCE = 8
_BATCH_BODY = {"content": {"multipart/mixed": {"schema": {"type": "string"}}}}


def add_routes(
    app: FastAPI, attributes: Attributes, store: FeedbackStore, api_key: str | None
) -> None:
    async def answer(path: str, body: bytes) -> Response:
        try:
            if path == _ANALYZE:
                return await analyze(body, attributes)
            if path == _SUGGEST:
                return await suggest(body, attributes, store)
            raise ApiError(404, f"A batch can hold only POST {_ANALYZE} and POST {_SUGGEST}.")
        except ApiError as error:
            return error.response()

    @app.post(
        _ANALYZE, tags=["Perspective"], openapi_extra=documented_body(protocol.AnalyzeRequest)
    )
    async def analyze_comment(request: Request) -> Response:
        """Scores one comment, as Perspective did."""
        return await answer(_ANALYZE, await request.body())

    @app.post(
        _SUGGEST, tags=["Perspective"], openapi_extra=documented_body(protocol.SuggestRequest)
    )
    async def suggest_score(request: Request) -> Response:
        """Stores a moderator's scores as a decision, for the next run to learn."""
        return await answer(_SUGGEST, await request.body())

    @app.post("/batch", tags=["Perspective"], openapi_extra={"requestBody": _BATCH_BODY})
    async def run_batch(request: Request) -> Response:
        """Many calls in one request, as Google's `BatchHttpRequest` sends them."""
        body = await request.body()
        if api_key is not None:
            access.require_key(api_key, request, batch.inner_key(body))
        content_type = request.headers.get("content-type", "")
        calls = await asyncio.to_thread(batch.read_calls, content_type, body)
        replies: list[Response] = []
        for start in range(0, len(calls), _CALLS_AT_ONCE):
            some = calls[start : start + _CALLS_AT_ONCE]
            replies += await asyncio.gather(*(answer(call.path, call.body) for call in some))
        return batch.write_replies(calls, replies)

    @app.get("/$discovery/rest", tags=["Perspective"])
    async def discovery_document(request: Request) -> Response:
        """Points Google's client libraries at this server."""
        return json_response(discovery.document(str(request.base_url)))
