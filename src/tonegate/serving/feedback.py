"""The endpoints that take moderators' decisions, and hand out comments to review."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, Query, Request

from tonegate.feedback.store import Decision, FeedbackStore, text_id
from tonegate.runtime.classifier import Classifier
from tonegate.serving import schemas
from tonegate.serving.models import Models
from tonegate.serving.scorer import Scorer
from tonegate.serving.scoring import within_limits
from tonegate.serving.traffic import Traffic
from tonegate.serving.wire import ApiError, documented_body, parse


def add_routes(app: FastAPI, models: Models, traffic: Traffic) -> None:
    store = traffic.store

    @app.post(
        "/v1/models/{name}/feedback",
        tags=["Feedback"],
        openapi_extra=documented_body(schemas.FeedbackRequest),
    )
    async def decide(name: str, request: Request) -> Decision:
        """Stores a moderator's decision, for the next run to learn. It replaces one of that id."""
        asked = parse(await request.body(), schemas.FeedbackRequest)
        scorer = models.scorer(name)
        labels = _labels(asked, scorer.classifier)
        return await record(store, scorer, asked.id or text_id(asked.text), asked.text, labels)

    @app.delete("/v1/models/{name}/feedback/{id:path}", tags=["Feedback"], status_code=204)
    def withdraw(name: str, id: str) -> None:
        """Takes a decision back. A captured comment waits for review again."""
        if not store.withdraw(models.scorer(name).name, id):
            raise ApiError(404, f"{name} has no decision with that id.")

    @app.get("/v1/feedback", tags=["Feedback"])
    def list_decisions() -> list[Decision]:
        """Every model's decisions, oldest first. `tonegate feedback pull` reads this."""
        return store.decisions()

    @app.get("/v1/models/{name}/review", tags=["Feedback"])
    def review(name: str, limit: Annotated[int, Query(ge=1, le=10_000)] = 20) -> schemas.Review:
        """Captured comments that wait for a decision. Send each one's `id` and `text` with it."""
        traffic.read_notes()
        comments, waiting = store.to_review(models.scorer(name).name, limit)
        return schemas.Review(comments=comments, waiting=waiting, capturing=bool(traffic.capture))


async def record(
    store: FeedbackStore,
    scorer: Scorer,
    name: str,
    text: str,
    labels: dict[str, bool],
    adding: bool = False,
) -> Decision:
    if not within_limits([text], 1)[0].strip():
        raise ApiError(400, "The text is blank, so there is nothing to learn from.")
    task = scorer.classifier.manifest.task
    decision = Decision(model=scorer.name, id=name, task=task, text=text, labels=labels)
    return await asyncio.to_thread(store.decide, decision, adding)


def _labels(asked: schemas.FeedbackRequest, classifier: Classifier) -> dict[str, bool]:
    known, given = classifier.labels, asked.labels
    if (given is None) == (asked.action is None) or given == {}:
        raise ApiError(400, 'Give either "labels" or "action".')
    if unknown := [label for label in given or () if label not in known]:
        raise ApiError(400, f"Unknown label '{unknown[0]}'. The model has: {', '.join(known)}.")
    if classifier.manifest.kind == "multi_class":
        if isinstance(given, dict):
            given = [label for label, applies in given.items() if applies]
        if len(given or ()) != 1:
            raise ApiError(400, f'"labels" must name one class of: {", ".join(known)}.')
    if asked.action == "block":
        return {known[0]: True}
    return given if isinstance(given, dict) else {label: label in (given or ()) for label in known}
