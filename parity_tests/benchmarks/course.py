"""The course's run."""

import os
import sys
from functools import partial

import numpy as np

import port
from parity_tests.benchmarks.harness import Case, in_r, nnport, process
from parity_tests.support import DEFAULT_CSV, REFERENCE, ROOT

R_FILE = os.environ.get("NNPORT_ORIGINAL_R", str(REFERENCE))


def data(examples):
    if examples == 1000:
        return port.default_inputs()
    x = np.random.default_rng(0).normal(size=(11, examples))
    return x, (x[:1] * x[1:2] > 0).astype(float)


def ours(examples, iters):
    return partial(port.train_nn, *data(examples), iters, 10, 0.9, seed=42, verbose=False)


def in_jax(examples, iters):
    """The same arithmetic in float64, as one compiled loop."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    x, y = data(examples)
    start = tuple(port.random_params(x, port.get_layer_size(x, y, 10), seed=42).values())

    @jax.jit
    def train(start, x, y):
        def step(params, _):
            w1, b1, w2, b2 = params
            a1 = 1 / (1 + jnp.exp(-(w1 @ x + b1)))
            a2 = 1 / (1 + jnp.exp(-(w2 @ a1 + b2)))
            dz2 = a2 - y
            dz1 = w2.T @ dz2 * (1 - a1**2)
            grads = dz1 @ x.T, dz1.sum(), dz2 @ a1.T, dz2.sum()
            cost = -(jnp.log(a2) * y + jnp.log(1 - a2) * (1 - y)).mean()
            return tuple(p - 0.9 / examples * g for p, g in zip(params, grads, strict=True)), cost

        return jax.lax.scan(step, start, length=iters)

    return lambda: jax.block_until_ready(train(start, x, y))


def r_training(examples, iters):
    work = f"set.seed(42); train_nn(inputs[[1]], inputs[[2]], {iters}, 10, 0.9)"
    return in_r("source(inputs[[3]], TRUE)", work, partial(_with_file, examples))


def _with_file(examples):
    return *data(examples), R_FILE


def r_script(code):
    loading = "a <- commandArgs(TRUE); source(a[1]); source(a[2]); set.seed(42)"
    return process(
        "Rscript", "-e", f"{loading}; {code}", R_FILE, ROOT / "r_reference" / "default_example.R", DEFAULT_CSV
    )


def jax_process():
    return process(sys.executable, "-c", "from parity_tests.benchmarks.course import in_jax; in_jax(1000, 10_000)()")


SIZES = ((1000, 10_000), (10_000, 1000), (100_000, 100))
CASES = [
    *(
        Case("train_nn", f"{n:,} examples, {iters:,} iterations", partial(ours, n, iters), {name: peer})
        for n, iters in SIZES
        for name, peer in (("R", r_training(n, iters)), ("JAX, warm", partial(in_jax, n, iters)))
    ),
    Case(
        "nnport course",
        "whole process",
        partial(nnport, "course"),
        {"R": partial(r_script, "default_example(a[3])"), "JAX": jax_process},
    ),
]
