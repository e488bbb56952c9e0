"""Chooses the few comments that stand for many."""

from collections import Counter
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

import pandas as pd

from tonegate.danmaku.timeline.audience import REACTIONS, SENTIMENTS

_SURE = 0.9
_ALIKE = 0.6
_MOST_COMPARED = 100


def most_repeated(scored: pd.DataFrame, limit: int) -> list[dict[str, Any]]:
    repeated = scored[scored["group"].duplicated(keep=False)]
    return _examples(repeated, _ranked(repeated).index, limit)


def typical(
    scored: pd.DataFrame, limit: int, of_feeling: bool, earlier_leads: Collection[str]
) -> list[dict[str, Any]]:
    """What the most people said. If it can be, the first is unlike `earlier_leads`.

    Many people repeat a catchphrase that the model half takes for a feeling, so a feeling's lead
    is chosen among the comments that the model is surest of.
    """
    groups = _ranked(scored)
    leads = groups
    if of_feeling:
        leads = groups[groups["confidence"] >= min(_SURE, groups["confidence"].quantile(0.75))]
    # One person's remark is no better a lead for being new.
    leads = leads[leads["people"] >= min(2, leads["people"].max())]
    fresh = (group for group in leads.index[:_MOST_COMPARED] if not _alike(group, earlier_leads))
    return _examples(scored, [next(fresh, leads.index[0]), *groups.index], limit)


def _ranked(scored: pd.DataFrame) -> pd.DataFrame:
    groups = scored.groupby("group").agg(
        people=("person", "nunique"), confidence=("confidence", "mean")
    )
    groups["length"] = groups.index.str.len()
    return groups.sort_values(["people", "confidence", "length"], ascending=[False, False, True])


def _alike(group: str, others: Iterable[str]) -> bool:
    """As 心疼 and 好心疼 are, or 哈 and 哈啊哈. A character counts once."""
    ours, *theirs = (list(dict.fromkeys(text)) for text in (group, *others))
    return any(SequenceMatcher(None, ours, other).ratio() >= _ALIKE for other in theirs)


def _examples(scored: pd.DataFrame, groups: Iterable[str], limit: int) -> list[dict[str, Any]]:
    """The first groups that differ from each other, each in its commonest wording."""
    chosen: list[str] = []
    for group in islice(groups, _MOST_COMPARED):
        if len(chosen) < limit and not _alike(group, chosen):
            chosen.append(group)
    examples = []
    for group in chosen:
        own = scored[scored["group"] == group]
        wordings = own["text"].tolist()
        text = Counter(wordings).most_common(1)[0][0]
        row = own.iloc[wordings.index(text)]
        examples.append(
            {
                "text": text,
                "count": len(own),
                "people": own["person"].nunique(),
                "sentiment": SENTIMENTS[row["sentiment"]],
                "reaction": REACTIONS[row["reaction"]],
                "group": group,
            }
        )
    return examples
