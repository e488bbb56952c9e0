"""What a user may choose about a timeline, on the command line or with an upload."""

from typing import Literal

from pydantic import BaseModel, Field

Language = Literal["en", "zh"]
TimeUnit = Literal["s", "ds", "ms", "m:ss", "h:mm:ss"]


class Options(BaseModel, frozen=True):
    """Whatever is left out is worked out from the files, or from the reader's locale."""

    lang: Language | None = Field(None, description="The page's language. Default: the browser's.")
    top: int | None = Field(None, ge=1, description="How many highlights of each kind to list.")
    text_column: str | None = Field(None, description="A table's text column.")
    time_column: str | None = Field(None, description="A table's column of times in the video.")
    time_unit: TimeUnit | None = Field(None, description="That column's unit; ds is tenths.")
    sender_column: str | None = Field(None, description="A table's sender column, or 'none'.")
    video_column: str | None = Field(None, description="A table's video column, or 'none'.")
