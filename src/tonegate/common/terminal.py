"""What reaches a terminal: errors as one line, and users' text as text."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tonegate.runtime.errors import TonegateError

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line, with escape codes and other control characters spelt out."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Wraps a whole program: a fault that the user can fix ends it with no traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a character must not end the run.
            stream.reconfigure(errors="backslashreplace")
    try:
        yield
    except (TonegateError, OSError) as error:
        sys.exit(f"Error: {printable(str(error))}")
