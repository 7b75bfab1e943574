import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import port
from parity_tests.support import write
from port import r
from port.delimited import cells

READ = """function(path, options) {
  table <- do.call(read.csv, c(list(path, fileEncoding = "UTF-8-BOM"), options))
  list(names = names(table), types = unname(sapply(table, class)), columns = unname(as.list(table)),
       rows = rownames(table))
}"""
R_TYPES = {"b": "logical", "i": "integer", "f": "numeric", "O": "character"}


def assert_same_as_r(oracle, path, ours, **options):
    theirs = oracle(READ, str(path), options or None)
    assert list(ours.columns) == theirs["names"]
    assert [R_TYPES[dtype.kind] for dtype in ours.dtypes] == theirs["types"]
    for (_, column), expected in zip(ours.items(), theirs["columns"], strict=True):
        if isinstance(expected, list):
            assert [None if pd.isna(cell) else cell for cell in column] == expected
        else:  # R's own parsing of decimals is sometimes off in the last bit
            np.testing.assert_allclose(column.to_numpy(float, na_value=np.nan), expected, rtol=3e-16)
    return theirs


FILES = {
    "odd names": "1stFlrSF,Temperature (K),a,a,a.1,,if,_x,.5,é, b \n" + "1," * 10 + "1\n",
    "words for missing": "text,n\nNone,1\nnull,NA\n,3\nNA,4\n",
    "logicals": "id,sex,flag,word\n007,F,T,true\n012,F,NA,False\n",
    "spellings of numbers": "a,b,c,d,e\n1 ,0x1A,inf,2147483648,NA\n 2,1e3,NaN,-5,\n",
    "quotes": 'a,b\n"x, ""y""\nz",2\n"",3\n\n"NA","4"\n',
    "row names": "a,b\nr1,1,2.5\nr2,3,4\n",
    "long decimals": '"","x"\n"1",0.1234567890123456789\n"2",0.000012345678901234567\n',
    "one column": "one\n1\n2\n",
    "no rows": "a,b\n",
    "late text": "a,b\n" + "1,2\n" * 300 + "x,2.5\n",
    "beyond integers": "big,small\n12345678901234567890,1\n1,-2147483648\n",
}


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_file_reads_as_in_r(any_r, tmp_path, text):
    path = write(tmp_path / "t.csv", text)
    ours = r.read_csv(path)
    rows = assert_same_as_r(any_r, path, ours)["rows"]
    assert isinstance(ours.index, pd.RangeIndex) or list(ours.index) == rows == ["r1", "r2"]


def test_spaces_are_stripped_outside_quotes_and_text_becomes_factors(tmp_path):
    """The expected values are those of read.csv with strip.white = TRUE and stringsAsFactors = TRUE."""
    path = write(tmp_path / "t.csv", 'a,b,c, d\n Z ," y, z ", NA , 1\n\tb c,"q",k, ?\n a,  , ? ,2 \n')
    table = r.read_csv(path, strip_white=True, strings_as_factors=True, na_strings=["NA", "?"])
    assert table[["a", "b"]].to_dict("list") == {"a": ["Z", "b c", "a"], "b": [" y, z ", "q", ""]}
    assert table["a"].cat.categories.tolist() == ["a", "b c", "Z"]
    assert table["c"].cat.codes.tolist() == [-1, 0, -1]
    assert (table["d"].dtype, table["d"].fillna(0).tolist()) == ("Int64", [1, 0, 2])


def test_options_work_as_in_r(any_r, tmp_path):
    path = write(tmp_path / "t.csv", "a b|a b|c\n1,5|-99|NA\n2|3|?\n")
    options = {"sep": "|", "dec": ",", "check.names": False, "na.strings": np.array(["-99", "?"])}
    ours = r.read_csv(path, sep="|", dec=",", check_names=False, na_strings=["-99", "?"])
    assert_same_as_r(any_r, path, ours, **options)


integers, decimals = st.integers(-(2**33), 2**33).map(str), st.floats(-1e9, 1e9).map("{:.6g}".format)
gaps, words = st.sampled_from(["", "NA"]), st.text("ab é,\"\n#'1.", max_size=5).map(lambda text: text.rstrip("\n"))
odd = st.sampled_from(
    ["T", "F", "TRUE", "true", " 1", "2 ", "Inf", "-inf", "NaN", "None", "1e", ".5", "5.", "+3", " ", "-"]
)
kinds = st.sampled_from(
    [integers | gaps, decimals | integers | gaps, st.sampled_from(["T", "FALSE"]) | gaps, words, odd, odd | integers]
)


