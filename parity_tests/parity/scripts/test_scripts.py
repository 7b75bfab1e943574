"""`verify` on scripts as analysts write them: watching changes nothing, and a pass is never empty."""

import json
from pathlib import Path
from textwrap import dedent

import pytest

from parity_tests.support import DEFAULT_CSV, write
from port.parity import verify
from port.parity.running.sources import read_r

pytestmark = pytest.mark.live_r

# Each block is a piece of one script, its translation, and the verdict on each function with a piece of its remarks.
HABITS = {
    "reflection": (
        """
        labelled <- function(x, n) {
          stopifnot(identical(deparse(substitute(x)), "heights"), missing(n), identical(parent.frame(), globalenv()))
          stopifnot(identical(match.call(), quote(labelled(x = heights))))
          sum(x)
        }
        heights <- c(1.5, 2); labelled(heights)
        """,
        "def labelled(x, n=None): return sum(x)",
        {"labelled": "agrees"},
    ),
    "own on.exit and early return": (
        "tidy <- function(x) { on.exit(cat('a')); if (x > 1) return(x + 1); on.exit(); x }; tidy(1); tidy(2)",
        "def tidy(x): return x + 2 if x > 1 else x",
        {"tidy": "differs"},
    ),
    "methods": (
        """
        area <- function(shape, ...) UseMethod("area")
        area.square <- function(shape, ...) shape$side^2
        area(structure(list(side = 3), class = "square"))
        """,
        "def area_square(shape): return shape['side'] ** 2\ndef area(shape): return area_square(shape)",
        {"area": "agrees", "area.square": "agrees"},
    ),
    "dots": (
        "joined <- function(..., sep = '-') paste(..., sep = sep); joined('a', 'b'); joined('a', 'b', sep = '+')\n"
        "average <- function(x, ...) mean(x, ...); average(c(1, NA, 4), na.rm = TRUE)",
        "def joined(*parts, sep='-'): return sep.join(parts)\n"
        "def average(x, na_rm=False): return np.nanmean(x) if na_rm else np.mean(x)",
        {"joined": "agrees", "average": "agrees"},
    ),
    "a default that is passed on": (
        "inner <- function(x, k = 2) x * k; outer_one <- function(x, k = 5) inner(x, k); outer_one(3)",
        "def inner(x, k=2): return x * k\ndef outer_one(x, k=5): return inner(x, k)",
        {"inner": "agrees", "outer_one": "agrees"},
    ),
    "recursion and a call in an argument": (
        "fact <- function(n) if (n < 2) 1 else n * fact(n - 1); fact(fact(3))",
        "def fact(n): return 1 if n < 2 else n * fact(n - 1)",
        {"fact": "agrees"},
    ),
    "a vector that is sometimes of length one": (
        """
        quick <- function(x) if (length(x) < 2) x else c(quick(x[x < x[1]]), x[1], quick(x[x > x[1]]))
        quick(c(3, 1, 4, 5, 2))
        centred <- function(x) x - mean(x); centred(5); centred(c(1, 2))
        ranged <- function(x) max(x) - min(x); ranged(c(1, 2)); ranged(5)
        never.long <- function(x) sum(x); never.long(5)
        misspelt <- function(x) abs(x); misspelt(5)
        """,
        "def quick(x): return x if len(x) < 2 else np.r_[quick(x[x < x[0]]), x[0], quick(x[x > x[0]])]\n"
        "def centred(x): return x - x.mean()\ndef ranged(x): return 1 if len(x) == 1 else np.ptp(x)\n"
        "def never_long(x): return x.sum()\ndef misspelt(x): return x.absolut()",
        {"quick": "agrees", "centred": "agrees", "ranged": "differs", "never.long": "differs"},
    ),
    "a wrong base case": (
        "depth <- function(n) {\n  if (n == 0) return(1)\n  rest <- depth(n - 1)\n  rest + 1\n}\ndepth(4)",
        "def depth(n):\n    if n == 0:\n        return 0\n    rest = depth(n - 1)\n    return rest + 1",
        {"depth": "differs"},
    ),
    "a return inside a with": (
        "ratio <- function(a, b) a / b; ratio(1, 2)",
        "def ratio(a, b):\n    with np.errstate(all='ignore'):\n        return b / a",
        {"ratio": "differs"},
    ),
    "local time": (
        """
        Sys.setenv(TZ = "America/New_York")
        parsed <- function(text) as.POSIXct(text); parsed("2024-07-01 10:00")
        as.utc <- function(text) as.POSIXct(text); as.utc("2024-07-01 10:00")
        hours <- function(d) as.integer(format(d$at, "%H"))
        hours(data.frame(at = as.POSIXct(c("2024-01-01 22:00", "2024-07-01 22:00"))))
        later <- function(at) at + 60; later(as.POSIXct(c("2024-07-01 10:00", NA)))
        """,
        "def parsed(text): return pd.Timestamp(text)\ndef as_utc(text): return pd.Timestamp(text, tz='UTC')\n"
        "def hours(d): return d['at'].dt.hour\ndef later(at): return at + pd.Timedelta(minutes=1)",
        {"parsed": "agrees", "as.utc": "differs", "hours": "agrees", "later": "agrees"},
    ),
    "nothing but NULL": (
        "logs <- function(x) { message(x); NULL }; logs(1)\n"
        "finds <- function(x) { if (x > 1) return(x); NULL }; finds(1)",
        "def logs(x): pass\ndef finds(x): return x",
        {"logs": "not checked: returns nothing", "finds": "differs"},
    ),
    "an argument that fails": (
        "safely <- function(code) tryCatch(code, error = function(e) 0); safely(stop('no data'))",
        "def safely(code): return code",
        {"safely": "not checked: never evaluated the argument code"},
    ),
    "a slip late in a long loop": (
        "capped <- function(i) min(i, 50000); for (i in 1:100000) capped(i)",
        "def capped(i): return i",
        {"capped": "differs"},
    ),
    "one large table for every call": (
        "big <- runif(2e6); pick <- function(x, k) x[k] * (k != 17); for (k in 1:20) pick(big, k)",
        "def pick(x, k): return x[k - 1]",
        {"pick": "differs"},
    ),
    "what cannot be compared": (
        """
        unused <- function() 1
        zScore <- function(x) x; zScore(1)
        apply.twice <- function(f, x) f(f(x)); apply.twice(sqrt, 16)
        column.mean <- function(d, heights) mean(eval(substitute(heights), d)); column.mean(women, height)
        fit.line <- function(d) lm(weight ~ height, d); fit.line(women)
        announce <- function(x) cat(x, "\\n"); announce(3)
        draw <- function(x) hist(x); draw(women$height)
        """,
        "def unused(): return 2\ndef z_score(x): return x\ndef apply_twice(f, x): return 0\n"
        "def column_mean(d, name): return 0\ndef fit_line(d): return 0\ndef announce(x): pass\ndef draw(x): pass",
        {
            "unused": "not checked: never called",
            "zScore": "agrees",
            "apply.twice": "not checked: the argument f has no Python form",
            "column.mean": "not checked: read as code",
            "fit.line": "not checked: R returns a regression of weight",
            "announce": "not checked: returns nothing",
            "draw": "not checked: returns nothing",
        },
    ),
    "the comparable part of a result": (
        "summed <- function(x) list(total = sum(x), call = match.call()); summed(1:3)",
        "def summed(x): return {'total': 7}",
        {"summed": "differs"},
    ),
    "a stub": (
        "doubled <- function(x) { y <- x * 2 }; doubled(2)\nrefuse <- function(x) stop('no'); try(refuse(1))\n"
        "strict <- function(x) if (x > 0) stop('no') else x; try(strict(1)); strict(0)",
        "def doubled(x): pass\ndef refuse(x): raise NotImplementedError\n"
        "def strict(x):\n    assert x <= 0\n    return x",
        {"doubled": "differs", "refuse": "differs", "strict": "agrees: 1 call ended in an error on both sides"},
    ),
    "a warning that the script catches": (
        "logged <- function(x) log(x); tryCatch(logged(-1), warning = function(w) 0)",
        "def logged(x): return np.log(x)",
        {"logged": "agrees"},
    ),
    "the script's variables": (
        """
        rate <- 0.2; taxed <- function(x) x * rate; taxed(5)
        powered <- function(x) x^k; for (k in 1:3) powered(2)
        shifted <- function(x) x + k; for (k in 1:3) shifted(2)
        """,
        "rate, k = 0.25, 3\ndef taxed(x): return x * rate\ndef powered(x): return x**k\ndef shifted(x): return x - k",
        {"taxed": "differs", "powered": "not checked: 'k', which changes", "shifted": "differs"},
    ),
    "a second definition": (
        "twice <- function(x) x; twice(1); twice <- function(x) 2 * x; twice(1)",
        "def twice(x): return x + x",
        {"twice": "not checked: earlier definition"},
    ),
    "a function that is altered": (
        "offset <- function(x) x + by; environment(offset) <- list2env(list(by = 2)); offset(1)",
        "def offset(x): return x + 2",
        {"offset": "agrees"},
    ),
    "seeds": (
        """
        noise <- function(x) x + rnorm(length(x)); noise(runif(3))
        split.rows <- function(n, seed = 42) { set.seed(seed); sample(n) }; split.rows(5); split.rows(5, seed = 3)
        maybe <- function(seed = NULL) { if (!is.null(seed)) set.seed(seed); runif(1) }; maybe()
        fixed <- function() { set.seed(9); runif(1) }; fixed()
        other <- function() runif(1); RNGkind("Wichmann-Hill"); other(); RNGkind("default")
        """,
        "def noise(rng, x): return x + rng.rnorm(len(x))\ndef split_rows(n, seed=42): return r.Random(seed).sample(n)\n"
        "def maybe(seed=None): return r.Random(seed).runif(1)\ndef fixed(seed=9): return r.Random(seed).runif(1)\n"
        "def other(rng): return rng.runif(1)",
        {
            "noise": "agrees",
            "split.rows": "agrees",
            "maybe": "agrees",
            "fixed": "agrees",
            "other": "not checked: default generator",
        },
    ),
    "annotations": (
        "kinds <- function(a, b, m, v, w, z) is.matrix(m)\nkinds(3, 2, as.matrix(women), c(1, 2), c(p = 1, q = 2), 4)",
        """
        def kinds(a: "np.ndarray", b: float | None, m: pd.DataFrame, v: NDArray[np.int64], w: dict, z: list[int]):
            return (a.shape, type(b), list(m), v.dtype, w, z) == (
                (1,), float, ["height", "weight"], np.int64, {"p": 1, "q": 2}, [4]
            )
        """,
        {"kinds": "agrees"},
    ),
    "an argument changed in place": (
        "zeroed <- function(x) { x[1] <- 0; x }; zeroed(c(1.5, 2))",
        "def zeroed(x):\n    x[0] = 0\n    return x",
        {"zeroed": "agrees: in place"},
    ),
    "a main guard, a sourced file and a saved workspace": (
        """
        source("helpers.R")
        vectorised <- Vectorize(function(a, b) max(a, b))
        if (sys.nframe() == 0) { guarded <- function() helper(2) + vectorised(1:2, 0); guarded() }
        save(helper, file = "saved.RData")
        local({ load("saved.RData"); stopifnot(identical(body(helper), quote(x + 1))) })
        """,
        "def helper(x): return x + 1\ndef vectorised(a, b): return np.maximum(a, b)\ndef guarded(): return [4, 5]\n"
        "if __name__ == '__main__': raise SystemExit(1)",
        {"helper": "agrees", "vectorised": "agrees", "guarded": "agrees"},
    ),
}
IMPORTS = "import numpy as np\nimport pandas as pd\nfrom numpy.typing import NDArray\nfrom port import r\n"


