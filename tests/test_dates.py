"""The day of a post, from its time as exporters and people write it."""

from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diplolens.report.dates import days


def day(time):
    return date(1970, 1, 1) + timedelta(days([time], None)[time])


@pytest.mark.parametrize(
    "time",
    [
        "44259",
        "44259.75",
        "4 de marzo de 2021",
        "jueves, 4 de marzo de 2021, 10:30 p. m.",
        "4 марта 2021 г.",
        "2021年3月4日 10:00",
        "04-Mar-2021 10:30PM",
        "2021-03-05 00:30:00 CET",
        "2021-03-03 22:30:00 EST",
        "Mar 5, 2021 12:30 AM CET",
        "20210304103000",
        "1614852000000000",
    ],
)
def test_serial_written_and_zoned_dates_give_their_day_in_utc(time):
    assert day(time) == date(2021, 3, 4)


@given(
    st.datetimes(datetime(2006, 1, 1), datetime(2030, 1, 1)),
    st.sampled_from([*range(-11, 14), -3.5, 3.5, 4.5, 5.5, 5.75, 9.5]),
    st.sampled_from(["%a %b %d %H:%M:%S %z %Y", "%d %B %Y %I:%M %p %z", "%Y/%m/%d %H:%M %z"]),
)
def test_any_moment_keeps_its_day_in_any_zone(local, hours, form):
    moment = local.replace(tzinfo=timezone(timedelta(hours=hours)))
    assert day(moment.strftime(form)) == moment.astimezone(UTC).date()


def test_a_time_that_is_no_date_is_reported(caplog):
    assert days(["yesterday", None], None) == {"yesterday": None, None: None}
    assert "'yesterday' are not dates" in caplog.text
