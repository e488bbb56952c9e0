"""`comments:analyze`: one comment in, a score for each attribute out."""

import re
from itertools import accumulate, pairwise
from typing import Any

from starlette.responses import Response

from tonegate.serving import limits
from tonegate.serving.perspective import protocol
from tonegate.serving.perspective.attributes import Answerer, Attributes, is_perspectives
from tonegate.serving.perspective.language import Guess, primary
from tonegate.serving.scorer import VERSION_HEADER, Result
from tonegate.serving.wire import json_response

# With its closing marks and the space after it, so that the sentences cover the whole text.
_SENTENCE = re.compile(r"""\s*\S.*?(?:[.!?]["'”’)]*\s|[。！？]+[”’」』）]*|\n|\Z)\s*""")


async def analyze(body: bytes, attributes: Attributes) -> Response:
    request = protocol.read(body, protocol.AnalyzeRequest)
    _check(request)
    text = request.comment.text
    guess = Guess(text)
    chosen = _choose(request, attributes, guess)
    pieces = _SENTENCE.findall(text) if request.span_annotations else [text]
    texts = [text, *pieces] if len(pieces) > 1 else [text]
    scorers = dict.fromkeys(answerer.scorer for answerer in chosen.values())
    results = {scorer: await scorer.predict(texts) for scorer in scorers}
    if any(whole["scores"] is None for whole, *_ in results.values()):
        raise protocol.empty_comment()
    offsets = list(pairwise(accumulate(map(_utf16_length, pieces), initial=0)))
    scores = {}
    for attribute, (scorer, label) in chosen.items():
        threshold = request.requested_attributes[attribute].score_threshold
        if found := _attribute_scores(results[scorer], label, offsets, threshold):
            scores[attribute] = found
    fitting = [one.language for one in chosen.values() if _may_read(one, guess)]
    detected = fitting[:1] or [guess.likeliest]
    reply = {"attributeScores": scores} if scores else {}
    languages = {"languages": request.named_languages or detected, "detectedLanguages": detected}
    headers = {VERSION_HEADER: ", ".join(scorer.tag for scorer in scorers)}
    return json_response({**reply, **languages, **request.echo()}, headers=headers)


def _check(request: protocol.AnalyzeRequest) -> None:
    if not request.comment.text.strip():
        raise protocol.empty_comment()
    size, limit = len(request.comment.text.encode(errors="replace")), limits.PERSPECTIVE_TEXT_BYTES
    if size > limit:
        message = f"Comment text was too many bytes. Value ({size}) exceeded limit ({limit})."
        raise protocol.refusal("COMMENT_TOO_LONG", message)
    if not request.requested_attributes:
        raise protocol.refusal("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")


def _choose(
    request: protocol.AnalyzeRequest, attributes: Attributes, guess: Guess
) -> dict[str, Answerer]:
    scorers, named = attributes.scorers(), request.named_languages
    chosen = {}
    for attribute in request.requested_attributes:
        offered = attributes.answerers(attribute, scorers)
        if named:
            able = [one for one in offered if set(map(primary, named)) == {one.language}]
        else:
            able = [one for one in offered if _may_read(one, guess)]
        if able:
            chosen[attribute] = max(able, key=lambda one: guess.chance(one.language))
        elif request.drop_unsupported_attributes and (offered or is_perspectives(attribute)):
            continue
        elif offered:
            raise protocol.unsupported_language(attribute, named, guess.likeliest)
        else:
            raise protocol.refusal("INVALID_REQUEST", f"Unknown requested attribute: {attribute}")
    return chosen


def _may_read(answerer: Answerer, guess: Guess) -> bool:
    return guess.allows(answerer.language, answerer.scorer.classifier.windower.normaliser)


def _attribute_scores(
    results: list[Result], label: str, offsets: list[tuple[int, int]], threshold: float
) -> dict[str, Any]:
    """`results` has the whole text's first, then each sentence's if there are several."""
    spans = [
        {"begin": begin, "end": end, "score": _probability(result["scores"][label])}
        for (begin, end), result in zip(offsets, results[-len(offsets) :], strict=True)
        if result["scores"] and result["scores"][label] >= threshold
    ]
    if (summary := results[0]["scores"][label]) < threshold:
        return {}
    return {"spanScores": spans, "summaryScore": _probability(summary)}


def _probability(value: float) -> dict[str, Any]:
    return {"value": value, "type": "PROBABILITY"}


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
