"""Run a Python script, and note its history. The hooks that `rewriting` puts in the script call a `Follower`."""

import ast
import io
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from port.parity.comparing.closeness import EXACT
from port.parity.comparing.differences import first_difference
from port.parity.comparing.fits import parts_of, parts_of_tuple
from port.parity.comparing.values import Opaque, Value, comparable
from port.parity.lending.generators import lending, users_line
from port.parity.lending.lender import Lender
from port.parity.lending.queues import Calls
from port.parity.running.python_files import file_uses
from port.parity.running.python_loader import UserCodeError, new_module, run_tree
from port.parity.running.sources import Source
from port.parity.scripts.history import InnerStep, Kept, ScriptHistory, Stop, Version
from port.parity.scripts.rewriting import FOLLOWER, Statement, with_hooks
from port.parity.scripts.snapshots import Snapshots, sketch_of
from port.r.random import streams_drawn_from

MOST_SHOWN = 10_000  # values of one place in one statement, as in showing.R
_MOST_STEPS = 100  # in one statement
_MOST_IN_A_TUPLE = 4
_WRITING = ("replace", "append", "any", "write")


@dataclass(frozen=True)
class PythonRun:
    history: ScriptHistory
    values: Snapshots
    variables: dict[str, Any]  # of its module
    uses_of_files: list[tuple[str, str]]  # each path with its access, in order
    lender: Lender
    has_own_stream: bool  # it drew from an r.Random, so it needs no loan


@dataclass
class _Shown:
    """What one place has shown in the statement that is running."""

    name: str | None
    line: int
    first: Kept
    values: list[Any] = field(default_factory=list)
    times: int = 0


def run_script(
    source: Source,
    tree: ast.Module,
    draws: Mapping[str, Calls],
    may_be_a_result: Callable[[Snapshots, Kept], bool],
    change: Callable[[Any], Any] | None = None,
) -> PythonRun:
    """A long value is kept whole if its sketch `may_be_a_result`. Each value that is assigned goes through `change`."""
    hooked, statements = with_hooks(tree)
    module, folder = new_module(source, "__main__"), Path.cwd()
    with file_uses() as uses, streams_drawn_from() as streams:
        follower = vars(module)[FOLLOWER] = Follower(source, statements, uses, may_be_a_result, change)
        lender = Lender(draws, lambda: (users_line(source), follower.now()))
        follower.requests = lambda: lender.asked
        try:
            with lending(lender):
                run_tree(module, source, hooked)
            stop = None
        except UserCodeError as error:
            if not follower.versions:
                raise
            line = source.number_of(error.line)
            later = (name for statement in statements if statement.lines[1] >= line for name in statement.sets)
            stop = Stop(error.cause, error.line, tuple(later))
        finally:
            os.chdir(folder)
        follower.finish(vars(module))
    return PythonRun(
        ScriptHistory(follower.versions, stop), follower.snapshots, vars(module), uses, lender, bool(streams)
    )