@pytest.fixture(scope="module")
def habits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits")
    write(folder / "helpers.R", "helper <- function(x) x + 1")
    script = "rm(list = ls(all.names = TRUE))\n" + "\n".join(dedent(r) for r, _, _ in HABITS.values()) + "\nq('no')"
    write(folder / "a.R", script)
    write(folder / "a.py", IMPORTS + "\n".join(dedent(python) for _, python, _ in HABITS.values()))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return verify("a.R", "a.py", functions_only=True)


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_gets_the_right_verdict(habits, habit):
    for name, expected in HABITS[habit][2].items():
        verdict, _, remark = expected.partition(": ")
        result = next(result for result in habits.results if result.name == name)
        assert result.verdict == verdict and remark in result.cells[-1], (result, str(habits))


def test_the_blame_goes_to_the_line_at_fault(habits):
    divergences = {divergence.function: divergence for divergence in habits.divergences}
    assert divergences["depth"].yours.line.text == "return 0"
    assert divergences["ratio"].yours.line.text == "return b / a"
    assert "annotate it as np.ndarray" in divergences["never.long"].hint
    assert divergences["misspelt"].hint is None
    assert divergences["ranged"].yours.value == "1"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda r, python, name="a.R": (write(tmp_path / name, r).name, write(tmp_path / "a.py", python).name)


