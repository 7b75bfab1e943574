"""What students really have, as --r-file."""

import pytest

from parity_tests.support import REFERENCE, edited, write
from parity_tests.support.course_files import line_of, notebook
from port.parity import assert_parity, check

pytestmark = pytest.mark.live_r

FUNCTIONS = REFERENCE.read_text()
SCRIPT = """
library(a.package.that.is.not.installed)
loans <- read.csv("a file that does not exist.csv")
loans %<>% select(-purpose)
x <- t(scale(loans)); t <- stop("not a function"); params <- stop("a local's name"); w1 <- stop("a key")
fit <- train_nn(x, y, hidden_neurons = 10, iters = 1e9, learning_rate = 0.9)
quit()
"""


def test_a_whole_script_runs_only_its_functions(r_file, tmp_path):
    assert_parity(iters=20, r_file=write(tmp_path / "script.R", SCRIPT + r_file.read_text() + SCRIPT))


def test_needed_values_and_imports_are_evaluated(tmp_path):
    values = "library(dplyr)\nunit = 1\nsettings <- list()\nsettings$size <- unit / 100\nunit <- 5\nplogis -> squash\n"
    text = edited(FUNCTIONS, ("0.01 *", "settings$size *"), ("1 / (exp(-x) + 1)", "x %>% squash()"))
    assert_parity(iters=20, r_file=write(tmp_path / "script.R", values + text + SCRIPT))


@pytest.mark.parametrize(
    ("name", "opening"),
    [("a.qmd", "```{r}\n#| label: net"), ("a.Rmd", "```{r net, eval=FALSE}")],
)
def test_documents_give_their_r_chunks(tmp_path, name, opening):
    text = f"---\ntitle: Redes\n---\nFunción `r 1 +`\n```{{python}}\ndef f(): pass\n```\n{opening}\n{FUNCTIONS}```\n"
    text += f"```{{r}}\n{SCRIPT}```\n```r\nnot <- run(\n```\n"
    assert_parity(iters=20, r_file=write(tmp_path / name, text.replace("\n", "\r\n").encode("cp1252")))


def test_a_notebook_gives_its_r_cells(tmp_path):
    assert_parity(iters=2, r_file=write(tmp_path / "a.ipynb", notebook([SCRIPT, FUNCTIONS], language="R")))


def test_the_chapters_missing_sigmoid_is_pointed_out(tmp_path):
    r_file = write(tmp_path / "a.R", edited(FUNCTIONS, ("sigmoid_activation <-", "unused <-")))
    with pytest.raises(AssertionError, match="The chapter leaves it out"):
        assert_parity(iters=2, r_file=r_file)


def test_a_half_finished_script_gets_a_verdict_for_each_function(tmp_path):
    changes = [
        ("get_cost <-", "cost_of <-"),
        ("dw2 <- 1 / m", 'dw2 <- stop("no luck")'),
        ("updated_params <- list(w1 = w1, b1", "updated_params <- list(w1 = w1, B1"),
    ]
    [run] = check(iters=3, r_file=write(tmp_path / "a.R", edited(FUNCTIONS, *changes))).runs
    assert {function: verdict for function, verdict in run.functions.items() if verdict != "agrees"} == {
        "get_cost": "not checked",
        "backward_prop": "differs",
        "update_params": "differs",
        "train_nn": "not checked",
    }
    error, misspelt = run.divergences
    assert error.r_line == line_of(FUNCTIONS, "dw2 <- 1 / m") and "no luck" in str(error)
    assert "rename 'B1' to 'b1'" in misspelt.problem


@pytest.mark.parametrize(
    "choice", ['RNGkind("L\'Ecuyer-CMRG")', 'suppressWarnings(base::set.seed(1, kind = "Wichmann-Hill"))']
)
def test_another_generator_is_refused_with_its_line(tmp_path, choice):
    with pytest.raises(ValueError, match=r"line 2: .*another random number generator"):
        check(iters=2, r_file=write(tmp_path / "a.R", f"# Homework\n{choice}\n{FUNCTIONS}"))


@pytest.mark.parametrize(
    "text",
    [
        edited(FUNCTIONS, ("  initial_params <- random", '  RNGkind("Knuth-TAOCP")\n  initial_params <- random')),
        'start <- function(seed) {\n  set.seed(seed)\n  RNGkind("Knuth-TAOCP")\n}\nstart(1)\n' + FUNCTIONS,
    ],
    ids=["train_nn", "a helper"],
)
def test_another_generator_chosen_inside_a_function_is_refused_with_its_line(tmp_path, text):
    with pytest.raises(ValueError, match=rf"line {line_of(text, 'RNGkind')}: .*another random number generator"):
        check(iters=2, r_file=write(tmp_path / "a.R", text))


