"""`comments:analyze`: one comment in, a score for each attribute out.

Most clients take an error to mean "harmless", so as little as possible is refused.
"""

import logging
import re
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from starlette.responses import Response

from tonegate.common.language import detect
from tonegate.serving import limits
from tonegate.serving.perspective import protocol
from tonegate.serving.perspective.attributes import Answerer, Attributes, is_perspectives, plain
from tonegate.serving.perspective.scale import scaled
from tonegate.serving.scorer import VERSION_HEADER
from tonegate.serving.wire import json_response

LANGUAGE_HEADER = "X-Unsupported-Language"

_UNDETERMINED = "und"
# With its closing marks and the space after it, so that the sentences cover the whole text.
_SENTENCE = re.compile(r"""\s*+\S.*?(?:[.!?]["'”’)]*+\s|[。！？]++[”’」』）]*|\n|\Z)\s*""")

log = logging.getLogger(__name__)


async def analyze(body: bytes, attributes: Attributes) -> Response:
    request = protocol.read(body, protocol.AnalyzeRequest)
    _check(request)
    text = request.comment.text
    detected = [detect(text) or _UNDETERMINED]
    languages = request.named_languages or detected
    chosen = _choose(request, attributes, languages[0])
    pieces = _SENTENCE.findall(text) if request.span_annotations and text.strip() else [text]
    sentences = pieces if len(pieces) > 1 else []
    scorers = dict.fromkeys(answerer.scorer for answerer in chosen.values())
    results = {one: await one.predict([text], request.do_not_store, sentences) for one in scorers}
    offsets = list(pairwise(accumulate(map(_utf16_length, pieces), initial=0)))
    scores = {}
    for attribute, answerer in chosen.items():
        values = [scaled(plain(attribute), answerer, one) for one in results[answerer.scorer]]
        threshold = request.requested_attributes[attribute].score_threshold
        if values[0] >= threshold:
            scores[attribute] = _attribute_scores(values, offsets, threshold)
    headers = {VERSION_HEADER: ", ".join(scorer.tag for scorer in scorers)}
    for whole, *_ in results.values():
        if "unsupported_language" in whole:
            headers[LANGUAGE_HEADER] = whole["unsupported_language"]
    reply: dict[str, Any] = {"attributeScores": scores} if scores else {}
    reply |= {"languages": languages, "detectedLanguages": detected, **request.echo()}
    return json_response(reply, headers=headers)


def _check(request: protocol.AnalyzeRequest) -> None:
    if not request.comment.text:
        raise protocol.empty_comment()
    if (size := len(request.comment.text)) > (limit := limits.TEXT_CHARACTERS):
        message = f"Comment text was too long. Value ({size}) exceeded limit ({limit})."
        raise protocol.refusal("COMMENT_TOO_LONG", message)
    if not request.requested_attributes:
        raise protocol.refusal("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")


def _choose(
    request: protocol.AnalyzeRequest, attributes: Attributes, language: str
) -> dict[str, Answerer]:
    scorers, chosen = attributes.scorers(), {}
    for attribute in request.requested_attributes:
        if answerer := attributes.best(attribute, scorers, request.comment.text, language):
            chosen[attribute] = answerer
        elif is_perspectives(attribute):
            _warn_once(plain(attribute))
        elif not request.drop_unsupported_attributes:
            raise protocol.refusal("INVALID_REQUEST", f"Unknown requested attribute: {attribute}")
    return chosen


@cache
def _warn_once(attribute: str) -> None:
    log.warning("No label answers for %s, so replies leave it out. See --attribute.", attribute)


def _attribute_scores(
    values: list[float], offsets: list[tuple[int, int]], threshold: float
) -> dict[str, Any]:
    """`values` has the whole text's first, then each sentence's if there are several."""
    spans = [
        {"begin": begin, "end": end, "score": _probability(value)}
        for (begin, end), value in zip(offsets, values[-len(offsets) :], strict=True)
        if value >= threshold
    ]
    return {"spanScores": spans, "summaryScore": _probability(values[0])}


def _probability(value: float) -> dict[str, Any]:
    return {"value": value, "type": "PROBABILITY"}


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
