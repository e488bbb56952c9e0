"""The promotion rules. Each gives its reasons against a candidate; with none, it passes.

Two honest trainings differ by chance. So a loss counts when it is clear: larger than its margin,
and unlikely to be the luck of the test rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr

from tonegate.common.judging import Decisions
from tonegate.evaluation.behaviour import check_behaviour
from tonegate.evaluation.bootstrap import paired_difference
from tonegate.evaluation.metrics import Array
from tonegate.evaluation.scores import headline_rows, one_a_group, score_matrix
from tonegate.pipeline.registry.comparison import MEAN, MEASURES, Change, Changes, Pair
from tonegate.pipeline.registry.evidence import Champion, without_mends
from tonegate.pipeline.registry.summary import Comparison, Group
from tonegate.pipeline.registry.words import holds, taught_words
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.bundle import Manifest
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_columns, label_matrix

_CHANCE = 0.5
# A network that learned nothing still follows length or style, and so can stray above 0.5.
_CLEAR_OF_CHANCE = 0.6
_RESAMPLES = 1000
# Of the rows that hold a word, the share by which wrong decisions may rise.
_WORD_MARGIN = 0.03
_FEWEST_WORD_ROWS = 6
# New rows contradict the reference rows if a word is this many times as common in them, and the
# label's share among the rows with it is this far from the usual one.
_LIFT, _CONTRADICTION = 3, 0.5


def against_chance(scored: pd.DataFrame, task: Task) -> list[str]:
    rows = one_a_group(without_mends(headline_rows(scored)), task.labels)
    labels = _with_enough_rows(rows, task) or task.labels
    truth, scores = label_matrix(rows, labels), score_matrix(rows, labels)
    guesses = np.zeros_like(scores)
    lead, _ = paired_difference(truth, scores, guesses, _RESAMPLES, task.gate.confidence)
    if lead is None:
        return ["It cannot be judged: no label has both positive and negative test rows."]
    if _CHANCE + lead["low"] > _CLEAR_OF_CHANCE:
        return []
    return [
        f"It does not clearly beat chance: its mean ROC-AUC is {_CHANCE + lead['value']:.3f} and "
        f"may be as low as {_CHANCE + lead['low']:.3f}, where above {_CLEAR_OF_CHANCE} is needed."
    ]


def incomparable(task: Task, champion: Manifest) -> list[str]:
    """A base's other outputs may be added at the end. No output may go, or change its place."""
    shared = task.outputs[: max(len(task.labels), len(champion.labels))]
    if (shared, task.kind) == (champion.labels, champion.kind):
        return []
    before, after = (
        f"{', '.join(labels)} ({kind})"
        for labels, kind in ((champion.labels, champion.kind), (task.outputs, task.kind))
    )
    return [f"The labels changed from {before} to {after}, so a person must promote it."]


