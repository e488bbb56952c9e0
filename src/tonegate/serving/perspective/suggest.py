"""`comments:suggestscore`: a moderator's scores for a comment, stored as a decision."""

from collections import defaultdict

from starlette.responses import Response

from tonegate.common.language import detect
from tonegate.feedback.store import FeedbackStore, text_id
from tonegate.serving.feedback import record
from tonegate.serving.perspective import protocol
from tonegate.serving.perspective.attributes import Attributes
from tonegate.serving.scorer import Scorer
from tonegate.serving.wire import json_response

# In place of a score, some clients name what the moderator did.
_VERDICTS = {"APPROVED": False, "DELETED": True}
_MEANS_YES = 0.5


async def suggest(body: bytes, attributes: Attributes, store: FeedbackStore) -> Response:
    request = protocol.read(body, protocol.SuggestRequest)
    text, scorers = request.comment.text, attributes.scorers()
    if not text.strip():
        raise protocol.empty_comment()
    language = next(iter(request.named_languages), None) or detect(text)
    labels: dict[Scorer, dict[str, bool]] = defaultdict(dict)
    for attribute, scores in request.attribute_scores.items():
        if scores.summary_score is None:
            continue
        applies = scores.summary_score.value >= _MEANS_YES
        if attribute in _VERDICTS and applies:
            attribute, applies = "TOXICITY", _VERDICTS[attribute]
        if answerer := attributes.best(attribute, scorers, text, language):
            classifier = answerer.scorer.classifier
            if classifier.manifest.kind == "multi_label":
                labels[answerer.scorer][answerer.label] = applies
            elif applies:
                labels[answerer.scorer] = {own: own == answerer.label for own in classifier.labels}
    if not labels:
        message = "No label answers for any summaryScore in attributeScores, so nothing is stored."
        raise protocol.refusal("INVALID_REQUEST", message)
    if not request.do_not_store:
        # Some clients send one token with every comment.
        name = "#".join(filter(None, [request.client_token, text_id(text)]))
        for scorer, own in labels.items():
            await record(store, scorer, name, text, own, adding=True)
    return json_response(request.echo())
