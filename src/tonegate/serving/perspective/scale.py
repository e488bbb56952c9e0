"""Puts scores on the scale that Perspective's clients expect.

They ship with thresholds of 0.7 to 0.9, which a rare label's probability never reaches.
"""

from tonegate.serving.perspective.attributes import Answerer
from tonegate.serving.scorer import Result

THRESHOLD = 0.7

_JUST_BELOW = THRESHOLD - 1e-6
_SMALLEST = 1e-6


def scaled(attribute: str, answerer: Answerer, result: Result) -> float:
    """The score's odds times a constant, chosen so that the label's threshold becomes 0.7."""
    classifier, label = answerer.scorer.classifier, answerer.label
    if result.get("rule", "").startswith("block_terms") and (
        label == classifier.labels[0] or attribute.endswith("TOXICITY")
    ):
        return 1.0
    if result["scores"] is None:
        return 0.0
    score, threshold = float(result["scores"][label]), classifier.rule.block[label]
    if classifier.manifest.kind == "multi_class":
        return _shifted(score, threshold if threshold <= 1 else 0.5)
    if threshold > 1:
        return round(score * _JUST_BELOW, 6)
    # Rounding must not carry a score across the line.
    value = _shifted(score, threshold)
    return max(value, THRESHOLD) if label in result["predicted"] else min(value, _JUST_BELOW)


def _shifted(score: float, threshold: float) -> float:
    threshold = min(max(threshold, _SMALLEST), 1 - _SMALLEST)
    weight = score * THRESHOLD * (1 - threshold)
    return round(weight / (weight + (1 - score) * (1 - THRESHOLD) * threshold), 6)
