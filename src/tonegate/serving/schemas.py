"""The bodies of Tonegate's own endpoints, as the OpenAPI document shows them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tonegate.serving import limits


def _texts(most: int) -> Any:
    return Field(
        description=f"Each at most {limits.TEXT_CHARACTERS:,} characters.",
        examples=[["Thanks for the fix.", "Good sources, but you are a clown."]],
        json_schema_extra={"maxItems": most},
        fail_fast=True,
    )


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    texts: list[str | None] = _texts(limits.PREDICT_TEXTS)


class ExplainRequest(PredictRequest):
    texts: list[str | None] = _texts(limits.EXPLAIN_TEXTS)
    label: str | None = Field(
        None,
        description="By default, the highest of those decided, or else the highest.",
        examples=[None],
    )


class Prediction(BaseModel):
    scores: dict[str, float] | None = Field(description="By label. Null for a blank text.")
    predicted: list[str] = Field(description="The labels decided.")
    action: Literal["allow", "review", "block", "unscored"] | None = Field(
        None, description="Only from a model with a review band."
    )


class Span(BaseModel):
    start: int = Field(description="In Unicode code points, as Python counts.")
    end: int
    text: str
    label: str
    weight: float = Field(description="How far deleting the span lowers the label's score.")


class Explanation(Prediction):
    spans: list[Span]


class Predictions(BaseModel):
    model: str
    version: str
    results: list[Prediction]


class Explanations(BaseModel):
    model: str
    version: str
    results: list[Explanation]


class ModelCard(BaseModel):
    name: str
    version: str
    labels: list[str]
    kind: Literal["multi_label", "multi_class"]
    language: str
    thresholds: dict[str, float] = Field(description="Empty where the highest score wins.")
    operating_points: dict[str, dict[str, float | None]] = Field(description="On validation rows.")
    stale: bool = Field(description="True while the model's alias cannot be followed.")


class Fault(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class Refusal(BaseModel):
    error: Fault