@given(st.data(), st.lists(st.text("aB1._ é(", max_size=4).map(str.strip), min_size=1, max_size=4), st.integers(1, 8))
def test_generated_file_reads_as_in_r(live_r, tmp_path, data, names, rows):
    columns = [data.draw(st.lists(data.draw(kinds), min_size=rows, max_size=rows)) for _ in names]
    text = io.StringIO()
    csv.writer(text, lineterminator=data.draw(st.sampled_from(["\n", "\r\n"]))).writerows(
        [["row", "key", *names], *([n, "k", *row] for n, row in enumerate(zip(*columns, strict=True)))]
    )
    path = write(tmp_path / "t.csv", text.getvalue())
    assert_same_as_r(live_r, path, r.read_csv(path))


@pytest.mark.filterwarnings("ignore:Skipped 1 title")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("house_prices.csv", {}),
        ("insurance.csv", {}),
        ("KAG_conversion_data.csv", {}),
        ("marketing_campaign.csv", {"sep": ";"}),
        ("adult.data", {"header": False}),
        ("adult.test", {"header": False, "skip": 1}),
    ],
)
def test_real_file_reads_as_in_r(live_r, real_tables, name, options):
    ours = r.read_csv(real_tables / name, header=options.get("header", True))
    assert_same_as_r(live_r, real_tables / name, ours, **options)


CLEAN = "name,n,price\nAnn,1,2.5\nBo,2,10.25\nCy,3,4\n"
RESAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "separator after each row": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "quotes after spaces": CLEAN.replace("name,n,price", '"name", "n", "price"'),
}
NOTICED = {
    "empty rows": CLEAN.replace("Bo", ",,\n  \nBo") + ",,\n",
    "title": "Sales\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "title with commas": "Sales, north, 2024\n\n" + CLEAN,
    "title and date": "Sales\nExported:,2024-01-31\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_reads_the_same(tmp_path, form):
    expected = pd.DataFrame({"name": ["Ann", "Bo", "Cy"], "n": [1, 2, 3], "price": [2.5, 10.25, 4]})
    pd.testing.assert_frame_equal(r.read_csv(write(tmp_path / "t.csv", RESAVED[form])), expected)


@pytest.mark.parametrize("form", NOTICED)
def test_nothing_is_dropped_in_silence(tmp_path, form):
    with pytest.warns(port.Notice, match="Dropped|Skipped"):
        found = r.read_csv(write(tmp_path / "t.csv", NOTICED[form]))
    pd.testing.assert_frame_equal(found, r.read_csv(write(tmp_path / "clean.csv", CLEAN)))


def test_one_column_with_decimal_commas(tmp_path):
    assert r.read_csv(write(tmp_path / "t.csv", "x\n1,5\n2,25\n3\n"))["x"].tolist() == [1.5, 2.25, 3]


def test_a_short_row_is_filled_and_reported(tmp_path):
    with pytest.warns(port.Notice, match="fewer than 3 cells, the first on line 5"):
        assert r.read_csv(write(tmp_path / "t.csv", CLEAN + "Di,4\n"))["price"].isna().tolist() == [0, 0, 0, 1]


def test_the_first_stage_keeps_text_and_line_numbers(tmp_path):
    found = cells.open_table(write(tmp_path / "t.csv", 'id,sex\n007,F\n\n"0\n8",F\n009,T\n')).cells()
    assert found.to_dict("split") == {
        "index": [2, 4, 6],
        "columns": [0, 1],
        "data": [["007", "F"], ["0\n8", "F"], ["009", "T"]],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Di,4,5,6\n", "Line 5 .* has 4 cells"),
        (CLEAN.replace("Ann,", "Ann,0,"), "Line 2 .* has 4 cells"),
        (CLEAN.replace("Bo", '"Bo'), "quote on line 3"),
        (CLEAN.replace("Ann", '"Ann').replace("Cy", '"Cy'), "quote on line 2"),
        (CLEAN.replace(",", " "), "separated by spaces"),
        ("a\tb\n1,234\t2\n", "'1,234' on line 2.*dec="),
        ("a;b\n950;2\n1.234;3\n", "'1.234' on line 3.*dec="),
        (CLEAN.replace("Ann", "Añ").encode("cp1252"), "encoding option"),
        (CLEAN.encode("utf-16-le"), "encoding option"),
        ("", "is empty"),
        ("\n,,\n", "is empty"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        r.read_csv(write(tmp_path / "t.csv", content))


def test_the_encoding_option_reads_other_text(tmp_path):
    assert r.read_csv(write(tmp_path / "t.csv", "año\né\n".encode("cp1252")), encoding="cp1252").to_dict("list") == {
        "año": ["é"]
    }


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_COLUMNS", "MAX_CELLS"])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 2)
    with pytest.raises(ValueError, match="limit"):
        r.read_csv(write(tmp_path / "t.csv", CLEAN))


@pytest.mark.filterwarnings("ignore::port.Notice")
@given(st.text(',;\t"\n\r 1.aNA', max_size=60), st.booleans())
def test_any_text_gives_a_table_or_our_own_message(tmp_path, text, header):
    path = write(tmp_path / "t.csv", text)
    try:
        assert len(r.read_csv(path, header=header)) <= len(text.splitlines())
    except ValueError as error:
        assert str(path) in str(error)
