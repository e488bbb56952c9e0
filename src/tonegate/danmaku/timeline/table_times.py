"""Reads a column of times in a video, and refuses one whose unit is in doubt."""

import re
import unicodedata

import pandas as pd

from tonegate.danmaku.formats.comments import MAX_VIDEO_S, seconds
from tonegate.danmaku.timeline.options import TimeUnit
from tonegate.danmaku.timeline.phrases import Phrases, clock
from tonegate.runtime.errors import TonegateError

_PER_SECOND = {"ds": 10, "ms": 1000}
_UNITS: dict[TimeUnit, re.Pattern[str]] = {
    "ms": re.compile(r"(?:in )?\b(?:ms|msecs?|millis|milliseconds?)$|(?:单位 ?)?毫秒数?$"),
    "s": re.compile(r"(?:in )?\b(?:s|secs?|seconds?)$|(?:单位 ?)?(?<![分厘微纳])秒数?$"),
}
# The platforms' own names for the field. Scrapers may keep the name and change the unit.
_USUAL_UNITS: dict[str, TimeUnit] = {"progress": "ms", "timeoffset": "ms"}
_NO_TIME = ("na", "n/a", "#n/a", "nan", "null", "-")
# From 24 hours on, Excel's times come as "1 day, 1:30:00".
_CLOCK = re.compile(
    r"(?:(?P<days>[0-9]{1,3}) days?,? )?(?:(?P<hours>[0-9]{1,4}):)?"
    r"(?P<minutes>[0-9]{1,4}):(?P<seconds>[0-5]?[0-9](?:[.,][0-9]+)?)"
)
_DATE = r"\s*(?:\d{1,4}[-/年]\d{1,2}[-/月]\d|1\d{9}(?:\d{3})?(?:\.\d+)?\s*$|$)"

# Whole numbers that would make a video longer than this may well be in a smaller unit.
_LONGEST_USUAL_S = 3 * 3600
_LATEST_USUAL_START_S = 3600


def name_and_unit(column: str) -> tuple[str, TimeUnit | None]:
    """("出现时间", "ms") for 出现时间(毫秒), and ("videotime", "s") for videoTimeSec."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\0-~])(?=[A-Za-z])", " ", column)
    words = " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", spaced).lower()))
    for unit, pattern in _UNITS.items():
        if pattern.search(words):
            return pattern.sub("", words).replace(" ", ""), unit
    return words.replace(" ", ""), None


def holds_dates(column: "pd.Series[str]") -> bool:
    """Whether nearly every cell is a date, a Unix time or blank."""
    return bool(column.str.match(_DATE).mean() > 0.9)


def read_times(
    column: "pd.Series[str]", chosen: TimeUnit | None, may_be_clock: bool, say: Phrases
) -> tuple[list[float | None], TimeUnit]:
    """Seconds, or None for a blank cell; and the unit that they were read in."""

    def refusal(key: str, **values: object) -> TonegateError:
        return TonegateError(say(key, column=column.name, **values))

    name, stated = name_and_unit(str(column.name))
    unit = chosen or stated or _USUAL_UNITS.get(name, "s")
    cells = [unicodedata.normalize("NFKC", cell).strip() for cell in column.tolist()]
    cells = _with_points(["" if cell.lower() in _NO_TIME else cell for cell in cells], unit, say)
    if cells and not any(cells):
        raise refusal("empty time column")
    clocks = [found for found in map(_CLOCK.fullmatch, cells) if found]
    if not chosen and (typed := _typed_in_excel(clocks)):
        raise refusal("doubtful clock", cell=typed)
    if not (chosen or stated or clocks):
        numbers = pd.to_numeric(pd.Series(cells), errors="coerce").dropna()
        if _unit_is_in_doubt(numbers, unit):
            length = clock(numbers.max() / _PER_SECOND.get(unit, 1))
            raise refusal("doubtful unit", cell=f"{numbers.max():.10g}", length=length)
        if 0 < numbers.max() < 1 and len(longest := max(cells, key=len)) > len("0.12345"):
            raise refusal("doubtful days", cell=longest[:40])
    times = [_position(cell, unit) for cell in cells]
    for row, cell, time_s in zip(column.index, cells, times, strict=True):
        if cell and time_s is None:
            raise refusal("not a time", row=row, cell=cell[:40], hours=MAX_VIDEO_S // 3600)
    first_s = min((time_s for time_s in times if time_s is not None), default=0)
    if may_be_clock and clocks and first_s > _LATEST_USUAL_START_S:
        raise refusal("time of day", cell=clock(first_s))
    only_clocks = unit != "m:ss" and len(clocks) == sum(map(bool, cells))
    return times, "h:mm:ss" if only_clocks else unit


def _with_points(cells: list[str], unit: TimeUnit, say: Phrases) -> list[str]:
    """Without thousands separators, and with a point for a decimal comma."""
    cells = [re.sub(r"(?<=\d) (?=\d{3}\b)", "", cell) for cell in cells]
    # 61.500 milliseconds are 61,500.
    if unit == "ms" and all(re.fullmatch(r"(\d{1,3}(\.\d{3})*)?", cell) for cell in cells):
        return [cell.replace(".", "") for cell in cells]
    with_comma = [cell for cell in cells if "," in cell and "day" not in cell]
    if not with_comma:
        return cells
    if all(re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", cell) for cell in with_comma):
        if unit not in _PER_SECOND and not any("." in cell for cell in cells):
            raise TonegateError(say("doubtful comma", cell=with_comma[0]))
        return [cell.replace(",", "") for cell in cells]
    # Beside decimal commas, a point before three digits separates thousands.
    return [re.sub(r"(?<=\d)\.(?=\d{3}(?:,|$))", "", cell).replace(",", ".") for cell in cells]


def _typed_in_excel(clocks: list[re.Match[str]]) -> str | None:
    """Excel takes a typed 1:56 for an hour and 56 minutes. Real times seldom end in :00."""
    long = [found for found in clocks if found["hours"] and found[0].strip("0:")]
    whole_minutes = [found[0] for found in long if found["seconds"] == "00"]
    return whole_minutes[0] if len(whole_minutes) > len(long) / 2 else None


def _unit_is_in_doubt(numbers: "pd.Series[float]", unit: TimeUnit) -> bool:
    if numbers.empty or numbers.max() > MAX_VIDEO_S * 1000:
        return False  # No unit would make these times.
    are_whole = bool((numbers % 1 == 0).all())
    if unit == "s":
        return are_whole and numbers.max() > _LONGEST_USUAL_S
    # Seconds under a name for milliseconds would crowd every comment into the first moments.
    return not are_whole or 0 < numbers.max() / 1000 < min(10, len(numbers) / 2)


def _position(cell: str, unit: TimeUnit) -> float | None:
    if not (found := _CLOCK.fullmatch(cell)):
        return seconds(cell, _PER_SECOND.get(unit, 1))
    hours = int(found["days"] or 0) * 24 + int(found["hours"] or 0)
    total = hours * 3600 + int(found["minutes"]) * 60 + float(found["seconds"].replace(",", "."))
    shifted = unit == "m:ss" and found["hours"] and found["seconds"] == "00"
    return seconds(total, 60 if shifted else 1)