def test_a_long_loop_is_sampled(habits):
    result = next(result for result in habits.results if result.name == "capped")
    assert result.calls == 100_000 and 10_000 < result.compared < 10_100


def test_a_document_is_blamed_at_its_own_lines_innermost_first(files, nnport):
    document = (
        "# Title\n\n```{r}\nreport <- function(x) spread(x) * 2\nspread <- function(x) {\n  s <- sd(x)\n  s\n}\n```\n"
        "```{r, eval=FALSE}\nstop()\n```\n```{r}\nreport(c(1, 2, 4)); unused <- function() 1\n```\n"
    )
    python = "def report(x):\n    return scatter(x) * 2\ndef scatter(x):\n    s = x.std()  # <b>\n    return s\n"
    arguments = "verify", *files(document, python, "a.Rmd"), "--map", "spread=scatter"
    status, out, err = nnport(*arguments, "--json", "--html", "page.html", "--record", "calls.nnport")
    report = json.loads(out)
    assert (status, err, report["passed"]) == (1, "", False)
    assert report["functions"] == {"report": "differs", "spread": "differs", "unused": "not checked"}
    places = [(each["function"], each["variable"], each["r_line"], each["py_line"]) for each in report["divergences"]]
    assert places == [("spread", "s", 6, 4), ("report", "return value", 4, 2)]

    assert "s = x.std()  # &lt;b&gt;" in Path("page.html").read_text()
    status, out, _ = nnport(*arguments, "--against", "calls.nnport")
    assert status == 1 and "2 differing, 1 not checked" in out and "a.Rmd, line 6: s <- sd(x)" in out


