"""PASSED means that every result was compared, and agrees."""

import json
import shutil
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

from parity_tests.support import ROOT, write
from port.parity import Pair, verify

pytestmark = pytest.mark.live_r

# R, Python, and for each name its verdict. "left" is a result that is not checked, and "step" needs no check.
CASES = {
    "camel case": ("zScore <- function(x) x; zScore(1)", "def z_score(x): return 'wrong'", {"zScore": "differs"}),
    "a helper with no twin": (
        """
        helper <- function(x) x + 1; both <- function(x) sapply(x, helper); both(1:2)
        lazy <- function(x) x + 1; wrapper <- function(x) x; wrapper(lazy(1)); unused <- function() 1
        area <- function(s) UseMethod("area"); area.default <- function(s) s^2; area(2)
        """,
        "def both(x): return x + 1\ndef wrapper(x): return x\ndef area(s): return s**2",
        {"helper": "step", "both": "agrees", "lazy": "left", "unused": "step", "area.default": "step"},
    ),
    "one call of several that cannot be compared": (
        "size <- function(x) length(x); size(1:3); size(y ~ x)",
        "def size(x): return len(x)",
        {"size": "left"},
    ),
    "classes": (
        """
        Acc <- R6::R6Class("Acc", public = list(add = function(x) x)); Acc$new()$add(1)
        Idle <- R6::R6Class("Idle"); Ref <- setRefClass("Ref", methods = list(get = function() 1)); Ref()$get()
        setClass("Box", representation(x = "numeric")); setGeneric("volume", function(b) standardGeneric("volume"))
        setMethod("volume", "Box", function(b) b@x^3); volume(new("Box", x = 2))
        tools <- list(twice = function(x) 2 * x); tools$twice(1)
        """,
        "",
        {"Acc": "left", "Idle": None, "Ref": "left", "Box": "left", "tools": "left"},
    ),
    "a function that is defined and called in one statement": (
        """
        for (i in 1:2) { looped <- function(x) x; looped(i) }
        tryCatch({ tried <- function(x) x; tried(1) }, error = stop)
        writeLines("brought <- function(x) x; brought(1)", "b.R"); source(paste0("b", ".R"))
        eval(quote({ hidden <- function(x) x; hidden(1) }))
        """,
        "def looped(x): return 0\ndef tried(x): return 0\ndef brought(x): return 0\ndef hidden(x): return 0",
        {"looped": "differs", "tried": "differs", "brought": "differs", "hidden": "left"},
    ),
    "functions in lists, environments and objects": (
        """
        metrics <- list(errors = list(rmse = function(x) x)); sapply(metrics$errors, function(f) f(1))
        e <- new.env(); writeLines("inside <- function(x) x", "e.R"); source("e.R", local = e); sapply(1:2, e$inside)
        model <- structure(list(predict = function(x) x), class = "mine"); model$predict(1)
        composed <- purrr::compose(sqrt, abs); composed(-4); with(women, { within.it <- function(x) x; within.it(1) })
        """,
        "def inside(x): return 0\ndef composed(x): return 0\ndef within_it(x): return 0",
        {"metrics": "left", "model": "left", "inside": "differs", "composed": "differs", "within.it": "differs"},
    ),
    "files that change": (
        """
        cached <- function(x) { if (!file.exists("cache.txt")) cat(sd(x), file = "cache.txt"); scan("cache.txt") }
        cached(c(1, 3, 5))
        reread <- function(path) scan(path); for (i in 1:2) { cat(i, file = "t.txt"); reread("t.txt") }
        steady <- function(path) scan(path); cat(3, file = "s.txt"); steady("s.txt")
        gone <- function(path) scan(path); path <- tempfile(); cat(3, file = path); gone(path); unlink(path)
        """,
        """
        def cached(x): return np.loadtxt("cache.txt") if os.path.exists("cache.txt") else np.std(x)
        def reread(path): return float(open(path).read())
        steady = gone = reread
        """,
        {"cached": "left", "reread": "left", "steady": "agrees", "gone": "left"},
    ),
    "calls in other processes": (
        "forked <- function(x) x; parallel::mclapply(1:2, forked, mc.cores = 2)",
        "def forked(x): return 0",
        {"forked": "left"},
    ),
    "random numbers": (
        """
        coin <- function() as.numeric(runif(1) < 2); coin()
        other.seed <- function() as.numeric(runif(1) < 2); other.seed()
        given <- function(x) x / 2; given(runif(2))
        first <- function(x) rnorm(2) + x; first(runif(2))
        restoring <- function() { old <- .Random.seed; on.exit(.Random.seed <<- old); runif(1) < 2 }; restoring()
        """,
        """
        def coin(): return 1
        def other_seed(): return float(r.Random(3).runif(1)[0] < 2)
        def given(x): return x / 2
        def first(x, rng): return rng.rnorm(2) + x
        def restoring(): return True
        """,
        {"coin": "left", "other.seed": "left", "given": "agrees", "first": "agrees", "restoring": "left"},
    ),
    "errors": (
        """
        refuses <- function(x) stop("no"); try(refuses(1))
        lacking <- function(x) if (x) absent::f() else 1; lacking(0); try(lacking(1))
        asking <- function(x) { if (x && !requireNamespace("absent")) stop("install it"); 1 }; asking(0); try(asking(1))
        choosy <- function(x = c("a", "b")) match.arg(x); choosy("a"); try(choosy("c"))
        """,
        """
        def refuses(x): return x + "nonsense"
        def lacking(x): return 1 / (1 - x)
        asking = lacking
        def choosy(x): return {"a": "a"}[x]
        """,
        {"refuses": "left", "lacking": "left", "asking": "left", "choosy": "agrees"},
    ),
    "an error by chance": (
        """
        weighed <- function(x, w) { stopifnot(x > 0); x * w }; weighed(1, 2); try(weighed(-1, sqrt(2)))
        size.of <- function(x) { stopifnot(x > 0); length(x) }; size.of(c(1, 2)); try(size.of(-1))
        any.below <- function(x) { stopifnot(x > 0); x }; any.below(1); try(any.below(c(-1, 2)))
        warm <- function(x) x; warm(1)
        """,
        """
        def weighed(x, w): return x * w
        def size_of(x): return len(x)
        def any_below(x): return x if x > 0 else int("no")
        def warm(x, seen=[]): return seen.append(x) or seen[1]
        """,
        {"weighed": "left", "size.of": "differs", "any.below": "differs", "warm": "differs"},
    ),
    "state that Python shares": (
        """
        W <- c(1, 3); total <- function() sum(W); shares <- function() W / sum(W); shares(); total()
        summed <- function(x) list(sum = sum(x)); summed(1:2); summed(1:3)
        """,
        """
        W = np.array([1.0, 3])
        def total(): return W.sum()
        def shares(): return np.divide(W, W.sum(), out=W)
        def summed(x, out={}): return out.update(sum=x.sum()) or out
        """,
        {"total": "differs", "summed": "left"},
    ),
    "one wrong call of many": (
        "rare <- function(i) if (i == 700) 0 else i; for (i in 1:1000) rare(i)",
        "def rare(i): return i",
        {"rare": "differs"},
    ),
    "an argument that R changes": (
        """
        cleared <- function(x) { x[1] <- 0; x }; cleared(c(1.5, 2))
        grown <- function(d) { data.table::set(d, j = "b", value = 2); d }; grown(data.table::data.table(a = 1))
        """,
        "def cleared(x): return x\ndef grown(d): return d",
        {"cleared": "differs", "grown": "left"},
    ),
    "an argument that R does not use": (
        "pick <- function(a, b, ...) a; pick(1, sqrt(2), sqrt(3)); adds <- function(a, b) a; adds(1, 2)",
        "def pick(a, b, *more): return a\ndef adds(a, b): return a + b",
        {"pick": "agrees", "adds": "differs"},
    ),
    "a constant that the script removes or changes": (
        """
        rate <- 0.05; interest <- function(x) x * rate; interest(100); rm(rate)
        fee <- 1; charged <- function(x) x + fee; charged(1); fee <- 2
        """,
        "rate, fee = 0.5, 7\ndef interest(x): return x * rate\ndef charged(x): return x + fee",
        {"interest": "differs", "charged": "differs"},
    ),
    "whole numbers": (
        "next.id <- function(id) id + 1; next.id(4000000123)",
        "def next_id(id): return id - 2",
        {"next.id": "differs"},
    ),
    "tiny numbers": (
        """
        p.value <- function(z) 2 * pnorm(-z); p.value(c(1, 9))
        tail.count <- function(k) pbinom(k, 100, 0.5); tail.count(c(5, 6))
        centre <- function(x) mean(x - mean(x)); centre(mtcars$wt); centre(c(1L, 2L, 4L, 9L, 11L, 12L, 31L))
        z <- function(x) (x - mean(x)) / sd(x); z(1000 + qnorm(ppoints(20001)) + runif(20001) / 1e4)
        """,
        """
        def p_value(z): return np.where(z > 5, 1, 2) * stats.norm.sf(z)
        def tail_count(k): return stats.binom.cdf(k - 1, 100, 0.5)
        def centre(x): return np.mean(x - sum(x) / len(x))
        def z(x): return (x - (np.mean(x) + 1.2e-13)) / np.std(x, ddof=1)
        """,
        {"p.value": "differs", "tail.count": "differs", "centre": "agrees", "z": "agrees"},
    ),
    "R's options": (
        "options(scipen = 999); label <- function(x) as.character(x); label(c(1e5, 3e6)); options(scipen = 0)",
        "def label(x): return [f'{each:.0f}' for each in x]",
        {"label": "agrees"},
    ),
    "an integer index that is one below R's names": (
        """
        by_year <- function(x) setNames(x, 2001:2003); by_year(c(5, 6, 7))
        late <- function(x) setNames(x, seq_along(x))[x > 2000]; late(1:2003)
        """,
        """
        import pandas as pd
        def by_year(x): return pd.Series(x, range(2000, 2003))
        def late(x): return pd.Series(x)[x > 2000]
        """,
        {"by_year": "differs", "late": "agrees"},
    ),
    "a term that is missing from a sum near one": (
        "upper <- function(k, rate) ppois(k, rate, lower.tail = FALSE); upper(21, 2)",
        "def upper(k, rate): return 1 - stats.poisson.pmf(np.arange(k), rate).sum()",
        {"upper": "differs"},
    ),
    "an attached function": ("attach(list(tucked = function(x) x)); tucked(1)", "", {"tucked": "left"}),
    "twins that share a value in Python alone": (
        "early <- function(x) x; after <- function(x) x; early(1); after(1); early(2)",
        "seen = []\ndef early(x): return x + len(seen)\ndef after(x): seen.append(x); return x",
        {"early": "differs", "after": "agrees"},
    ),
    "a time zone in POSIX form": (
        "Sys.setenv(TZ = 'UTC+3')\n"
        "hour <- function(t) as.numeric(format(t, '%H')); hour(as.POSIXct('2021-03-14 12:00'))",
        "def hour(t): return t.hour",
        {"hour": "agrees"},
    ),
}
IMPORTS = (
    "!pip install numpy\nimport os\nimport xgboost\nimport numpy as np\nfrom scipy import stats\nfrom port import r\n"
)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    write(folder / "a.R", "\n".join(dedent(r) for r, _, _ in CASES.values()))
    write(folder / "a.py", IMPORTS + "\n".join(dedent(python) for _, python, _ in CASES.values()))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return verify("a.R", "a.py", record="calls.nnport"), verify("a.R", "a.py", against="calls.nnport")


