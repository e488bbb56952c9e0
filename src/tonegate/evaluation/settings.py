"""The sections of `params.yaml` that say how a model decides and how it is measured."""

from typing import Self

from pydantic import PositiveInt, model_validator

from tonegate.common.settings import Section, Share


class Threshold(Section):
    """At most one target. With none, the threshold with the best F1 is taken."""

    precision: Share | None = None
    recall: Share | None = None
    share: Share | None = None

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if [self.precision, self.recall, self.share].count(None) < 2:
            raise ValueError("give at most one of precision, recall and share")
        return self


class Decisions(Section):
    default: Threshold = Threshold()
    labels: dict[str, Threshold] = {}
    review: dict[str, Threshold] = {}


class Evaluation(Section):
    resamples: PositiveInt = 300
    # Multi-label: one label, whose yes and no are the classes. Multi-class: [positive, negative].
    two_class: list[str] = []
    behaviour: str | None = None
    identity_terms: list[str] = []
