"""What R answered to a call, and whether a Python function gives the same answer."""

import inspect
import re
import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from port._base.codec import stored_as
from port.parity.comparing.blame import Arguments, blame_python
from port.parity.comparing.closeness import ATOL, USUAL, Closeness, Standard
from port.parity.comparing.differences import OTHER_KIND, compare, opaque_part
from port.parity.comparing.divergence import RESULT, Divergence, find_divergence
from port.parity.comparing.fits import SLACKS
from port.parity.comparing.noise import is_rounding_noise
from port.parity.comparing.rules import UsersRule, is_acceptable, rule_to_write
from port.parity.comparing.tracing import Trace
from port.parity.comparing.values import Value, comparable
from port.parity.lending.faults import NEVER_GOT, Fault, divergence_in_draws, given_the_draws
from port.parity.lending.generators import LentSeed, lending, users_line
from port.parity.lending.lender import Lender
from port.parity.lending.queues import Calls, DrawLog
from port.parity.running.python_files import file_uses, relied_on
from port.parity.running.sources import Source
from port.parity.verdicts import AGREES, DIFFERS, NOT_CHECKED
from port.r.random import Random, streams_drawn_from
from port.r.rds import unserialize

RANDOM_PARAMETERS = ("seed", "rng")
RETURNS_NOTHING = "it returns nothing, and what it prints, draws or writes is not compared"

# These mean that the Python is unfinished. They do not translate an error of R's.
_MISTAKES = (NameError, AttributeError, ImportError, NotImplementedError, RecursionError)
# NumPy, pandas and Python have no types for these: `if` on a whole vector, and raising what is no exception.
_MISTAKE_IN_A_CHECK = re.compile(r"truth value of an? \w+.* is ambiguous|exceptions must derive from")
_OTHER_STREAM = f"{NEVER_GOT}: its r.Random does not end where R's generator does"
_NOT_REPEATED = (
    "The function can write to a file or a database that is open, so it was not called again to find the line or to "
    "measure rounding noise. Have it open the file itself."
)
_SURELY_ROWS = 1000  # names up to this may be the row numbers of a table that the function finds by itself
_NOT_NOISE = (
    "The numbers are tiny, but moving the arguments by one bit does not show the gap to be rounding. "
    f"If numbers this small count as zero, pass atol={ATOL:g}."
)


@dataclass(frozen=True)
class Answer:
    """The outcome of one call in R."""

    result: bytes | None  # as R serialized it
    error: str | None = None
    is_rejection: bool = False  # the error came from the function's own check of its arguments
    random_state: np.ndarray | None = None  # before its first draw, if it drew
    random_end: list[int] | None = None  # the start of the state after its last draw, where that is known
    returns_nothing: bool = False  # it is called for what it shows or writes
    # The files that the call used, and that are no longer as it found them.
    changed_files: Collection[str] = field(default=(), metadata=stored_as(None))
    encoding: str | None = field(default=None, metadata=stored_as(None))  # of text that R has not marked
    method: str | None = None  # of the least exact fit that it made
    drawn: bytes | None = None  # its draws, as R serialized them
    # The same, where they are kept with those of other calls.
    read_draws: Callable[[], Mapping[str, Calls]] | None = field(default=None, metadata=stored_as(None))

    @classmethod
    def from_r(cls, outcome: Mapping[str, Any]) -> Self:
        """Read what `answer_of` in running.R returned."""
        draws = outcome["draws"] or {"start": None, "end": None}
        error = outcome["error"][0] if outcome.get("error") else None
        is_rejection, returns_nothing = (bool(outcome[name][0]) for name in ("is_rejection", "returns_nothing"))
        end = None if draws["end"] is None else draws["end"].tolist()
        return cls(
            outcome.get("result"),
            error,
            is_rejection,
            draws["start"],
            end,
            returns_nothing,
            method=outcome["method"][0],
            drawn=outcome["drawn"],
        )

    @cached_property
    def value(self) -> Value:
        return None if self.result is None else comparable(unserialize(self.result, encoding=self.encoding))

    @cached_property
    def draws(self) -> Mapping[str, Calls]:
        if self.drawn is not None:
            block = unserialize(self.drawn)
            return DrawLog(lambda _: block, [len(block["rows"])]).within([(0, len(block["rows"]))])
        return self.read_draws() if self.read_draws and self.random_state is not None else {}

    def random(self) -> LentSeed:
        """A generator at R's state. It raises `ValueError` if R drew from another kind than its default."""
        return LentSeed(Random(1) if self.random_state is None else Random.from_state(self.random_state))