def test_a_documents_params_are_set_without_moving_its_lines(tmp_path):
    document = "---\ntitle: 'A \"B\"'\nparams:\n  k: 2\n---\n```{r}\nprint(params$k)\n```\n"
    source = read_r(write(tmp_path / "a.Rmd", document))
    assert source.lines[0].startswith("params <- ") and source.lines[6] == "print(params$k)"
    unused = read_r(write(tmp_path / "a.Rmd", document.replace("params$k", "2")))
    assert unused.code.split() == ["print(2)"]


@pytest.mark.parametrize("sourcing", ["source('b.R')", "lapply(file.path('.', 'b.R'), source, echo = FALSE)"])
def test_a_recording_needs_no_r_and_is_refused_for_other_code(files, tmp_path, request, sourcing):
    pair = files(f"{sourcing}\nf(1)\n", "def f(x): return x")
    write(tmp_path / "b.R", "f <- function(x) x")
    assert verify(*pair, record="calls.nnport").passed
    request.getfixturevalue("no_r")
    write(tmp_path / "a.R", f"{sourcing}\r\nf(1)\r\n")
    assert verify(*pair, against="calls.nnport").passed
    write(tmp_path / "b.R", "f <- function(x) x + 1")
    with pytest.raises(ValueError, match="other R code.*--record"):
        verify(*pair, against="calls.nnport")


def test_nothing_compared_is_no_pass(files, nnport):
    status, out, _ = nnport("verify", *files("f <- function() 1", "def f(): return 1"))
    assert status == 1 and "nothing was compared" in out and "never called" in out