@pytest.mark.parametrize("case", CASES)
def test_each_function_gets_its_verdict_live_and_from_a_recording(reports, case):
    for report in reports:
        found = {
            result.name: result.verdict if result.verdict != "not checked" else "left" if result.is_left else "step"
            for result in report.results
        }
        assert {name: found.get(name) for name in CASES[case][2]} == CASES[case][2], str(report)


def test_the_report_gives_each_functions_largest_error(reports):
    details = reports[0].to_dict()["details"]
    assert details["p.value"]["largest_error"] == pytest.approx(0.5) and details["both"]["largest_error"] == 0


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda r, python: (write(tmp_path / "a.R", r).name, write(tmp_path / "a.py", python).name)


def test_a_result_that_is_left_makes_the_check_incomplete_until_it_is_skipped(files, nnport):
    pair = files("f <- function(x) x; shows <- function(x) cat(x); shows(f(1))", "def f(x): return x")
    status, out, _ = nnport("verify", *pair, "--record", "calls.nnport")
    assert status == 1 and out.startswith("INCOMPLETE.") and "--skip shows" in out
    status, out, _ = nnport("verify", *pair, "--against", "calls.nnport", "--skip", "shows", "--json")
    assert status == 0 and json.loads(out)["verdict"] == "passed" and json.loads(out)["functions"]["shows"] == "skipped"
    assert verify(*pair, against="calls.nnport", skip=["shows"]) and not verify(*pair, against="calls.nnport")
    assert verify(*pair, against="calls.nnport", skip=["shows", "f"]).verdict == "incomplete"
    with pytest.raises(ValueError, match="no function 'show'.*--skip"):
        verify(*pair, against="calls.nnport", skip=["show"])


