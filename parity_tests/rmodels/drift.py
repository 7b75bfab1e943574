"""How far R's own training moves when its inputs move by one bit, which is how closely anything can follow it."""

from numpy.testing import assert_allclose

TOLERANCE = 1e-9
DRIFTS = 100  # how many times R's own drift a difference may be

# `nudged` moves each number of the columns other than the response by one bit, up or down.
SETUP = """
library(nnet); library(MASS)
numeric_names <- function(d, except) setdiff(names(Filter(is.numeric, d)), except)
scaled <- function(d, except = "") {
  for (name in numeric_names(d, except)) d[[name]] <- round(c(scale(d[[name]])), 2)
  d
}
nudged <- function(d, response, seed) {
  set.seed(seed)
  for (name in numeric_names(d, response)) d[[name]] <- d[[name]] * (1 + sample(c(-1, 1), nrow(d), TRUE) * 2^-52)
  d
}
drift_of <- function(run, d, response, answer, times) {
  tables <- lapply(seq_len(times), nudged, d = d, response = response)
  max(0, unlist(lapply(tables, function(table) abs(run(table) - answer))))
}
"""


def assert_within_drift(ours, theirs, drift):
    assert_allclose(ours, theirs, rtol=0, atol=max(TOLERANCE, DRIFTS * drift), equal_nan=True)


def in_r(value):
    """A Python argument as R code."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, list):
        return f"c({', '.join(map(in_r, value))})"
    if isinstance(value, dict):
        return f"expand.grid({arguments_in_r(value, {}).removeprefix(', ')})"
    return repr(value)


def arguments_in_r(arguments, names):
    """Keyword arguments as R code. `names` has R's spelling of those that differ."""
    return "".join(f", {names.get(name, name)} = {in_r(value)}" for name, value in arguments.items())
