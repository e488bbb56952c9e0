"""The sections of `params.yaml` that say how a model decides and how it is measured."""

from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from tonegate.common.settings import Section, Share


class Threshold(Section):
    """At most one target, or a plain number. With none, the threshold with the best F1 is taken."""

    precision: Share | None = None
    recall: Share | None = None
    share: Share | None = None
    score: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _takes_a_plain_number(cls, given: Any) -> Any:
        return {"score": given} if type(given) in (int, float) else given

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if [self.precision, self.recall, self.share, self.score].count(None) < 3:
            raise ValueError("give at most one of precision, recall, share and score")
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