def test_the_calls_that_a_skipped_function_makes_become_results(files):
    script = "f <- function(x) x; g <- function(x) x; main <- function(x) cat(g(x)); main(f(1))"
    assert verify(*files(script, "def f(x): return x"), skip=["main"], record="calls.nnport").verdict == "incomplete"
    assert verify(*files(script, "def f(x): return x\ng = f"), skip=["main"], against="calls.nnport").passed


def test_calls_past_the_limit_need_a_sample_to_be_accepted(files):
    pair = files("f <- function(i) i; for (i in 1:10100) f(i)", "def f(i): return i")
    report = verify(*pair, record="calls.nnport")
    assert report.verdict == "incomplete" and report.results[0].compared >= 10_000 and "--sample" in str(report)
    assert verify(*pair, against="calls.nnport", sample=True).passed


def test_the_report_says_that_a_gap_was_taken_for_noise(files):
    r = "centre <- function(x) mean(x - mean(x)); centre(mtcars$wt)"
    [result] = verify(*files(r, "def centre(x): return sum(x - x.mean()) / len(x)")).results
    assert result.verdict == "agrees" and "taken for rounding noise" in result.notes[0]


def test_a_recording_names_rs_line_however_slow_the_call(files):
    pair = files("f <- function(x) {\n  Sys.sleep(1.5)\n  y <- x + 1\n  y\n}\nf(1)", "def f(x): return x + 1")
    assert verify(*pair, record="calls.nnport")
    write(Path(pair[1]), "def f(x):\n    y = x + 2\n    return y")
    assert verify(*pair, against="calls.nnport").divergences[0].r_line == 3


