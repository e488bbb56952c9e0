"""Puts the endpoints together."""

import threading
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from tonegate import __version__
from tonegate.common import language
from tonegate.feedback.store import FeedbackStore
from tonegate.serving import access, feedback, moderations, schemas, scoring, uploads
from tonegate.serving.guard import Guard
from tonegate.serving.models import Models
from tonegate.serving.options import ServerOptions
from tonegate.serving.perspective import routes as perspective
from tonegate.serving.perspective.attributes import Attributes
from tonegate.serving.policies import policy_files
from tonegate.serving.traffic import Traffic
from tonegate.serving.wire import ApiError, invalid

PAGE = Path(__file__).parent / "page"


def create_app(given_models: Sequence[str], options: ServerOptions | None = None) -> FastAPI:
    """Loads the models. The arguments are those of `tonegate serve`."""
    options = options or ServerOptions()
    traffic = Traffic(FeedbackStore(options.feedback), options.capture)
    if options.capture:
        traffic.store.create()
    with ThreadPoolExecutor(1) as pool:
        # Now, or the first text in doubt would hold up every request.
        pool.submit(language.identifier)
        models = Models(given_models, traffic)
    loops = [file.follow for file in policy_files(options.policies, models)]
    loops += [model.follow for model in models.values() if model.follows_alias]
    attributes = Attributes(models, options.attributes)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        for loop in [*loops, traffic.keep_reading]:
            # A daemon, so that a registry that hangs cannot hold up the server's exit.
            threading.Thread(target=loop, args=[stop], daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            traffic.read_notes()

    app = FastAPIOffline(
        title="Tonegate",
        version=__version__,
        summary="Scores and explains comments.",
        lifespan=lifespan,
        responses={"4XX": {"model": schemas.Refusal, "description": "The message says why."}},
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse_form},
    )
    if options.api_key is None:
        app.add_middleware(access.for_this_machine)
    app.add_middleware(Guard, api_key=options.api_key)
    scoring.add_routes(app, models)
    feedback.add_routes(app, models, traffic)
    perspective.add_routes(app, attributes, traffic.store, options.api_key)
    moderations.add_routes(app, attributes)
    uploads.add_routes(app, models)
    _add_operations(app, models, traffic)
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_api_route("/", lambda: FileResponse(PAGE / "index.html"), include_in_schema=False)
    if options.api_key is not None:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
    return app


def _add_operations(app: FastAPI, models: Models, traffic: Traffic) -> None:
    @app.get("/healthz", tags=["Operations"])
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["Operations"])
    async def readiness() -> dict[str, str]:
        """Each model's version. Nothing is answered until every model has scored a text."""
        return {name: model.scorer.classifier.version for name, model in models.items()}

    @app.get("/metrics", tags=["Operations"], response_class=PlainTextResponse)
    def metrics() -> Response:
        """For Prometheus."""
        traffic.read_notes()
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


async def _refuse(_: Request, error: HTTPException) -> Response:
    response = ApiError(error.status_code, error.detail).response()
    response.headers.update(error.headers or {})
    return response


async def _refuse_form(_: Request, error: RequestValidationError) -> Response:
    return invalid(error.errors()[0]).response()
