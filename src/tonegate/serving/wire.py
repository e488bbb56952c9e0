"""JSON in and out, and the one shape that errors have."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.responses import Response

Body = TypeVar("Body", bound=BaseModel)

JSON = "application/json"
_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
_ERROR_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="tonegate"'}, 429: {"Retry-After": "1"}}


class ApiError(Exception):
    """A refusal. Every endpoint words it as Google's APIs do, since Perspective's must."""

    def __init__(self, code: int, message: str, detail: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.detail = detail

    def response(self) -> Response:
        status = _STATUS_NAMES.get(self.code, "INVALID_ARGUMENT")
        error: dict[str, Any] = {"code": self.code, "message": str(self), "status": status}
        if self.detail:
            error["details"] = [self.detail]
        return json_response({"error": error}, self.code, _ERROR_HEADERS.get(self.code))


def overloaded() -> ApiError:
    detail = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "RATE_LIMIT_EXCEEDED"}
    return ApiError(429, "The server is busy. Try again in a second.", detail)


def json_response(
    content: object, code: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    # Unlike orjson, this can echo half an emoji, which a client that cuts texts short will send.
    return Response(json.dumps(content, separators=(",", ":")), code, headers, JSON)


def parse(body: bytes, shape: type[Body], decode: Callable[[bytes], Any] = json.loads) -> Body:
    try:
        return shape.model_validate(decode(body))
    except ValidationError as error:
        raise invalid(error.errors()[0]) from None
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"The body is not valid JSON: {error}.") from None


def invalid(fault: Mapping[str, Any]) -> ApiError:
    place = ".".join(map(str, fault["loc"])) or "The body"
    message = "Input should be a JSON object" if fault["type"] == "model_type" else fault["msg"]
    return ApiError(400, f"{place}: {message}.")


def documented_body(shape: type[BaseModel]) -> dict[str, Any]:
    """OpenAPI for a route that calls `parse` itself, which is quicker than FastAPI's way."""
    schema = shape.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(definitions[node["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in node.items()}

    return {"requestBody": {"required": True, "content": {JSON: {"schema": inlined(schema)}}}}
