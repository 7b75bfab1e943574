"""R's files are read in all their forms, and values cross between R and Python as docs/r-models.md says."""

import gzip
import pickle
import struct
import sys

import numpy as np
import pandas as pd
import pytest
import rdata
from hypothesis import given
from hypothesis import strategies as st

import port
from parity_tests.rmodels.harness import Fits, rscript
from parity_tests.support import ROOT, python, write
from port.r import rds
from port.r.rds import files, reading


def objects(*values):
    return np.array(values, object)


# R code, and its value in Python. Each of these is the same going back to R.
BOTH_WAYS = {
    "NULL": None,
    "1.5": 1.5,
    "TRUE": True,
    r'"a \"b\"\n\\ \u00e9 \u4e2d"': 'a "b"\n\\ é 中',
    '""': "",
    "2i": 2j,
    "NA_real_": np.nan,
    "c(1.5, NA, -Inf)": np.array([1.5, np.nan, -np.inf]),
    "3:1": np.array([3, 2, 1]),
    "numeric()": np.array([]),
    "c(TRUE, FALSE)": np.array([True, False]),
    "c(TRUE, NA)": objects(True, None),
    'c("NA", NA, "")': objects("NA", None, ""),
    'replace(paste0("row\u00e9", 1:200), c(3, 64, 200), NA)': objects(
        *(None if number in (3, 64, 200) else f"rowé{number}" for number in range(1, 201))
    ),
    "c(a = 1, b = 2)": pd.Series({"a": 1.0, "b": 2.0}),
    "matrix(1:6, 2)": np.array([[1, 3, 5], [2, 4, 6]]),
    "matrix(2.5)": np.array([[2.5]]),
    "array(1:8, c(2, 2, 2))": np.array([[[1, 5], [3, 7]], [[2, 6], [4, 8]]]),
    'factor(c("b", NA), c("z", "b"))': pd.Categorical(["b", None], ["z", "b"]),
    'ordered("S", c("S", "L"))': pd.Categorical(["S"], ["S", "L"], ordered=True),
    'as.Date("1969-12-31")': pd.Timestamp("1969-12-31"),
    'as.Date(c("2020-02-29", NA))': pd.DatetimeIndex(["2020-02-29", None]),
    'as.POSIXct("2020-07-01 10:00", "Europe/Paris") + 0.5': pd.Timestamp("2020-07-01 10:00:00.5", tz="Europe/Paris"),
    'as.difftime(90.5, units = "secs")': pd.Timedelta(seconds=90.5),
    'list(a = 1, b = list("x", NULL))': {"a": 1.0, "b": ["x", None]},
    "list()": [],
    "lapply(0:19, function(n) seq_len(n %% 3 * 2) + 0.5)": [np.arange(n % 3 * 2) + 1.5 for n in range(20)],
    'data.frame(n = 1:2, t = c("x", NA), l = c(NA, TRUE), f = factor(2:1))': pd.DataFrame(
        {"n": [1, 2], "t": ["x", None], "l": pd.array([None, True], "boolean"), "f": pd.Categorical(["2", "1"])}
    ),
    'data.frame(x = c(1, 2), row.names = c("a", "b"))': pd.DataFrame({"x": [1.0, 2.0]}, ["a", "b"]),
}
FROM_R = BOTH_WAYS | {
    "7L": 7,
    "NA": np.nan,
    "NA_character_": np.nan,
    "c(median = 3)": 3.0,
    "c(1L, NA)": np.array([1, np.nan]),
    "as.raw(c(0, 255))": np.array([0, 255], np.uint8),
    "as.numeric(2:4)": np.array([2.0, 3, 4]),
    "sort(c(3, 1, 2))": np.array([1.0, 2, 3]),
    "as.character(c(1e5, 0.1 + 0.2, NA))": objects("1e+05", "0.3", None),
    "as.character(c(NaN, NA, -Inf))": objects("NaN", None, "-Inf"),
    "under(list(scipen = 999), as.character(c(1e5, 3e6, 1e-7)))": objects("100000", "3000000", "0.0000001"),
    "under(list(scipen = 2), as.character(c(1e6, 1e7)))": objects("1000000", "1e+07"),
    "under(list(scipen = -4, OutDec = ','), as.character(c(2.5, 1500)))": objects("2,5", "1,5e+03"),
    'as.difftime(c(2, NA), units = "hours")': pd.TimedeltaIndex(["2h", None]),
    'as.difftime(2L, units = "weeks")': pd.Timedelta(days=14),
    'lubridate::hm(c("1:30", "2:45")) + lubridate::days(1)': pd.TimedeltaIndex(["25.5h", "26.75h"]),
    "lubridate::dhours(2)": pd.Timedelta(hours=2),
    "as.character(100000:100001)": objects("100000", "100001"),
    'iconv("caf\u00e9", "UTF-8", "latin1")': "café",
    'table(c("a", "b", "a"))': pd.Series({"a": 2, "b": 1}),
    "list(a = 1, a = 2, 3)": [1.0, 2.0, 3.0],
    "c(rep(list(1.5), 20), list(c(a = 1, b = 2)))": [*[1.5] * 20, pd.Series({"a": 1.0, "b": 2.0})],
    "pairlist(a = 1)": {"a": 1.0},
    "cars[c(3, 1), ]": pd.DataFrame({"speed": [7.0, 4], "dist": [4.0, 2]}, [3, 1]),
    "dplyr::tibble(z = scale(1:3), m = cbind(a = 1:3, b = 4:6), l = list(1, NULL, 'x'))": pd.DataFrame(
        {"z": [-1.0, 0, 1], "m.a": [1, 2, 3], "m.b": [4, 5, 6], "l": objects(1.0, None, "x")}
    ),
}
SAVINGS = {
    "gzip": "saveRDS(values, path)",
    "bzip2": "saveRDS(values, path, compress = 'bzip2')",
    "xz": "saveRDS(values, path, compress = 'xz')",
    "plain": "saveRDS(values, path, compress = FALSE)",
    "version 2": "saveRDS(values, path, version = 2)",
    "ascii": "saveRDS(values, path, ascii = TRUE)",
    "hexadecimal": "writeBin(serialize(values, NULL, ascii = NA), path)",
    "native": "writeBin(serialize(values, NULL, xdr = FALSE), path)",
    "workspace": "save(values, file = path)",
    "workspace, version 2": "save(values, file = path, version = 2, compress = 'xz')",
    "workspace, ascii": "save(values, file = path, ascii = TRUE)",
}
# What is stepped over. `after` repeats a symbol from inside it, which the file stores as a reference to the first.
OPAQUE = {
    "closure": "compiler::cmpfun(function(x, inner = 2) { g <- function(y) y ~ x + inner; for (i in x) g(i); g })",
    "environment": "local({ inner <- environment(); delayedAssign('later', stop('run')); inner })",
    "builtin": "sum",
    "special": "quote",
    "externalptr": "methods::new('externalptr')",
    "S4": "methods::setClass('Box', list(inner = 'numeric', dim = 'list'))(inner = 1)",
}
NO_FORM = {
    "months(1:2)": "is a Period with months",
    "interval('2020-01-01', '2020-02-01')": "is an R object of class Interval",
    "as.Date(c(0, Inf))": "holds an infinite",
    ".POSIXct(-Inf)": "holds an infinite",
    "as.difftime(Inf, units = 'days')": "holds an infinite",
}
ZONES = ["UTC+3", "GMT-5:30", "<+03>-3", "CET-1CEST,M3.5.0,M10.5.0/3", "AAA3BBB", "EST5EDT", "Etc/GMT+3", "Nowhere"]
UNMARKED = {"format 2": "version = 2", "format 3": "version = 3", "text form": "ascii = TRUE"}
FITS = Fits(
    "rds_files",
    {
        **{name: f"extra <- bytes_of({saving})" for name, saving in SAVINGS.items()},
        **{
            kind: f"extra <- bytes_of(saveRDS(list({code}, asNamespace('stats'), after = quote(inner)), path))"
            for kind, code in OPAQUE.items()
        },
        **{
            code: f"library(lubridate); extra <- bytes_of(saveRDS(data.frame(stay = {code}), path))" for code in NO_FORM
        },
        **{
            zone: f"""times <- .POSIXct(1609459200 + 0:364 * 86400, "{zone}")
                extra <- list(times = times, shown = format(times, "%F %R"))"""
            for zone in ZONES
        },
        **{
            name: rf"""words <- c("sch\xf6n", "sch\xe4n"); values <- list(few = words, many = rep(words, 50), n = 1)
                extra <- bytes_of(saveRDS(values, path, {option}))"""
            for name, option in UNMARKED.items()
        },
        "long formula": "extra <- bytes_of(saveRDS(reformulate(paste0('x', 1:3000), 'y'), path))",
        "huge sequence": "extra <- bytes_of(saveRDS(1:2e9, path))",
        "iris": "extra <- bytes_of(saveRDS(iris, path))",
    },
    f"""fit <- NULL; path <- tempfile(); bytes_of <- function(saving) {{ saving; readBin(path, "raw", 1e7) }}
    under <- function(settings, value) {{ before <- options(settings); on.exit(options(before)); value }}
    values <- list({", ".join(FROM_R)})""",
)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected)
    elif isinstance(expected, pd.Series | pd.Categorical):
        pd.testing.assert_series_equal(pd.Series(actual), pd.Series(expected))
    elif isinstance(expected, pd.Timestamp | pd.Timedelta):
        assert actual.isoformat() == expected.isoformat()
    elif isinstance(expected, pd.DatetimeIndex | pd.TimedeltaIndex):
        assert actual.equals(expected)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.fixture
