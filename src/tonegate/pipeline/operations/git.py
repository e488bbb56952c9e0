"""Runs git, which only experiments and studies cannot do without."""

import subprocess
from contextlib import suppress
from pathlib import Path

from tonegate.runtime.errors import TonegateError

_OPTIONS = ("user.name=Tonegate", "user.email=tonegate@localhost", "commit.gpgsign=false")


def git(*arguments: str, folder: Path = Path()) -> str:
    command = ["git", *(part for option in _OPTIONS for part in ("-c", option)), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise TonegateError(f"`git {arguments[0]}` failed in {folder}: {done.stderr.strip()}")
    return done.stdout.strip()


def ask_git(*arguments: str, folder: Path = Path()) -> str:
    """The answer is empty if the command fails, as it does without git or a repository."""
    with suppress(TonegateError, OSError):
        return git(*arguments, folder=folder)
    return ""
