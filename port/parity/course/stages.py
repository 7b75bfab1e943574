"""The check of one Python file against one run of R, stage by stage.

`examine` runs in the caller's process. The `Examination` that it drives lives beside the Python code: in a worker for a
user's file, and in the caller's process for the port.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from port.parity.comparing.divergence import Divergence
from port.parity.course import tolerances
from port.parity.course.agreement import (
    Drift,
    Errors,
    cell_divergence,
    failure_divergence,
    largest_error,
    training_divergence,
)
from port.parity.course.calls import ASKED_RUN, CourseCall, Failure, Outcome, Run, Settings, fits, training_values
from port.parity.course.judge import Findings, Judge, compare_answers
from port.parity.course.python_code import Port, Stops, UserPython
from port.parity.course.reference import Reference, RRun
from port.parity.course.results import Judgement, Result
from port.parity.course.signatures import PARAMS, Matrices
from port.parity.course.small_inputs import Probe
from port.parity.course.starting_weights import distribution_divergence, judge_many_draws, wide_layer_calls
from port.parity.course.steps import (
    FIRST_STEPS,
    Step,
    Walk,
    first_departures,
    step_divergences,
    take_steps,
    unflattened,
    walk,
)
from port.parity.running.sources import Source

_MADE_UP = "made-up examples, with the weights of the asked run"
_OTHER_DRAWS = Failure(
    "does not take exactly one random number for each weight, so whatever is drawn next will differ",
    actual="another number of draws",
    expected="one draw for each weight",
)


@dataclass(frozen=True)
class WholeRuns:
    """Each side trained alone, with its predictions. The distances are known only if both could do that."""

    trained: Outcome  # by Python's train_nn
    r: Run | None
    python: Run | None = None
    drift: Drift | None = None
    errors: Errors | None = None

    def differ(self, found: Findings) -> bool:
        """Whether they differ by more than a fault in predict_nn explains."""
        if self.errors is None:
            return False
        rows = (self.errors.costs, self.errors.weights) if "predict_nn" in found.first else self.errors.rows
        return not all(row.within for row in rows)

    def differ_for_no_known_cause(self, found: Findings) -> bool:
        return self.differ(found) and not found.has_training_fault


class Coverage(NamedTuple):
    """What the comparison of single steps has shown."""

    every_step: bool = False  # was compared on both sides
    allows_chaos: bool = True  # as the cause of a drift


def examine(examination: "Examination", r: RRun, *, measure_sensitivity: bool) -> Result:
    """Take a Python file through the stages. R is asked for more only when the whole runs differ for no known cause."""
    reference, settings = r.reference, r.reference.settings
    found = examination.compare_starting_point()
    found = examination.compare_first_steps(found)
    found = examination.compare_small_inputs(found)
    found = examination.compare_made_up_steps(found)
    found, runs = examination.compare_whole_runs(found)
    found = examination.compare_predictions(found)
    coverage = Coverage()
    if runs.differ_for_no_known_cause(found):
        found, coverage = examination.compare_every_step(found, runs.trained, r.walk())
    found = examination.compare_late_steps(found)

    is_chaos, sensitivity = False, None
    if runs.drift and runs.differ_for_no_known_cause(found) and coverage.allows_chaos and not settings.exact:
        is_chaos, sensitivity = _weigh_drift(runs.drift, r, found, coverage)
    elif runs.drift and measure_sensitivity:
        sensitivity = next(r.sensitivities())
    if not is_chaos:
        found = examination.locate_drift(found, runs, was_weighed=sensitivity is not None)

    return Result(
        settings=settings,
        source=r.source,
        provenance=reference.provenance,
        judgement=examination.judge(found),
        errors=runs.errors,
        sensitive=is_chaos,
        steps_compared=settings.iters if coverage.every_step else examination.count_sampled_steps(),
        limits=reference.limits,
        r=runs.r,
        python=runs.python,
        drift=runs.drift,
        sensitivity=sensitivity,
        script_error=examination.script_error(),
    )


def _weigh_drift(drift: Drift, r: RRun, found: Findings, coverage: Coverage) -> tuple[bool, Drift]:
    """Whether the drift is chaos, because R drifts as far from itself; and how far R does."""
    if "predict_nn" in found.first:  # which explains that of the predictions
        drift = drift._replace(predictions=0)
    for sensitivity in r.sensitivities():
        # Unless every step was compared, a fault could hide between them, so the drift must start when R's does.
        if sensitivity.accounts_for(drift, from_the_onset=not coverage.every_step):
            return True, sensitivity
    return False, sensitivity


class Examination:
    """The stages, for one Python file and one run of R. Each takes what was found so far, and returns it with more.

    `source` is a user's file, or None for the port. `port_runs` keeps the port's runs from one R file to the next.
    """

    def __init__(
        self,
        source: Source | None,
        x: np.ndarray,
        y: np.ndarray,
        reference: Reference,
        port_runs: dict[Settings, tuple[Outcome, Outcome]],
        stops: Stops | None = None,
    ) -> None:
        settings = self._settings = reference.settings
        self._reference, self._values, self._port_runs = reference, training_values(x, y, settings), port_runs
        self._port = Port(settings)
        self._translation = None if source is None else UserPython(source, settings, stops or Stops())
        self._python = self._translation or self._port
        if settings.flags and not (reference.takes_corrections or self._python.takes_corrections):
            raise ValueError(f"Neither the R code nor the Python takes {settings.flags} as arguments. Drop the flags.")
        start = reference.asked["random_params"]
        self._start = start if fits(start, self._values) else None
        self._training = CourseCall.of("train_nn", self._values, ASKED_RUN, start=self._start)

    def compare_starting_point(self) -> Findings:
        """get_layer_size and random_params, on the asked run's data and for a wide layer."""
        found = Findings(both_depart=self._reference.departures is None and self._r_steps_depart())
        for function in ("get_layer_size", "random_params"):
            call = CourseCall.of(function, self._values, ASKED_RUN)
            found = self._compare_call(found, call, self._reference.asked[function])
        _, call = wide_layer_calls()
        return found.plus(distribution_divergence(call, self._reference.many_draws, judge_many_draws(self._python)))

    def compare_first_steps(self, found: Findings) -> Findings:
        """Each function in the first iterations of the asked run."""
        if self._start is None:
            return found
        steps = take_steps(self._python, self._values, self._start, self._first_iterations())
        r_departures = [each for each in self._reference.departures or () if each.iteration <= FIRST_STEPS]
        return found.plus_departures(r_departures, self._departures(steps))

    def compare_small_inputs(self, found: Findings) -> Findings:
        """Each function, and a short training, on inputs that differ in everything."""
        with_several = Findings()
        for probe in chain.from_iterable(self._reference.probes):
            if self._counts(probe):
                found = self._compare_call(found, probe.call, probe.answer)
            else:
                with_several = self._compare_call(with_several, probe.call, probe.answer)
        for function, error in with_several.largest_errors.items():
            found = found.plus_error(function, error)
        if self._reference.leaves_stream_elsewhere and not self._translation:  # which has a stream of its own
            _, call = wide_layer_calls()
            found = found.plus(failure_divergence(call, _OTHER_DRAWS, {}))
        return replace(found, only_with_several_outputs=frozenset(with_several.first))

    def compare_made_up_steps(self, found: Findings) -> Findings:
        """R's own steps from the weights of the sampled iterations."""
        values = self._values | self._reference.made_up
        self._python.answer(CourseCall.of("get_layer_size", values, _MADE_UP))
        for step in self._reference.steps:
            found = found.plus(*step_divergences(step, self._python, values, _MADE_UP))
        return found

    def compare_whole_runs(self, found: Findings) -> tuple[Findings, WholeRuns]:
        """Both sides train alone, and then predict their training examples."""
        r_trained, r_predicted = self._reference.asked["train_nn"], self._reference.asked["predict_nn"]
        trained, predicted = self._whole_run()
        r, python = Run.of(r_trained, r_predicted), Run.of(trained, predicted)
        if isinstance(r_trained, Failure) or isinstance(trained, Failure):
            return found.plus(failure_divergence(self._training, r_trained, trained)), WholeRuns(trained, r)
        if r is None or python is None:
            failure = failure_divergence(self._prediction(), r_predicted, predicted)
            return found.plus(failure), WholeRuns(trained, r, python)
        drift = Drift.between(r, python)
        return found, WholeRuns(trained, r, python, drift, Errors.between(r, python, drift, exact=self._settings.exact))

    def compare_predictions(self, found: Findings) -> Findings:
        """predict_nn on R's trained model."""
        if not fits(self._reference.asked["train_nn"], self._values):
            return found
        return self._compare_call(found, self._prediction(), self._reference.asked["predict_nn"])

    def compare_every_step(self, found: Findings, trained: Outcome, r_walk: Walk | None) -> tuple[Findings, Coverage]:
        """Each side's functions at all iterations, and its train_nn against its own functions in a right loop.

        Neither comparison lets rounding errors build up, so chaos plays no part in them.
        """
        if self._start is None:
            return found, Coverage(allows_chaos=False)
        if self._translation:
            self._translation.restart()
        steps = take_steps(self._python, self._values, self._start, range(1, self._settings.iters + 1))
        python_walk = walk(steps, self._port, self._values)
        found = found.plus_departures(r_walk.departures if r_walk else [], python_walk.departures)
        if python_walk.trained is None or (r_walk and r_walk.trained is None):
            return found, Coverage(allows_chaos=False)  # a function failed on the way
        found = found.plus(self._compare_with_loop("Python", python_walk.trained, trained))
        if r_walk is None or r_walk.trained is None:
            return found, Coverage()
        found = found.plus(self._compare_with_loop("R", self._reference.asked["train_nn"], r_walk.trained))
        if not found.both_depart:
            return found, Coverage(every_step=True)
        return self._follow(found, self._start, r_walk.path)

    def compare_late_steps(self, found: Findings) -> Findings:
        """Each function on the asked run's data, from R's weights at the sampled iterations after the first ones."""
        steps = (take_steps(self._python, self._values, step.params, [step.iteration]) for step in self._late_steps())
        r_departures = [each for each in self._reference.departures or () if each.iteration > FIRST_STEPS]
        return found.plus_departures(r_departures, self._departures(chain.from_iterable(steps)))

    def locate_drift(self, found: Findings, runs: WholeRuns, *, was_weighed: bool) -> Findings:
        """The first place where the whole runs differ, if they do. `was_weighed` is against R's own sensitivity."""
        if runs.r is None or runs.python is None or runs.errors is None:
            return found
        divergence = training_divergence(
            self._training,
            self._reference.asked["train_nn"],
            runs.trained,
            relative=runs.errors.costs.tolerance,
            weights=runs.errors.weights.tolerance,
        )
        if divergence is None and runs.differ(found):
            r, python = ({"pred": run.predictions} for run in (runs.r, runs.python))
            divergence = cell_divergence(self._prediction(), r, python, {}, self._settings.iters)
        if divergence and was_weighed and not found.has_training_fault:
            hint = "The single steps agree, but the whole runs do not, and R's own sensitivity does not explain it."
            divergence = replace(divergence, hint=hint)
        return found.plus(divergence)

    def judge(self, found: Findings) -> Judgement:
        probes = list(filter(self._counts, chain.from_iterable(self._reference.probes)))
        return Judge(self._reference, self._python, probes, found).judgement()

    def count_sampled_steps(self) -> int:
        first = 0 if self._start is None else len(self._first_iterations())
        return min(first + len(self._late_steps()), self._settings.iters)

    def script_error(self) -> str | None:
        """What stopped a user's file outside its functions."""
        return self._translation.script_error if self._translation else None

    def _counts(self, probe: Probe) -> bool:
        """What differs only with several outputs is a mere notice, unless the asked run has several."""
        return len(self._values["y"]) > 1 or not probe.several_outputs

    def _first_iterations(self) -> range:
        return range(1, min(FIRST_STEPS, self._settings.iters) + 1)

    def _late_steps(self) -> list[Step]:
        return [step for step in self._reference.steps if step.iteration > FIRST_STEPS]

    def _compare_call(self, found: Findings, call: CourseCall, r: Outcome) -> Findings:
        answer = self._python.answer(call)
        divergence = compare_answers(call, r, answer, self._python, self._reference)
        if divergence or self._python.draws_other_numbers(call):
            return found.plus(divergence)
        assert not isinstance(r, Failure) and not isinstance(answer, Failure)
        return found.plus_error(call.function, largest_error(r, answer))

    def _whole_run(self) -> tuple[Outcome, Outcome]:
        if not self._translation and self._settings in self._port_runs:
            return self._port_runs[self._settings]
        trained = self._python.answer(self._training)
        answers = trained, self._python.predict_with_last_model(self._values["x"], trained)
        if not self._translation:
            self._port_runs[self._settings] = answers
        return answers

    def _prediction(self) -> CourseCall:
        trained = self._reference.asked["train_nn"]
        assert not isinstance(trained, Failure)
        model = {"updated_params": {key: trained[key] for key in PARAMS}, "cost_hist": trained["cost_hist"]}
        values = self._values | {"trained_model": model | {"layer_size": self._values["layer_size"]}}
        return CourseCall.of("predict_nn", values, ASKED_RUN, self._settings.iters)

    def _r_steps_depart(self) -> bool:
        return bool(first_departures(self._reference.steps, self._port, self._values | self._reference.made_up))

    def _departures(self, steps: Iterable[Step]) -> list[Divergence]:
        return first_departures(steps, self._port, self._values) if self._translation else []

    def _compare_with_loop(self, language: str, r: Outcome, python: Outcome) -> Divergence | None:
        """One of the answers is train_nn's, and the loop's stands for the other side."""
        divergence = training_divergence(self._training, r, python, relative=tolerances.OWN_LOOP)
        hint = f"{language}'s train_nn does not give what its own functions give, step by step."
        return replace(divergence, hint=hint) if divergence else None

    def _follow(self, found: Findings, start: Matrices, r_path: np.ndarray | None) -> tuple[Findings, Coverage]:
        """For a network other than the course's: a step from each point of R's path must lead to the next point."""
        no_chaos = Coverage(every_step=True, allows_chaos=False)
        if r_path is None:
            return found, no_chaos  # R's run was not sensitive, or was too large to keep
        params, bounds = start, dict.fromkeys(PARAMS, tolerances.WEIGHTS)
        for iteration, row in enumerate(r_path, 1):
            [step] = take_steps(self._python, self._values, params, [iteration])
            params = unflattened(row, start)
            if step.updated is None:
                return found, no_chaos
            if divergence := cell_divergence(self._training, params, step.updated, bounds, iteration):
                hint = "One step from R's weights does not lead to R's next weights."
                return found.plus(replace(divergence, hint=hint)), no_chaos
        return found, Coverage(every_step=True)