def test_normal_starting_weights_are_explained(tmp_path):
    report = check(iters=2, r_file=write(tmp_path / "a.R", edited(FUNCTIONS, ("runif(", "rnorm("))))
    assert "rnorm" in report.runs[0].divergences[0].hint
    assert report.runs[0].divergences[0].expected.line.file == "port/course.py"


def test_an_empty_function_is_not_checked_and_a_top_level_size_is_pointed_out(tmp_path):
    text = "m <- 1000\n" + FUNCTIONS.replace("m <- ncol(x)", "") + "predict_nn <- function(x, model) {\n# TODO\n}"
    [run] = check(iters=2, r_file=write(tmp_path / "a.R", text)).runs
    assert (run.functions["predict_nn"], run.functions["get_cost"]) == ("not checked", "differs")
    assert f"uses m on line {line_of(text, 'logprobs / m')}, but does not set it" in run.divergences[0].problem


def test_a_choice_of_generator_that_leaves_runif_alone_passes(tmp_path):
    choices = 'RNGkind("Knuth-TAOCP"); RNGversion("3.5.0"); RNGkind(sample.kind = "Rounding"); set.seed(3)\n'
    choices += 'never_called <- function() RNGkind("Knuth-TAOCP")\n'
    assert_parity(iters=2, r_file=write(tmp_path / "a.R", f'{choices}{FUNCTIONS}{SCRIPT}RNGkind("Knuth-TAOCP")'))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x <- 1\nf <- function( {\n", "syntax error at line 2"),
        (
            edited(FUNCTIONS, ("1 / m", "1 / n")) + 'd <- read.csv("loans.csv"); n <- nrow(d)',
            "variable `n`, which",
        ),
        (b"\0\1\2", "not a text file"),
        ("", "does not define get_layer_size"),
    ],
    ids=range(4),
)
def test_a_broken_file_gets_one_message(nnport, tmp_path, text, cause):
    status, output, error = nnport("parity", "--iters", 3, "--r-file", write(tmp_path / 'it\'s "mine".R', text))
    assert (status, output, error.count("\n")) == (2, "", 1) and cause in error and "mine" in error


@pytest.mark.parametrize(
    "change",
    [
        ("sigmoid_activation <-", 'if (!exists("sigmoid_activation")) sigmoid_activation <-'),
        ("sigmoid_activation <-", "sigmoid <- sigmoid_activation <-"),
        ("(x, y, iters, hidden_neurons,", "(x, y, hidden_neurons, iters,"),
        ("sigmoid_activation <- function(x) 1 / (exp(-x) + 1)", 'assign("sigmoid_activation", plogis)'),
        ("log(a2)", "log(a2 + eps)"),
    ],
    ids=range(5),
)
def test_other_ways_to_write_a_script_pass(tmp_path, change):
    text = f"{{ eps <- 0; {edited(FUNCTIONS, change)} }}\n{SCRIPT}\neps <- sd(loans$age)"
    assert_parity(iters=20, r_file=write(tmp_path / "script.R", text))


def test_a_definition_inside_an_if_is_the_one_checked(tmp_path):
    text = FUNCTIONS + "if (TRUE) { sigmoid_activation <- function(x) tanh(x) / 2 + 0.5 }"
    assert (
        check(iters=5, r_file=write(tmp_path / "a.R", text)).runs[0].first_divergence.function == "sigmoid_activation"
    )


def test_a_sourced_definition_is_the_one_checked(tmp_path):
    helpers = write(tmp_path / "helpers.R", 'source("a.R")\nget_cost <- function(x, y, cache) {\n  cost <- 0\n}')
    r_file = write(tmp_path / "a.R", FUNCTIONS + 'source("absent.R")\nsource("helpers.R", echo = TRUE)')
    [divergence] = check(iters=2, r_file=r_file).runs[0].divergences
    assert (divergence.function, divergence.yours.line.file, divergence.r_line) == ("get_cost", str(helpers), 3)


@pytest.mark.parametrize("line", ['if (TRUE) source("helpers.R")', 'source(paste0("helpers", ".R"))'])
def test_sourcing_that_may_replace_a_definition_is_refused(tmp_path, line):
    write(tmp_path / "helpers.R", "get_cost <- function(x, y, cache) 0")
    with pytest.raises(ValueError, match="may redefine its functions"):
        check(iters=2, r_file=write(tmp_path / "a.R", FUNCTIONS + line))
    assert check(iters=2, r_file=write(tmp_path / "a.R", f"{line}\n{FUNCTIONS}"))


def test_a_seed_set_inside_the_functions_is_pointed_out(tmp_path):
    r_file = write(
        tmp_path / "a.R",
        edited(FUNCTIONS, ("  initial_params <- random", "  set.seed(123)\n  initial_params <- random")),
    )
    assert "calls set.seed" in str(check(iters=5, r_file=r_file)) and check(iters=5, r_file=r_file, seed=123).passed
