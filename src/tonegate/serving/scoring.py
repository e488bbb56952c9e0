"""The endpoints that list models, and score and explain texts."""

from collections.abc import Sequence
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response

from tonegate.common.language import earned_languages
from tonegate.serving import limits, schemas
from tonegate.serving.models import Models, ServedModel
from tonegate.serving.scorer import Result, Scorer
from tonegate.serving.wire import JSON, ApiError, documented_body, json_response, parse


def add_routes(app: FastAPI, models: Models) -> None:
    @app.post(
        "/v1/models/{name}/predict",
        tags=["Scoring"],
        response_model=schemas.Predictions,
        openapi_extra=documented_body(schemas.PredictRequest),
    )
    async def predict(name: str, request: Request) -> Response:
        """Scores and decisions, one result a text, in order."""
        asked = parse(await request.body(), schemas.PredictRequest)
        scorer = models.scorer(name)
        texts = within_limits(asked.texts, limits.PREDICT_TEXTS)
        results = await scorer.predict(texts, asked.do_not_store)
        return Response(orjson.dumps(_reply(scorer, results)), media_type=JSON)

    @app.post(
        "/v1/models/{name}/explain",
        tags=["Scoring"],
        response_model=schemas.Explanations,
        openapi_extra=documented_body(schemas.ExplainRequest),
    )
    async def explain(name: str, request: Request) -> Response:
        """As `predict`, with the spans of each text that cause its score."""
        asked = parse(await request.body(), schemas.ExplainRequest)
        scorer = models.scorer(name)
        labels = scorer.classifier.labels
        if asked.label is not None and asked.label not in labels:
            raise ApiError(400, f"Unknown label '{asked.label}'. {name} has: {', '.join(labels)}.")
        texts = within_limits(asked.texts, limits.EXPLAIN_TEXTS)
        return json_response(_reply(scorer, await scorer.explain(texts, asked.label)))

    @app.get("/v1/models", tags=["Scoring"])
    async def list_models() -> list[schemas.ModelCard]:
        """What is being served, with each label's threshold and what it gave on validation."""
        return [_card(model) for model in models.values()]


def within_limits(given: Sequence[str | None], most: int, field: str = "texts") -> list[str]:
    if len(given) > most:
        raise ApiError(413, f"{len(given):,} texts is over the limit of {most:,} a request.")
    texts = [text or "" for text in given]
    for index, text in enumerate(texts):
        if len(text) > limits.TEXT_CHARACTERS:
            raise ApiError(
                413,
                f"{field}.{index} has {len(text):,} characters, "
                f"over the limit of {limits.TEXT_CHARACTERS:,}.",
            )
    return texts


def _reply(scorer: Scorer, results: list[Result]) -> dict[str, Any]:
    return {"model": scorer.name, "version": scorer.classifier.version, "results": results}


def _card(model: ServedModel) -> schemas.ModelCard:
    classifier = model.scorer.classifier
    manifest, block = classifier.manifest, classifier.rule.block
    return schemas.ModelCard(
        name=model.name,
        version=classifier.version,
        labels=manifest.labels,
        kind=manifest.kind,
        language=manifest.language,
        languages=list(earned_languages(manifest)),
        thresholds={
            label: level for label, level in block.items() if manifest.thresholds or level <= 1
        },
        review_thresholds={
            label: level for label, level in classifier.rule.review.items() if level < block[label]
        },
        operating_points={label: {**point} for label, point in manifest.operating_points.items()},
        stale=model.stale,
        policy_error=model.policy_error,
    )
