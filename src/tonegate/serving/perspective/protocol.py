"""Perspective's request, and its errors. The messages are the protocol's own strings."""

import json
from contextlib import suppress
from typing import Any, Literal

import pyjson5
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


class CommentField(_Message):
    text: str = ""
    type: Literal["TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT", "HTML"] = "PLAIN_TEXT"


class AttributeOptions(_Message):
    score_type: Literal["SCORE_TYPE_UNSPECIFIED", "PROBABILITY"] = "PROBABILITY"
    score_threshold: float = 0.0


class _Score(_Message):
    value: float = 0.0


class _AttributeScores(_Message):
    summary_score: _Score | None = None


class _Request(_Message):
    comment: CommentField = CommentField()
    # Google takes a lone value where a list is due, and clients rely on it.
    languages: list[str] | str = []
    client_token: str = ""
    do_not_store: bool = False

    @property
    def named_languages(self) -> list[str]:
        named = [self.languages] if isinstance(self.languages, str) else self.languages
        return [language for language in named if language]

    def echo(self) -> dict[str, Any]:
        return {"clientToken": self.client_token} if self.client_token else {}


class SuggestRequest(_Request):
    attribute_scores: dict[str, _AttributeScores] = {}


class AnalyzeRequest(_Request):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"comment": {"text": "You are a clown."}, "requestedAttributes": {"TOXICITY": {}}}
            ]
        }
    )

    requested_attributes: dict[str, AttributeOptions] = {}
    span_annotations: bool = False
    drop_unsupported_attributes: bool = False


def read(body: bytes, shape: type[Body]) -> Body:
    try:
        return parse(body, shape, _decode)
    except ApiError as error:
        raise refusal("INVALID_REQUEST", str(error)) from None


def refusal(error_type: str, message: str) -> ApiError:
    return ApiError(400, message, {"@type": _ERROR_TYPE, "errorType": error_type})


def empty_comment() -> ApiError:
    return refusal("COMMENT_EMPTY", "Comment must be non-empty.")


def _decode(body: bytes) -> Any:
    """Google's quick start leaves the quotes off its keys, and clients copied it."""
    try:
        return json.loads(body)
    except ValueError as error:
        with suppress(pyjson5.Json5Exception):
            return pyjson5.decode_utf8(body)
        raise error