@dataclass(frozen=True)
class Attempt:
    """The outcome of the same call in Python."""

    verdict: str
    reason: str | None = None  # why it is not checked
    result: Any = None
    error: str | None = None
    is_type_error: bool = False
    largest_error: float = 0.0
    has_tiny_gap: bool = False  # it differs only by less than the default absolute tolerance
    excused_gap: float = 0.0  # the largest such gap that is rounding noise
    remarks: tuple[str, ...] = ()
    has_borrowed: bool = False  # R's draws
    fault: Fault | None = None  # the first in those, if that is why it differs
    standard: Standard = USUAL  # by which it was judged


@dataclass(frozen=True)
class Twin:
    """A Python function, and how close to R its results must be."""

    function: Callable[..., Any]
    standard: Standard
    may_repeat: Callable[[], bool] = lambda: True  # a call, to trace it or to measure its rounding noise
    positions: tuple[str, ...] = ()  # its parameters that count from 0
    source: Source | None = None  # that defines it, if that is not simply its file

    def attempt(self, new_arguments: Callable[[], Arguments], answer: Answer) -> Attempt:
        """Make the call that R answered, within `on_scratch_files`. `new_arguments` gives fresh copies each time."""
        if not answer.changed_files:
            return self._attempt(new_arguments, answer)
        with file_uses() as uses:
            attempt = self._attempt(new_arguments, answer)
        # Python may have read R's own result there, or have missed what R found there.
        found = relied_on(uses)
        for path in answer.changed_files:
            has_misled = path in found and (attempt.error is not None or not Path(path).is_dir())
            if found.get(path) or (has_misled and attempt.verdict == DIFFERS):
                return Attempt(
                    NOT_CHECKED, f"it depends on the file {Path(path).name}, which is no longer as R found it"
                )
        return attempt

    def _attempt(self, new_arguments: Callable[[], Arguments], answer: Answer) -> Attempt:
        if answer.error is not None and not answer.is_rejection:
            return Attempt(NOT_CHECKED, f"R stops, and not in a check of its arguments: {answer.error.strip()}")
        lender = self._new_lender(answer)
        with streams_drawn_from() as streams, lending(lender, self.function if answer.draws else None):
            attempt = self._compared(new_arguments, answer)
        if attempt.verdict == NOT_CHECKED or answer.error is not None:
            return attempt
        if streams:  # results such as 0 and 1 can agree by chance, so the stream must also have ended where R's did
            has_other_end = answer.random_end and all(it.state[1:4].tolist() != answer.random_end for it in streams)
            is_in_doubt = attempt.verdict == AGREES and has_other_end
            return Attempt(NOT_CHECKED, _OTHER_STREAM, attempt.result) if is_in_doubt else attempt
        return self._given_the_draws(attempt, answer, lender)

    def _given_the_draws(self, attempt: Attempt, answer: Answer, lender: Lender) -> Attempt:
        faults, not_lent = lender.faults(), lender.why_not_lent()
        if answer.random_state is not None and not answer.draws:  # as in a recording that lacks them
            faults, not_lent = [], NEVER_GOT
        if attempt.error:  # it has not made all of its draws
            return replace(attempt, has_borrowed=lender.asked > 0)
        verdict, reason = given_the_draws(attempt.verdict, answer.value, faults, not_lent)
        if verdict == NOT_CHECKED and not is_acceptable(answer.value, comparable(attempt.result), attempt.standard):
            return Attempt(NOT_CHECKED, reason, attempt.result)
        fault = faults[0] if verdict == DIFFERS and faults else None
        return replace(
            attempt, verdict=DIFFERS if fault else attempt.verdict, has_borrowed=lender.asked > 0, fault=fault
        )

    def _new_lender(self, answer: Answer) -> Lender:
        clock = count()
        return Lender(answer.draws, lambda: (users_line(self.source), next(clock)))

    def _lending(self, answer: Answer) -> AbstractContextManager[None]:
        """For each call that is repeated, R's draws from the start."""
        return lending(self._new_lender(answer), self.function if answer.draws else None)

    def _compared(self, new_arguments: Callable[[], Arguments], answer: Answer) -> Attempt:
        arguments = new_arguments()
        standard = replace(self.standard, most_rows=max(_most_rows(arguments), _SURELY_ROWS))
        standard = replace(standard, slack=SLACKS.get(answer.method or "", 0.0))
        try:
            result = self._call(arguments)
        except MemoryError:
            raise
        except Exception as error:
            agrees = answer.error is not None and _is_a_refusal(error)
            message = f"{type(error).__name__}: {error}"
            verdict, is_type_error = AGREES if agrees else DIFFERS, isinstance(error, TypeError)
            return Attempt(verdict, error=message, is_type_error=is_type_error, standard=standard)
        del arguments
        if answer.returns_nothing:
            return Attempt(NOT_CHECKED, RETURNS_NOTHING, result)

        def rerun(change: Callable[[Any], Any]) -> Any:
            with self._lending(answer), streams_drawn_from():
                return self._call(change(new_arguments()))

        closeness = Closeness(standard)
        difference = None if answer.error is not None else compare(answer.value, result, closeness)
        if difference and difference.reason == OTHER_KIND and result is not None:
            return Attempt(NOT_CHECKED, f"R returns {difference.expected}, and Python {difference.yours}", result)
        attempt = Attempt(DIFFERS, result=result, largest_error=closeness.largest_error, standard=standard)
        if difference or answer.error is not None:
            return attempt
        if closeness.tiny and not (self.may_repeat() and is_rounding_noise(closeness, answer.value, rerun)):
            strict = Closeness(replace(standard, atol=0))
            compare(answer.value, result, strict)
            return replace(attempt, has_tiny_gap=True, largest_error=strict.largest_error, standard=strict.standard)
        if opaque := opaque_part(answer.value):
            return Attempt(NOT_CHECKED, f"its result has no Python form: it holds {opaque.description}", result)
        return replace(
            attempt, verdict=AGREES, excused_gap=closeness.largest_tiny_gap, remarks=tuple(closeness.remarks())
        )

    def blame(
        self,
        name: str,
        new_arguments: Callable[[], Arguments],
        answer: Answer,
        attempt: Attempt,
        r_trace: Trace | None,
    ) -> Divergence:
        """Where an attempt that differs parts from R's trace of the call, if there is one."""
        expected = replace(r_trace or Trace("R"), result=answer.value, error=answer.error)
        outcome = Trace("Python", result=comparable(attempt.result), error=attempt.error)
        if not self.may_repeat():
            found = find_divergence(name, expected, outcome, attempt.standard)
            return replace(found, hint=found.hint or _NOT_REPEATED)
        with warnings.catch_warnings(action="ignore"):
            arguments = self._from_zero(new_arguments())
            around = partial(self._lending, answer)
            found = blame_python(
                name, expected, self.source, self.function, arguments, attempt.standard, outcome, around
            )
        if (fault := attempt.fault) and not _comes_before(found, fault):
            drew = next((step.line for step in expected.assignments if step.drew), expected.last_line)
            return divergence_in_draws(
                name, found.variable, fault, found.expected.line if found.yours.line == fault.line else drew
            )
        if attempt.has_tiny_gap:
            return replace(found, hint=found.hint or _NOT_NOISE)
        rule = (
            None
            if answer.error or attempt.error
            else rule_to_write(name, answer.value, outcome.result, attempt.standard)
        )
        rule = rule or self._positions_to_declare(name, new_arguments, answer)
        return replace(found, hint=" ".join(filter(None, [found.hint, rule])) or None)

    def _positions_to_declare(self, name: str, new_arguments: Callable[[], Arguments], answer: Answer) -> str | None:
        """The rule for an argument of several whole numbers, if the call agrees once they count from 0."""
        args, kwargs = new_arguments()
        for parameter, value in (dict(zip(parameters_of(self.function), args, strict=False)) | kwargs).items():
            is_whole = isinstance(value, list | np.ndarray) and np.asarray(value).dtype.kind in "iu"
            if is_whole and len(value) > 1 and np.min(value) >= 1 and parameter not in self.positions:
                positions = (*self.positions, parameter)
                if replace(self, positions=positions).attempt(new_arguments, answer).verdict == AGREES:
                    rule = UsersRule(positions=positions)
                    return f"R counts the positions in {parameter} from 1: give {name} the rule {rule}."
        return None

    def _call(self, arguments: Arguments) -> Any:
        args, kwargs = self._from_zero(arguments)
        with warnings.catch_warnings(action="ignore"):
            return self.function(*args, **kwargs)

    def _from_zero(self, arguments: Arguments) -> Arguments:
        def shifted(name: str | None, value: Any) -> Any:
            if name not in self.positions:
                return value
            numbers = np.asarray(value) - 1
            whole = numbers.astype(int) if (numbers == np.round(numbers)).all() else numbers
            return whole if isinstance(value, np.ndarray) else whole.tolist()

        if not self.positions:
            return arguments
        names = iter(parameters_of(self.function))
        args = [shifted(next(names, None), value) for value in arguments[0]]
        return args, {name: shifted(name, value) for name, value in arguments[1].items()}