def test_a_tolerance_that_is_given_is_applied_as_given():
    assert not Pair("base::sum", lambda x: 4e9 + 1).check(4e9) and not Pair("base::sum", lambda x: 2 * x).check(1e-19)
    assert Pair("base::sum", lambda x: 4e9 + 1, rtol=1e-9).check(4e9)
    assert Pair("base::sum", lambda x: 2 * x, atol=1e-12).check(1e-19)


def test_a_recording_is_refused_once_its_data_has_changed_but_not_for_absent_data(files):
    pair = files("f <- function(x) x; f(read.csv('d.csv')$a); write.csv(1, 'out.csv')", "def f(x): return x")
    write(Path("d.csv"), "a\n1\n")
    assert verify(*pair, record="calls.nnport")
    write(Path("d.csv"), "a\r\n1\r\n")
    write(Path("out.csv"), "an output")
    assert verify(*pair, against="calls.nnport")
    write(Path("d.csv"), "a\n2\n")
    with pytest.raises(ValueError, match="other data than 'd.csv'.*--record"):
        verify(*pair, against="calls.nnport")
    Path("d.csv").unlink()
    assert verify(*pair, against="calls.nnport")


def test_a_recording_is_refused_once_a_folder_that_r_listed_has_more_data(files):
    pair = files(
        "f <- function(x) x; f(sapply(list.files(pattern = 'csv', recursive = TRUE), scan))", "def f(x): return x"
    )
    write(Path("a.csv"), "1")
    assert verify(*pair, record="calls.nnport") and verify(*pair, against="calls.nnport")
    Path("more").mkdir()
    write(Path("more/b.csv"), "2")
    with pytest.raises(ValueError, match="b.csv"):
        verify(*pair, against="calls.nnport")


def test_a_document_runs_its_inline_code_and_only_the_chunks_that_knitr_would(files):
    document = (
        "```{r}\nf <- function(x) x; g <- function(x) x; on <- FALSE\n```\nIt is `r f(1)`.\n"
        "```{r, eval=all(on, TRUE), echo=TRUE}\nunlink('a.py')\n```\n```{r}\n#| eval: !expr (!on)\ng(1)\n```\n"
    )
    report = verify(write(Path("a.Rmd"), document), files("", "def f(x): return 0\ndef g(x): return x")[1])
    assert report.functions == {"f": "differs", "g": "agrees"} and Path("a.py").exists()


