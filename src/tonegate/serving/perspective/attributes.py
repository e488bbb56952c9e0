"""Which model's label answers for each of Perspective's attributes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tonegate.runtime.errors import TonegateError
from tonegate.serving.models import Models
from tonegate.serving.perspective.language import primary
from tonegate.serving.scorer import Scorer

_USUAL_LABELS = {
    "TOXICITY": "toxic",
    "SEVERE_TOXICITY": "severe_toxic",
    "IDENTITY_ATTACK": "identity_hate",
    "INSULT": "insult",
    "PROFANITY": "obscene",
    "OBSCENE": "obscene",
    "THREAT": "threat",
}
_WITH_NO_USUAL_LABEL = {
    "ATTACK_ON_AUTHOR",
    "ATTACK_ON_COMMENTER",
    "FLIRTATION",
    "INCOHERENT",
    "INFLAMMATORY",
    "LIKELY_TO_REJECT",
    "SEXUALLY_EXPLICIT",
    "SPAM",
    "UNSUBSTANTIAL",
}
_SETTING = re.compile(r"(\w+)=([^:]+):(.+)")


class Answerer(NamedTuple):
    scorer: Scorer
    label: str

    @property
    def language(self) -> str:
        return primary(self.scorer.classifier.manifest.language)


class Attributes:
    """`settings` are "ATTRIBUTE=MODEL:LABEL", and come before the usual labels."""

    def __init__(self, models: Models, settings: Sequence[str]) -> None:
        self._models = models
        self._mapped = [self._read(setting) for setting in settings]

    def scorers(self) -> dict[str, Scorer]:
        """The versions served at this moment, for one request to use throughout."""
        return {model.name: model.scorer for model in self._models}

    def answerers(self, attribute: str, scorers: dict[str, Scorer]) -> list[Answerer]:
        """Best first. Labels are looked up each time, since a promotion can change them."""
        plain = _plain(attribute)
        pairs = [(model, label) for name, model, label in self._mapped if name == plain]
        if plain in _USUAL_LABELS:
            pairs += [(model, _USUAL_LABELS[plain]) for model in scorers]
        return [
            Answerer(scorers[model], label)
            for model, label in pairs
            if label in scorers[model].classifier.labels
        ]

    def _read(self, setting: str) -> tuple[str, str, str]:
        if not (parts := _SETTING.fullmatch(setting)):
            raise TonegateError(
                f"--attribute '{setting}' should be ATTRIBUTE=MODEL:LABEL, "
                "such as TOXICITY=forum:removed."
            )
        served = [
            f"{name}:{label}"
            for name, scorer in self.scorers().items()
            for label in scorer.classifier.labels
        ]
        if f"{parts[2]}:{parts[3]}" not in served:
            raise TonegateError(f"--attribute '{setting}' must name one of: {', '.join(served)}.")
        return _plain(parts[1].upper()), parts[2], parts[3]


def is_perspectives(attribute: str) -> bool:
    return _plain(attribute) in _USUAL_LABELS.keys() | _WITH_NO_USUAL_LABEL


def _plain(attribute: str) -> str:
    return attribute.removesuffix("_EXPERIMENTAL")
