"""The one SQLite table of decisions, and of captured comments that wait for one."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import BaseModel, Field

from tonegate.common.settings import PARAMS
from tonegate.loading.store import workspace_root
from tonegate.runtime.errors import TonegateError

Reason = Literal["sent", "uncertain", "random"]

LOCATION_VARIABLE = "TONEGATE_FEEDBACK"
IN_WORKSPACE = Path("data/feedback.sqlite")

_DAY_SECONDS = 86_400
_TABLE = """
CREATE TABLE IF NOT EXISTS feedback (
    model TEXT NOT NULL,
    id TEXT NOT NULL,
    task TEXT NOT NULL,
    text TEXT NOT NULL,
    reason TEXT NOT NULL,
    labels TEXT,      -- JSON. Null until a decision, and after it is withdrawn.
    decided_at TEXT,  -- Stays after a withdrawal, so that copies elsewhere learn of it.
    expires_at REAL,  -- When a captured comment goes, if it has no decision then.
    shown INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (model, id)
);
CREATE INDEX IF NOT EXISTS waiting ON feedback (model, reason, shown) WHERE labels IS NULL;
"""
_WAITING = "labels IS NULL AND expires_at IS NOT NULL"


class FeedbackError(TonegateError):
    """The table cannot be opened or written."""


class Decision(BaseModel):
    model: str = Field(description="The name under which the model was served.")
    id: str
    task: str = Field(description="The task that trained the model.")
    text: str
    reason: Reason = Field(default="sent", description="Why it was captured, or else `sent`.")
    labels: dict[str, bool] | None = Field(description="Null once withdrawn.")
    decided_at: str = Field(pattern=r"^\d{4}-\d\d-\d\dT[\d:.]+Z$", default_factory=lambda: _now())


class Captured(BaseModel):
    id: str
    text: str
    reason: Reason


def default_location() -> Path:
    if named := os.environ.get(LOCATION_VARIABLE):
        return Path(named)
    if ((workspace := workspace_root()) / PARAMS).is_file():
        return workspace / IN_WORKSPACE
    return user_data_path("tonegate") / IN_WORKSPACE.name


def text_id(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


class FeedbackStore:
    """Each call is a transaction, safe beside other threads and processes."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or default_location()).absolute()

    def create(self) -> None:
        with self._open(create=True):
            pass

    def decide(self, decision: Decision, adding: bool = False) -> Decision:
        """Replaces any decision of that id or, with `adding`, adds labels to it."""
        with self._open(create=True) as table:
            same = "SELECT reason, labels FROM feedback WHERE model = ? AND id = ? AND text = ?"
            name, text = _storable(decision.id), _storable(decision.text)
            known = table.execute(same, (decision.model, name, text)).fetchone()
            earlier = json.loads(known["labels"] or "{}") if known and adding else {}
            stored = decision.model_copy(
                update={
                    "id": name,
                    "text": text,
                    "reason": known["reason"] if known else "sent",
                    "labels": earlier | (decision.labels or {}),
                    "decided_at": _now(),
                }
            )
            _write(table, [stored])
        return stored

    def merge(self, decisions: Iterable[Decision]) -> int:
        """Takes another table's decisions, the newer of any two. Returns how many were news."""
        with self._open(create=True) as table:
            dates = table.execute("SELECT model, id, coalesce(decided_at, '') FROM feedback")
            known = {(model, name): date for model, name, date in dates}
            newer = [
                one for one in decisions if one.decided_at > known.get((one.model, one.id), "")
            ]
            _write(table, newer)
        return len(newer)

    def withdraw(self, model: str, name: str) -> bool:
        """A captured comment waits again. Of any other, the text is erased."""
        with self._open() as table:
            changed = table.execute(
                "UPDATE feedback SET labels = NULL, decided_at = ?,"
                " text = CASE WHEN expires_at IS NULL THEN '' ELSE text END"
                " WHERE model = ? AND id = ? AND decided_at IS NOT NULL",
                (_now(), model, name),
            )
            return changed.rowcount > 0

    def decisions(self) -> list[Decision]:
        """Oldest first, withdrawn ones included."""
        with self._open() as table:
            rows = table.execute(
                "SELECT * FROM feedback WHERE decided_at IS NOT NULL ORDER BY decided_at"
            ).fetchall()
        return [
            Decision.model_validate(
                {**row, "labels": json.loads(row["labels"])}
                if row["labels"]
                else {**row, "text": ""}
            )
            for row in rows
        ]

    def capture(
        self, model: str, task: str, reason: Reason, texts: Iterable[str], most: int, days: float
    ) -> None:
        """Beyond `most` for this model and reason, the oldest go; last, those shown to someone."""
        expires = time.time() + days * _DAY_SECONDS
        rows = [(model, text_id(text), task, _storable(text), reason, expires) for text in texts]
        with self._open(create=True) as table:
            # A fair sample must take an uncertain comment as readily as any other.
            table.executemany(
                "INSERT INTO feedback (model, id, task, text, reason, expires_at)"
                " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET reason = 'random'"
                f" WHERE excluded.reason = 'random' AND {_WAITING}",
                rows,
            )
            table.execute(
                f"DELETE FROM feedback WHERE rowid IN (SELECT rowid FROM feedback WHERE {_WAITING}"
                " AND model = ? AND reason = ? ORDER BY shown DESC, rowid DESC LIMIT -1 OFFSET ?)",
                (model, reason, most),
            )

    def expire(self) -> None:
        with self._open() as table:
            table.execute(
                f"DELETE FROM feedback WHERE {_WAITING} AND expires_at < ?", [time.time()]
            )

    def to_review(self, model: str, limit: int) -> tuple[list[Captured], int]:
        """The next comments, random and uncertain ones by turns; and how many wait in all."""
        self.expire()
        with self._open() as table:
            rows = table.execute(
                "SELECT rowid, id, text, reason, count(*) OVER () AS waiting,"
                " row_number() OVER (PARTITION BY reason ORDER BY rowid) AS turn"
                f" FROM feedback WHERE {_WAITING} AND model = ? ORDER BY turn, reason LIMIT ?",
                (model, limit),
            ).fetchall()
            shown = [[row["rowid"]] for row in rows]
            table.executemany("UPDATE feedback SET shown = 1 WHERE rowid = ?", shown)
        return [Captured(**row) for row in rows], rows[0]["waiting"] if rows else 0

    def erase(self, is_unwanted: Callable[[str], bool]) -> int:
        """Blanks the rows whose text is unwanted, withdrawing their decisions."""
        with self._open() as table:
            table.create_function("is_unwanted", 1, is_unwanted)
            return table.execute(
                "UPDATE feedback SET text = '', labels = NULL, expires_at = NULL, decided_at = ?"
                " WHERE text != '' AND is_unwanted(text)",
                [_now()],
            ).rowcount

    @contextmanager
    def _open(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        """Until something is stored there is no file, and an empty table stands in."""
        try:
            if create and not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            place = self.path if self.path.exists() else ":memory:"
            with closing(sqlite3.connect(place, timeout=20)) as table, table:
                table.row_factory = sqlite3.Row
                # Or a deleted text would stay in the file's free pages.
                table.executescript(f"PRAGMA secure_delete = ON; {_TABLE} BEGIN IMMEDIATE;")
                yield table
        except (OSError, sqlite3.Error) as error:
            raise FeedbackError(
                f"Cannot use the feedback table in {self.path}: {error}."
            ) from error


def _write(table: sqlite3.Connection, decisions: list[Decision]) -> None:
    table.executemany(
        "INSERT INTO feedback (model, id, task, text, reason, labels, decided_at)"
        " VALUES (:model, :id, :task, :text, :reason, :labels, :decided_at)"
        " ON CONFLICT DO UPDATE SET task = :task, text = :text, reason = :reason, labels = :labels,"
        " decided_at = :decided_at, expires_at = CASE WHEN text = :text THEN expires_at END",
        [dict(one, labels=json.dumps(one.labels) if one.labels else None) for one in decisions],
    )


def _storable(text: str) -> str:
    # JSON can carry half an emoji, which UTF-8 cannot.
    return text.encode(errors="replace").decode()


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
