"""What R answered to a call, and whether a Python function gives the same answer."""

import inspect
import warnings
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from port.parity.blame import Arguments
from port.parity.differences import first_difference
from port.parity.sources import Source
from port.parity.tracing import R_TRACER, Trace, r_line
from port.parity.values import Value, comparable
from port.r.random import Random
from port.r.rds import unserialize
from port.storage import Content

R_RUNNER = R_TRACER, Path(__file__).with_name("running.R")
RANDOM_PARAMETERS = ("seed", "rng")

# These mean that the Python is unfinished. They do not translate an error of R's.
_MISTAKES = (NameError, AttributeError, ImportError, NotImplementedError, RecursionError)


@dataclass(frozen=True)
class Answer:
    """The outcome of one call in R."""

    result: bytes | None  # as R serialized it
    error: str | None
    random_state: np.ndarray | None  # before the call; kept only if the call drew from it

    @classmethod
    def from_r(cls, outcome: Mapping[str, Any]) -> Self:
        """Read what `answer_of` in running.R returned."""
        drew = outcome.get("drew") is not None and outcome["drew"][0]
        error = outcome["error"][0] if outcome.get("error") else None
        return cls(outcome.get("result"), error, outcome["state"] if drew else None)

    @classmethod
    def load(cls, content: Content) -> Self:
        return cls(unpacked(content["result"]), content["error"], content["random_state"])

    def store(self) -> Content:
        return {"result": packed(self.result), "error": self.error, "random_state": self.random_state}

    @cached_property
    def value(self) -> Value:
        return None if self.result is None else comparable(unserialize(self.result))

    def completing(self, trace: Trace | None) -> Trace:
        """R's trace of this call, if there is one, with the outcome that was compared."""
        return replace(trace or Trace("R"), result=self.value, error=self.error)

    def random(self) -> Random:
        """A generator at R's state. It raises `ValueError` if R drew from another kind than its default."""
        return Random(1) if self.random_state is None else Random.from_state(self.random_state)


@dataclass(frozen=True)
class Attempt:
    """The outcome of the same call in Python."""

    agrees: bool
    result: Any = None
    has_failed: bool = False


def attempt(function: Callable[..., Any], arguments: Arguments, answer: Answer, rtol: float, atol: float) -> Attempt:
    """Call `function`. Two errors agree, and an error on one side only does not."""
    args, kwargs = arguments
    try:
        with warnings.catch_warnings(action="ignore"):
            result = function(*args, **kwargs)
    except MemoryError:
        raise
    except Exception as error:
        was_entered = error.__traceback__ is not None and error.__traceback__.tb_next is not None
        is_meant = not isinstance(error, _MISTAKES) and (was_entered or not isinstance(error, TypeError))
        return Attempt(answer.error is not None and is_meant, has_failed=True)
    agrees = answer.error is None and first_difference(answer.value, result, rtol=rtol, atol=atol) is None
    return Attempt(agrees, result)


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


def failure_to_run(source: Source, failure: Mapping[str, Any]) -> ValueError:
    """The exception for what `run_file` in running.R returned."""
    cause, line = failure["message"][0].strip(), r_line(failure["place"], source)
    if line is None:
        cause = "syntax error at line " + cause.partition("\n")[0].removeprefix(f"{source.name}:")
        return ValueError(f"R cannot read {source.name}: {cause}.")
    place = line.place if line.file == source.name else f"{line.place} of {line.file}"
    return ValueError(f"R cannot run {source.name}: the statement on {place} stops with: {cause.rstrip('.')}.")


def packed(content: bytes | None) -> np.ndarray | None:
    """Bytes in a form for `port.storage`."""
    return None if content is None else np.frombuffer(zlib.compress(content, 1), np.uint8)


def unpacked(content: np.ndarray | None) -> bytes | None:
    return None if content is None else zlib.decompress(content.tobytes())
