"""All that R has to say for one run of the check. A live check and a recorded one judge Python by the same data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from port._base.errors import MissingPrerequisite
from port.parity.comparing.divergence import Divergence
from port.parity.course.agreement import Drift
from port.parity.course.calls import Outcome, Settings
from port.parity.course.small_inputs import Probe
from port.parity.course.steps import Step, Walk
from port.r.arithmetic import RArray
from port.r.random import Random


@dataclass(frozen=True)
class Provenance:
    """Which R code ran, and on what."""

    code: str
    sha256: str
    r_version: str
    blas: str


@dataclass(frozen=True)
class Reference:
    """R's answers. They hold no row of the user's data."""

    settings: Settings
    provenance: Provenance
    defined: list[str]  # the course's functions that the R code has
    takes_corrections: bool
    sets_seed: bool
    asked: dict[str, Outcome]  # of get_layer_size, random_params, train_nn and predict_nn, in the asked run
    departures: list[Divergence] | None  # from the port, in the first and the sampled steps, where that is known
    made_up: dict[str, np.ndarray]  # the x and y of `steps`
    steps: list[Step]  # from the parameters that the asked run has at the sampled iterations
    probes: list[list[Probe]]  # for each small input
    many_draws: Outcome  # what is wrong with the starting weights of a wide layer
    arithmetic: dict[str, np.ndarray] | None  # for --exact
    leaves_stream_elsewhere: bool = False  # random_params takes more or fewer random numbers than it has weights
    limits: str | None = None  # what an older recording cannot check


class RRun(Protocol):
    """R, live or recorded. What takes further runs of R is asked for only when the whole runs differ."""

    @property
    def source(self) -> str: ...

    @property
    def reference(self) -> Reference: ...

    def walk(self) -> Walk | None:
        """R's functions taken through every iteration. A recording may lack this."""

    def sensitivities(self) -> Iterator[Drift]:
        """How far R drifts from itself when each input moves by one bit, widened by one further trial after another."""


def sample_matrix() -> np.ndarray:
    return Random(1).runif(4 * 500, -20, 20).reshape(4, 500)


def require_same_arithmetic(from_r: Mapping[str, np.ndarray]) -> None:
    """Refuse a platform that cannot repeat `from_r`: what R's `%*%`, `sum`, `exp` and `log` make of the sample."""
    a = sample_matrix().view(RArray)
    long_double = "NumPy's long double is not the type that R adds in"
    c_library = "Python's C maths library rounds differently from R's"
    for name, ours, reason in (
        ("sum", np.sum(a), long_double),
        ("product", a @ a.T, long_double),
        ("exp", np.exp(a), c_library),
        ("log", np.log(np.abs(a)), c_library),
    ):
        if not np.array_equal(np.asarray(ours).ravel(), from_r[name].ravel()):
            raise MissingPrerequisite(f"--exact cannot work on this platform: {reason}. Run the check without it.")
