"""Numbers, dates and levels as people spell them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import port
from port.columns.dates import dates_of, holds_dates
from port.columns.levels import levels_of
from port.columns.numbers import is_numeric, numbers_of, parse_numbers
from port.columns.table import Spelling, as_table

NAN = np.nan


def column(*cells, **reading):
    return as_table(pd.DataFrame({"c": cells}), Spelling.of(reading)).column(0)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", " 7 ", "1e3", "-.5"], [1234.5, 7, 1000, -0.5]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1 234", "1\u00a0234,5", "1’234"], [1234, 1234.5, 1234]),
        (["$1,200", "-$5", "3 USD", "(4.50)", "−2", "7-"], [1200, -5, 3, -4.5, -2, -7]),
        (["12.5%", "-3 %", "0"], [0.125, -0.03, 0]),
        (["120 bhp", "95.5BHP", "1,200 bhp", "0"], [120, 95.5, 1200, 0]),
        (["1 year", "2 years"], [1, 2]),
        (["-3°C", "20.5 °C"], [-3, 20.5]),
        (["1,5 m²", "7 m²"], [1.5, 7]),
        (["14:30", "2:45 PM", "12:15 a.m.", "12 pm", "09:00:36"], [14.5, 14.75, 0.25, 12, 9.01]),
        (["₹1,120", "5"], [1120, 5]),
        (["R$ 5", "R$7"], [5, 7]),
        (["7 EUR", "3 €"], [7, 3]),
        (["TRUE", "false"], [1, 0]),
        (["NA", "n/a", "?", "", None, "None", "-", "#N/A", "1"], [NAN] * 8 + [1]),
    ],
)
def test_numbers_are_read_however_they_are_spelt(cells, expected):
    np.testing.assert_array_equal(numbers_of(column(*cells)), expected)


@pytest.mark.parametrize("stray", ["12k", "1,2,3", "1.2.3", "inf", "1e999", "3-4", "1_000", "=1+1"])
def test_stray_text_is_named_with_its_place(stray):
    cells = column(*map(str, range(30)), stray)
    assert is_numeric(cells, parse_numbers(cells))
    with pytest.raises(ValueError, match="on row 30") as caught:
        numbers_of(cells)
    assert repr(stray) in str(caught.value)


def test_further_markers_count_as_missing():
    np.testing.assert_array_equal(numbers_of(column("12k", "-999.0", "5", na=["12K", -999])), [NAN, NAN, 5])
    np.testing.assert_array_equal(numbers_of(column(-999, 5, na=-999)), [NAN, 5])


@pytest.mark.parametrize(
    ("cells", "numeric"),
    [
        (["0", "1", "2", "3+"] * 20, False),
        ([*"abcdef", "7"], False),
        ([*map(str, range(100)), *(f"PC {n}" for n in range(30))], False),
        ([*map(str, range(100)), *["unknown"] * 200], True),
        ([*map(str, range(100)), *(f"{n}k" for n in range(30))], True),
    ],
)
def test_mixed_columns_are_told_apart(cells, numeric):
    assert is_numeric(column(*cells), parse_numbers(column(*cells))) == numeric


DAYS = [date(2012, 9, 4), date(1999, 12, 25), date(2024, 2, 29)]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y"]
    + ["%Y-%m-%dT00:00:00Z", "%Y-%m-%d 02:00+02:00", "%m/%d/%Y 12:00 AM"],
)
@pytest.mark.filterwarnings("ignore:.*two-digit years")
def test_dates_are_read_however_they_are_spelt(spelling):
    cells = column(*(day.strftime(spelling) for day in DAYS), "NA")
    assert holds_dates(cells)
    np.testing.assert_array_equal(dates_of(cells).days, [*((day - date(1970, 1, 1)).days for day in DAYS), NAN])


def test_a_doubtful_day_and_month_must_be_settled():
    with pytest.raises(ValueError, match="'01/02/1970' on row 1.*--day-first"):
        dates_of(column("01/01/1970", "01/02/1970"))
    assert dates_of(column("01/02/1970", day_first=True)).days == dates_of(column("01/02/1970"), True).days == 31
    assert dates_of(column("01/02/1970", day_first=False), True).days == 1
    with pytest.raises(ValueError, match="'31/02/2020' on row 1"):
        dates_of(column("13/01/2020", "31/02/2020"))


def test_levels_ignore_case_spaces_and_the_spelling_of_numbers():
    levels = levels_of(column("North", " north ", "North", "1.0", "1", "None", "?", "é", "e\u0301"))
    assert (levels.labels, levels.codes.tolist()) == (["1.0", "None", "North", "é"], [2, 2, 2, 0, 0, 1, -1, 3, 3])


def test_short_years_and_whole_months():
    with pytest.warns(port.Notice, match="1936 to 2035"):
        days = dates_of(column("3/15/55", "15-Mar-55 10:48", "1970-02", "Feb 1970")).days
    assert days.tolist() == [-5406, -5405.55, 31, 31]


@pytest.mark.filterwarnings("ignore::port.Notice")
@given(st.lists(st.text("0123456789.,-/: e%$(jan", max_size=12), min_size=1, max_size=5))
def test_any_cells_give_values_or_our_own_message(cells):
    for read in (numbers_of, lambda cells: dates_of(cells).days):
        try:
            assert len(read(column(*cells))) == len(cells)
        except ValueError as error:
            assert "olumn 'c'" in str(error)