def file_of(saved_by_r, tmp_path):
    return lambda name: write(tmp_path / "saved.rds", saved_by_r(FITS, name).extra.tobytes())


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_form_of_file_gives_the_same_values(file_of, saving):
    assert rds.is_r_file(file_of(saving))
    assert_same(port.read_rds(file_of(saving)), list(FROM_R.values()))


@pytest.mark.parametrize(("code", "message"), NO_FORM.items())
def test_a_time_that_python_cannot_hold_is_refused_by_its_column(file_of, code, message):
    with pytest.raises(ValueError, match=rf"column \$stay {message}"):
        port.read_rds(file_of(code))


@pytest.mark.parametrize("zone", ZONES)
def test_a_time_shows_the_clock_that_r_shows(saved_by_r, zone):
    extra = pickle.loads(pickle.dumps(saved_by_r(FITS, zone).extra))
    assert extra["times"].strftime("%Y-%m-%d %H:%M").tolist() == extra["shown"].tolist()
    assert rds.from_python(extra["times"]).attr("tzone").item() == zone.replace("Nowhere", "UTC")


@pytest.mark.parametrize("saving", UNMARKED)
def test_unmarked_text_needs_its_encoding_only_where_it_is_used(file_of, saving):
    content, decoded = (rds.read_objects(file_of(saving), encoding)[""] for encoding in (None, "cp1252"))
    assert content["n"].item() == 1
    for name, repeats in (("few", 1), ("many", 50)):
        with pytest.raises(rds.UndecodableText, match=r"sch\\xf6n.*encoding= or --encoding"):
            content[name].strings()
        assert decoded[name].strings() == ["schön", "schän"] * repeats


