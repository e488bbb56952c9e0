"""The document from which Google's client libraries build their methods."""

from typing import Any

VERSION = "v1alpha1"
_METHODS = {"analyze": "AnalyzeComment", "suggestscore": "SuggestCommentScore"}


def document(root_url: str) -> dict[str, Any]:
    methods = {
        method: {
            "id": f"commentanalyzer.comments.{method}",
            "path": f"{VERSION}/comments:{method}",
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": f"{message}Request"},
            "response": {"$ref": f"{message}Response"},
        }
        for method, message in _METHODS.items()
    }
    messages = [name + end for name in _METHODS.values() for end in ("Request", "Response")]
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"commentanalyzer:{VERSION}",
        "name": "commentanalyzer",
        "version": VERSION,
        "title": "Tonegate's stand-in for the Perspective Comment Analyzer API",
        "protocol": "rest",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "basePath": "",
        "batchPath": "batch",
        "parameters": {
            "alt": {"type": "string", "location": "query", "default": "json", "enum": ["json"]},
            "fields": {"type": "string", "location": "query"},
            "key": {"type": "string", "location": "query"},
            "prettyPrint": {"type": "boolean", "location": "query"},
            "quotaUser": {"type": "string", "location": "query"},
        },
        "schemas": {name: {"id": name, "type": "object", "properties": {}} for name in messages},
        "resources": {"comments": {"methods": methods}},
    }
