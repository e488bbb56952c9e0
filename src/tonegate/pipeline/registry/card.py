"""A bundle's model card, in Markdown."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tonegate.evaluation import tables
from tonegate.evaluation.details import read_details
from tonegate.runtime.bundle import Manifest, read_manifest
from tonegate.runtime.errors import TonegateError

CARD = "MODEL_CARD.md"

_MARKUP = re.compile(r"[\\`*\[\]<>|]|(?<!\w)_|_(?!\w)")
_THIN_POSITIVES = 50


def render_card(bundle: Path, report: Path) -> str:
    """`report` is the folder that the evaluate stage wrote for this bundle."""
    manifest, details = read_manifest(bundle), read_details(report)
    if details["digest"] != manifest.digest:
        raise TonegateError(f"{report} describes another model than {bundle}. Run: dvc repro")
    sources = [
        [
            name,
            source["role"],
            f"{source['read'] - sum(source['dropped'].values()):,}",
            source["labelled_by"] or "not stated",
            source["terms"] or "not stated",
        ]
        for name, source in manifest.lineage["sources"].items()
    ]
    environment = Environment(
        loader=PackageLoader("tonegate.pipeline.registry"),
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=_as_plain_text,
    )
    return environment.get_template("card.md").render(
        manifest=manifest,
        lineage=manifest.lineage,
        details=details,
        tables=tables,
        sections={
            "Data": tables.TextTable(["Source", "Role", "Rows", "Labelled by", "Terms"], sources),
            "Scores": tables.overall(details["headline"]),
            "Scores by label": tables.by_label(details["headline"]),
            "Scores by source": tables.by_source(details),
            "Languages": _languages(manifest),
            "Two classes": tables.two_class(details),
            "Decisions, on validation rows": tables.thresholds(manifest),
            "Behaviour checks": tables.behaviour(details),
            "False-positive rate by identity term": tables.identity_terms(details),
        },
        thin=[
            label
            for label, own in details["headline"]["labels"].items()
            if own["hits"] + own["misses"] < _THIN_POSITIVES
        ],
        thin_positives=_THIN_POSITIVES,
    )


def _languages(manifest: Manifest) -> tables.TextTable:
    rows = [
        [
            name,
            "yes" if name in manifest.languages else "no",
            ", ".join(f"{area:.3f} on {source}" for source, area in areas.items()),
        ]
        for name, areas in manifest.lineage.get("language_scores", {}).items()
    ]
    return tables.TextTable(["Language", "Earned", "ROC-AUC"], rows)


def _as_plain_text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
