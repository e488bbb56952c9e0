"""Runs DVC's own command, passes on what the stage prints, and names the cause of a failure."""

import re
import subprocess
from collections.abc import Callable

from tonegate.common.terminal import printable
from tonegate.pipeline.operations.tether import tethered
from tonegate.runtime.errors import TonegateError

Log = Callable[[str], None]

# Progress bars become lines of a log.
_ENVIRONMENT = {"TQDM_MININTERVAL": "30", "PYTHONIOENCODING": "utf-8"}
# DVC's advice to someone at a terminal, which would bury the stage's own lines.
_ADVICE = re.compile(
    r"$|Running stage |> python |\w+ lock file |To track |To enable |\t(git|dvc) |Use `dvc push`"
)
_PYTHON_ERROR = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)


class Busy(TonegateError):
    """Another DVC command holds what the stage needs."""


def run_dvc(*arguments: str, log: Log | None = None) -> str:
    """Returns all that it printed. Each line also goes to `log` as it arrives."""
    lines = []
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with tethered(["-m", "dvc", *arguments], _ENVIRONMENT, grace_seconds=1, **streams) as dvc:
        for line in dvc.stdout or ():
            lines.append(line)
            if log and not _ADVICE.match(line):
                log(printable(line.rstrip()))
        if dvc.wait():
            raise _failure("".join(lines))
    return "".join(lines)


def _failure(output: str) -> TonegateError:
    of_stage, found, of_dvc = output.rpartition("ERROR: ")
    message = printable(" ".join(of_dvc.split())[-1000:])
    if re.search("is busy|Unable to acquire lock", message):
        return Busy(message)
    if re.search(r"exited with (-9|137)\b", message) or (not found and "Running stage" in output):
        return TonegateError("The stage's process was killed, or ran out of memory.")
    if "exited with" in message and (errors := _PYTHON_ERROR.findall(of_stage)):
        return TonegateError(printable(errors[-1].removeprefix("Error: ")))
    return TonegateError(message)
