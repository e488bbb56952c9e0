"""What a user may choose about a timeline, on the command line or with an upload."""

from typing import Literal

from pydantic import BaseModel, PositiveInt

Language = Literal["en", "zh"]
TimeUnit = Literal["s", "ds", "ms", "m:ss", "h:mm:ss"]


class Options(BaseModel, frozen=True, use_attribute_docstrings=True):
    """Whatever is left out is worked out from the files, or from the reader's locale."""

    lang: Language | None = None
    """The page's language. By default, the browser's."""
    top: PositiveInt | None = None
    """How many highlights of each kind to list."""
    text_column: str | None = None
    """A table's text column."""
    time_column: str | None = None
    """A table's column of times in the video."""
    time_unit: TimeUnit | None = None
    """That column's unit. `ds` is tenths, and `m:ss` reads Excel's 1:56:00 as 1:56."""
    sender_column: str | None = None
    """A table's sender column, or `none`."""
    video_column: str | None = None
    """A table's video or episode column, or `none`."""
