"""From the times that the input gave, in whatever form, to moments and days in UTC."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from diplolens.errors import DiplolensError

_log = logging.getLogger(__name__)
_EPOCH, _EXCEL_EPOCH = date(1970, 1, 1), datetime(1899, 12, 30)
_UNIX = re.compile(r"(\d{9,10})(\d{3}){0,3}(\.\d*)?")
_EXCEL = re.compile(r"([1-6]\d{4})([.,]\d+)?")
_COMPACT = re.compile(r"^(\d{8})(\d{6})$")
_X_YEAR = re.compile(r"^\w{3} (\w{3} +\d+) (\d+:\S+(?: \S+)?) (\d{4})$")
"""X writes the year after the zone: Mon Mar 15 10:00:00 +0000 2021."""
_CLOCK = re.compile(
    r"(?<![\d:+-])(?P<hour>\d\d?):(?P<minute>\d\d)(:(?P<second>\d\d)([.,]\d+)?)?"
    r"(\s?(?P<half>[ap])\.?\s?m\b\.?)?",
    re.IGNORECASE,
)
_LANGUAGES = ["en", "es", "fr", "pt", "de", "it", "ru", "uk", "zh", "ar"]
_LONGEST = 100
_NUMERIC = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_YEARS = range(1900, 2200)


def days(times: Iterable[str | None], day_first: bool | None) -> dict[str | None, int | None]:
    """Each time's day in UTC, counted from 1970. None where it does not name a whole date."""
    return {time: day_number(moment) for time, moment in moments(times, day_first).items()}


def day_number(moment: datetime | None) -> int | None:
    return (moment.date() - _EPOCH).days if moment else None


def moments(
    times: Iterable[str | None], day_first: bool | None
) -> dict[str | None, datetime | None]:
    """Each time in UTC, with no zone. A date alone gives its midnight, and no date gives None."""
    distinct = set(times)
    if day_first is None:
        day_first = _day_comes_first(distinct)
    found = {time: _in_utc(time, day_first) if time else None for time in distinct}
    if unread := [time for time, moment in found.items() if time and not moment]:
        _log.warning(
            "Times such as %r are not dates, so their posts are undated. "
            "If another column has the date, label again with --time-column.",
            min(unread)[:40],
        )
    return found


def _day_comes_first(times: set[str | None]) -> bool:
    found = {time: m for time in times if time and (m := _NUMERIC.match(time))}
    first, second = (any(int(m[part]) > 12 for m in found.values()) for part in (1, 2))
    unclear = [time for time, m in found.items() if int(m[1]) != int(m[2])]
    if first == second and unclear:
        raise DiplolensError(
            f"Dates such as {min(unclear)[:40]} could have the day or the month first. "
            "Give --day-first or --month-first."
        )
    return first


def _in_utc(time: str, day_first: bool) -> datetime | None:
    try:
        if not (moment := _moment(time.strip(), day_first)):
            return None
        moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except ValueError, OverflowError:
        return None
    return moment if moment.year in _YEARS else None


def _moment(time: str, day_first: bool) -> datetime | None:
    if seconds := _UNIX.fullmatch(time):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    if serial := _EXCEL.fullmatch(time):
        return _EXCEL_EPOCH + timedelta(seconds=round(86400 * float(serial[0].replace(",", "."))))
    with suppress(ValueError):
        return datetime.fromisoformat(_COMPACT.sub(r"\1T\2", time))
    if len(time) > _LONGEST or time.isdecimal():
        return None
    # Parsing a written date takes a millisecond, so each is parsed once, at one o'clock.
    time, since_one = _X_YEAR.sub(r"\1 \3 \2", time), timedelta()
    if clock := _CLOCK.search(time):
        half = (clock["half"] or "").lower()
        hour = int(clock["hour"]) % 12 + 12 * (half == "p") if half else int(clock["hour"])
        seconds_past = 60 * int(clock["minute"]) + int(clock["second"] or 0)
        since_one = timedelta(hours=hour - 1, seconds=seconds_past)
        time = f"{time[: clock.start()]}01:00{time[clock.end() :]}"
    moment = _written(time, day_first and bool(_NUMERIC.match(time)))
    return moment and moment + since_one


@lru_cache(maxsize=20_000)
def _written(time: str, day_first: bool) -> datetime | None:
    import dateparser

    return dateparser.parse(
        time,
        languages=_LANGUAGES,
        settings={
            "PARSERS": ["absolute-time"],
            "REQUIRE_PARTS": ["month", "year"],
            "PREFER_DAY_OF_MONTH": "first",
            "DATE_ORDER": "DMY" if day_first else "MDY",
        },
    )
