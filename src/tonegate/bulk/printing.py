"""Results for texts given on the command line. Imports no pandas, so that it starts quickly."""

import json
import math
from dataclasses import asdict
from typing import Any

from tonegate.common.terminal import printable
from tonegate.runtime.classifier import Classifier


def results(classifier: Classifier, texts: list[str], explain: bool) -> list[dict[str, Any]]:
    """For each text, the columns that a scored table has. A blank text's scores are None."""
    records: list[dict[str, Any]] = [{"text": text} for text in texts]
    for name, values in classifier.columns(classifier.scores(texts)).items():
        for record, value in zip(records, values, strict=True):
            record[name] = value if isinstance(value, str) else _score(float(value))
    if explain:
        for record in records:
            record["spans"] = [asdict(span) for span in classifier.explain(record["text"])]
    return records


def as_json(record: dict[str, Any]) -> str:
    # ASCII only, which is valid in every console's encoding.
    return json.dumps(record)


def as_lines(record: dict[str, Any], labels: list[str]) -> str:
    lines = [f'"{record["text"]}"']
    if record[f"score_{labels[0]}"] is None:
        lines.append("  not scored: the text is blank")
    else:
        action = f" ({record['action']})" if "action" in record else ""
        lines.append(f"  predicted: {record['predicted'] or 'none'}{action}")
        lines.append("  " + "  ".join(f"{name} {record[f'score_{name}']:.3f}" for name in labels))
    lines += [
        '  "{text}" at {start}-{end} adds {weight:.3f} to {label}'.format(**span)
        for span in record.get("spans", [])
    ]
    return "\n".join(map(printable, lines))


def _score(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 6)
