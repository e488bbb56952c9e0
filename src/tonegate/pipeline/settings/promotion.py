"""The `gate` section of a task. docs/promotion.md explains the rules that use it."""

from pydantic import NonNegativeFloat, PositiveInt

from tonegate.common.settings import Section, Share


class PromotionGate(Section):
    # ROC-AUC that a candidate may clearly lose: on average, for a label, and on a group of rows.
    margin: NonNegativeFloat = 0.005
    label_margin: NonNegativeFloat = 0.01
    group_margin: NonNegativeFloat = 0.02
    # The same for a label's precision and recall.
    decision_margin: NonNegativeFloat = 0.03
    # The test rows must be enough to rule out this loss of mean ROC-AUC.
    worst_loss: NonNegativeFloat = 0.02
    min_positives: PositiveInt = 20
    confidence: Share = 0.95
    # How many former champions keep their files, and how many other versions. None keeps all.
    keep_versions: PositiveInt | None = 10
