"""Run a check's seeds, here or in other processes."""

from dataclasses import dataclass, replace
from typing import Any

from port.errors import MissingPrerequisite
from port.files import StrPath
from port.parity.course import recording
from port.parity.course.comparison import compare
from port.parity.course.exact import require_same_arithmetic, sample_matrix
from port.parity.course.inputs import Inputs
from port.parity.course.live import LiveR
from port.parity.course.python_code import PythonCode
from port.parity.course.r_code import RCode
from port.parity.course.recording import Recorded
from port.parity.course.results import Result
from port.parity.course.terms import Oracle, Settings
from port.progress import progress
from port.workers import process_pool

_SEEDED = ("random_params", "train_nn")


@dataclass(frozen=True)
class Job:
    """Everything but the settings, in a form that can go to another process."""

    inputs: Inputs
    r_file: StrPath | None
    py_file: StrPath | None
    recordings: list[Recorded] | None  # None for live R
    capture: bool
    measure_sensitivity: bool

    def __call__(self, settings: Settings, shown: bool = False) -> tuple[Result, Recorded | None]:
        code = RCode(self.r_file) if self.recordings is None else None
        recorded = {run.settings: run for run in self.recordings or ()}
        arithmetic = None
        if settings.exact:
            arithmetic = (
                code.call("arithmetic_sample", sample_matrix()) if code else self._exact_sample(recorded[settings])
            )
            require_same_arithmetic(arithmetic)
        with progress(None, f"Seed {settings.seed}, iterations run", shown=shown) as advance:

            def sides(asked: Settings) -> tuple[Oracle, PythonCode]:
                oracle = recorded[asked] if code is None else LiveR(code, self.inputs, asked, advance)
                return oracle, PythonCode(self.py_file, asked, advance)

            r, python = sides(settings)
            if (
                code
                and settings.flags
                and not (python.options("train_nn").keys() | code.options) & settings.corrections.keys()
            ):
                raise ValueError(
                    f"Neither {code.name} nor {python.name} takes {settings.flags} as arguments. Drop the flags."
                )
            result = compare(
                r, python, self.inputs, settings, sides=sides, measure_sensitivity=self.measure_sensitivity
            )
            found = result.first_divergence
            if code and code.sets_seed and found and found.iteration == 1 and found.function in _SEEDED:
                remark = (
                    f"{code.name} calls set.seed inside its functions. Pass the same number as --seed, or remove that."
                )
                result = replace(result, first_divergence=replace(found, remark=remark))
            if self.capture and isinstance(r, LiveR):
                return result, recording.capture(r, self.inputs, settings, arithmetic)
            return result, None

    def _exact_sample(self, recorded: Recorded) -> Any:
        if recorded.data["matrix_sha256"] != self.inputs.fingerprint()["matrix_sha256"]:
            raise MissingPrerequisite(
                "--exact cannot use this recording: the scaled inputs differ in their last bits on this platform. "
                "Record it again here, or without --exact."
            )
        return recorded.arithmetic


def run_all(job: Job, wanted: list[Settings], jobs: int) -> list[tuple[Result, Recorded | None]]:
    if jobs == 1:
        return [job(settings, shown=True) for settings in wanted]
    outcomes = []
    with process_pool(jobs) as pool, progress(len(wanted), "Seeds") as advance:
        for outcome in pool.map(job, wanted):
            outcomes.append(outcome)
            advance(1)
    return outcomes
