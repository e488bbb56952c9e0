"""From the runs' records to a study's result: its tables and verdicts, with intervals."""

import json
import zlib
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from tonegate.evaluation.bootstrap import Estimate, interval, resample
from tonegate.evaluation.metrics import Array
from tonegate.pipeline.studies.plan import Claim, Run, Study, Table
from tonegate.pipeline.studies.records import METRICS, TIMING, measure_of
from tonegate.pipeline.studies.results import Judged, Result, Row, Tabulated

RESAMPLES = 1000
# A lead over a score of nothing is very large, and must still count as a draw.
_SMALLEST_BASE = 0.1
# A claimed score holds only if scores this many points lower are ruled out.
_NEAR = 2.0

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "cannot tell at this size"


class Analysis:
    def __init__(self, study: Study, records: list[tuple[Run, Path]]) -> None:
        self._study = study
        self._seeds: dict[tuple[str, str], list[tuple[Run, Path]]] = defaultdict(list)
        for run, record in records:
            self._seeds[run.arm, run.source].append((run, record))
        self._keys = cache(self._all_keys)
        self._by_measure = cache(self._resample)

    def result(self, sample: bool) -> Result:
        rows = {
            source or self._study.task: json.loads((runs[0][1] / METRICS).read_bytes())
            for (_, source), runs in self._seeds.items()
        }
        return Result(
            sample=sample,
            training_rows={name: metrics["training_rows"] for name, metrics in rows.items()},
            tables=list(map(self._tabulate, self._study.tables)),
            claims=list(map(self._judge, self._study.claims)),
        )

    def _tabulate(self, table: Table) -> Tabulated:
        rows = []
        for arm in [arm for arm in table.arms or self._study.arms if arm != table.against]:
            for source in self._study.one_model_for if table.across else [""]:
                cells = [
                    self._estimate(f, arm, table.against, source) for f in table.columns.values()
                ]
                name = f"{arm}, trained on {source}" if source else arm
                rows.append(Row(name=name, seeds=self._seed_count(arm), cells=cells))
        return Tabulated(
            title=table.title,
            columns=dict(table.columns),
            against=table.against,
            plot=table.plot,
            rows=rows,
        )

    def _judge(self, claim: Claim) -> Judged:
        ours = self._estimate(claim.figure, claim.arm, claim.over, relative=claim.relative)
        is_cost = claim.figure.startswith(f"{TIMING}/")
        return Judged(
            says=claim.says,
            figure=claim.figure,
            is_lead=claim.over is not None,
            paper=claim.paper,
            ours=ours,
            seeds=min(map(self._seed_count, filter(None, [claim.arm, claim.over]))),
            verdict=verdict(ours, claim.paper, claim.over is not None, is_cost),
        )

    def _seed_count(self, arm: str) -> int:
        return next(len(runs) for (own, _), runs in self._seeds.items() if own == arm)

    def _estimate(
        self, figure: str, arm: str, over: str | None, source: str = "", relative: bool = False
    ) -> Estimate | None:
        draws = self._draws(figure, arm, source)
        if over is not None:
            others = self._draws(figure, over, source)
            draws = draws - others
            if relative:
                draws = 100 * draws / others.clip(min=_SMALLEST_BASE)
        return interval(draws) if np.isfinite(draws[0]) else None

    def _draws(self, figure: str, arm: str, source: str) -> Array:
        """The mean over seeds. Each draw resamples the rows, alike for all arms, and the seeds."""
        rows, measure = figure.split("/", 1)
        sources = self._study.one_model_for or [""]
        # Validation rows and times belong to no one source, and get the mean over the models.
        home = source or rows.removesuffix("-unseen").removesuffix("-adapted")
        chosen = [home] if home in sources else sources
        means = []
        for own in chosen:
            unknown = np.full(1 + RESAMPLES, np.nan)
            runs = range(len(self._seeds[arm, own]))
            by_seed = [self._by_measure(arm, own, run, rows).get(measure, unknown) for run in runs]
            random = np.random.default_rng(zlib.crc32(f"{arm} {own}".encode()))
            picks = random.integers(len(runs), size=(len(runs), 1 + RESAMPLES))
            picks[:, 0] = runs
            means.append(np.take_along_axis(np.array(by_seed), picks, axis=0).mean(axis=0))
        return np.asarray(np.mean(means, axis=0))

    def _resample(self, arm: str, source: str, seed: int, rows: str) -> dict[str, Array]:
        run, record = self._seeds[arm, source][seed]
        if not (path := record / f"{rows}.parquet").is_file():
            return {}
        table, keys = pd.read_parquet(path), self._keys(rows)
        measure, places = measure_of(rows, table, run.task), keys.searchsorted(table["key"])
        return resample(lambda weights: measure(weights[places]), len(keys), RESAMPLES)

    def _all_keys(self, rows: str) -> Array:
        records = (record for runs in self._seeds.values() for _, record in runs)
        paths = filter(Path.is_file, (record / f"{rows}.parquet" for record in records))
        return np.unique(
            np.concatenate([pd.read_parquet(p, columns=["key"])["key"] for p in paths])
        )


def verdict(ours: Estimate | None, paper: float | None, is_lead: bool, is_cost: bool) -> str:
    if ours is None:
        return "not measured"
    claimed = paper or 0
    if is_cost:
        return HOLDS if ours["high"] <= claimed else FAILS if ours["low"] > claimed else UNDECIDED
    is_real = is_lead and ours["low"] > 0
    if ours["high"] < claimed:
        return f"{FAILS}: the lead is real, but smaller" if is_real else FAILS
    if ours["low"] > (claimed / 2 if is_lead else claimed - _NEAR):
        return HOLDS
    return f"{UNDECIDED}, but the lead is real" if is_real else UNDECIDED
