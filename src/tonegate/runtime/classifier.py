"""The one predictor: evaluation, the CLI, the server and the MLflow model all score through it."""

from collections.abc import Iterable, Mapping
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from . import bundle
from .errors import TonegateError
from .explain import Span, find_spans
from .graph import Graph
from .graph import Scores as Scores
from .policy import DecisionRule, Flags, Policy, Verdicts

Texts = Iterable[str | None]

# For a text that is nothing but allowed terms.
_HARMLESS_LOGIT = -20

# A pool of processes unpickles a classifier for every piece of work.
_last_unpickled: dict[str, "Classifier"] = {}


class Classifier:
    """A loaded bundle, under a policy if it is given one. Safe to share between threads."""

    def __init__(self, folder: Path, version: str | None = None) -> None:
        self.folder = folder
        self.manifest = bundle.read_manifest(folder)
        bundle.verify_files(folder, self.manifest)
        self.labels = self.manifest.labels
        self.version = version or self.manifest.digest[:12]
        self.windower = bundle.read_windower(folder)
        self._scales = np.array(self.manifest.scales, np.float32)
        self._biases = np.array(self.manifest.biases, np.float32)
        self._multi_label = self.manifest.kind == "multi_label"
        self._graph = Graph(folder, self.manifest, self.windower)
        self._source: Path | dict[str, bytes] = folder.absolute()
        self._adopt(None)

    def with_policy(self, policy: Policy | None) -> Self:
        """The same model under another policy. The two share the loaded graph."""
        changed = copy(self)
        changed._adopt(policy)
        return changed

    def scores(self, texts: Texts) -> Scores:
        """Calibrated probabilities: a row a text, a column a label. Blank texts get NaN."""
        return probabilities(self.logits(texts), self.manifest.kind)

    def logits(self, texts: Texts) -> Scores:
        """Calibrated logits, of which `scores` is the sigmoid or softmax."""
        return self._read(texts)[0]

    def judge(self, texts: Texts) -> Verdicts:
        """Each text's scores, labels and action, and the rule that decided."""
        logits, blocked, allowed = self._read(texts)
        return self.rule.apply(probabilities(logits, self.manifest.kind), blocked, allowed)

    def predict(self, texts: Texts) -> list[list[str]]:
        """The labels decided for each text. A blank text gets none."""
        return self.judge(texts).predicted

    def explain(self, text: str, label: str | None = None) -> list[Span]:
        """The spans of `text` that cause the score of `label`.

        The default is the highest of the labels decided, or of all labels where none is.
        """
        if label is not None and label not in self.labels:
            raise TonegateError(
                f"Unknown label '{label}'. The model has: {', '.join(self.labels)}."
            )
        scores = self._evidence([text])
        if np.isnan(scores[0, 0]):
            return []
        # Thresholds differ, so the highest score need not be the one that flagged the text.
        leading = int(np.lexsort((scores[0], self.flags(scores)[0]))[-1])
        column = leading if label is None else self.labels.index(label)
        label = self.labels[column]
        bound = self.windower.normaliser.bind_spaced_letters(text)
        threshold = min(self.rule.block[label], 1) if self._multi_label else 0.5
        return find_spans(text, bound, label, threshold, lambda t: self._evidence(t)[:, column])

    def flags(self, scores: Scores) -> Flags:
        """The labels that the thresholds give to each row of scores. Terms need `judge`."""
        return self.rule.flags(scores)

    def blocked_terms(self, texts: Texts) -> dict[int, str]:
        """By row, the term for which the policy blocks a text, whatever its scores."""
        if self._terms is None:
            return {}
        strings, screening = _as_strings(texts), self._terms.screening()
        screening.encode(strings)
        return _by_row(strings, screening.blocked)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """The bundle travels as bytes, so another machine needs no shared disk."""
        files = self._source
        if isinstance(folder := files, Path):
            if bundle.read_manifest(folder).digest != self.manifest.digest:
                raise TonegateError(f"{folder} has changed since it was loaded. Load it again.")
            names = [bundle.MANIFEST, *self.manifest.checksums]
            files = {name: (folder / name).read_bytes() for name in names}
        return _unpickle, (self.manifest.digest, files, self.folder, self.version, self.policy)

    def _adopt(self, policy: Policy | None) -> None:
        self.policy = policy
        self.rule = DecisionRule(self.manifest, policy)
        self._terms = None
        if policy and (policy.block_terms or policy.allow_terms):
            from .terms import TermMatcher

            self._terms = TermMatcher(policy, self.windower)

    def _read(self, texts: Texts) -> tuple[Scores, dict[int, str], dict[int, str]]:
        """The logits, and by row the blocked and the allowed terms."""
        strings = _as_strings(texts)
        if self._terms is None:
            return self._graph.logits(strings) * self._scales + self._biases, {}, {}
        screening = self._terms.screening()
        logits = self._graph.reading_with(screening).logits(strings) * self._scales + self._biases
        blocked, allowed = _by_row(strings, screening.blocked), _by_row(strings, screening.allowed)
        if allowed and self._multi_label:
            logits[[*allowed]] = np.nan_to_num(logits[[*allowed]], nan=_HARMLESS_LOGIT)
        return logits, blocked, allowed

    def _evidence(self, texts: Texts) -> Scores:
        """Scores, in which a blocked term makes the label that it gives certain."""
        logits, blocked, _ = self._read(texts)
        scores = probabilities(logits, self.manifest.kind)
        if self._multi_label:
            scores[[*blocked], 0] = 1
        return scores


def probabilities(logits: Scores, kind: bundle.Kind) -> Scores:
    if kind == "multi_label":
        return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 80))))
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _unpickle(
    digest: str, files: dict[str, bytes], folder: Path, version: str, policy: Policy | None
) -> Classifier:
    if (loaded := _last_unpickled.get(digest)) is None:
        with TemporaryDirectory() as temporary:
            for name, content in files.items():
                Path(temporary, name).write_bytes(content)
            loaded = Classifier(Path(temporary))
    classifier = copy(loaded) if loaded.policy == policy else loaded.with_policy(policy)
    classifier.folder, classifier.version, classifier._source = folder, version, files
    _last_unpickled.clear()
    _last_unpickled[digest] = classifier
    return classifier


def _by_row(texts: list[str], by_text: dict[str, str]) -> dict[int, str]:
    return {row: by_text[text] for row, text in enumerate(texts) if text in by_text}


def _as_strings(texts: Texts) -> list[str]:
    # Iterating over any of these would score characters, or the names of columns.
    if isinstance(texts, str):
        raise TonegateError("Pass a list of texts, such as [text], not one string.")
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):
        raise TonegateError('Pass one column of texts, such as table["text"], not the whole table.')
    return [text if isinstance(text, str) else _as_text(text) for text in texts]


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        raise TonegateError("Pass texts as str, not as bytes.")
    if isinstance(value, Iterable):
        raise TonegateError(f"Pass a flat list of texts. One item is a {type(value).__name__}.")
    # pandas and NumPy mark a missing cell in several ways, which all print as one of these.
    return "" if (text := str(value)) in ("None", "nan", "<NA>", "NaT") else text
