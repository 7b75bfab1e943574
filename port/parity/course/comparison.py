"""One seed's comparison: free runs, single steps, and the verdict between a fault and rounding."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, product

import numpy as np

from port.parity.course import tolerances
from port.parity.course.distance import aligned, differing_bits, drift, widest
from port.parity.course.inputs import Inputs
from port.parity.course.python_code import PythonCode
from port.parity.course.recording import Recorded
from port.parity.course.results import Divergence, Result, Row
from port.parity.course.stepping import ALWAYS_STEPPED, Stepper, difference, run_faults
from port.parity.course.terms import PARAMS, Drift, Oracle, Run, Settings

Sides = Callable[[Settings], tuple[Oracle, PythonCode]]


def compare(
    oracle: Oracle, python: PythonCode, inputs: Inputs, settings: Settings, *, sides: Sides, measure_sensitivity: bool
) -> Result:
    """`sides` makes both sides anew, to try whether other corrections fit better."""
    stepper, first_steps = Stepper(oracle, python, inputs, settings), min(ALWAYS_STEPPED, settings.iters)
    found = next(chain(stepper.from_the_start(first_steps), stepper.loops(first_steps)), None)

    r_run = oracle.train()
    try:
        python_run = python.train(inputs, oracle.start(), settings.iters)
    except ValueError:
        if found is None:
            raise
        # The fault that was found stops the code from training at all.
        nothing = np.array(np.nan)
        python_run = Run(r_run.costs * nothing, dict.fromkeys(PARAMS, nothing), nothing)
    apart = drift(r_run, python_run)
    rows = _rows(r_run, python_run, apart, settings.exact)
    agree = all(row.within for row in rows)
    if found is None and not agree:
        found = next(chain(stepper.steps(), stepper.loops(settings.iters, python_run)), None)
        if found is None and isinstance(oracle, Recorded) and not python.is_port:
            found = _against_the_port(oracle, python, inputs, settings)
    found = found or next(stepper.predictions(), None)

    sensitivity, sensitive = None, False
    in_doubt = found is None and not agree and not settings.exact
    if in_doubt or measure_sensitivity:
        for own in oracle.sensitivities():
            sensitivity = widest(sensitivity, own)
            sensitive = in_doubt and _accounts_for(sensitivity, apart, every_step=stepper.compared == settings.iters)
            if sensitive or not in_doubt:
                break
    if found is None and not agree and not sensitive:
        found = _unexplained(r_run, python_run, settings)
    early = found and found.function == "backward_prop" and found.iteration <= ALWAYS_STEPPED
    matching = _matching(sides, inputs, settings) if early else None
    return Result(
        settings, oracle.source, oracle.provenance, rows, found, sensitive, stepper.compared, matching,
        r_run, python_run, apart, sensitivity,
    )  # fmt: skip


def _against_the_port(recorded: Recorded, python: PythonCode, inputs: Inputs, settings: Settings) -> Divergence | None:
    """A recording has few steps, and chaos can hide a fault between them. If the port agrees with R on those that
    there are, it stands in for R on all the others."""
    port = PythonCode(None, settings, lambda steps: None)
    if next(Stepper(recorded, port, inputs, settings).from_the_start(), None):
        return None
    stand_in = replace(recorded, probes=port.steps(inputs, recorded.start(), settings.iters))
    found = next(Stepper(stand_in, python.fresh(), inputs, settings).from_the_start(), None)
    return found and replace(found, remark="This step was not recorded, so nnport's port stood in for R.")


def _rows(r: Run, python: Run, apart: Drift, exact: bool) -> tuple[Row, ...]:
    assert r.predictions is not None and python.predictions is not None
    ours = aligned(python.predictions, r.predictions)
    classes = r.predictions.size if ours is None else int(np.sum((ours > 0.5) != (r.predictions > 0.5)))
    rows = (
        Row("costs (relative)", float(apart.costs.max()), 0 if exact else tolerances.COSTS),
        Row("weights", apart.weights, 0 if exact else tolerances.WEIGHTS),
        Row("predictions", apart.predictions, 0 if exact else tolerances.PREDICTIONS),
        Row("differing classes", classes, 0),
    )
    return (*rows, Row("differing bits", differing_bits(r, python), 0)) if exact else rows


def _accounts_for(own: Drift, apart: Drift, *, every_step: bool) -> bool:
    """Unless every step was compared, a fault could hide between them, so the drift must also start when R's does."""
    factor, costs = tolerances.SENSITIVITY_FACTOR, own.costs.max() if every_step else own.costs
    return (
        apart.costs.shape == own.costs.shape
        and bool(np.all(apart.costs <= np.maximum(tolerances.COSTS, factor * costs)))
        and apart.weights <= max(tolerances.WEIGHTS, factor * own.weights)
        and apart.predictions <= max(tolerances.PREDICTIONS, factor * own.predictions)
    )


def _unexplained(r: Run, python: Run, settings: Settings) -> Divergence:
    assert r.predictions is not None and python.predictions is not None
    costs, weights = (0.0, 0.0) if settings.exact else (tolerances.COSTS, tolerances.WEIGHTS)
    faults = chain(
        run_faults(settings.iters, r, python, costs, dict.fromkeys(PARAMS, weights)),
        difference("predict_nn", "pred", settings.iters, r.predictions, python.predictions, -1),
    )
    cause = "" if settings.exact else ", and R's own sensitivity does not account for it"
    return replace(next(faults), remark=f"The single steps that were compared agree, but the whole runs do not{cause}.")


def _matching(sides: Sides, inputs: Inputs, settings: Settings) -> Settings | None:
    for derivative, bias in product((False, True), repeat=2):
        other = replace(settings, corrected_derivative=derivative, corrected_bias=bias)
        if other != settings and _first_steps_agree(sides, inputs, other):
            return other
    return None


def _first_steps_agree(sides: Sides, inputs: Inputs, settings: Settings) -> bool:
    try:
        stepper = Stepper(*sides(settings), inputs, settings)
    except LookupError:  # those settings were not recorded
        return False
    return next(stepper.from_the_start(ALWAYS_STEPPED), None) is None
