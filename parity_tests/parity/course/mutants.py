"""Change one token at a time in an R or a Python file of the course's functions, and check every mutant.

    python -m parity_tests.parity.course.mutants ORIGINAL.R parity_tests/support/plain_translation.py

Each mutant that passes is run beside the unchanged file on many other inputs, without the check's help, and is listed
with why it is harmless. The exit status is 1 if any gives other results. Needs live R.
"""

import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from port.parity import check
from port.parity.running.bridge import R, RError

# The asked run has the course's data, hidden neurons and rate, so that hard-coding any of them changes nothing there.
ITERS = 12
TOKEN = re.compile(r"%\*%|%%|<-|\*\*|==|\d+\.?\d*|[A-Za-z_]\w*|\S")
# What each token is changed to.
CHANGES = {
    **{"+": ["-"], "-": ["+"], "*": ["/"], "/": ["*"], "^": ["*"], "**": ["*"], "%*%": ["*"], "@": ["*"]},
    **{"%%": ["*"], "==": [">"], "TRUE": ["FALSE"], "nrow": ["ncol"], "ncol": ["nrow"], "T": ["real"], "t": ["c"]},
    **{"0": ["1"], "1": ["2", "0"], "2": ["1"], "0.01": ["0.1", "0.0099"], "1000": ["100"]},
    **{"log": ["log2"], "exp": ["expm1"], "sum": ["mean"], "runif": ["rnorm"], "rand": ["randn"], "zeros": ["ones"]},
    **{"m": ["1000"], "learning_rate": ["0.9"], "hidden_neurons": ["10"], "iters": [str(ITERS)]},
    **{"n_x": ["11", "n_h"], "n_h": ["10", "n_y"], "n_y": ["1", "n_x"], "x": ["y"], "y": ["x"]},
    **{"a1": ["z1"], "a2": ["z2"], "z1": ["z2"], "z2": ["a1"], "b1_new": ["b1"], "b2_new": ["b2"], "cost": ["0"]},
    **{f"{name}{a}": [f"{name}{b}"] for name in ("w", "b", "dw", "db", "dz") for a, b in ("12", "21")},
    **{"initial_params": ["updated_params"], "updated_params": ["initial_params"], "params": ["cache"]},
}
PRINTING = re.compile(r"\b(cat|print)\(")
SEVERAL_OUTPUTS = "it differs only with several outputs, and the check gives a notice"


class Mutant(NamedTuple):
    text: str
    line: int
    old: str
    new: str

    def __str__(self):
        return f"line {self.line}, {self.old} to {self.new}"


def mutants_of(text):
    body = text.index("def ") if "def " in text else 0  # a Python file's docstring and imports stay as they are
    for token in TOKEN.finditer(text, body):
        for new in CHANGES.get(token[0], ()):
            changed = text[: token.start()] + new + text[token.end() :]
            yield Mutant(changed, text.count("\n", 0, token.start()) + 1, token[0], new)


def survivors(path, mutants):
    """The mutants that pass, each with whether the check gave a notice."""
    with tempfile.TemporaryDirectory() as folder:
        for number, mutant in enumerate(mutants):
            Path(folder, f"{number:04}{path.suffix}").write_text(mutant.text)
        files = check(iters=ITERS, jobs=2, **{"py_file" if path.suffix == ".py" else "r_file": folder}).files
    return [(mutant, bool(file.runs[0].notices)) for mutant, file in zip(mutants, files, strict=True) if file.passed]


def why_harmless(path, mutant, has_notice):
    """The reason, or None if the mutant's results differ from the file's on some input."""
    text = path.read_text()
    results = python_results if path.suffix == ".py" else r_results
    outputs_that_differ = set()
    lost = set()
    for inputs in other_inputs():
        expected, actual = results(text, *inputs), results(mutant.text, *inputs)
        lost |= {name for name in expected.keys() - actual.keys() if name in ("cache z1", "cache z2")}
        if not all(same(values, actual.get(name)) for name, values in expected.items() if name not in lost):
            outputs_that_differ.add(len(inputs[1]))
    if outputs_that_differ:
        return SEVERAL_OUTPUTS if has_notice and 1 not in outputs_that_differ else None
    if lost:
        return "it leaves z1 or z2 out of the cache, as a rewrite may, since no function reads them"
    if PRINTING.search(text.split("\n")[mutant.line - 1]):
        return "it changes only the progress line"
    if is_unread(text, mutant):
        return "it changes only a variable that nothing reads"
    if {mutant.old, mutant.new} == {"x", "y"}:
        return "x and y have as many examples, and only their number, or nothing, is taken from it"
    return "it computes the same values in another way"


