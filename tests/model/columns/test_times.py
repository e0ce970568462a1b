import random
import re
from datetime import date, datetime, time, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from evergrow.model.columns.cycles import cycles_of
from evergrow.model.columns.numbers import BadCellError
from evergrow.model.columns.stamps import read_many
from evergrow.model.columns.times import DATE, TIME, Times, guess_order, kind_of

DAY = pd.Timestamp("2024-03-04").timestamp()
AFTERNOON = DAY + 15 * 3600 + 30 * 60
DAYS = """2024-03-04|2024/3/4|2024.03.04|04.03.2024|4. 3. 2024|04.03.24|4 Mar 2024|04-MAR-24
|04MAR2024|March 4, 2024|Mar. 4th 2024|Monday, 4 March 2024|2024-Mar-04|2024年3月4日|2024-W10-1"""
MOMENTS = """2024-03-04T15:30:00Z|2024-03-04 16:30+01:00|2024-03-04 15:30:00 UTC|20240304T153000
|4.3.2024 15:30|Mar 4, 2024 at 3:30 PM|Mon, 04 Mar 2024 10:30:00 -0500
|Mon Mar  4 15:30:00 GMT 2024"""


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        *((cell, DAY) for cell in [*DAYS.split("|"), date(2024, 3, 4)]),
        *((cell, AFTERNOON) for cell in MOMENTS.split("|")),
        *((cell, DAY - 3 * 86_400) for cell in ("Mar-24", "March 2024", "03/2024", "2024-03")),
        *((cell, DAY - 3 * 86_400) for cell in ("Mar'24", "MAR2024", "March, 2024", "2024-Mar")),
        ("2024M03", DAY - 3 * 86_400),
        *((cell, DAY + 28 * 86_400) for cell in ("2024Q2", "2024-Q2", "Q2 2024")),
        (datetime(2024, 3, 4, 17, 30, tzinfo=timezone(timedelta(hours=2))), AFTERNOON),
        (pd.Timestamp("2024-03-04 10:30", tz="America/New_York"), AFTERNOON),
    ],
)
@pytest.mark.parametrize("order", [None, "mdy"])
def test_dates_that_need_no_order(cell, seconds, order):
    assert (kind_of(cell), Times(DATE, order).read(cell)) == (DATE, seconds)


@pytest.mark.parametrize("cell", [45355, "45355.0", 20240304, DAY, DAY * 1e3, int(DAY) * 10**9])
def test_a_number_in_a_column_of_dates_is_told_by_its_size(cell):
    assert Times(DATE).read(cell) == DAY


@pytest.mark.parametrize(
    ("cell", "order"), [("4/3/2024", "dmy"), ("03-04-2024", "mdy"), ("24-03-04", "ymd")]
)
def test_day_and_month_are_not_guessed(cell, order):
    assert Times(DATE, order).read(cell) == DAY
    with pytest.raises(BadCellError, match=r"may be .*--date-order"):
        Times(DATE).read(cell)


def test_any_date_may_show_the_order_and_then_binds_the_others():
    assert guess_order(["1/2/2024", "2024-05-06", "1/25/2024"]) == "mdy"
    assert guess_order(["1/2/2024", "3/3/2024"]) is None
    with pytest.raises(BadCellError, match="in the order dmy"):
        Times(DATE, "dmy").read("1/25/2024")


@pytest.mark.parametrize(
    "cell", ["2023-02-29", "31/04/2024", "2024-03-04 25:00", "soon", "May", "1.2.10", "7", "1/2"]
)
def test_what_is_no_date(cell):
    assert kind_of(cell) is None
    with pytest.raises(BadCellError, match="is not a date"):
        Times(DATE).read(cell)


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        *((cell, 55_800) for cell in ("15:30", "3:30 pm", "PT15H30M", time(15, 30))),
        *((cell, 93_600) for cell in ("26:00:00", "1 day, 2:00:00", "1 days 02:00:00")),
        *((cell, -3600) for cell in ("-01:00:00", "-1 days +23:00:00", timedelta(hours=-1))),
        ("12:00:01.25 AM", 1.25),
    ],
)
def test_times_and_durations(cell, seconds):
    assert (kind_of(cell), Times(TIME).read(cell)) == (TIME, seconds)
    assert Times(TIME).read(Times(TIME).show(seconds)) == round(seconds)


