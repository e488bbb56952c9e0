"""The decision rule: from scores and terms to labels and actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .bundle import Manifest
from .errors import TonegateError
from .graph import Scores

Flags = NDArray[np.bool_]

# A threshold that no score reaches. JSON has no infinity.
NEVER = 1.01


@dataclass(frozen=True)
class Policy:
    """What a moderator changes without training. A threshold left out stays the bundle's."""

    block: Mapping[str, float] = field(default_factory=dict)
    review: Mapping[str, float] = field(default_factory=dict)
    block_terms: Sequence[str] = ()
    allow_terms: Sequence[str] = ()


@dataclass(frozen=True)
class Verdicts:
    """A row a text."""

    labels: list[str]
    scores: Scores
    flags: Flags
    # allow, review, block or unscored. None with neither a policy nor a review band.
    actions: list[str] | None
    # What decided each action, or "" where no rule applied. None with no policy.
    rules: list[str] | None

    @property
    def predicted(self) -> list[list[str]]:
        return [list(compress(self.labels, row)) for row in self.flags.tolist()]

    def columns(self) -> dict[str, Any]:
        """The columns that every table of results has, by name."""
        columns = {
            **{f"score_{label}": self.scores[:, at] for at, label in enumerate(self.labels)},
            "predicted": [",".join(labels) for labels in self.predicted],
            "action": self.actions,
            "rule": self.rules,
        }
        return {name: values for name, values in columns.items() if values is not None}


class DecisionRule:
    """A bundle's thresholds, with a policy's laid over them."""

    def __init__(self, manifest: Manifest, policy: Policy | None = None) -> None:
        self._labels = manifest.labels
        self._multi_label = manifest.kind == "multi_label"
        self._has_policy = policy is not None
        self._has_actions = self._has_policy or bool(manifest.review_thresholds)
        policy = policy or Policy()
        if unknown := {*policy.block, *policy.review}.difference(self._labels):
            raise TonegateError(
                f"The policy has a threshold for '{min(unknown)}', "
                f"but the labels of {manifest.task} are: {', '.join(self._labels)}."
            )
        own = dict(zip(self._labels, manifest.thresholds, strict=False))
        bands = zip(self._labels, manifest.review_thresholds, strict=False)
        reviews = {label: review for label, review in bands if review < own[label]}
        self.block = {label: {**own, **policy.block}.get(label, NEVER) for label in self._labels}
        self.review = {
            label: min(block, policy.review.get(label, reviews.get(label, NEVER)))
            for label, block in self.block.items()
        }
        for label, review in policy.review.items():
            if self.block[label] < review < NEVER:
                raise TonegateError(
                    f"The policy reviews '{label}' from {review:g}, but it is blocked from "
                    f"{self.block[label]:g}. Lower review, or raise block."
                )
        self._block = np.array([*self.block.values()], np.float32)
        self._review = np.array([*self.review.values()], np.float32)

    def flags(self, scores: Scores, has_block_term: Flags | None = None) -> Flags:
        """Each row's labels. A blocked term gives a multi-label model's first label."""
        if not self._multi_label:
            winners = scores.argmax(axis=1)[:, None] == np.arange(len(self._labels))
            return np.where(np.isnan(scores), False, winners)
        flags = scores >= self._block
        if has_block_term is not None:
            flags[:, 0] |= has_block_term
        return flags

    def apply(
        self, scores: Scores, blocked: Mapping[int, str], allowed: Mapping[int, str]
    ) -> Verdicts:
        """`blocked` and `allowed` give the term found in a row, for those rows that hold one."""
        if not self._has_actions:
            return Verdicts(self._labels, scores, self.flags(scores), None, None)
        actions = ["unscored" if blank else "allow" for blank in np.isnan(scores[:, 0]).tolist()]
        rules = [""] * len(scores)
        # From the weakest rule to the strongest.
        for row, term in allowed.items():
            actions[row], rules[row] = "allow", f"allow_terms: {term}"
        for action, shown, thresholds in (
            ("review", self.review, self._review),
            ("block", self.block, self._block),
        ):
            rows, columns = (scores >= thresholds).nonzero()
            # Backwards, so that the first label to reach its threshold is the one named.
            for row, column in zip(rows[::-1].tolist(), columns[::-1].tolist(), strict=True):
                label = self._labels[column]
                actions[row], rules[row] = action, f"{label} >= {shown[label]:.4g}"
        has_block_term = np.zeros(len(scores), bool)
        for row, term in blocked.items():
            actions[row], rules[row], has_block_term[row] = "block", f"block_terms: {term}", True
        flags = self.flags(scores, has_block_term)
        return Verdicts(self._labels, scores, flags, actions, rules if self._has_policy else None)
