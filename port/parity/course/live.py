"""Live R: put the check's calls to an R file, in a worker, and gather its answers."""

import threading
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from port._base.files import StrPath
from port.parity.comparing.divergence import Divergence
from port.parity.course import tolerances
from port.parity.course.agreement import Drift
from port.parity.course.calls import ASKED_RUN, CourseCall, Outcome, Run, Settings, fits, training_values
from port.parity.course.python_code import Port
from port.parity.course.r_code import RCode
from port.parity.course.reference import Provenance, Reference, sample_matrix
from port.parity.course.signatures import PARAMS, Matrices
from port.parity.course.small_inputs import probe_r
from port.parity.course.starting_weights import draw_after_wide_layer, judge_many_draws
from port.parity.course.steps import FIRST_STEPS, Walk, first_departures, sampled_iterations, take_steps, walk
from port.parity.running.worker import Worker
from port.r.random import Random

_MADE_UP_EXAMPLES = 4


class LiveRun:
    """The caller's end. Several threads may share it, and R does each piece of work once."""

    source = "live"

    def __init__(
        self,
        worker: Worker,
        path: StrPath | None,
        encoding: str | None,
        x: np.ndarray,
        y: np.ndarray,
        settings: Settings,
    ) -> None:
        self._session = worker.create(Session, path, encoding, x, y, settings)
        self._lock = threading.Lock()
        self._walks: list[Walk] = []
        self._drifts: list[Drift] = []
        self.reference: Reference = self._session.reference()

    def read_files(self) -> list[str]:
        return self._session.read_files()

    def walk(self) -> Walk:
        with self._lock:
            if not self._walks:
                self._walks.append(self._session.walk())
        return self._walks[0]

    def sensitivities(self) -> Iterator[Drift]:
        for nudge in range(tolerances.NUDGES):
            with self._lock:
                if nudge == len(self._drifts):
                    drift = self._session.drift_when_nudged(nudge)
                    self._drifts.append(drift.widened(self._drifts[-1] if self._drifts else drift))
            yield self._drifts[nudge]


class Session:
    """The worker's end."""

    def __init__(
        self, path: StrPath | None, encoding: str | None, x: np.ndarray, y: np.ndarray, settings: Settings
    ) -> None:
        self._r, self._port = RCode(path, settings, encoding), Port(settings)
        self._settings, self._values = settings, training_values(x, y, settings)
        self._label = f"nnport's own {self._r.source.name}" if path is None else Path(path).name
        self._asked: dict[str, Outcome] = {}

    def reference(self) -> Reference:
        r, values, asked = self._r, self._values, self._asked
        for function in ("get_layer_size", "random_params"):
            asked[function] = r.answer(CourseCall.of(function, values, ASKED_RUN))
        departures = self._first_departures()

        r.restart()
        probes, many_draws = probe_r(r), judge_many_draws(r)
        next_draw = float(r.helper("next_uniform")[0])

        r.restart(long_run=True)
        params_at = self._train()
        late_steps = (take_steps(r, values, params, [at]) for at, params in params_at.items() if at > FIRST_STEPS)
        departures = departures or first_departures(chain.from_iterable(late_steps), self._port, values)

        r.restart()
        made_up = self._made_up_examples()
        steps = [step for at, params in params_at.items() for step in take_steps(r, values | made_up, params, [at])]

        versions = r.helper("versions")
        return Reference(
            settings=self._settings,
            provenance=Provenance(self._label, r.source.sha256, versions["r"][0], versions["blas"][0]),
            defined=list(r.defined),
            takes_corrections=r.takes_corrections,
            sets_seed=r.sets_seed,
            asked=asked,
            departures=departures,
            made_up=made_up,
            steps=steps,
            probes=probes,
            many_draws=many_draws,
            arithmetic=r.helper("arithmetic_sample", sample_matrix()) if self._settings.exact else None,
            leaves_stream_elsewhere=next_draw != draw_after_wide_layer(self._settings.seed),
        )

    def read_files(self) -> list[str]:
        return list(map(str, self._r.helper.files.used().read))

    def walk(self) -> Walk:
        start = self._asked["random_params"]
        if not fits(start, self._values):
            return Walk([], None)
        self._r.restart(long_run=True)
        return walk(self._r.steps(self._values, start, self._settings.iters), self._port, self._values)

    def drift_when_nudged(self, nudge: int) -> Drift:
        """How far R drifts from itself when each input moves by one bit, in directions that `nudge` picks."""
        x = self._values["x"]
        toward = np.random.default_rng(nudge).choice([-np.inf, np.inf], x.shape)
        values = self._values | {"x": np.where(x == 0, x, np.nextafter(x, toward))}
        self._r.restart(long_run=True)
        trained, _ = self._r.train(CourseCall.of("train_nn", values, ASKED_RUN), [])
        run = Run.of(self._asked["train_nn"], self._asked["predict_nn"])
        nudged = Run.of(trained, self._r.predict_with_last_model(values["x"], trained))
        assert run is not None
        return Drift.between(run, nudged if nudged and nudged.costs.shape == run.costs.shape else run)

    def _first_departures(self) -> list[Divergence]:
        start = self._asked["random_params"]
        if not fits(start, self._values):
            return []
        steps = self._r.steps(self._values, start, min(FIRST_STEPS, self._settings.iters))
        return first_departures(steps, self._port, self._values)

    def _train(self) -> dict[int, Matrices]:
        """Run the asked training. Returns the parameters at the sampled iterations."""
        values, asked = self._values, self._asked
        asked["train_nn"], params_at = self._r.train(
            CourseCall.of("train_nn", values, ASKED_RUN), sampled_iterations(self._settings.iters)
        )
        asked["predict_nn"] = self._r.predict_with_last_model(values["x"], asked["train_nn"])
        candidates: dict[int, Outcome] = {1: asked["random_params"], **params_at}
        if not params_at:  # train_nn does the updates itself, so the trained parameters are the only later ones
            candidates[self._settings.iters + 1] = asked["train_nn"]
        return {at: {key: params[key] for key in PARAMS} for at, params in candidates.items() if fits(params, values)}

    def _made_up_examples(self) -> dict[str, np.ndarray]:
        x, y = self._values["x"], self._values["y"]
        normal = Random(1).rnorm(len(x) * _MADE_UP_EXAMPLES).reshape(len(x), _MADE_UP_EXAMPLES)
        return {"x": normal * np.abs(x).mean(), "y": np.tile(np.eye(1, _MADE_UP_EXAMPLES), (len(y), 1))}
