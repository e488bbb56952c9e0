"""Speaks the protocol of OpenAI's moderation endpoint."""

from secrets import token_hex
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field

from tonegate.serving import limits, schemas
from tonegate.serving.perspective.attributes import Answerer, Attributes
from tonegate.serving.scorer import VERSION_HEADER, Result, Scorer
from tonegate.serving.scoring import within_limits
from tonegate.serving.wire import ApiError, documented_body, json_response, parse

# Each category is answered as this attribute is, so `--attribute` serves both protocols.
_ATTRIBUTES = {
    "harassment": "TOXICITY",
    "harassment/threatening": "THREAT",
    "hate": "IDENTITY_ATTACK",
    "hate/threatening": "HATE_THREATENING",
    "illicit": "ILLICIT",
    "illicit/violent": "ILLICIT_VIOLENT",
    "self-harm": "SELF_HARM",
    "self-harm/instructions": "SELF_HARM_INSTRUCTIONS",
    "self-harm/intent": "SELF_HARM_INTENT",
    "sexual": "SEXUALLY_EXPLICIT",
    "sexual/minors": "SEXUAL_MINORS",
    "violence": "THREAT",
    "violence/graphic": "VIOLENCE_GRAPHIC",
}


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ImagePart(BaseModel):
    type: Literal["image_url"]


class ModerationRequest(schemas.Storable):
    input: str | list[str] | list[TextPart | ImagePart] = Field(examples=["You are a clown."])
    model: str | None = Field(None, description="A served model. Any other name means all of them.")

    @property
    def texts(self) -> list[str]:
        """Strings are judged apart, and parts as one. An image is neither fetched nor judged."""
        given = [self.input] if isinstance(self.input, str) else self.input
        strings = [one for one in given if isinstance(one, str)]
        parts = [one.text for one in given if isinstance(one, TextPart)]
        return strings if len(strings) == len(given) else ["\n".join(parts)]

    @property
    def has_text(self) -> bool:
        return not all(isinstance(one, ImagePart) for one in self.input or [""])


def add_routes(app: FastAPI, attributes: Attributes) -> None:
    @app.post("/v1/moderations", tags=["OpenAI"], openapi_extra=documented_body(ModerationRequest))
    async def moderate(request: Request) -> Response:
        """Scores texts as OpenAI's moderation endpoint does."""
        asked = parse(await request.body(), ModerationRequest)
        texts = within_limits(asked.texts, limits.PREDICT_TEXTS, "input")
        answerers = _answerers(attributes, asked.model) if asked.has_text else {}
        scorers = dict.fromkeys(answerer.scorer for answerer in answerers.values())
        found = {scorer: await scorer.predict(texts, asked.do_not_store) for scorer in scorers}
        results = [
            _result(answerers, {scorer: own[row] for scorer, own in found.items()})
            for row in range(len(texts))
        ]
        tags = ", ".join(scorer.tag for scorer in scorers)
        reply = {"id": f"modr-{token_hex(16)}", "model": tags, "results": results}
        return json_response(reply, headers={VERSION_HEADER: tags})


def _answerers(attributes: Attributes, model: str | None) -> dict[str, Answerer]:
    scorers = attributes.scorers()
    if model in scorers:
        scorers = {model: scorers[model]}
    offered = {name: attributes.answerers(own, scorers) for name, own in _ATTRIBUTES.items()}
    if not any(offered.values()):
        raise ApiError(
            400,
            "No label answers for any category. "
            "Start the server with --attribute TOXICITY=MODEL:LABEL.",
        )
    return {category: answerers[0] for category, answerers in offered.items() if answerers}


def _result(answerers: dict[str, Answerer], found: dict[Scorer, Result]) -> dict[str, Any]:
    flags, scores = dict.fromkeys(_ATTRIBUTES, False), dict.fromkeys(_ATTRIBUTES, 0.0)
    for category, (scorer, label) in answerers.items():
        flags[category] = label in found[scorer]["predicted"]
        scores[category] = (found[scorer]["scores"] or {}).get(label, 0.0)
    result = {
        "flagged": any(flags.values()) or any(r.get("action") == "block" for r in found.values()),
        "categories": flags,
        "category_scores": scores,
        "category_applied_input_types": {c: ["text"] * (c in answerers) for c in _ATTRIBUTES},
    }
    for own in found.values():
        result = {
            n: own[n] for n in ("action", "rule", "unsupported_language") if n in own
        } | result
    return result
