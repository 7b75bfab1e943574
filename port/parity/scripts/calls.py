"""An R script's functions, and the calls that it made to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from port.parity.comparing.tracing import Trace
from port.parity.lending.queues import DrawLog, Span
from port.parity.running.r_files import UsedFiles
from port.parity.running.sources import Line
from port.parity.scripts.history import ScriptHistory
from port.parity.twins import Answer
from port.r.rds import RObject, unserialize


@dataclass(frozen=True)
class Values:
    """R's serialized values, end to end in one file. A call refers to each by its position."""

    path: Path
    ends: np.ndarray
    encoding: str | None = None  # of text that R has not marked
    draws: Sequence[tuple[int, int]] = ()  # each block's position, and the number of calls that drew up to its end

    @cached_property
    def draw_log(self) -> DrawLog:
        return DrawLog(lambda block: self[self.draws[block][0]], [end for _, end in self.draws])

    def content(self, position: int) -> bytes:
        start = int(self.ends[position - 1]) if position else 0
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(int(self.ends[position]) - start)

    def __getitem__(self, position: int) -> RObject:
        return unserialize(self.content(position), encoding=self.encoding)


@dataclass(frozen=True)
class Call:
    """Its values are positions in `Values`."""

    number: int  # among all of the function's calls, from 1
    caller: str | None  # the script's function that made it. A call from outside those is a result.
    named: list[tuple[str, int | None]]  # each parameter that was given, and its value unless R never evaluated it
    dots: list[tuple[str, int | None]]  # the same for `...`, where a name may be empty
    problem: str | None  # why it cannot be made again
    variables: int | None  # the script's variables that the function reads and that change
    result: int | None
    error: str | None
    is_rejection: bool
    random_state: int | None
    random_end: list[int] | None
    files: dict[str, bool]  # that it used, and whether each is no longer as the call found it
    method: str | None = None  # of the least exact fit that it made
    draws: Span = (0, 0)

    def answer(self, values: Values) -> Answer:
        result = None if self.result is None else values.content(self.result)
        state = None if self.random_state is None else values[self.random_state].value
        changed = [path for path, has_changed in self.files.items() if has_changed]
        answer = Answer(result, self.error, self.is_rejection, state, self.random_end)
        return replace(
            answer,
            changed_files=changed,
            encoding=values.encoding,
            method=self.method,
            read_draws=lambda: values.draw_log.within([self.draws]),
        )


@dataclass(frozen=True)
class RFunction:
    name: str
    parameters: list[str]
    with_default: list[str]  # other than NULL
    uses: list[str]  # of the script's functions
    call_count: int
    earlier_calls: int  # to definitions that this one replaced
    unseen: str | None  # why some calls from outside the script's functions are not among `calls`
    is_named_outside: bool  # the script's functions
    ends_in_effect: bool  # such as print or plot
    returns_null: bool  # in so many words
    final_variables: int | None  # as `Call.variables`, at the end of the script
    calls: list[Call]
    traces: list[Trace] = field(default_factory=list)  # of the first calls, in a recording
    line: Line | None = None  # on which it is defined
    last_line: int = 0
    export: Literal["function", "method", "none"] | None = None  # of a package's function: how it is exported


@dataclass(frozen=True)
class ScriptRun:
    """All that was seen of one run."""

    functions: list[RFunction]
    unwatchable: dict[str, str]  # classes and the like whose code the script calls, with why it cannot be checked
    values: Values
    files: UsedFiles
    history: ScriptHistory | None = None  # of its top level, if that was followed
    problems: Sequence[str] = ()  # a package's tests and examples that failed or did not run