@pytest.mark.parametrize(
    ("r", "python", "options", "message"),
    [
        ("f <- function() 1\nf()\nlibrary(absent)", "", [], "a.R: the statement on line 3 stops with: there is no"),
        ("f <- function( {", "", [], "a.R: syntax error at line 1"),
        ("f <- function() 1\nf()\nq('no')\nf()", "def f(): return 1", [], "a.R did not finish: it quits R on line 3"),
        ("f <- function() 1; f()", "import os\ndef f(): os._exit(0)", [], "a.py did not finish"),
        ("f <- function() 1; f()", "def f():\n  while True: pass", ["--timeout", 3], "a.py did not finish: it timed"),
        ("f <- function() 1; f()", "def f(:", [], "a.py: SyntaxError on line 1"),
        ("f <- function() 1; f()", "def f(): return 1", ["--map", "g=f"], "defines no function 'g'"),
        ("", "", ["--record", "a.py"], "would overwrite"),
        ("", "", ["--rtol", "nan"], "rtol is nan"),
    ],
)
def test_what_cannot_run_exits_2_with_the_cause(files, nnport, r, python, options, message):
    status, out, err = nnport("verify", *files(r, python), *options, "--json")
    assert status == 2 and message in err and json.loads(out)["passed"] is False


PLAIN_TRANSLATION = """
import numpy as np

def get_layer_size(x, y, hidden_neurons):
    return {"n_x": x.shape[0], "n_h": hidden_neurons, "n_y": y.shape[0]}

def random_params(x, layer_size, rng=None):
    n_x, n_h, n_y = layer_size.values()
    w1, w2 = rng.runif(n_h * n_x).reshape(n_h, n_x) * 0.01, rng.runif(n_y * n_h).reshape(n_y, n_h) * 0.01
    return {"w1": w1, "b1": np.zeros((n_h, 1)), "w2": w2, "b2": np.zeros((n_y, 1))}

def sigmoid_activation(x):
    return 1 / (1 + np.exp(-x))

def forward_prop(x, params, layer_size):
    z1 = params["w1"] @ x + params["b1"]
    z2 = params["w2"] @ sigmoid_activation(z1) + params["b2"]
    return {"z1": z1, "a1": sigmoid_activation(z1), "z2": z2, "a2": sigmoid_activation(z2)}

def get_cost(x, y, cache):
    return -np.sum(np.log(cache["a2"]) * y + np.log(1 - cache["a2"]) * (1 - y)) / x.shape[1]

def backward_prop(x, y, cache, params, layer_size):
    dz2 = (cache["a2"] - y) / x.shape[1]
    dz1 = params["w2"].T @ dz2 * (1 - cache["a1"] ** 2)
    db1, db2 = np.full(params["b1"].shape, dz1.sum()), np.full(params["b2"].shape, dz2.sum())
    return {"dw1": dz1 @ x.T, "db1": db1, "dw2": dz2 @ cache["a1"].T, "db2": db2}

def update_params(grads, params, learning_rate):
    return {name: value - learning_rate * grads["d" + name] for name, value in params.items()}

def train_nn(x, y, iters, hidden_neurons, learning_rate, rng=None):
    sizes = get_layer_size(x, y, hidden_neurons)
    params, costs = random_params(x, sizes, rng), []
    for _ in range(iters):
        cache = forward_prop(x, params, sizes)
        costs.append(get_cost(x, y, cache))
        params = update_params(backward_prop(x, y, cache, params, sizes), params, learning_rate)
    return {"updated_params": params, "layer_size": sizes, "cost_hist": costs}

def predict_nn(x, trained_model):
    return forward_prop(x, trained_model["updated_params"], trained_model["layer_size"])["a2"]
"""
TRAINING = """
d <- read.csv("{table}")
x <- t(scale(d[c("duration", "credit_amount", "age")])); y <- t(d$default)
set.seed(42)
predict_nn(x, train_nn(x, y, iters = {iters}, hidden_neurons = 10, learning_rate = 0.9))
"""


def test_the_courses_script_passes_against_a_plain_translation(files, original):
    training = TRAINING.format(table=DEFAULT_CSV, iters=500)
    report = verify(*files(original.read_text() + training, PLAIN_TRANSLATION))
    assert report.passed and list(report.functions.values()).count("agrees") == 9, report