def test_arithmetic_on_a_missing_number_gives_no_warning():
    with np.errstate(invalid="raise"):
        assert np.isnan(rds.to_python(rds.from_python(np.array([np.nan, 1]))) + 1).tolist() == [True, False]


@pytest.mark.live_r
def test_r_finds_written_values_identical_to_its_own(tmp_path):
    port.write_rds(list(BOTH_WAYS.values()), tmp_path / "values.rds")
    code = f"cat(mapply(identical, readRDS(commandArgs(TRUE)), list({', '.join(BOTH_WAYS)})))"
    verdicts = rscript(write(tmp_path / "check.R", code), tmp_path / "values.rds").split()
    assert dict(zip(BOTH_WAYS, verdicts, strict=True)) == dict.fromkeys(BOTH_WAYS, "TRUE")


def test_another_library_reads_what_is_read_and_written_here(file_of, tmp_path):
    iris = port.read_rds(file_of("iris"))
    port.write_rds(iris, tmp_path / "again.rds")
    for path in (file_of("iris"), tmp_path / "again.rds"):
        assert rdata.read_rds(path).to_numpy().tolist() == iris.to_numpy().tolist()


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | TEXT
    | st.lists(TEXT, min_size=2, max_size=150).map(lambda x: objects(*x)),
    lambda inner: st.lists(inner, max_size=20) | st.dictionaries(TEXT.filter(bool), inner),
)