class Follower:
    def __init__(
        self,
        source: Source,
        statements: list[Statement],
        uses_of_files: list[tuple[str, str]],
        may_be_a_result: Callable[[Snapshots, Kept], bool],
        change: Callable[[Any], Any] | None,
    ) -> None:
        self._source, self._statements, self._uses = source, statements, uses_of_files
        self._may_be_a_result, self._change = may_be_a_result, change
        self.versions: list[Version] = []
        self._values: list[Callable[[], Value]] = []
        self.snapshots = Snapshots.cached(lambda position: self._values[position]())
        self._latest: dict[str, int] = {}  # each variable's version, and each written file's
        self._last_reader: dict[str, Statement] = {}
        self._locals: Mapping[str, Any] = {}  # of `main`, or else of the module
        self._time = self._uses_seen = 0
        self._is_over = False
        self.requests: Callable[[], int] = lambda: 0  # for draws, so far
        self._begin_statement()

    def _begin_statement(self) -> None:
        self._steps: dict[str | None, list[InnerStep]] = defaultdict(list)  # by variable; None for those of a chain
        self._turns: dict[int, Callable[[], int]] = {}  # by loop
        self._counters: dict[int, tuple[str, int, int]] = {}  # of each loop: its variable, its line and its start
        self._shown: dict[str, _Shown] = {}
        self._fits: list[tuple[Any, int, Kept]] = []  # each with its line
        self._step_count, self._start, self._requests_before = 0, self.now(), self.requests()

    # The hooks. Each gives back the value that it is given.

    def assigned(self, value: Any) -> Any:
        return self._change(value) if self._change and not self._is_over else value

    def step(self, line: int, function: str | None, value: Any) -> Any:
        if self._has_room():
            is_tuple_fit = function is not None and ("test" in function or function == "curve_fit")
            if parts := parts_of(value) or (is_tuple_fit and parts_of_tuple(value)):
                self._fits.append((value, line, self._keep(parts)))
            elif hasattr(value, "columns") and hasattr(value, "shape"):
                self._add_step(None, line, "step", value)
        return value

    def loop(self, loop: int, counter: str | None, line: int) -> Callable[[], int]:
        """Gives the function that counts its turns."""
        if loop not in self._turns:
            self._turns[loop] = itertools.count(1).__next__
            self._counters |= {loop: (counter, line, self.now())} if counter else {}
        return self._turns[loop]

    def whole(self, name: str, line: int, value: Any) -> None:
        if self._has_room():
            self._add_step(name, line, "whole", value)

    def part(self, name: str, line: int, value: Any) -> Any:
        if self._has_room():
            self._add_step(name, line, "part", value)
        return value

    def show(self, place: str, name: str | None, line: int, value: Any) -> Any:
        if value is None or self._is_over:
            return value
        if type(value) is tuple and len(value) <= _MOST_IN_A_TUPLE:  # such as a shape, which shows each of its numbers
            for position, item in enumerate(value):
                self.show(f"{place}[{position}]", None, line, item)
        if place not in self._shown:
            self._shown[place] = _Shown(name, line, self._keep(value))
        shown = self._shown[place]
        shown.times += 1
        if shown.times <= MOST_SHOWN:
            is_first = shown.times == 1
            shown.values.append(
                value if np.isscalar(value) else self.snapshots.value(shown.first) if is_first else _form(value)
            )
        return value

    def after(self, number: int, returned: Any = None) -> Any:
        if self._is_over:
            return returned
        statement, frame = self._statements[number], sys._getframe(1)
        self._locals = frame.f_locals if frame.f_code.co_name != "<module>" or not self._locals else self._locals
        variables = {**frame.f_globals, **frame.f_locals}
        sources = [self._latest[name] for name in statement.reads if name in self._latest]
        sources += [self._latest[path] for path, _ in self._uses[self._uses_seen :] if path in self._latest]
        for source in sources:
            self.versions[source] = replace(self.versions[source], is_read=True)
        self._last_reader |= dict.fromkeys(statement.reads, statement)
        first = len(self.versions)
        self._note_variables(statement, variables, sources)
        sources += range(first, len(self.versions)) if self._turns else ()
        self._note_the_rest(
            statement, [variables.get(name) for name in (*statement.sets, *statement.may_change)], sources
        )
        self._begin_statement()
        return returned

    def finish(self, module_variables: Mapping[str, Any]) -> None:
        """A variable may have been changed through another name, so each is looked at once more."""
        variables = {**module_variables, **self._locals}
        for value in variables.values():
            if isinstance(value, io.IOBase) and not value.closed:
                value.flush()
        self._begin_statement()
        self._is_over = True
        for name in variables.keys() & self._latest.keys():
            version = self.versions[self._latest[name]]
            if self._has_changed(name, variables[name]):
                reader = self._last_reader.get(name, Statement(version.lines, frozenset(), {}))
                version = self._add(
                    "variable", name, reader.lines[0], self._keep(variables[name]), reader, [version.number]
                )
            if version.kept.whole is None:
                whole = self._position(partial(_form, variables[name]))
                self.versions[version.number] = replace(version, kept=replace(version.kept, whole=whole))

    def _note_variables(self, statement: Statement, variables: Mapping[str, Any], sources: list[int]) -> None:
        changed = [name for name in sorted(statement.may_change - statement.sets.keys()) if name in variables]
        names = [*statement.sets, *(name for name in changed if self._has_changed(name, variables[name]))]
        names = [name for name in names if name in variables and not isinstance(variables[name], ModuleType)]
        names.sort(key=lambda name: statement.sets.get(name, 0))
        for loop, (counter, line, start) in self._counters.items():
            self._steps[counter].append(
                InnerStep(self._source.line(line), "turns", self._keep(self._turns[loop]() - 1), start)
            )
        # In a loop, each variable may come from the others that the loop reads.
        within = [
            len(self.versions) + at
            for at, name in enumerate(names)
            if self._turns and name in statement.reads | statement.counters
        ]
        for name in names:
            steps = self._steps[name] or self._steps[None]
            line = statement.sets.get(name, statement.lines[0])
            version = self._add("variable", name, line, self._keep(variables[name]), statement, [*sources, *within])
            self.versions[-1] = replace(version, steps=tuple(steps), is_counter=name in statement.counters)

    def _note_the_rest(self, statement: Statement, assigned: list[Any], sources: list[int]) -> None:
        for shown in self._shown.values():
            variable = self.versions[self._latest[shown.name]] if shown.name in self._latest else None
            if variable and shown.times == 1 and self._are_same(variable.kept, shown.first):
                kept = replace(variable.kept, whole=shown.first.whole)
                self.versions[variable.number] = replace(variable, is_shown=True, kept=kept)
            elif shown.times > 1 or not isinstance(self.snapshots.glance(shown.first), Opaque):
                kept = shown.first if shown.times == 1 else self._keep(shown.values)
                version = self._add("shown", shown.name, shown.line, kept, statement, sources)
                self.versions[-1] = replace(version, is_shown=True, times=shown.times, steps=tuple(self._steps[None]))
        for value, line, kept in self._fits if not self._turns else ():
            is_shown = any(self._are_same(kept, shown.first) for shown in self._shown.values())
            if not is_shown and not any(value is each and parts_of(each) for each in assigned):
                self._add("fit", None, line, kept, statement, sources)
        for path in dict.fromkeys(path for path, access in self._uses[self._uses_seen :] if access in _WRITING):
            self._add("file", str(Path(path)), statement.lines[0], Kept(), statement, sources)
        self._uses_seen = len(self._uses)

    def _add(
        self, sort: Any, name: str | None, line: int, kept: Kept, statement: Statement, sources: list[int]
    ) -> Version:
        number = len(self.versions)
        others = tuple(sorted(set(sources) - {number}))
        self.versions.append(
            Version(
                number,
                sort,
                name,
                self._source.line(line),
                kept,
                others,
                statement.lines,
                start=self._start,
                time=self.now(),
                has_drawn=self.requests() > self._requests_before,
            )
        )
        if name and sort != "shown":
            self._latest[name] = number
        return self.versions[-1]

    def _add_step(self, name: str | None, line: int, role: Any, value: Any) -> None:
        self._step_count += 1
        self._steps[name].append(InnerStep(self._source.line(line), role, self._keep(value, is_step=True), self.now()))

    def _has_room(self) -> bool:
        return self._step_count + len(self._fits) < _MOST_STEPS and not self._is_over

    def _has_changed(self, name: str, value: Any) -> bool:
        if name not in self._latest:
            return not isinstance(_form(value), Opaque)
        return not self._are_same(self.versions[self._latest[name]].kept, self._keep(value, is_step=True))

    def _are_same(self, first: Kept, second: Kept) -> bool:
        positions = (kept.whole if kept.sketch is None else kept.sketch for kept in (first, second))
        one, other = (self.snapshots.read(position) for position in positions if position is not None)
        return not (first_difference(one, other, EXACT) or first_difference(other, one, EXACT))

    def _keep(self, value: Any, *, is_step: bool = False) -> Kept:
        sketch = sketch_of(value)
        kept = Kept(sketch=None if sketch is None else self._position(lambda: sketch))
        if sketch is None or (not is_step and self._may_be_a_result(self.snapshots, kept)):
            whole = _form(value)
            return replace(kept, whole=self._position(lambda: whole))
        return kept

    def _position(self, read: Callable[[], Value]) -> int:
        self._values.append(read)
        return len(self._values) - 1

    def now(self) -> int:
        self._time += 1
        return self._time


def _form(value: Any) -> Value:
    """A script's variables may hold anything, and looking at one must not stop the script."""
    try:
        return Opaque("an iterator") if isinstance(value, Iterator) else comparable(value)
    except Exception:
        return Opaque(f"a {type(value).__name__}")