def _comes_before(found: Divergence, fault: Fault) -> bool:
    """Whether a variable parts before the draws do, as a wrong parameter of theirs or a loop's length would."""
    if found.variable == RESULT or found.py_line is None or fault.line is None:
        return False
    return found.py_line < (fault.line.number or 0) or (fault.is_vague and found.reason == "turns")


def _is_a_refusal(error: Exception) -> bool:
    """Not a mistake in the code, nor arguments that do not fit the parameters."""
    frames, traceback = 0, error.__traceback__
    while traceback:
        frames, traceback = frames + (traceback.tb_frame.f_code.co_filename != __file__), traceback.tb_next
    is_mistake = isinstance(error, _MISTAKES) or _MISTAKE_IN_A_CHECK.search(str(error))
    return not is_mistake and (frames > 0 or not isinstance(error, TypeError))


def _most_rows(value: Any) -> int:
    """The length of the longest vector or table in some arguments."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return max([len(value), *map(_most_rows, value[:_SURELY_ROWS])])
    return max(getattr(value, "shape", ()), default=0)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """A compiled function that does not tell its parameters is taken to accept anything."""
    try:
        return inspect.signature(function).parameters
    except (ValueError, TypeError):
        return inspect.signature(lambda *args, **kwargs: None).parameters


def random_parameters(parameters: Mapping[str, inspect.Parameter], r_defaults: Collection[str]) -> list[str]:
    """Those that get R's stream unless a value is given. Where both sides have a default seed, that is checked."""

    def has_default_on_both_sides(name: str) -> bool:
        return name in r_defaults and parameters[name].default not in (None, inspect.Parameter.empty)

    return [name for name in RANDOM_PARAMETERS if name in parameters and not has_default_on_both_sides(name)]
