"""Results for texts given on the command line. Imports no pandas, so that it starts quickly."""

import json
import math
from dataclasses import asdict
from typing import Any

from tonegate.common.language import earned_languages, unsupported_languages
from tonegate.common.terminal import printable
from tonegate.runtime.classifier import Classifier


def print_results(classifier: Classifier, texts: list[str], explain: bool, as_json: bool) -> None:
    """For each text, the columns that a scored table has. A blank text's scores are None."""
    columns = classifier.judge(texts).columns()
    for at, language in enumerate(unsupported_languages(classifier, texts)):
        record: dict[str, Any] = {"text": texts[at]}
        record |= {name: _plain(values[at]) for name, values in columns.items()}
        if language:
            record["unsupported_language"] = language
        if explain:
            record["spans"] = [asdict(span) for span in classifier.explain(texts[at])]
        # This JSON is ASCII only, which is valid in every console's encoding.
        print(json.dumps(record) if as_json else _as_lines(record, classifier))


def _as_lines(record: dict[str, Any], classifier: Classifier) -> str:
    labels = classifier.labels
    lines = [f'"{record["text"]}"']
    if record[f"score_{labels[0]}"] is None:
        lines.append("  not scored: the text is blank")
    else:
        decision = ", by ".join(filter(None, [record.get("action"), record.get("rule")]))
        action = f" ({decision})" if decision else ""
        lines.append(f"  predicted: {record['predicted'] or 'none'}{action}")
        lines.append("  " + "  ".join(f"{name} {record[f'score_{name}']:.3f}" for name in labels))
    if language := record.get("unsupported_language"):
        lines.append(f"  This text is in {language_note(classifier, language)}")
    lines += [
        '  "{text}" at {start}-{end} adds {weight:.3f} to {label}'.format(**span)
        for span in record.get("spans", [])
    ]
    return "\n".join(map(printable, lines))


def language_note(classifier: Classifier, languages: str) -> str:
    earned = ", ".join(earned_languages(classifier.manifest))
    return (
        f"another language ({languages}), where scores are unreliable. The model knows: {earned}."
    )


def _plain(value: Any) -> str | float | None:
    if isinstance(value, str):
        return value
    return None if math.isnan(value) else round(float(value), 6)