@given(VALUES)
def test_what_is_written_is_read_back(value):
    assert_same(rds.to_python(rds.unserialize(rds.serialize(rds.from_python(value)))), value)


def test_as_an_argument_a_whole_number_is_an_int_and_a_list_of_numbers_a_vector():
    assert_same(rds.to_python(rds.from_python({"n": 3.0, "p": 0.5}), argument=True), {"n": 3, "p": 0.5})
    assert_same(rds.to_python(rds.from_python([1, None, 2.5], argument=True)), np.array([1, np.nan, 2.5]))


@pytest.mark.parametrize("kind", OPAQUE)
def test_code_is_stepped_over(file_of, kind):
    content = rds.read_objects(file_of(kind))[""]
    assert (content[0].kind, content[1].kind, content["after"].value) == (kind, "environment", "inner")


def test_a_formula_of_thousands_of_terms_is_read(file_of):
    assert rds.read_objects(file_of("long formula"))[""][2][2].value == "x3000"


def test_a_sequence_that_would_fill_the_memory_is_refused(file_of):
    with pytest.raises(ValueError, match="limit of 200,000,000 values"):
        port.read_rds(file_of("huge sequence"))


HEADER = rds.serialize(rds.NULL)[:-4]


def nested(depth):
    return HEADER + struct.pack(">ii", 19, 1) * depth + struct.pack(">i", 254)


UNREADABLE = {
    "a table": (b"A\n2\n3\n", "not a file from R"),
    "a table's header": (b"RDA2,RDA3\n1,2\n", "not a file from R"),
    "empty": (b"", "not a file from R"),
    "cut gzip": (gzip.compress(HEADER * 40)[:-9], "cut short"),
    "cut content": (HEADER + struct.pack(">ii", 14, 2**31 - 1), "cut short"),
    "too large": (gzip.compress(HEADER + bytes(2**21)), "limit of 1,000,000 bytes"),
    "too many": (HEADER + struct.pack(">ii", 19, 10**5) + struct.pack(">i", 254) * 10**5, "limit of 90,000 objects"),
    "too many by its header": (HEADER + struct.pack(">ii", 19, 10**5), "limit of 90,000 objects"),
    "too many short vectors": (
        HEADER + struct.pack(">ii", 19, 100) + (struct.pack(">ii", 19, 1000) + struct.pack(">ii", 14, 0) * 1000) * 100,
        "limit of 90,000 objects",
    ),
    "too deep to read": (nested(reading.MAX_DEPTH + 1), "limit of 50,000 levels"),
    "too deep to convert": (nested(5000), "limit of 100 levels"),
    "zstd": (b"\x28\xb5\x2f\xfd" + bytes(20), "zstd" if sys.version_info < (3, 14) else "damaged"),
}


@pytest.mark.parametrize(("content", "message"), UNREADABLE.values(), ids=UNREADABLE)
def test_an_unreadable_file_gets_its_cause(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(reading, "MAX_OBJECTS", 90_000)
    with pytest.raises(ValueError, match=message):
        port.read_rds(write(tmp_path / "model.rds", content))


@pytest.mark.posix
def test_a_damaged_file_gives_a_result_or_a_value_error():
    done = python("-m", "parity_tests.rmodels.damage", 1500, cwd=ROOT)
    *faults, counts = done.stdout.splitlines() or [done.stderr]
    assert faults == [] and min(map(int, counts.split())) > 200
