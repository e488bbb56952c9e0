"""Perspective's request, and its errors. The messages are the protocol's own strings."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from tonegate.serving.wire import ApiError, Body, parse

_ERROR_TYPE = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"


class _Message(BaseModel):
    """As Google reads JSON: keys in either spelling, and null for a field that is not set."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return {} if fields is None else fields
        return {key: value for key, value in fields.items() if value is not None}


class Comment(_Message):
    text: str = ""
    type: Literal["TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT"] = "PLAIN_TEXT"


class AttributeOptions(_Message):
    score_type: Literal["SCORE_TYPE_UNSPECIFIED", "PROBABILITY"] = "PROBABILITY"
    score_threshold: float = 0.0


class SuggestRequest(_Message):
    client_token: str = ""

    def echo(self) -> dict[str, Any]:
        return {"clientToken": self.client_token} if self.client_token else {}


class AnalyzeRequest(SuggestRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"comment": {"text": "You are a clown."}, "requestedAttributes": {"TOXICITY": {}}}
            ]
        }
    )

    comment: Comment = Comment()
    requested_attributes: dict[str, AttributeOptions] = {}
    # Google takes a lone value where a list is due, and clients rely on it.
    languages: list[str] | str = []
    span_annotations: bool = False
    drop_unsupported_attributes: bool = False

    @property
    def named_languages(self) -> list[str]:
        named = [self.languages] if isinstance(self.languages, str) else self.languages
        return [language for language in named if language]


def read(body: bytes, shape: type[Body]) -> Body:
    try:
        return parse(body, shape)
    except ApiError as error:
        raise refusal("INVALID_REQUEST", str(error)) from None


def refusal(error_type: str, message: str, **more: Any) -> ApiError:
    return ApiError(400, message, {"@type": _ERROR_TYPE, "errorType": error_type, **more})


def empty_comment() -> ApiError:
    return refusal("COMMENT_EMPTY", "Comment must be non-empty.")


def unsupported_language(attribute: str, named: list[str], detected: str) -> ApiError:
    field = "requestedLanguages" if named else "detectedLanguages"
    languages = named or [detected]
    return refusal(
        "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
        f"Attribute {attribute} does not support request languages: {','.join(languages)}",
        languageNotSupportedByAttributeError={"attribute": attribute, field: languages},
    )
