"""Values compare as a statistician would compare them. The R values come from R."""

import datetime as dt
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from port._base import storage
from port._base.codec import from_content
from port.parity.comparing.differences import first_difference
from port.parity.comparing.tracing import Trace
from port.parity.comparing.values import comparable
from port.r.rds import unserialize

Limits = namedtuple("Limits", "lo hi")
NAN = np.nan
LEAP_DAY = dt.date(2024, 2, 29)
MATRIX = "matrix(1:6, 2, dimnames = list(NULL, c('a', 'b', 'se')))"


@dataclass
class Outcome:
    p_value: float


SAME = [
    ("3L", 3.0),
    ("3", np.array([3])),
    ("matrix(3)", 3),
    ("c(a = 3)", np.float64(3)),
    ("c(1, NA, Inf)", [1, None, np.inf]),
    ("c(TRUE, NA)", pd.array([True, None], "boolean")),
    ("c(1L, NA)", pd.Series([1, None], dtype="Int64")),
    ("c('a', NA)", pd.Series(["a", NAN])),
    ("NA_character_", None),
    ("NULL", None),
    ("c()", []),
    ("character()", np.array([])),
    ("c(lo = 1, hi = 2)", (1, 2)),
    ("c(lo = 1, hi = 2)", {"lo": 1, "hi": 2}),
    ("c(lo = 1, hi = 2)", pd.Series([1, 2], [7, 3])),
    ("list(lo = 1, hi = 2)", Limits(1, 2)),
    ("list(lo = 1, hi = 'a')", (1, "a")),
    ("list(p.value = 0.5)", Outcome(0.5)),
    ("list(1:2, list('a', NULL))", [[1, 2], ["a", None]]),
    ("quantile(1:5, c(0.25, 0.5))", pd.Series(range(1, 6)).quantile([0.25, 0.5])),
    ("table(c(1e5, 2, 2))", pd.Series([1e5, 2, 2]).value_counts()),
    ("table(c(TRUE, FALSE, FALSE))", {False: 2, True: 1}),
    ("table(g = c('a', 'b'), h = c(1, 2))", pd.crosstab(np.array(["a", "b"]), np.array([1, 2]))),
    ("factor(c('b', 'a'))", ["b", "a"]),
    ("factor(c(4, 6, NA))", pd.Categorical([4, 6, NAN])),
    ("cut(c(1, 7), c(0, 2.5, 10))", pd.cut([1, 7], [0, 2.5, 10])),
    ("as.Date('2024-02-29')", dt.date(2024, 2, 29)),
    ("as.POSIXct('2024-01-01 12:00', 'Europe/Paris')", pd.Timestamp("2024-01-01 11:00", tz="UTC")),
    ("as.Date('2024-01-03') - as.Date('2024-01-01')", dt.timedelta(days=2)),
    ("as.Date('2024-01-03') - as.Date('2024-01-01')", 2),
    (MATRIX, [[1, 3, 5], [2, 4, 6]]),
    (MATRIX, pd.DataFrame({"a": [1, 2], "b": [3, 4], "se": [5, 6]})),
    ("data.frame(a = 1:3, b = letters[1:3])[3:2, ]", pd.DataFrame({"a": [3, 2], "b": ["c", "b"]}, [2, 1])),
    ("data.frame(a = 1:2, row.names = c('x', 'y'))", pd.DataFrame({"a": [1, 2]})),
    ("data.frame(a = 1:2, b = 3:4)", {"a": [1, 2], "b": [3, 4]}),
    ("data.frame(a = 1:2, b = 3:4)", np.array([[1, 3], [2, 4]])),
    ("data.frame(lo = 1:2, hi = 3:4)", [Limits(1, 3), {"lo": 2, "hi": 4}]),
    ("complex(real = 1, imaginary = 2)", 1 + 2j),
    ("matrix(3:4)", np.array([3, 4])),
    ("3:4", pd.DataFrame({"a": [3, 4]})),
    ("list(a = 1, b = 'x')", {"b": "x", "a": 1}),
    ("data.frame(a.b = 1:2, X1st = 3:4)", pd.DataFrame({"1st": [3, 4], "a_b": [1, 2]})),
    ("data.frame(g = c('x', 'y'), n = 1:2)", pd.Series([1, 2], pd.Index(["x", "y"], name="g"))),
    ("data.frame(g = 1, h = 2, n = 3)", pd.DataFrame({"g": [1], "h": [2], "n": [3]}).set_index(["g", "h"])),
    ("data.frame(a = c(1, NA), b = c('x', NA))", pl.DataFrame({"a": [1, None], "b": ["x", None]})),
    ("data.frame(a = c(TRUE, NA), b = as.Date('2024-02-29'))", pa.table({"a": [True, None], "b": [LEAP_DAY] * 2})),
    ("c(`(Intercept)` = 1, `wt:factor(g)6` = 2, `I(x^2)` = 3)", {"I(x ** 2)": 3, "C(g)[T.6]:wt": 2, "Intercept": 1}),
    ("list(call = quote(f(x)), a = 1)", {"a": 1}),
]
DIFFERENT = [
    ("1", 1 + 1e-8, "value", ""),
    ("1", "1", "type", ""),
    ("1", None, "type", ""),
    ("NULL", 0, "type", ""),
    ("NULL", NAN, "type", ""),
    ("Inf", -np.inf, "value", ""),
    ("c(1, NA)", [1, 0], "missing value", "[2]"),
    ("c('a', NA)", ["a", "NA"], "missing value", "[2]"),
    ("c(1, 1)", 1, "shape", ""),
    ("numeric()", [0], "shape", ""),
    ("1:2", {1, 2}, "type", ""),
    ("1:2", (number for number in (1, 2)), "type", ""),
    ("matrix(1:2)", np.array([1, 3]), "value", "[2]"),
    ("matrix(1:2, 1)", np.array([1, 2]), "shape", ""),
    ("list(a = 1)", 1, "shape", ""),
    ("c(a = 1, b = 2)", pd.Series({"b": 2, "a": 1}), "order", ""),
    ("list(a = 1, b = 2)", {"b": 1, "a": 2}, "value", "$a"),
    ("list(a = 1, b = 2)", {"a": 1, "c": 3}, "value", "$b"),
    ("data.frame(g = c('x', 'y'), m = 1:2)", pd.Series([1, 2], pd.Index(["x", "z"], name="g")), "value", '[2, "g"]'),
    ("c(`(Intercept)` = 1, wt = 2, hp = 3)", pd.Series({"const": 1, "hp": 2, "wt": 3}), "value", '["wt"]'),
    ("list(call = quote(f(x)), a = 1, b = 2)", {"a": 1}, "kind", ""),
    ("list(call = quote(f(x)), a = 1)", {"a": 2}, "value", "$a"),
    ("list(a = 1, b = 2)", {"a": 1}, "names", ""),
    ("c(a = 1)", {"b": 1}, "names", ""),
    ("table(c(1, 2))", pd.Series([5, 6]).value_counts(), "names", ""),
    ("table(c(1, 2))", pd.Series([0, 1]).value_counts(), "names", ""),
    ("30", dt.timedelta(seconds=30), "value", ""),
    ("data.frame(lo = 1:2, hi = 3:4)", [{"hi": 1, "lo": 3}, {"hi": 2, "lo": 4}], "value", '[1, "lo"]'),
    ("cbind(lo = 1:2, hi = 3:4)", [pd.Series({"a": 1, "b": 3}), pd.Series({"a": 2, "b": 4})], "names", ""),
    ("tapply(1:2, c(4, 6), sum)", pd.Series([1, 2]).groupby(np.array([0, 1])).sum(), "names", ""),
    ("table(c(2, 3))", pd.Series([1, 2]).value_counts(), "names", ""),
    ("factor(c('b', 'a'), c('b', 'a'))", pd.Categorical(["b", "a"]), "levels", ""),
    ("factor(c('b', 'a'))", [2, 1], "value", "[1]"),
    ("as.POSIXct('2024-01-01 12:00:00', 'UTC')", pd.Timestamp("2024-01-01 12:00:01"), "value", ""),
    (MATRIX, np.arange(1, 7).reshape(2, 3), "value", '[2, "a"]'),
    (MATRIX, pd.DataFrame({"a": [1, 2], "b": [3, 4], "se": [5, 7]}), "value", '[2, "se"]'),
    ("list(coef = data.frame(se = 1:3))", {"coef": pd.DataFrame({"se": [1, 2, 4]})}, "value", '$coef[3, "se"]'),
    ("data.frame(a = 1:2, b = 3:4)", [[1, 2], [3, 4]], "value", '[2, "a"]'),
    ("data.frame(a = 1, row.names = 'x')", pd.DataFrame({"a": [1]}, ["y"]), "names", ""),
    ("data.frame(a = 1:2)", pd.DataFrame({"a": [1]}), "shape", ""),
    ("list(1, list(`a b` = c(x = 1, y = 2)))", [1, {"a b": [1, 3]}], "value", '[[2]][["a b"]]["y"]'),
]
ALL_R = [case[0] for case in SAME + DIFFERENT]


@pytest.fixture
def r_values(any_r):
    code = f"function() lapply(list({', '.join(ALL_R)}), function(value) as.integer(serialize(value, NULL)))"
    return {text: unserialize(bytes(content.tolist())) for text, content in zip(ALL_R, any_r(code), strict=True)}


def test_what_is_no_difference(r_values):
    differences = [(r, first_difference(r_values[r], python)) for r, python in SAME]
    assert [(r, str(difference)) for r, difference in differences if difference] == []


def test_what_differs_and_where(r_values):
    differences = [(r, first_difference(r_values[r], python)) for r, python, _, _ in DIFFERENT]
    places = [(r, difference and (difference.reason, difference.path)) for r, difference in differences]
    assert places == [(r, (reason, path)) for r, _, reason, path in DIFFERENT]


def test_a_stored_value_compares_as_it_did(r_values, tmp_path):
    storage.write(
        tmp_path / "trace", "trace", Trace("R", arguments={name: comparable(it) for name, it in r_values.items()})
    )
    stored = storage.read(tmp_path / "trace", {"trace": lambda content: from_content(content, Trace)}).arguments
    for r, python, *_ in SAME + DIFFERENT:
        assert str(first_difference(stored[r], python)) == str(first_difference(r_values[r], python))