def is_unread(text, mutant):
    """Whether the mutant's line sets a variable that the rest of its function does not mention."""
    line, *later = text.split("\n")[mutant.line - 1 :]
    assigned = re.match(r"\s*(\w+) (<-|=) ", line)
    rest = re.split(r"<- function|\bdef ", "\n".join(later))[0]
    return bool(assigned) and not re.search(rf"\b{assigned[1]}\b", rest)


def other_inputs():
    """x, y, iterations, hidden neurons, rate and unseen examples: the smallest sizes, a long run, and random ones."""
    rng = np.random.default_rng(0)
    sizes = [(1, 1, 1, 1, 1), (9, 1, 3, 1, 1001), (1, 3, 2, 1, 2), (4, 4, 4, 1, 4), (4, 4, 4, 4, 4)]
    sizes += [(*rng.integers(1, 14, 3), rng.choice([1, 1, 2, 3]), rng.integers(1, 20)) for _ in range(20)]
    for examples, features, hidden, outputs, iters in sizes:
        x, unseen = (rng.normal(size=(features, count)) * rng.choice([1, 10]) for count in (examples, examples + 1))
        y = rng.integers(0, 2, (outputs, examples)).astype(float)
        yield x, y, int(iters), int(hidden), float(rng.uniform(0.01, 1)), unseen


def python_results(text, x, y, iters, hidden, rate, unseen):
    code = {}
    exec(text, code)
    np.random.seed(1)
    try:
        with np.errstate(all="ignore"):
            model = code["train_nn"](x, y, iters, hidden, rate)
            sizes = code["get_layer_size"](x, y, hidden)
            start = code["random_params"](x, sizes)
            params = {key: values + np.random.normal(size=values.shape) for key, values in start.items()}
            cache = code["forward_prop"](x, params, sizes)
            grads = code["backward_prop"](x, y, cache, params, sizes)
            results = {"model": model, "sizes": sizes, "start": start, "cache": cache, "grads": grads}
            results |= {"cost": code["get_cost"](x, y, cache), "updated": code["update_params"](grads, params, rate)}
            return flattened(results | {"pred": code["predict_nn"](unseen, model)})
    except Exception:
        return {}


def r_results(text, *inputs):
    run = """function(text, x, y, iters, hidden, rate, unseen) {
      code <- new.env(); eval(parse(text = text), code); set.seed(1)
      model <- code$train_nn(x, y, iters, hidden, rate)
      sizes <- code$get_layer_size(x, y, hidden)
      start <- code$random_params(x, sizes)
      params <- lapply(start, function(values) values + rnorm(length(values)))
      cache <- code$forward_prop(x, params, sizes)
      grads <- code$backward_prop(x, y, cache, params, sizes)
      list(model = model, sizes = sizes, start = start, cache = cache[!duplicated(names(cache))], grads = grads,
           cost = code$get_cost(x, y, cache), updated = code$update_params(grads, params, rate),
           pred = code$predict_nn(unseen, model))
    }"""
    try:
        return flattened(R()(run, text, *inputs))
    except RError:
        return {}


def flattened(value, name=""):
    if not isinstance(value, dict):
        return {name: np.asarray(value, float)}
    return {key: leaf for part in value for key, leaf in flattened(value[part], f"{name} {part}".strip()).items()}


def same(expected, actual):
    return actual is not None and np.array_equal(expected, actual, equal_nan=True)


def main(paths):
    harmful = 0
    for path in map(Path, paths):
        mutants = list(mutants_of(path.read_text()))
        passing = survivors(path, mutants)
        print(f"{path.name}: {len(passing)} of {len(mutants)} mutants pass.")
        for mutant, has_notice in passing:
            reason = why_harmless(path, mutant, has_notice)
            harmful += reason is None
            print(f"  {mutant}: {reason or 'ITS RESULTS DIFFER'}", flush=True)
    return 1 if harmful else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