@dataclass(frozen=True)
class Contest:
    """A candidate against one champion."""

    task: Task
    candidate: Classifier
    # The candidate's split, and its test rows with their scores.
    rows: pd.DataFrame
    scored: pd.DataFrame
    champion: Champion

    @cached_property
    def pair(self) -> Pair:
        return Pair.of(self.candidate, self.scored, self.champion, self.task.labels)

    @cached_property
    def reference(self) -> Pair:
        return self.pair.where(self.pair.rows["role"] != "test")

    @cached_property
    def judged(self) -> Pair:
        """The reference rows that the champion was judged on. New ones could be wrong too."""
        return self.reference.where(self.reference.rows["judged"])

    @cached_property
    def changes(self) -> Changes:
        return self._changes(self.judged)

    @property
    def mean(self) -> Change | None:
        return self.changes.get(MEAN)

    def as_best(self) -> list[str]:
        """The reasons that an earlier champion gives, so that small losses cannot add up."""
        against = f"Against version {self.champion.number}, the best earlier champion, "
        falls = [*self._falls(self.changes, self.task.gate.margin), *self._word_biases()]
        return [f"{against}{fall}." for fall in falls]

    def as_champion(self) -> tuple[list[str], Comparison | None]:
        gate = self.task.gate
        if self.mean is None:
            return ["It cannot be judged: too few of the champion's test rows are left."], None
        falls, changes = list(self._falls(self.changes, gate.margin)), self.changes
        if len(self.reference.rows) > len(self.judged.rows):
            changes = self._changes(self.reference)
            falls = falls or list(self._falls(changes, gate.margin))
        mean = changes[MEAN].interval(gate.confidence)
        if not falls and mean["low"] < -max(gate.worst_loss, gate.margin):
            falls.append(
                f"its mean ROC-AUC may be {-mean['low']:.4f} below the champion's, "
                f"and gate.worst_loss is {gate.worst_loss:g}"
            )
        group_falls, groups = self._groups()
        behaviour_falls, behaviour = self._behaviour()
        falls += [*self._word_biases(), *group_falls, *behaviour_falls]
        return [f"{fall[0].upper()}{fall[1:]}." for fall in falls], Comparison(
            rows=len(self.reference.rows),
            mean_roc_auc=mean,
            labels={
                label: change.interval(gate.confidence)
                for (label, measure), change in changes.items()
                if label and measure == "roc_auc"
            },
            groups=groups,
            behaviour=behaviour,
        )

    def _changes(self, pair: Pair) -> Changes:
        """Labels with few positives would only add noise, unless they are all that there is."""
        changes = pair.changes(_with_enough_rows(pair.rows, self.task))
        if MEAN in changes:
            return changes
        return {key: own for key, own in pair.changes(pair.labels).items() if "roc_auc" in key[1]}

    def _falls(self, changes: Changes, mean_margin: float, groups: int = 0) -> Iterator[str]:
        gate = self.task.gate
        for (label, measure), change in changes.items():
            is_ranking = "roc_auc" in measure
            if label and not is_ranking and not self._keeps_its_target(label):
                continue
            high = change.interval(gate.confidence, len(changes) * max(groups, 1))["high"]
            if not (label or groups):
                has_fallen = high < 0 and change.champion - change.candidate > mean_margin
            else:
                # One label or group swings more between honest models than the mean of all rows.
                margin = gate.label_margin if is_ranking else gate.decision_margin
                has_fallen = high < -(max(margin, mean_margin) if groups else margin)
            if has_fallen:
                name = f"{MEASURES[measure]} for {label}" if label else "mean ROC-AUC"
                yield f"{name} fell from {change.champion:.3f} to {change.candidate:.3f}"

    def _keeps_its_target(self, label: str) -> bool:
        """A person who asks for more precision expects less recall."""
        settings = self.champion.classifier.manifest.lineage.get("settings", {})
        then, now = Decisions.model_validate(settings.get("decisions", {})), self.task.decisions
        return then.labels.get(label, then.default) == now.labels.get(label, now.default)

    def _groups(self) -> tuple[list[str], dict[str, Group]]:
        """Each language, and each test-only source, that has rows enough."""
        rows, gate = self.pair.rows, self.task.gate
        test_only = rows["role"] == "test"
        names = ("source " + rows["source"]).where(test_only, "reference rows")
        if "language" in rows:
            is_mixed = rows["language"].groupby(names).transform("nunique") > 1
            names = names.mask(is_mixed, names + " in " + rows["language"])
        pairs = {n: self.pair.where(names == n) for n in names.unique() if n != "reference rows"}
        found = {n: own.changes(_with_enough_rows(own.rows, self.task)) for n, own in pairs.items()}
        found = {name: changes for name, changes in found.items() if changes}
        falls = [
            f"on {name}, {fall}"
            for name, changes in found.items()
            for fall in self._falls(changes, gate.group_margin, len(found))
        ]
        return falls, {
            name: Group(rows=len(pairs[name].rows), mean_roc_auc=mean.interval(gate.confidence))
            for name, changes in found.items()
            if (mean := changes.get(MEAN))
        }

    def _word_biases(self) -> Iterator[str]:
        """A word in one row of a hundred can turn them all, and hardly move any overall figure."""
        cells = ["key", *label_columns(self.task.labels)]
        today, then = (
            pd.util.hash_pandas_object(own[cells], index=False)
            for own in (self.rows, self.champion.rows)
        )
        is_new, pair = ~today.isin(then), self.judged
        new = self.rows[is_new & (self.rows["part"] == "train")]
        usual = self.rows[~is_new & (self.rows["role"] == "split")]
        for label in filter(self._keeps_its_target, pair.labels):
            for word in taught_words(new, usual, label):
                if reason := self._word_bias(word, label, new):
                    yield reason

    def _word_bias(self, word: str, label: str, new: pd.DataFrame) -> str | None:
        pair, column = self.judged, self.judged.labels.index(label)
        truth = pair.truth[:, column]
        chosen = holds(pair.rows["text"], word) & ~np.isnan(truth)
        if (count := chosen.sum()) < _FEWEST_WORD_ROWS:
            return None
        now, before = pair.flags[:, chosen, column] != truth[chosen]
        if now.sum() - before.sum() > _WORD_MARGIN * count and self._fails_more(now, before):
            return (
                f"new rows tie the word '{word}' to {label}: of {count:,} reference "
                f"rows with it, it gets {now.sum():,} wrong, up from {before.sum():,}"
            )
        values, has_word = new[f"label_{label}"].round(), holds(new["text"], word)
        taught, usually = values[has_word].mean(), truth[chosen].mean()
        # In a list of missed abuse, every row with "the" is toxic too.
        is_telling = has_word[values == np.round(taught)].mean() > _LIFT * chosen.mean()
        error_now, error_before = abs(pair.scores[:, chosen, column] - truth[chosen]).mean(axis=1)
        # A drip does too little harm in one night to prove, so here any harm counts.
        if is_telling and abs(taught - usually) > _CONTRADICTION and error_now > error_before:
            return (
                f"{taught:.0%} of new rows with the word '{word}' are {label}, but "
                f"{usually:.0%} of {count:,} reference rows are, and it scores those worse"
            )
        return None

    def _behaviour(self) -> tuple[list[str], dict[str, int]]:
        champion = self.champion.classifier
        checks = check_behaviour(self.candidate, self.task.evaluate.behaviour)
        checks = checks[checks["label"].isin(champion.labels)]
        columns = pd.Index(champion.labels).get_indexer(pd.Index(checks["label"]))
        flags = champion.flags(champion.scores(checks["text"]))[np.arange(len(checks)), columns]
        now, before = ~checks["passed"].to_numpy(bool), flags != checks["expected"].to_numpy(bool)
        kinds = {
            f"'{kind}'": (checks["kind"] == kind).to_numpy() for kind in checks["kind"].unique()
        }
        falls = [
            f"it fails {now[own].sum()} of {own.sum()} {name} checks, up from {before[own].sum()}"
            for name, own in (kinds | {"behaviour": np.ones(len(checks), bool)}).items()
            if self._fails_more(now[own], before[own])
        ]
        passed = {"candidate": int((~now).sum()), "champion": int((~before).sum())}
        return falls, passed | {"checks": len(checks)}

    def _fails_more(self, now: Array, before: Array) -> bool:
        """The sign test: of the cases that changed, more went wrong than a coin would give."""
        lost, gained = int((now & ~before).sum()), int((before & ~now).sum())
        return bool(bdtr(gained, lost + gained, 0.5) < (1 - self.task.gate.confidence) / 2)


def _with_enough_rows(rows: pd.DataFrame, task: Task) -> list[str]:
    positives = (label_matrix(rows, task.labels) == 1).sum(axis=0)
    least = task.gate.min_positives
    return [label for label, count in zip(task.labels, positives, strict=True) if count >= least]
