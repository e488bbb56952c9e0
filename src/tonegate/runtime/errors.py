"""The error that users see as one line, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class TonegateError(Exception):
    """A fault that the user can fix. The message names the cause and the remedy."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a missing optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TonegateError(
            f"This needs '{error.name}'. From Tonegate's source folder, run: "
            f'pip install ".[{extra}]"'
        ) from error
