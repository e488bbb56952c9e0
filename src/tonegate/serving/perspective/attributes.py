"""Which model's label answers for each of Perspective's attributes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tonegate.common.language import earned_languages, primary, unsupported_languages
from tonegate.runtime.errors import TonegateError
from tonegate.serving.models import Models
from tonegate.serving.scorer import Scorer

_USUAL_LABELS = {
    "TOXICITY": "toxic",
    "SEVERE_TOXICITY": "severe_toxic",
    "IDENTITY_ATTACK": "identity_hate",
    "INSULT": "insult",
    "PROFANITY": "obscene",
    "OBSCENE": "obscene",
    "THREAT": "threat",
    "SEXUALLY_EXPLICIT": "sexual_explicit",
    "SELF_HARM": "self_harm",
}
_WITH_NO_USUAL_LABEL = {
    *("ATTACK_ON_AUTHOR", "ATTACK_ON_COMMENTER", "FLIRTATION", "INCOHERENT", "INFLAMMATORY"),
    *("LIKELY_TO_REJECT", "SPAM", "UNSUBSTANTIAL"),
    *("AFFINITY", "COMPASSION", "CURIOSITY", "NUANCE", "PERSONAL_STORY", "REASONING", "RESPECT"),
}
_SETTING = re.compile(r"(\w+)=([^:]+):(.+)")


class Answerer(NamedTuple):
    scorer: Scorer
    label: str


class Attributes:
    """`settings` are "ATTRIBUTE=MODEL:LABEL", and come before the usual labels."""

    def __init__(self, models: Models, settings: Sequence[str]) -> None:
        self._models = models
        self._mapped = [self._read(setting) for setting in settings]

    def scorers(self) -> dict[str, Scorer]:
        """The versions served at this moment, for one request to use throughout."""
        return {name: model.scorer for name, model in self._models.items()}

    def answerers(self, attribute: str, scorers: dict[str, Scorer]) -> list[Answerer]:
        """Best first. Labels are looked up each time, since a promotion can change them."""
        attribute = plain(attribute)
        pairs = [(model, label) for name, model, label in self._mapped if name == attribute]
        if attribute in _USUAL_LABELS:
            pairs += [(model, _USUAL_LABELS[attribute]) for model in scorers]
        return [
            Answerer(scorers[model], label)
            for model, label in pairs
            if model in scorers and label in scorers[model].classifier.labels
        ]

    def best(
        self, attribute: str, scorers: dict[str, Scorer], text: str, language: str
    ) -> Answerer | None:
        """The first that has the language; or else, the likeliest to read the text."""

        def fitness(answerer: Answerer) -> tuple[bool, ...]:
            earned = earned_languages(answerer.scorer.classifier.manifest)
            [lacking] = unsupported_languages(answerer.scorer.classifier, [text])
            return primary(language) in earned, not lacking, text.isascii() and "en" in earned

        offered = self.answerers(attribute, scorers)
        return max(offered, key=fitness) if len(offered) > 1 else next(iter(offered), None)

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
        return plain(parts[1].upper()), parts[2], parts[3]


def is_perspectives(attribute: str) -> bool:
    return plain(attribute) in _USUAL_LABELS.keys() | _WITH_NO_USUAL_LABEL


def plain(attribute: str) -> str:
    """Without a version such as "@6", and without "_EXPERIMENTAL"."""
    return attribute.partition("@")[0].removesuffix("_EXPERIMENTAL")
