"""From the times that the input gave, in whatever form, to days."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime

from dateutil import parser

from diplolens.errors import DiplolensError

_EPOCH = date(1970, 1, 1)
_UNIX = re.compile(r"(\d{9,10})(\d{3})?(\.\d*)?")
_NUMERIC = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_YEARS = range(1900, 2200)


def days(times: Iterable[str | None], day_first: bool | None) -> dict[str | None, int | None]:
    """Each time's day in UTC, counted from 1970. None where it does not name a whole date."""
    distinct = set(times)
    if day_first is None:
        day_first = _day_comes_first(distinct)
    return {time: _day(time, day_first) if time else None for time in distinct}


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


def _day(time: str, day_first: bool) -> int | None:
    try:
        moment = _moment(time, day_first and bool(_NUMERIC.match(time)))
        day = (moment.astimezone(UTC) if moment.tzinfo else moment).date()
    except (ValueError, OverflowError):
        return None
    return (day - _EPOCH).days if day.year in _YEARS else None


def _moment(time: str, day_first: bool) -> datetime:
    if seconds := _UNIX.fullmatch(time):
        return datetime.fromtimestamp(int(seconds[1]), UTC)
    try:
        return datetime.fromisoformat(time)
    except ValueError:
        # A time without a year would get today's, so it is given one that is then refused.
        return parser.parse(time, default=datetime(1000, 1, 1), dayfirst=day_first)
