"""An R package's own tests and examples check its port."""

import json
from textwrap import dedent

import pytest

from parity_tests.support import edited
from port.parity import verify

pytestmark = pytest.mark.live_r

R_PACKAGE = {
    "DESCRIPTION": """\
        Package: linmod
        Version: 0.1
        Title: Lines
        Description: Fits lines.
        License: MIT
        Imports: stats, Matrix, R6, methods
        """,
    "NAMESPACE": """
        export(linmod, spread, gram, jiggle, unported, untested, Counter, LIMIT)
        S3method(predict, linmod)
        S3method(residuals, linmod)
        importFrom(stats, sd)
        """,
    "R/fit.R": """\
        linmod <- function(x, y) {
          slope <- sum(centred(x) * y) / sum(centred(x)^2)
          structure(list(slope = slope, level = mean(y) - slope * mean(x), call = match.call()), class = "linmod")
        }
        predict.linmod <- function(object, x, ...) object$level + object$slope * x
        residuals.linmod <- function(object, x, y, ...) y - object$level - object$slope * x
        """,
    "R/tools.R": """\
        centred <- function(x) x - mean(x)
        spread <- function(x) {
          if (length(x) < 2) stop("too few")
          s <- sd(x)
          s / mean(x)
        }
        gram <- function(m) Matrix::crossprod(m)
        jiggle <- function(x) x + stats::rnorm(length(x), sd = 0.1)
        unported <- function() 1.5
        untested <- function() 2.5
        LIMIT <- 3
        Counter <- R6::R6Class("Counter")
        """,
    "tests/testthat.R": 'testthat::test_check("linmod")',
    "tests/testthat/test-fit.R": """
        test_that("it fits", {
          fit <- linmod(women$height, women$weight)
          expect_length(predict(fit, c(60, 70.5)), 2)
          expect_length(residuals(fit, women$height, women$weight), 15)
          expect_equal(centred(1:3), c(-1, 0, 1))
        })
        test_that("it needs a package", library(absent))
        test_that("it is wrong", expect_equal(unported(), 2))
        test_that("it refuses one number", { writeLines("x", "left.txt"); expect_error(spread(1)) })
        """,
    "tests/sparse.R": "linmod::gram(Matrix::sparseMatrix(c(1, 3, 2), c(1, 1, 2), x = c(1.5, 2, 3)))",
    "man/spread.Rd": r"\name{spread}\alias{spread}\title{S}\examples{spread(c(1.5, 2, 7)); jiggle(1:3); \dontrun{q()}}",
    "man/broken.Rd": r"\name{broken}\alias{broken}\title{B}\examples{stop('no data')}",
}
PORT = {
    "pyproject.toml": "",
    "tests/test_all.py": "def spread(): pass",
    "src/linmod/__init__.py": "from .tools import spread",
    "src/linmod/fit.py": """\
        import numpy as np
        from .tools import _centred
        class Linmod:
            def __init__(self, x, y):
                self.slope = np.sum(_centred(x) * y) / np.sum(_centred(x) ** 2)
                self.level = y.mean() - self.slope * x.mean()
            def predict(self, x):
                return self.level + self.slope * x
        def residuals_linmod(fit, x, y):
            return y - fit.predict(x)
        """,
    "src/linmod/tools.py": """\
        import numpy as np
        def _centred(x):
            return x - x.mean()
        def spread(x):
            if np.size(x) < 2:
                raise ValueError("too few")
            s = np.std(x, ddof=1)
            return s / x.mean()
        def gram(m):
            return m.T @ m
        def jiggle(x):
            return x + np.random.normal(0, 0.1, len(x))
        """,
}
LEFT = ["unported", "untested", "Counter", "LIMIT"]


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text) + "\n")
    return folder


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    package, port, recording = written(folder / "r", R_PACKAGE), written(folder / "py", PORT), folder / "a.nnport"
    return package, port, recording, verify(package, port, record=recording)


def test_every_export_is_a_result_and_nothing_is_written(checked):
    package, port, _, report = checked
    agreeing = ["linmod", "predict.linmod", "residuals.linmod", "centred", "spread", "gram", "jiggle"]
    assert report.functions == dict.fromkeys(agreeing, "agrees") | dict.fromkeys(LEFT, "not checked"), str(report)
    assert (
        report.summary
        == "INCOMPLETE. 10 exports in R: 6 agreeing, 0 differing, 1 with no twin, 1 never called, 2 not checked."
    )
    assert [problem.partition(":")[0] for problem in report.problems] == [
        'tests/testthat/test-fit.R, "it needs a package"',
        'tests/testthat/test-fit.R, "it is wrong"',
        "the examples of man/broken.Rd",
    ]
    assert (names_in(package), names_in(port)) == (set(R_PACKAGE), set(PORT))


def test_a_recording_passes_with_no_r_until_the_package_changes(checked, tmp_path, no_r):
    package, port, recording, _ = checked
    assert verify(package, port / "src" / "linmod", against=recording, skip=LEFT)
    changed = written(tmp_path, R_PACKAGE | {"tests/more.R": "1"})
    with pytest.raises(ValueError, match="record it again"):
        verify(changed, port, against=recording)


def test_a_divergence_names_its_files_and_the_page_groups_by_file(checked, tmp_path, nnport):
    package, _, recording, _ = checked
    wrong = PORT | {"src/linmod/tools.py": edited(PORT["src/linmod/tools.py"], (", ddof=1", ""))}
    port, page = written(tmp_path / "py", wrong), tmp_path / "a.html"
    status, printed, _ = nnport("verify", package, port, "--against", recording, "--json", "--html", page)
    (found,) = json.loads(printed)["divergences"]
    places = [found[key] for key in ("function", "r_file", "r_line", "py_file", "py_line")]
    assert (status, places) == (1, ["spread", "R/tools.R", 4, "src/linmod/tools.py", 7])
    assert "<h2>R/fit.R</h2>" in page.read_text("utf-8")


def test_two_candidates_are_an_error_that_names_both(checked, tmp_path):
    package, _, recording, _ = checked
    port = written(
        tmp_path, PORT | {"src/linmod/old.py": "def gram(m): return m", "src/linmod/plots.py": "import absent"}
    )
    with pytest.raises(ValueError, match=r"'linmod.old.gram', 'linmod.tools.gram'"):
        verify(package, port, against=recording)
    report = verify(package, port, against=recording, map={"gram": "tools.gram"}, skip=LEFT)
    assert report.passed and "plots.py cannot be imported" in report.problems[-1]


def test_a_package_that_cannot_be_installed_is_refused_with_the_cause(checked, tmp_path):
    package = written(tmp_path, R_PACKAGE | {"DESCRIPTION": dedent(R_PACKAGE["DESCRIPTION"]).replace("R6", "absent")})
    with pytest.raises(ValueError, match="cannot install.*absent"):
        verify(package, checked[1])
