"""Under `verify`, a script writes and prints what it does under Rscript."""

import subprocess
from textwrap import dedent

import pytest

from parity_tests.parity.scripts.gallery import GALLERY, R_DATA
from parity_tests.support import write
from port.parity import verify

pytestmark = pytest.mark.live_r

HABITS = {
    "an argument that is never used": """
        run_if <- function(flag, action, ...) if (flag) action
        writeLines("keep", "results.csv")
        run_if(FALSE, unlink("results.csv"), stop("never"))
        delayedAssign("late", cat("forced\\n")); makeActiveBinding("live", function() cat("read\\n"), globalenv())
        run_if(FALSE, late); run_if(FALSE, live); mentions <- function() if (FALSE) c(late, live); mentions()
        rm(late, live)
        """,
    "an argument that draws once the seed is set": """
        with_seed <- function(seed, code) { set.seed(seed); code }
        write.csv(with_seed(42, runif(2)), "drawn.csv"); runif(1)
        later <- function(x) rnorm(2) + x; later(runif(2)); .Random.seed[1:4]
        """,
    "the order of evaluation": """
        second_first <- function(a, b) { b; a }
        second_first(cat("a\\n"), cat("b\\n"))
        adder <- function(n) function(x) x + n
        k <- 1; add <- adder(k); k <- 5; add(1)
        """,
    "a function that is shown": """
        half <- function(x)   x / 2  # with a comment
        half(1); half; print(body(half)); dput(half); str(half); deparse(half); environment(half)
        identical(half, function(x) x / 2); dump("half", "half.R")
        """,
    "a function that is saved": """
        third <- function(x) x / 3
        fitter <- function(d, change) lm(change(weight) ~ height, d)
        big <- runif(2e4); invisible(third(big))
        saveRDS(list(f = third), "third.rds"); save(third, file = "third.RData")
        fit <- fitter(women, third); saveRDS(fit, "fit.rds")
        identical(readRDS("third.rds")$f, function(x) x / 3, ignore.bytecode = FALSE)
        file.size(c("third.rds", "third.RData")) < 150; file.size("fit.rds") < 3000
        identical(environment(readRDS("fit.rds")$terms)$change, function(x) x / 3)
        unlink(c("third.rds", "third.RData", "fit.rds"))
        """,
    "a function that looks at itself": """
        nosy <- function(x, y, ...) {
          x[1] <- 0; on.exit(cat("left\\n"))
          list(ls(all.names = TRUE), missing(y), match.call(), parent.frame(), substitute(list(...)), x)
        }
        nosy(c(1, 2), z = stop("never"))
        seen <- function(x, y) list(substitute(x), missing(x), missing(y), ls())
        seen(1 + 2); passes <- function(a, b) seen(a, b); passes(3); sys.nframe(); ls()
        """,
    "values that are shown": """
        print.named <- function(x, ...) cat(deparse(substitute(x)), "\\n")
        thing <- structure(1, class = "named"); print(thing); thing; (k <- 2); head(letters); invisible(k)
        for (i in 1:40) if (i %% 20 == 0) cat(i, round(k / i, 2), "\\n"); lockBinding("k", globalenv()); k; k + 1
        women |> subset(height > 70) |> transform(ratio = weight / height)
        lm(weight ~ height, subset(women, height > 60))
        set.seed(1); matrix(rgamma(4, 2), 2, byrow = TRUE); MASS::mvrnorm(1, 1:2, diag(2)); sample(5)
        try(rnorm(-1), TRUE)
        unlockBinding("k", globalenv())
        """,
    "messages and warnings": """
        log <- file("log.txt", "w"); sink(log, type = "message"); message("hello"); sink(type = "message"); close(log)
        strict <- function(x) as.numeric(x)
        options(warn = 2); class(try(strict("a"), silent = TRUE)); options(warn = 0)
        """,
    "handlers and quiet results": """
        globalCallingHandlers(message = function(m) cat("heard\\n")); message("x")
        table <- data.table::data.table(a = 1); table[, b := 2]; table
        """,
    "files that are left open": """
        left_open <- file("open.txt", "w"); cat("not closed\\n", file = left_open)
        plot(1); writeLines(grep("^--file=", commandArgs(), value = TRUE))
        """,
    "a sourced file": """
        writeLines(c("inner <- function(x) x + 1", "print(inner(1))", "inner"), "b.R")
        source("b.R", echo = TRUE); source(file.path(".", "b.R"))$value; sys.source("b.R", globalenv())
        """,
}
SCRIPTS = {
    "habits": "".join(map(dedent, HABITS.values())),
    "gallery": R_DATA + "".join(dedent(example.r) for example in GALLERY.values()),
    "a workspace": "f <- function(x) x; x <- 1; save.image('all.RData'); save(list = ls(), file = 'some.RData')",
}


def contents(folder):
    """A PDF holds the time at which it was made."""
    files = (path for path in folder.iterdir() if path.suffix != ".py")
    return {path.name: path.stat().st_size if path.suffix == ".pdf" else path.read_bytes() for path in files}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_files_and_the_printed_output_are_those_of_rscript(tmp_path, monkeypatch, name):
    plain, watched = tmp_path / "plain", tmp_path / "watched"
    for folder in (plain, watched):
        folder.mkdir()
        write(folder / "a.R", "sink('printed.txt')\n" + SCRIPTS[name])
    subprocess.run(["Rscript", "--vanilla", "a.R"], cwd=plain, check=True, capture_output=True)
    monkeypatch.chdir(watched)
    verify("a.R", write(watched / "a.py", ""), record=tmp_path / "calls.nnport")
    assert (watched / "printed.txt").read_text() == (plain / "printed.txt").read_text()
    assert contents(watched) == contents(plain)
