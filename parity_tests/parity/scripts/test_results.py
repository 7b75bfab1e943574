"""What a script's results are, how they are paired, and that none passes unchecked."""

import json
from pathlib import Path
from textwrap import dedent

import pytest

import port
from port.parity import verify

pytestmark = pytest.mark.live_r

X_IN_R, X_IN_PYTHON = "x <- c(1.25, 2.5, 4.75, 9.5)\n", "import numpy as np\nx = np.array([1.25, 2.5, 4.75, 9.5])\n"

# R, Python, the verdict, and some of the verdicts by name. Both files begin with x.
CASES = {
    "results and steps": (
        "half <- x / 2; total <- sum(half); plotted <- x^2; plot(plotted); seed <- 3; set.seed(seed); k <- 1",
        "total = x.sum() / 2",
        "incomplete",
        {"half": "step", "total": "agrees", "plotted": "left", "seed": "step", "k": "left"},
    ),
    "what is no result": (
        """
        cat("Results\\n", rep("=", 5)); "text"; print(Sys.time()); getwd(); old <- par(mfrow = 1:2); h <- hist(x)
        png("a.png"); plot(x); dev.off(); f <- y ~ x; for (i in 1:2) cat("turn", i); max(x)
        """,
        "print(x.max())",
        "passed",
        {"line 4": "agrees"},
    ),
    "a column that has a variable's name": (
        "n <- sum(x); d <- subset(data.frame(n = 1:3 / 8), n > 0.2)",
        "n = 99.5\nd = {'n': [0.25, 0.375]}",
        "failed",
        {"n": "differs", "d": "agrees"},
    ),
    "plain values are not paired by chance": (
        "count <- sum(x > 2); any(x > 9); sum(x > 100)",
        "k = 3\nprint(True, 0)",
        "incomplete",
        {"count": "left", "line 2": "left"},
    ),
    "a namesake comes before an equal value": (
        "a <- mean(x); b <- sd(x)",
        "a = x.std(ddof=1)\nb = x.mean()",
        "failed",
        {"a": "differs", "b": "differs"},
    ),
    "a right value that is then spoilt": (
        "a <- sd(x); b <- var(x); print(b); c <- sum(x^3); d <- sum(sqrt(x))",
        """
        a = x.std(ddof=1)
        a = a * 2
        b = x.var(ddof=1)
        b += 1
        print(b)
        c = (x**3).sum()
        c = 0.5
        other = np.sqrt(x).sum()
        other = other / 3
        """,
        "failed",
        {"a": "differs", "b": "differs", "c": "differs", "d": "left"},
    ),
    "a last step that is left out": (
        "y <- x * 2; y <- y + 1; d <- data.frame(x); nrow(d) * 8",
        "y = x * 2\nprint(np.zeros((32, 5)).shape)",
        "failed",
        {"y": "differs", "line 2": "agrees"},
    ),
    "functions that take pandas' forms, or other arguments": (
        "f <- function(v) median(v) / 3; g <- function(v, k) sum(v) / k; a <- f(x); b <- g(x, 7)",
        """
        import pandas as pd
        def f(v): return v.median() / 3
        def g(settings): return settings["v"].sum() / 7
        a, b = f(pd.Series(x)), g({"v": x})
        """,
        "passed",
        {"f": "agrees", "g": "step"},
    ),
    "a change through another name": (
        "y <- x * 2; z <- x * 3",
        "y = x * 2\nalias = y\nalias[0] = 7\ndef spoil(v): v[1] = 0\nz = x * 3\nspoil(z)",
        "failed",
        {"y": "differs", "z": "differs"},
    ),
    "a step that differs and does no harm": (
        "order <- order(-x); scale <- 2; top <- x[order[1]] * scale",
        "order = np.argsort(-x)\nscale = 4\ntop = x[order[0]] * scale / 2",
        "passed",
        {"order": "step", "scale": "step", "top": "agrees"},
    ),
    "a function that differs always fails": (
        "f <- function(v) v * 2; y <- max(f(x)) > 0",
        "def f(v): return v * 3\ny = f(x).max() > 0",
        "failed",
        {"f": "differs", "y": "agrees"},
    ),
    "what a function prints": (
        "report <- function(label, v) {\n cat(label, sd(v))\n print(var(v))\n}\nreport('spread', x); m <- mean(x)",
        "def report(label, v): print(label, v.std(ddof=1), v.var())\nreport('sd', x)\nm = x.mean()",
        "incomplete",
        {"line 3": "agrees", "line 4": "left"},
    ),
    "what an unnamed function prints": (
        "invisible(lapply(1:3, function(k) print(sum(x^k)))); m <- mean(x)",
        "m = x.mean()",
        "incomplete",
        {"line 2": "left"},
    ),
    "the first rows of something unnamed": (
        "head(sort(x / 3, TRUE), 2)\nround(head(x * 1.1), 1)",
        "print(np.array([9.5, 4.75]) / 3)\nprint((x * 1.1).round(1))",
        "passed",
        {"line 2": "agrees", "line 3": "agrees"},
    ),
    "rounding noise, and a tiny number": (
        "centre <- mean((x / 3 - mean(x / 3)) * 7); p <- pnorm(-x[4])",
        "import math\ny = x / 3\ncentre = np.mean(7 * y[::-1] - 7 * y.mean())\np = math.erfc(x[3] / 2**0.5)",
        "failed",
        {"centre": "agrees", "p": "differs"},
    ),
    "a counter of a while loop": (
        "i <- 1; total <- 0; while (i <= 4) { total <- total + x[i]; i <- i + 1 }",
        "i = total = 0\nwhile i < 4:\n    total += x[i]\n    i += 1",
        "passed",
        {"total": "agrees"},
    ),
    "a long table": (
        "d <- data.frame(a = 1:30000 / 7); d$b <- d$a * 2; e <- d; e$b[12345] <- 0.1; m <- mean(d$b)",
        """
        import pandas as pd
        d = pd.DataFrame({"a": np.arange(1, 30001) / 7})
        d["b"] = d.a * 2
        e = d.copy()
        e.loc[12344, "b"] = 0.1000001
        m = d.b.mean()
        """,
        "failed",
        {"d": "agrees", "e": "differs", "m": "agrees"},
    ),
    "files": (
        """
        write.csv(data.frame(id = c("007", "8"), x = x[1:2]), "ids.csv"); saveRDS(list(a = x), "a.rds")
        writeLines("3", "alone.txt"); write.csv(data.frame(x), "copied.csv", row.names = FALSE)
        write.table(data.frame(x, ok = x > 2), "t.tsv", sep = "\\t")
        """,
        """
        import pandas as pd, port
        pd.DataFrame({"id": [7, 8], "x": x[:2]}).to_csv("ids.csv")
        port.write_rds({"a": x}, "a.rds")
        pd.read_csv("copied.csv").to_csv("copied.csv", index=False)
        pd.DataFrame({"x": x, "ok": x > 2}).to_csv("t.tsv", sep="\\t", index=False)
        """,
        "failed",
        {"ids.csv": "differs", "a.rds": "agrees", "alone.txt": "left", "copied.csv": "left", "t.tsv": "agrees"},
    ),
    "files whose codes or groups differ": (
        """
        write.csv(data.frame(m = x[1:2], row.names = c(4, 6)), "groups.csv")
        write.csv(data.frame(x)[-2, , FALSE], "rows.csv")
        write.csv(data.frame(code = c("250.10", "250.1")), "codes.csv", row.names = FALSE)
        """,
        """
        import pandas as pd
        pd.DataFrame({"m": x[:2]}, [6, 4]).to_csv("groups.csv")
        pd.DataFrame({"x": x}).drop(1).to_csv("rows.csv")
        pd.DataFrame({"code": [250.1, 250.1]}).to_csv("codes.csv", index=False)
        """,
        "failed",
        {"groups.csv": "differs", "rows.csv": "agrees", "codes.csv": "differs"},
    ),
    "values that have each other's names": (
        "sens <- x[1] / 7; spec <- x[2] / 7",
        "sensitivity = x[1] / 7\nspecificity = x[0] / 7",
        "failed",
        {"sens": "differs", "spec": "differs"},
    ),
    "a fit's tolerance is for what comes from the fit": (
        """
        d <- data.frame(x, y = c(1, 3, 2, 8)); d$p <- fitted(glm(y ~ x, poisson, d)); e <- d; d$year <- 2000.5 + d$x
        spread <- sd(e$x); total <- sum(e$p * 1.5)
        """,
        """
        import pandas as pd, statsmodels.formula.api as smf
        d = pd.DataFrame({"x": x, "y": [1, 3, 2, 8]})
        d["p"] = smf.poisson("y ~ x", d).fit().predict() * 1.00001
        e = d.copy()
        d["year"] = 2001.5 + d.x
        spread, total = e.x.std() * 1.0001, (e.p * 1.5).sum()
        """,
        "failed",
        {"d": "differs", "e": "agrees", "spread": "differs", "total": "agrees"},
    ),
    "text that a function works out": (
        "say <- function(v) {\n size <- if (max(v) > 3) 'big' else 'small'\n cat(size)\n}\nsay(x); m <- mean(x)",
        "print('big' if x.max() < 3 else 'small')\nm = x.mean()",
        "incomplete",
        {"line 4": "left"},
    ),
    "a seed that is set in a loop": (
        "means <- replicate(5, mean(rnorm(10)))",
        "means = [np.random.default_rng(1).normal(size=10).mean() for _ in range(5)]",
        "failed",
        {"means": "differs"},
    ),
    "a seed that both set in a loop": (
        "means <- sapply(1:3, function(k) { set.seed(4); mean(rnorm(10, k)) })",
        "means = [np.random.default_rng(1).normal(k, size=10).mean() for k in (1, 2, 3)]",
        "passed",
        {"means": "agrees"},
    ),
    "a plain result of draws with another mean": (
        "positive <- sum(rnorm(30, 50) > 0)",
        "positive = (np.random.normal(20, 1, 30) > 0).sum()",
        "failed",
        {"positive": "left"},
    ),
    "R stops part of the way": (
        "m <- mean(x); stop('broken'); s <- sd(x)",
        "m = x.mean()\ns = 1",
        "incomplete",
        {"m": "agrees"},
    ),
    "Python stops part of the way": (
        "m <- mean(x); s <- sd(x)",
        "m = x.mean()\ns = x.sd()",
        "failed",
        {"m": "agrees", "s": "left"},
    ),
    "another way to the same distribution": (
        "heads <- sum(rbinom(3, 1, 0.999)); y <- rbinom(50, 1, 0.5) * 1.5; m <- mean(x)",
        "heads = (np.random.random(3) < 0.999).sum()\ny = (np.random.random(50) < 0.5) * 1.5\nm = x.mean()",
        "incomplete",
        {"heads": "left", "y": "left", "m": "agrees"},
    ),
    "draws that cannot be lent": (
        "a <- rcauchy(3); b <- rnorm(3); c <- sum(r2dtable(1, c(3, 2), c(3, 2))[[1]])",
        "a = np.random.standard_cauchy(3)\nb = np.random.randn(3)\nc = 5",
        "incomplete",
        {"a": "left", "b": "agrees", "c": "left"},
    ),
    "draws that Python never asks for": (
        "is_high <- runif(1) > 1e-9",
        "is_high = bool(x.all())",
        "incomplete",
        {"is_high": "left"},
    ),
    "a plain result of other draws": (
        "any_heads <- any(rbinom(50, 1, 0.5) == 1)",
        "any_heads = np.random.binomial(1, 0.6, 50).any()",
        "failed",
        {"any_heads": "left"},
    ),
    "draws for a plot": (
        "plot(jitter(x)); u <- runif(3, 2, 4)",
        "u = 2 + 2 * np.random.default_rng().random(3)",
        "passed",
        {"u": "agrees"},
    ),
    "R's own stream": (
        "set.seed(5); u <- runif(3); v <- rnorm(2)",
        "from port import r\nrng = r.Random(5)\nu = rng.runif(3)\nv = rng.rnorm(2, 1)",
        "failed",
        {"u": "agrees", "v": "differs"},
    ),
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(r, python, **options):
        Path("a.R").write_text(X_IN_R + dedent(r))
        Path("a.py").write_text(X_IN_PYTHON + dedent(python))
        return verify("a.R", "a.py", **options)

    return run


@pytest.mark.parametrize("name", CASES)
def test_the_verdicts(check, name):
    r, python, verdict, expected = CASES[name]
    report = check(r, python)
    found = {
        each.name: each.verdict if each.verdict != "not checked" else "left" if each.is_result else "step"
        for each in (*report.results, *report.values)
    }
    assert (report.verdict, {name: found.get(name) for name in expected}) == (verdict, expected), str(report)


ACCEPTABLE_R = """
axis <- cbind(x, -x / 3); sorted <- data.frame(k = 1:4, x); groups <- rep(c(1, 2, 1, 3), 4); best <- which(x > 2)
root <- sqrt(2); fit <- lm(x ~ seq(4)); timing <- as.numeric(Sys.time()); total <- sum(x)
"""
ACCEPTABLE_PYTHON = """
import pandas as pd
axis = np.column_stack([x, x / 3])
sorted = pd.DataFrame({"k": [1, 2, 3, 4], "x": x})[::-1]
groups = [2, 0, 2, 1] * 4
best = np.flatnonzero(x > 2)
root = 1.41422
fit = np.polyfit([1, 2, 3, 4], x, 1)[::-1]
timing = 0.5
both = int(x.sum())
"""
RULES = """
[axis]
up_to = ["sign"]
[sorted]
up_to = ["row order"]
[groups]
up_to = ["labels"]
[best]
positions = ["return"]
[root]
rtol = 1e-05
[fit]
only = ["coefficients"]
[timing]
skip = "wall-clock time"
[total]
python = "both"
"""


def test_a_difference_that_may_be_accepted_fails_with_the_rule_that_accepts_it(check, nnport):
    hints = {each.variable: each.hint for each in check(ACCEPTABLE_R, ACCEPTABLE_PYTHON, record="a.nnport").divergences}
    tables = [table.strip().split("]\n") for table in RULES.split("\n[")[1:6]]
    assert [name for name, rule in tables if f"give {name} the rule {rule}." not in (hints[name] or "")] == [], hints

    Path("rules.toml").write_text(RULES)
    status, printed, _ = nnport("verify", "a.R", "a.py", "--against", "a.nnport", "--rules", "rules.toml", "--json")
    report = json.loads(printed)
    assert (status, report["variables"]["timing"], report["rules"]["root"]) == (0, "skipped", {"rtol": 1e-5}), printed

    with pytest.warns(port.Notice, match="gap of 10%"):
        verify("a.R", "a.py", against="a.nnport", rules={"root": {"rtol": 0.1}})
    for rules, message in [
        ({"rot": {"rtol": 1e-5}}, "no function, variable, file or shown line 'rot'"),
        ({"root": {"tol": 1}}, "has 'tol'"),
        ({"root": {"up_to": ["scale"]}}, "Choose among"),
        ({"root": {"python": "absent"}}, "no variable 'absent'"),
        ({"fit": {"only": ["slope"]}}, "R's value has the parts"),
        ({"root": {"only": ["a"]}}, "has no parts"),
        ({"best": {"positions": ["i"]}}, "no argument or part 'i'"),
    ]:
        with pytest.raises(ValueError, match=message):
            verify("a.R", "a.py", against="a.nnport", rules=rules)


def test_a_main_block_runs_unless_only_the_functions_are_asked_for(check):
    r, python = "f <- function(v) v / 2; y <- f(x)", "def f(v): return v / 2\nif __name__ == '__main__':\n    y = x"
    assert check(r, python, record="a.nnport").variables["y"] == "differs"
    report = verify("a.R", "a.py", against="a.nnport", functions_only=True)
    assert report.passed and not report.variables and "as a file of functions" in str(report)


def test_a_document_is_checked_beside_a_notebook(tmp_path):
    (tmp_path / "a.Rmd").write_text("Text.\n\n```{r}\nx <- c(1.5, 4)\nm <- mean(x) / 3\nm\n```\n")
    cells = [{"cell_type": "code", "source": [code]} for code in ("%matplotlib inline", "m = 2.75 / 4\nm")]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    (cause,) = verify(tmp_path / "a.Rmd", tmp_path / "a.ipynb").divergences
    assert (cause.variable, cause.r_line, cause.yours.line.place) == ("m", 5, "cell 2, line 1")


def test_the_page_marks_each_line_and_keeps_code_as_text(check, nnport):
    check("m <- mean(x)  # <b>\ns <- sd(x)\nk <- 1", "m = x.mean()\ns = x.std()", record="a.nnport")
    nnport("verify", "a.R", "a.py", "--against", "a.nnport", "--html", "a.html")
    rows = [line for line in Path("a.html").read_text("utf-8").split("\n") if "<code" in line]
    marks = [row.partition('class="')[2].partition('"')[0] for row in rows]
    assert marks == [
        *("agrees", "agrees", "differs cause", "not-checked"),
        *("not-checked", "agrees", "agrees", "differs cause"),
    ]
    assert "m &lt;- mean(x)  # &lt;b&gt;" in rows[1]
