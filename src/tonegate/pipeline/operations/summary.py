"""What a run did, for Prefect's UI: the stages, the data, the scores and the decision."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tonegate.common.terminal import printable
from tonegate.loading.store import find_store, store_errors
from tonegate.pipeline.operations.pipeline import task_of
from tonegate.pipeline.operations.servers import LOOPBACK, external_mlflow
from tonegate.pipeline.registry.status import champion_line
from tonegate.pipeline.registry.summary import Outcome, outcome_lines, outcome_path
from tonegate.pipeline.settings.task import Params
from tonegate.runtime.errors import TonegateError

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_CELL_CHARACTERS = 200
_SHOWN_FAULTS = 50


class RunSummary:
    def __init__(self, params: Params) -> None:
        self.crawl: str | None = None
        self.failures: dict[str, str] = {}
        self._ran: dict[str, list[str]] = defaultdict(list)
        self._outcomes: dict[str, Outcome] = {}
        self._registry = params.mlflow
        self._mlflow = external_mlflow(params) or f"http://{LOOPBACK}:{params.mlflow.port}"

    def add_stage(self, stage: str, ran: bool) -> None:
        step, task = stage.partition("@")[0], task_of(stage)
        if step == "register":
            self._outcomes[task] = json.loads(outcome_path(task).read_bytes())
        elif ran and task:
            self._ran[task].append(step)

    def headline(self) -> str:
        """One line of plain text. Failures come first."""
        decisions = [next(outcome_lines(outcome)) for outcome in self._outcomes.values()]
        return printable(" ".join([*self._failure_lines(), *decisions]))

    def markdown(self) -> str:
        blocks = []
        if self.failures:
            blocks += ["## Failed", _bullets(self._failure_lines())]
            blocks += [block for own in self.failures.items() for block in _fault_blocks(*own)]
        if self.crawl:
            blocks += ["## Crawl", _text(self.crawl)]
        for task in dict.fromkeys([*self._outcomes, *self._ran]):
            blocks.append(f"## {_text(task)}")
            if task in self._outcomes:
                blocks += self._describe(self._outcomes[task])
            blocks.append(
                f"Stages whose inputs had changed: {_text(', '.join(self._ran[task])) or 'none'}."
            )
        return "\n\n".join(blocks)

    def _failure_lines(self) -> Iterator[str]:
        for stage, cause in self.failures.items():
            yield f"{stage} failed: {cause}"
        for task in filter(None, dict.fromkeys(map(task_of, self.failures))):
            # The registry may be the very thing that failed.
            with suppress(TonegateError), store_errors(store := find_store(self._registry)):
                yield champion_line(store, task)

    def _describe(self, outcome: Outcome) -> Iterator[str]:
        decision, *details = outcome_lines(outcome)
        yield f"**{_text(decision)}**"
        if outcome["registered"]:
            yield _bullets(details)
            yield _score_table(outcome)
            if rows := outcome["differences"]:
                yield "Reference rows that the two models decide differently, the clearest first:"
                columns = ["text", "labelled", "champion", "candidate"]
                yield _table(columns, ([row[name] for name in columns] for row in rows))
        if outcome["version"] is None:
            return
        run = f"experiments/{outcome['experiment_id']}/runs/{outcome['run_id']}"
        yield f"[The run in MLflow]({self._mlflow}/#/{run}?workflowType=machine_learning)"


def _fault_blocks(stage: str, cause: str) -> Iterator[str]:
    from tonegate.pipeline.prepare.faults import faults_path
    from tonegate.tables.reading import read_table

    if (path := faults_path(task_of(stage))).as_posix() in cause:
        faults = read_table(path, "problem")
        yield _text(f"{min(len(faults), _SHOWN_FAULTS)} of {len(faults):,} in {path.as_posix()}:")
        yield _table(list(faults.columns), faults.head(_SHOWN_FAULTS).to_numpy().tolist())


def _score_table(outcome: Outcome) -> str:
    if not (comparison := outcome["comparison"]):
        metrics = outcome["metrics"].items()
        return _table(["Measure", "Candidate"], ([name, f"{v:.4g}"] for name, v in metrics))
    groups = {
        f"Mean, {name} ({own['rows']:,} rows)": own["mean_roc_auc"]
        for name, own in comparison["groups"].items()
    }
    compared = [
        ("Mean", comparison["mean_roc_auc"]),
        *comparison["labels"].items(),
        *groups.items(),
    ]
    cells = ("{candidate:.4f}", "{champion:.4f}", "{low:+.4f} to {high:+.4f}")
    return _table(
        ["ROC-AUC", "Candidate", "Champion", "Difference"],
        ([name, *(cell.format(**own) for cell in cells)] for name, own in compared),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    def cut(cell: str) -> str:
        return _text(cell if len(cell) <= _CELL_CHARACTERS else cell[:_CELL_CHARACTERS] + "…")

    titles = [name[0].upper() + name[1:] for name in header]
    return "\n".join(
        [line(titles), line(["---"] * len(header)), *(line(map(cut, r)) for r in rows)]
    )


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)


def _text(plain: str) -> str:
    """Markdown that shows `plain` as it is."""
    return _PUNCTUATION.sub(r"\\\g<0>", printable(plain))