@pytest.mark.parametrize("cell", ["24/03/04 15:30", "24.03.04 15:30", "24/3/4 15:30"])
def test_the_order_ymd_puts_a_short_year_first(cell):
    assert Times(DATE, "ymd").read(cell) == AFTERNOON
    assert Times(DATE, "ymd").read("04.03.2024 15:30") == AFTERNOON


@pytest.mark.parametrize("clock", ["16:30 GMT+1", "10:30 -5:00", "16:30:00 +0100 CET"])
def test_offsets_as_programs_write_them(clock):
    assert Times(DATE).read(f"2024-03-04 {clock}") == AFTERNOON


@pytest.mark.parametrize("day", [date.min, date.max])
def test_the_ends_of_the_calendar_are_read_in_any_spelling(day):
    assert Times(DATE, "dmy").read(f"{day:%d/%m}/{day.year:04}") == Times(DATE).read(day)


def test_a_time_of_day_with_a_zone_is_the_same_as_text():
    clock = time(15, 30, tzinfo=timezone(timedelta(hours=1)))
    for cell in (clock, str(clock), "15:30:00+01", "15:30:00Z"):
        assert (kind_of(cell), Times(TIME).read(cell)) == (TIME, AFTERNOON - DAY)
    assert kind_of("10:00-11:00") is None


def singly(times, cell):
    try:
        return times.read(cell)
    except BadCellError:
        return np.nan


def test_dates_in_bulk_are_the_same_or_are_left_to_be_read_singly():
    cells = [
        "2024-03-04",
        "",
        "1931-12-31T23:59",
        "2024-02-29 01:02:03.123457",
        "2024-03-04 10:00Z",
    ]
    dates = Times(DATE)
    assert np.array_equal(read_many(dates, cells), [*map(dates.read, cells)], equal_nan=True)
    for odd in ("now", "2024", "2023-02-29", "2024-03-04\n2024-03-05", "\0", "x" * 99):
        assert np.isnan(read_many(dates, [*cells, odd])[-1])


@pytest.mark.parametrize(
    "times", [Times(DATE), *(Times(DATE, o) for o in ("dmy", "mdy", "ymd")), Times(TIME)], ids=str
)
def test_bulk_reading_agrees_with_the_cell_parser_whatever_the_digits(times):
    spellings = """13/01/2024 10:00:00|1/2/24 9:05|1/2/2024 12:05:09 AM|1/2/2024 9:05 p.m.
    |4.3.2024 23:30:01,25|2024-03-04T15:30:00.123456+01:00|2024-03-04T1530+01:00|20240304
    |2024-03-04 15:30:00.123456789|Mon Mar 4 11:30:00 GMT 2024|2024年3月4日 15:30|45355.5
    |1709566200|1709566200123|1709566200.25|1709566200123456|0001709566200|202403041530
    |15:30|12:30 am|3:30:10.5|1 day, 2:00:00|-2:30|26:00:00|10:30.5|PT15M|15:30:00+01"""
    rng = random.Random(0)

    def vary(digit):
        return rng.choice("0123456789") if rng.random() < 0.25 else digit[0]

    cells = [re.sub(r"\d", vary, s.strip()) for s in spellings.split("|") for _ in range(200)]
    rng.shuffle(cells)
    bulk, single = read_many(times, cells), np.array([singly(times, cell) for cell in cells])
    read = ~np.isnan(bulk)
    assert np.array_equal(bulk[read], single[read])
    assert read.sum() > 0.7 * np.isfinite(single).sum()


def test_cycles_agree_with_the_calendar():
    seconds = np.random.default_rng(0).integers(-2e9, 5e9, 3000)
    calendar = pd.to_datetime(seconds, unit="s")
    hour, weekday, day, sine, cosine = cycles = np.array(cycles_of(seconds.astype(float)))
    assert np.array_equal(np.floor(hour), calendar.hour)
    assert np.array_equal([weekday, day], [calendar.day_of_week, calendar.day])
    march = pd.to_datetime([f"{d.year - (d.month < 3)}-03-01" for d in calendar])
    turns = (calendar - march).days.to_numpy() / 365.25
    assert np.allclose(cosine + 1j * sine, np.exp(2j * np.pi * turns))
    assert np.array_equal(cycles.T, [cycles_of(float(each)) for each in seconds])
