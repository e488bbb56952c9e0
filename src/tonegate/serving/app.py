"""Puts the endpoints together."""

from collections.abc import AsyncIterator, Sequence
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
from tonegate.serving import schemas, scoring, uploads
from tonegate.serving.guard import Guard
from tonegate.serving.models import Models
from tonegate.serving.perspective import routes as perspective
from tonegate.serving.perspective.attributes import Attributes
from tonegate.serving.wire import ApiError, invalid

PAGE = Path(__file__).parent / "page"


def create_app(
    given_models: Sequence[str], attributes: Sequence[str] = (), api_key: str | None = None
) -> FastAPI:
    """Loads the models. The arguments are those of `tonegate serve`."""
    models = Models(given_models)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with models.following():
            yield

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
    app.add_middleware(Guard, api_key=api_key)
    scoring.add_routes(app, models)
    perspective.add_routes(app, Attributes(models, attributes), api_key)
    uploads.add_routes(app, models)
    _add_operations(app, models)
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_api_route("/", lambda: FileResponse(PAGE / "index.html"), include_in_schema=False)
    if api_key is not None:
        document = app.openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
    return app


def _add_operations(app: FastAPI, models: Models) -> None:
    @app.get("/healthz", tags=["Operations"])
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["Operations"])
    async def readiness() -> dict[str, str]:
        """Each model's version. Nothing is answered until every model has scored a text."""
        return {model.name: model.scorer.classifier.version for model in models}

    @app.get("/metrics", tags=["Operations"], response_class=PlainTextResponse)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


async def _refuse(_: Request, error: HTTPException) -> Response:
    response = ApiError(error.status_code, error.detail).response()
    response.headers.update(error.headers or {})
    return response


async def _refuse_form(_: Request, error: RequestValidationError) -> Response:
    return invalid(error.errors()[0]).response()
