"""Fetches the decisions that a server on another machine has stored."""

import httpx
from pydantic import TypeAdapter, ValidationError

from tonegate.common.http import http_client, skip_proxies_for_loopback
from tonegate.feedback.forgotten import are_forgotten
from tonegate.feedback.store import Decision
from tonegate.runtime.errors import TonegateError


def fetch_decisions(url: str, api_key: str) -> list[Decision]:
    """Without any comment that has been forgotten here."""
    skip_proxies_for_loopback()
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        with http_client() as client:
            reply = client.get(f"{url.rstrip('/')}/v1/feedback", headers=headers, timeout=120)
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            raise TonegateError("The server refused the key. Set TONEGATE_API_KEY to its own.")
        decisions = TypeAdapter(list[Decision]).validate_json(reply.raise_for_status().content)
    except (httpx.HTTPStatusError, ValidationError) as error:
        raise TonegateError(
            f"{url} did not answer as `tonegate serve` does (status {reply.status_code})."
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise TonegateError(f"Cannot reach {url}: {error}") from error
    gone = are_forgotten([decision.text for decision in decisions])
    return [decision for decision, is_gone in zip(decisions, gone, strict=True) if not is_gone]
