"""What a run read and what it found, so that scoring the wrong thing cannot pass for success."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tonegate.bulk.inputs import Comments
from tonegate.bulk.printing import language_note
from tonegate.common.language import unsupported_languages
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.policy import Verdicts

WORST_COMMENTS = 10

# Telling a language can take longer than a quick model's scoring, so a large chunk is sampled.
_LANGUAGE_SAMPLE = 256
_EXCERPT_BEFORE, _EXCERPT_CHARACTERS = 80, 400


class _Comment(NamedTuple):
    blocked: bool
    score: float
    row: int
    text: str


@dataclass
class ScoringSummary:
    classifier: Classifier
    comments: Comments
    rows: int = 0
    scored: int = 0
    flagged: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    # Estimated from a sample.
    other_languages: Counter[str] = field(default_factory=Counter)
    _worst: list[_Comment] = field(default_factory=list)

    def add(self, numbers: list[int], texts: list[str], verdicts: Verdicts) -> None:
        """`numbers` are those of the rows in their file."""
        flagged = verdicts.flags.sum(axis=1) > 0
        self.rows += len(texts)
        self.scored += int((~np.isnan(verdicts.scores[:, 0])).sum())
        self.flagged += int(flagged.sum())
        self.labels.update(dict(zip(verdicts.labels, verdicts.flags.sum(0).tolist(), strict=True)))
        self.actions.update(verdicts.actions or [])
        step = -(-len(texts) // _LANGUAGE_SAMPLE) or 1
        for language in filter(None, unsupported_languages(self.classifier, texts[::step])):
            self.other_languages[language] += step
        if self._flags_comments:
            scores = np.nan_to_num(verdicts.scores).max(axis=1).tolist()
            in_review = np.array(verdicts.actions or "") == "review"
            self._worst += [
                _Comment(bool(flagged[at]), scores[at], numbers[at], texts[at])
                for at in np.flatnonzero(flagged | in_review).tolist()
            ]
            self._worst.sort(key=lambda comment: comment[:2], reverse=True)
            del self._worst[WORST_COMMENTS:]

    def facts(self) -> dict[str, Any]:
        """Holds no comment."""
        layout = self.comments.layout
        return {
            "model": self.classifier.manifest.task,
            "version": self.classifier.version,
            "sheet": layout.sheet,
            "column": None if layout.plain_lines else self.comments.column,
            "header_row": len(layout.top) or None,
            "encoding": layout.encoding,
            "rows": self.rows,
            "scored": self.scored,
            "flagged": self.flagged if self._flags_comments else None,
            "labels": dict(self.labels),
            "actions": dict(self.actions),
            "unsupported_languages": dict(self.other_languages.most_common(5)),
        }

    def worst(self) -> list[dict[str, Any]]:
        """The flagged comments with the highest scores, each cut to the words that caused it."""
        verdicts = self.classifier.judge([comment.text for comment in self._worst])
        found = []
        for at, (_, score, row, text) in enumerate(self._worst):
            spans = self.classifier.explain(text)
            long = spans and len(text) > _EXCERPT_CHARACTERS
            start = max(spans[0].start - _EXCERPT_BEFORE, 0) if long else 0
            end = start + _EXCERPT_CHARACTERS
            lead = "…" if start else ""
            shift = len(lead) - start
            found.append(
                {
                    "row": row,
                    "text": lead + text[start:end] + ("…" if end < len(text) else ""),
                    "score": round(score, 6),
                    "predicted": verdicts.predicted[at],
                    "action": verdicts.actions[at] if verdicts.actions else None,
                    "rule": verdicts.rules[at] if verdicts.rules else None,
                    "spans": [
                        asdict(span) | {"start": span.start + shift, "end": span.end + shift}
                        for span in spans
                        if span.end <= end
                    ],
                }
            )
        return found

    def lines(self, model: str) -> list[str]:
        """For a terminal. `model` is the name that the user gave."""
        facts = self.facts()
        place = f"column '{facts['column']}'" if facts["column"] else "each line"
        place += f" of sheet '{facts['sheet']}'" if facts["sheet"] else ""
        place += f" of {self.comments.files:,} files" if self.comments.files > 1 else ""
        guesses = [f"header in row {facts['header_row']}"] * ((facts["header_row"] or 1) > 1)
        guesses += [f"read as {facts['encoding']}"] * ((facts["encoding"] or "utf")[:3] != "utf")
        place += f" ({', '.join(guesses)})" if guesses else ""
        counts = f"{self.rows:,} row{'s' * (self.rows != 1)} read, {self.scored:,} scored"
        counts += f" ({self.rows - self.scored:,} blank)" if self.scored < self.rows else ""
        counts += f", {self.flagged:,} flagged" if self._flags_comments else ""
        lines = [f"Scored {place} with {model} (version {facts['version']}).", f"{counts}."]
        lines += [
            f"{title}: {_counted(tally)}."
            for title, tally in (("Labels", self.labels), ("Actions", self.actions))
            if tally.total()
        ]
        if total := min(self.other_languages.total(), self.scored):
            languages = ", ".join(facts["unsupported_languages"])
            lines.append(
                f"About {total:,} of the rows are in {language_note(self.classifier, languages)}"
            )
        return lines

    @property
    def _flags_comments(self) -> bool:
        """A model with exclusive classes gives every comment one."""
        return self.classifier.manifest.kind == "multi_label"


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