def test_a_pair_does_not_pass_a_function_that_returns_nothing(tmp_path):
    r_file = write(tmp_path / "m.R", "shows <- function(x) cat(x); finds <- function(x) if (x > 1) x")
    assert [Pair(name, lambda x: None, r_file).check(1).verdict for name in ("shows", "finds")] == [
        "not checked",
        "agrees",
    ]


def test_text_in_another_encoding_is_read_only_once_that_is_named(files):
    python = "# coding: latin-1\ndef f(s): return s + 'ñ'".encode("latin-1")
    pair = files("# función\nf <- function(s) paste0(s, 'ñ')\nf('año')".encode("latin-1"), python)
    with pytest.raises(ValueError, match="line 2 that is not UTF-8.*--encoding"):
        verify(*pair)
    assert verify(*pair, encoding="latin-1")
    assert verify(*files("# función\nf <- function(s) s; f('#')".encode("latin-1"), b"def f(s): return s  # \xf1"))
    with pytest.raises(ValueError, match="a.py has text on line 1.*coding"):
        verify(*files("", b"x = '# \xf1'"))


def test_data_in_another_encoding_is_read_only_once_that_is_named(files):
    write(Path("d.txt"), "año\n".encode("latin-1"))
    pair = files("f <- function(s) s; f(readLines('d.txt'))", "def f(s): return 'año'")
    with pytest.raises(ValueError, match="--encoding"):
        verify(*pair)
    assert verify(*pair, encoding="latin-1")


def test_a_slip_after_a_long_loop_is_blamed_at_its_line(files):
    r = "f <- function(n) {\n  s <- 0\n  for (i in 1:n) s <- s + i\n  m <- s / n\n  m + 1\n}\nf(20000)"
    python = "def f(n):\n    s = 0\n    for i in range(n):\n        s += i + 1\n    m = s / (n - 1)\n    return m + 1"
    [divergence] = verify(*files(r, python)).divergences
    assert (divergence.variable, divergence.r_line, divergence.py_line) == ("m", 4, 5)


def test_pairs_on_the_same_text_answer_from_their_own_data(tmp_path, monkeypatch):
    for name, k in (("first", 1), ("second", 2), ("second", 30)):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / name)
        write(Path("k.csv"), f"k\n{k}\n")
        write(Path("m.R"), "k <- read.csv('k.csv')$k; times <- function(x) k * x")
        assert Pair("times", abs, "m.R").r_result(1) == k


def test_a_pair_agrees_on_an_error_only_if_r_rejects_the_argument(tmp_path):
    r_file = write(tmp_path / "m.R", "f <- function(x) absent::f(x); g <- function(x) if (x) undefined")

    def refuse(x):
        raise ValueError("no")

    assert [Pair(name, refuse, r_file).check(1).verdict for name in "fg"] == ["not checked"] * 2
    assert Pair("base::chol", np.linalg.cholesky).check(-np.eye(2)) and Pair("base::log", refuse).check("a")


@pytest.mark.parametrize("version", [2, 3])
def test_a_recording_of_every_format_version_still_checks(tmp_path, version):
    folder = shutil.copytree(ROOT / "parity_tests" / "fixtures" / f"version_{version}" / "script", tmp_path / "script")
    report = verify(folder / "analysis.R", folder / "analysis.py", against=folder / "calls.nnport")
    assert report.functions == dict.fromkeys(["twice", "spread", "noisy", "positive"], "agrees") | {
        "powered": "not checked"
    }
    write(folder / "analysis.py", (folder / "analysis.py").read_text().replace("ddof=1", "ddof=0"))
    [divergence] = verify(folder / "analysis.R", folder / "analysis.py", against=folder / "calls.nnport").divergences
    assert (divergence.variable, divergence.r_line) == ("s", 3)


def test_a_recording_of_a_whole_script_still_checks(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "parity_tests" / "fixtures" / "version_3" / "script", tmp_path / "script"))
    report = verify("whole.R", "whole.py", against="whole.nnport")
    assert report.passed and report.variables | report.files == {"x": "agrees", "whole.csv": "agrees"}
    write(Path("whole.py"), Path("whole.py").read_text().replace("(2, 1, 5)", "(2, 3, 5)"))
    assert verify("whole.R", "whole.py", against="whole.nnport").divergences[0].py_line == 5
