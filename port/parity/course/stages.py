"""The check of one Python file against one run of R, stage by stage.

`examine` runs in the caller's process. The `Examination` that it drives lives beside the Python code: in a worker for a
user's file, and in the caller's process for the port.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from port.parity.comparing.divergence import Divergence
from port.parity.course import tolerances
from port.parity.course.calls import ASKED_RUN, Answer, Call, Failure, Run, fits, training_values
from port.parity.course.definitions import needs_its_authors_machine
from port.parity.course.drift import Drift, Row, error_rows
from port.parity.course.mismatches import cell_mismatch, failure_mismatch, training_mismatch
from port.parity.course.python_code import Port, Translation
from port.parity.course.reference import Reference, RRun
from port.parity.course.results import Result
from port.parity.course.settings import Settings
from port.parity.course.signatures import PARAMS, Matrices
from port.parity.course.starting_weights import distribution_mismatch, judge_many_draws, wide_layer_calls
from port.parity.course.steps import (
    FIRST_STEPS,
    Step,
    Walk,
    first_departures,
    step_mismatches,
    take_steps,
    unflattened,
    walk,
)
from port.parity.course.verdicts import Judge
from port.parity.running.sources import Source

_MADE_UP = "made-up examples, with the weights of the asked run"
_OTHER_DRAWS = Failure(
    "does not take exactly one random number for each weight, so whatever is drawn next will differ",
    actual="another number of draws",
    expected="one draw for each weight",
)


def examine(examination: "Examination", r: RRun, *, measure_sensitivity: bool) -> Result:
    """Take a Python file through the stages. R is asked for more only when the whole runs differ for no known cause."""
    examination.compare_starting_point()
    examination.compare_first_steps()
    examination.compare_small_inputs()
    examination.compare_made_up_steps()
    examination.compare_whole_runs()
    examination.compare_predictions()
    if examination.has_unexplained_drift():
        examination.compare_every_step(r.walk())
    examination.compare_late_steps()
    if examination.may_be_chaos() or (measure_sensitivity and examination.has_both_runs()):
        for sensitivity in r.sensitivities():
            examination.weigh_drift(sensitivity)
            if not examination.may_be_chaos():
                break
    return examination.result(r.source)


class Examination:
    """The stages. Each adds to a list of mismatches, from which `result` draws a verdict for each function.

    `source` is a user's file, or None for the port. `port_runs` keeps the port's runs from one R file to the next.
    """

    def __init__(
        self,
        source: Source | None,
        x: np.ndarray,
        y: np.ndarray,
        reference: Reference,
        port_runs: dict[Settings, tuple[Answer, Answer]],
    ) -> None:
        settings = self._settings = reference.settings
        self._reference, self._values, self._port_runs = reference, training_values(x, y, settings), port_runs
        self._port = Port(settings)
        self._translation = None if source is None else Translation(source, settings)
        self._python = self._translation or self._port
        if settings.flags and not (reference.takes_corrections or self._python.takes_corrections):
            raise ValueError(f"Neither the R code nor the Python takes {settings.flags} as arguments. Drop the flags.")
        self._judge = Judge(reference, self._python, several_outputs=len(y) > 1)
        start = reference.asked["random_params"]
        self._start = start if fits(start, self._values) else None
        self._training = Call.of("train_nn", self._values, ASKED_RUN, start=self._start)

        self._steps_compared = 0
        # If both sides depart from the port, it cannot stand between them.
        self._both_depart = reference.departures is None and self._r_steps_depart()
        self._was_walked = self._is_chaos = False
        self._chaos_is_ruled_out = settings.exact
        self._r_run = Run.of(reference.asked["train_nn"], reference.asked["predict_nn"])
        self._trained: Answer = {}  # by Python's train_nn
        self._python_run: Run | None = None
        self._drift: Drift | None = None
        self._sensitivity: Drift | None = None
        self._rows: tuple[Row, ...] = ()

    def compare_starting_point(self) -> None:
        """get_layer_size and random_params, on the asked run's data and for a wide layer."""
        for function in ("get_layer_size", "random_params"):
            self._judge.compare(Call.of(function, self._values, ASKED_RUN), self._reference.asked[function])
        _, call = wide_layer_calls()
        self._judge.add(distribution_mismatch(call, self._reference.many_draws, judge_many_draws(self._python)))

    def compare_first_steps(self) -> None:
        """Each function in the first iterations of the asked run."""
        if self._start is None:
            return
        self._steps_compared = min(FIRST_STEPS, self._settings.iters)
        steps = take_steps(self._python, self._values, self._start, range(1, self._steps_compared + 1))
        r_departures = [mismatch for mismatch in self._reference.departures or () if mismatch.iteration <= FIRST_STEPS]
        self._weigh_departures(r_departures, self._departures(steps))

    def compare_small_inputs(self) -> None:
        """Each function, and a short training, on inputs that differ in everything."""
        for probe in chain.from_iterable(self._reference.probes):
            self._judge.compare_probe(probe)
        if self._reference.leaves_stream_elsewhere and not self._translation:  # which has a stream of its own
            self._judge.add(failure_mismatch(wide_layer_calls()[1], _OTHER_DRAWS, {}))

    def compare_made_up_steps(self) -> None:
        """R's own steps from the weights of the sampled iterations."""
        values = self._values | self._reference.made_up
        self._python.answer(Call.of("get_layer_size", values, _MADE_UP))
        for step in self._reference.steps:
            self._judge.add(*step_mismatches(step, self._python, values, _MADE_UP))

    def compare_whole_runs(self) -> None:
        """Both sides train alone, and then predict their training examples."""
        asked = self._reference.asked
        self._trained, predicted = self._whole_run()
        if isinstance(asked["train_nn"], Failure) or isinstance(self._trained, Failure):
            self._judge.add(failure_mismatch(self._training, asked["train_nn"], self._trained))
            return
        self._python_run = Run.of(self._trained, predicted)
        if self._r_run is None or self._python_run is None:
            self._judge.add(failure_mismatch(self._prediction(), asked["predict_nn"], predicted))
            return
        self._drift = Drift.between(self._r_run, self._python_run)
        self._rows = error_rows(self._r_run, self._python_run, self._drift, exact=self._settings.exact)

    def compare_predictions(self) -> None:
        """predict_nn on R's trained model."""
        asked = self._reference.asked
        if fits(asked["train_nn"], self._values):
            self._judge.compare(self._prediction(), asked["predict_nn"])

    def compare_every_step(self, r_walk: Walk | None) -> None:
        """Each side's functions at all iterations, and its train_nn against its own functions in a right loop.

        Neither comparison lets rounding errors build up, so chaos plays no part in them.
        """
        if self._start is None:
            self._chaos_is_ruled_out = True
            return
        if self._translation:
            self._translation.restart()
        steps = take_steps(self._python, self._values, self._start, range(1, self._settings.iters + 1))
        python_walk = walk(steps, self._port, self._values)
        self._weigh_departures(r_walk.departures if r_walk else [], python_walk.departures)
        if python_walk.trained is None or (r_walk and r_walk.trained is None):
            self._chaos_is_ruled_out = True  # a function failed on the way
            return
        self._compare_with_loop("Python", python_walk.trained, self._trained)
        if r_walk and r_walk.trained:
            self._compare_with_loop("R", self._reference.asked["train_nn"], r_walk.trained)
            self._steps_compared, self._was_walked = self._settings.iters, True
            if self._both_depart:
                self._follow(self._start, r_walk.path)

    def compare_late_steps(self) -> None:
        """Each function on the asked run's data, from R's weights at the sampled iterations after the first ones."""
        late = [step for step in self._reference.steps if step.iteration > FIRST_STEPS]
        steps = (take_steps(self._python, self._values, step.params, [step.iteration]) for step in late)
        r_departures = [mismatch for mismatch in self._reference.departures or () if mismatch.iteration > FIRST_STEPS]
        self._weigh_departures(r_departures, self._departures(chain.from_iterable(steps)))
        self._steps_compared = min(self._steps_compared + len(late), self._settings.iters)

    def weigh_drift(self, sensitivity: Drift) -> None:
        """Take the drift as chaos if R drifts as far from itself."""
        self._sensitivity = sensitivity
        if self._drift and self.may_be_chaos():
            # Unless every step was compared, a fault could hide between them, so the drift must start when R's does.
            self._is_chaos = sensitivity.accounts_for(self._training_drift(), from_the_onset=not self._was_walked)

    def has_both_runs(self) -> bool:
        return self._drift is not None

    def has_unexplained_drift(self) -> bool:
        return self._runs_differ() and not self._judge.has_training_mismatch() and not self._is_chaos

    def may_be_chaos(self) -> bool:
        return self.has_unexplained_drift() and not self._chaos_is_ruled_out

    def result(self, source: str) -> Result:
        self._blame_drift()
        error = self._translation.script_error if self._translation else None
        result = Result(
            self._settings,
            source,
            self._reference.provenance,
            self._judge.verdicts(),
            self._rows,
            self._is_chaos,
            self._steps_compared,
            self._reference.limits,
            self._r_run,
            self._python_run,
            self._drift,
            self._sensitivity,
            None if error is None else Failure.of_error(error.cause.rstrip("."), error.line).problem,
        )
        if result.passed and error and not needs_its_authors_machine(error):
            raise ValueError(f"{str(error).rstrip('.')}. Its functions agree with R, so correct or remove that line.")
        return result

    def _whole_run(self) -> tuple[Answer, Answer]:
        if not self._translation and self._settings in self._port_runs:
            return self._port_runs[self._settings]
        trained = self._python.answer(self._training)
        answers = trained, self._python.predict_with_last_model(self._values["x"], trained)
        if not self._translation:
            self._port_runs[self._settings] = answers
        return answers

    def _prediction(self) -> Call:
        trained = self._reference.asked["train_nn"]
        assert not isinstance(trained, Failure)
        model = {"updated_params": {key: trained[key] for key in PARAMS}, "cost_hist": trained["cost_hist"]}
        values = self._values | {"trained_model": model | {"layer_size": self._values["layer_size"]}}
        return Call.of("predict_nn", values, ASKED_RUN, self._settings.iters)

    def _r_steps_depart(self) -> bool:
        return bool(first_departures(self._reference.steps, self._port, self._values | self._reference.made_up))

    def _departures(self, steps: Iterable[Step]) -> list[Divergence]:
        return first_departures(steps, self._port, self._values) if self._translation else []

    def _weigh_departures(self, r: list[Divergence], python: list[Divergence]) -> None:
        self._both_depart |= bool(r and python)
        if not self._both_depart:
            self._judge.add(*r, *python)

    def _compare_with_loop(self, language: str, r: Answer, python: Answer) -> None:
        """One of the answers is train_nn's, and the loop's stands for the other side."""
        mismatch = training_mismatch(self._training, r, python, relative=tolerances.OWN_LOOP)
        if mismatch:
            remark = f"{language}'s train_nn does not give what its own functions give, step by step."
            self._judge.add(replace(mismatch, hint=remark))

    def _follow(self, start: Matrices, r_path: np.ndarray | None) -> None:
        """For a network other than the course's: a step from each point of R's path must lead to the next point."""
        if r_path is None:
            self._chaos_is_ruled_out = True  # R's run was not sensitive, or was too large to keep
            return
        params = start
        for iteration, row in enumerate(r_path, 1):
            [step] = take_steps(self._python, self._values, params, [iteration])
            params, bounds = unflattened(row, start), dict.fromkeys(PARAMS, tolerances.WEIGHTS)
            if step.updated is None:
                self._chaos_is_ruled_out = True
                return
            mismatch = cell_mismatch(self._training, params, step.updated, bounds, iteration)
            if mismatch:
                self._judge.add(replace(mismatch, hint="One step from R's weights does not lead to R's next weights."))
                return

    def _training_drift(self) -> Drift:
        """The drift, less that of the predictions if a fault in predict_nn explains it."""
        assert self._drift is not None
        return self._drift._replace(predictions=0) if self._judge.has_mismatch("predict_nn") else self._drift

    def _runs_differ(self) -> bool:
        rows = self._rows[:2] if self._judge.has_mismatch("predict_nn") else self._rows
        return not all(row.within for row in rows)

    def _blame_drift(self) -> None:
        """Name the first place where the whole runs differ, if they do."""
        if self._r_run is None or self._python_run is None or self._is_chaos:
            return
        costs, weights = (row.tolerance for row in self._rows[:2])
        r_trained = self._reference.asked["train_nn"]
        mismatch = training_mismatch(self._training, r_trained, self._trained, relative=costs, weights=weights)
        if mismatch is None and self._runs_differ():
            r, python = ({"pred": run.predictions} for run in (self._r_run, self._python_run))
            mismatch = cell_mismatch(self._prediction(), r, python, {}, self._settings.iters)
        if mismatch and self._sensitivity and not self._judge.has_training_mismatch():
            remark = "The single steps agree, but the whole runs do not, and R's own sensitivity does not explain it."
            mismatch = replace(mismatch, hint=remark)
        self._judge.add(mismatch)
