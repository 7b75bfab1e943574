"""Files and tables on which the obvious reading parts from R's, checked against R itself."""

import bz2
import gzip
import lzma
from datetime import date

import numpy as np
import pandas as pd
import pytest

from parity_tests.r.test_read import assert_same_as_r
from parity_tests.support import write
from port import r

WRITE = """function(path, names, quote) {
  table <- data.frame(a = c(10, 20), b = c(5, 6), c = NA, row.names = names)
  write.table(table, path, sep = ",", na = "", quote = quote)
  TRUE
}"""


@pytest.mark.parametrize(("names", "quote"), [(None, True), (None, False), (np.array(["u", "v"]), True)], ids=str)
def test_row_names_are_found_beside_an_empty_last_column(live_r, tmp_path, names, quote):
    live_r(WRITE, str(tmp_path / "t.csv"), names, quote)
    ours = r.read_csv(tmp_path / "t.csv")
    assert list(ours.index) == assert_same_as_r(live_r, tmp_path / "t.csv", ours)["rows"]
    assert ours["a"].tolist() == [10, 20]


@pytest.mark.parametrize(
    "text",
    [
        '" a ", b ," c" ,"d, "\n1,2,3,4\n',
        "genres\nAction|Comedy\nDrama|Crime\n",
        "genres\nAction|Comedy\nDrama\nAction|Crime\nDrama|Crime|War\n",
        "tags\nred;green\nblue;red\n",
        "score\n1|2\n3|0\n",
    ],
    ids=["quoted spaces", "bars in every row", "bars in some rows", "semicolons", "bars between numbers"],
)
@pytest.mark.parametrize("check_names", [True, False])
def test_quoted_spaces_and_marks_inside_one_column_stay(live_r, tmp_path, text, check_names):
    path = write(tmp_path / "t.csv", text)
    assert_same_as_r(live_r, path, r.read_csv(path, check_names=check_names), **{"check.names": check_names})


@pytest.mark.parametrize("compression", [gzip, bz2, lzma], ids=lambda module: module.__name__)
def test_a_compressed_file_is_read_and_a_cut_one_is_named(tmp_path, compression):
    packed = compression.compress(b"a,b\n1,x\n2,y\n")
    assert r.read_csv(write(tmp_path / "t.csv.z", packed)).to_dict("list") == {"a": [1, 2], "b": ["x", "y"]}
    with pytest.raises(ValueError, match="compressed, but damaged or cut short"):
        r.read_csv(write(tmp_path / "t.csv.z", packed[:-9]))


def test_dummies_of_numbers_alone_are_refused_as_in_fastdummies(live_r):
    theirs = live_r(
        "function() list(tryCatch(fastDummies::dummy_cols(data.frame(a = 1:2, b = 3:4)), error = conditionMessage))"
    )
    assert "No character or factor columns found" in str(theirs)
    with pytest.raises(ValueError, match="No character or factor columns found.*select_columns"):
        r.dummy_cols(pd.DataFrame({"a": [1, 2], "b": [3, 4]}))


def test_dummies_skip_dates_but_take_a_lone_column(live_r):
    theirs = live_r("""function() {
      table <- data.frame(day = as.Date("2020-01-01") + 0:1, n = c(1.5, 2), s = c("a", "b"))
      list(names(fastDummies::dummy_cols(table)), names(fastDummies::dummy_cols(table["day"])))
    }""")
    frame = pd.DataFrame({"day": [date(2020, 1, 1), date(2020, 1, 2)], "n": [1.5, 2], "s": ["a", "b"]}, dtype=object)
    assert [list(r.dummy_cols(frame)), list(r.dummy_cols(frame[["day"]]))] == theirs


@pytest.mark.parametrize("labels", [["Yes", "no", "maybe"], [10.0, 2.0, 1.0]], ids=str)
def test_a_split_on_a_factor_gives_carets_rows(live_r, labels):
    y = np.array(labels * 10)
    theirs = live_r("function(y) { set.seed(1); caret::createDataPartition(factor(y), p = 0.7)[[1]] }", y)
    assert (r.create_data_partition(r.to_factor(pd.Series(y)), 0.7, seed=1) + 1).tolist() == list(theirs)
