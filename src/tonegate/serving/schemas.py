"""The bodies of Tonegate's own endpoints, as the OpenAPI document shows them."""

from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from tonegate.feedback.store import Captured
from tonegate.serving import limits


def _texts(most: int) -> Any:
    return Field(
        description=f"Each at most {limits.TEXT_CHARACTERS:,} characters.",
        examples=[["Thanks for the fix.", "Good sources, but you are a clown."]],
        json_schema_extra={"maxItems": most},
        fail_fast=True,
    )


class Storable(BaseModel):
    do_not_store: bool = Field(
        False,
        validation_alias=AliasChoices("doNotStore", "do_not_store"),
        description="Keeps these texts from `serve --capture`.",
    )


class PredictRequest(Storable):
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
        None, description="Only with a policy, or from a model with a review band."
    )
    rule: str | None = Field(None, description="With a policy: what decided the action, if any.")
    unsupported_language: str | None = Field(
        None, description="Only for a text clearly in a language that the model lacks: its code."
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
    languages: list[str] = Field(description="Those that the model has earned.")
    thresholds: dict[str, float] = Field(
        description="The policy's, or else the bundle's. Above 1 means never."
    )
    review_thresholds: dict[str, float] = Field(description="Of the labels with a review band.")
    operating_points: dict[str, dict[str, float | None]] = Field(
        description="What the bundle's own thresholds gave on validation rows."
    )
    stale: bool = Field(description="True while the model's alias cannot be followed.")
    policy_error: str | None = Field(description="Why the policy's last edit is not in use.")


class FeedbackRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        coerce_numbers_to_str=True,
        json_schema_extra={"examples": [{"id": "c-17", "text": "Nice one.", "action": "allow"}]},
    )

    id: str = Field("", max_length=200, description="Your own. By default, a hash of the text.")
    text: str
    labels: dict[str, bool] | list[str] | None = Field(
        None, description="A list of all that apply; or yes and no by label, the rest unknown."
    )
    action: Literal["allow", "block"] | None = Field(
        None, description="In place of `labels`: no label applies, or the model's first does."
    )


class Review(BaseModel):
    comments: list[Captured]
    waiting: int
    capturing: bool


class Fault(BaseModel):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] = []


class Refusal(BaseModel):
    error: Fault
