"""Find where a Python function parts, by running it again with each suspect variable put right."""

import ast
import copy
import inspect
import math
import sys
import time
import types
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from port.parity.comparing.closeness import Standard
from port.parity.comparing.differences import first_difference
from port.parity.comparing.divergence import RESULT, Divergence, at_step_of_pipeline, find_divergence
from port.parity.comparing.remedies import edited_versions
from port.parity.comparing.tables import columns_of
from port.parity.comparing.tracing import MOST_VALUES, SECONDS_OF_A_TRACE, Assignment, Change, PythonTracer, Trace
from port.parity.comparing.values import Cells, Items, Value, comparable
from port.parity.running.python_syntax import with_steps
from port.parity.running.sources import Source

Arguments = tuple[list[Any], dict[str, Any]]

_NOTE = "_nnport_note"


def blame_python(
    name: str,
    expected: Trace,
    source: Source | None,
    function: Callable[..., Any],
    arguments: Arguments,
    standard: Standard,
    outcome: Trace | None = None,
    around: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Divergence:
    """Where `function` parts from the `expected` trace. It is called a few times, each on a copy of `arguments`.

    Given the `outcome` of a call that was not traced, it stops following calls after a few seconds. Each call is
    made within `around()`.
    """
    start = time.monotonic()
    first_deadline, deadline = (start + SECONDS_OF_A_TRACE * count if outcome else math.inf for count in (1, 2))

    def trace(tracer: PythonTracer, change: Change | None = None, most_lines: int | None = None) -> Trace:
        args, kwargs = fresh_copy(arguments)
        with around():
            return tracer.trace(args, kwargs, change, most_lines, deadline if most_lines else first_deadline)

    tracer = PythonTracer(source, function)
    yours = trace(tracer)
    if outcome and yours.is_cut:
        yours = replace(yours, result=outcome.result, error=outcome.error)
    most_lines = 10 * tracer.lines_run + 10_000

    def rerun(right: Assignment, wrong: Assignment, add_one: bool) -> Trace | None:
        def change(assignment: Assignment, value: Any) -> Any:
            if add_one and (assignment.name, assignment.line) == (wrong.name, wrong.line):
                return _plus_one(value)
            if (assignment.name, assignment.count) == (wrong.name, wrong.count):
                return _in_the_form_of(value, right.value)
            return value

        if time.monotonic() > deadline or not (yours.is_whole or wrong.count <= MOST_VALUES):
            return None
        changed = trace(tracer, change, most_lines)
        return None if changed.is_cut else changed

    divergence = find_divergence(name, expected, yours, standard, rerun)
    definition = _definition(tracer.source, function) if tracer.source else None
    if expected.error is not None or tracer.source is None or definition is None:
        return divergence
    if expected.piped and yours.error is None:
        with around():
            steps = _tables_on_the_way(definition, tracer.source, function, fresh_copy(arguments), divergence)
        divergence = at_step_of_pipeline(divergence, expected, steps, standard)
    if divergence.hint and divergence.variable != RESULT:
        return divergence
    for edited, number, hint in edited_versions(definition):
        mended = trace(PythonTracer(tracer.source, _compiled(edited, tracer.source, function)), None, most_lines)
        if mended.is_cut:
            break
        if mended.error is None and not first_difference(expected.result, mended.result, standard):
            return replace(divergence, hint=hint, yours=replace(divergence.yours, line=tracer.source.line(number)))
    return divergence


def _tables_on_the_way(
    definition: ast.FunctionDef, source: Source, function: Any, arguments: Arguments, divergence: Divergence
) -> list[Assignment]:
    """Call the function once more, for the table after each step of its chains, up to the statement that is blamed."""
    steps: list[Assignment] = []

    def note(value: Any, number: int) -> Any:
        if hasattr(value, "columns") and len(steps) < MOST_VALUES and columns_of(table := comparable(value)):
            steps.append(Assignment(divergence.variable, source.line(number), table))
        return value

    def noted(step: ast.expr, number: int) -> ast.expr:
        return ast.Call(ast.Name(_NOTE, ast.Load()), [step, ast.Constant(number)], [])

    edited, last = copy.deepcopy(definition), source.number_of(divergence.yours.line)
    for node in ast.walk(edited):
        if isinstance(node, ast.Assign | ast.Return) and node.value and node.lineno <= last:
            node.value = with_steps(node.value, noted)
    with suppress(Exception):
        _compiled(edited, source, function, {**function.__globals__, _NOTE: note})(*arguments[0], **arguments[1])
    return steps


def _definition(source: Source, function: Callable[..., Any]) -> ast.FunctionDef | None:
    """Only a plain function can be built again from its text: not a closure, a method or a decorated one."""
    if not inspect.isfunction(function) or function.__closure__:
        return None
    try:
        nodes = ast.walk(ast.parse(source.code))
    except SyntaxError:
        return None
    start = function.__name__, function.__code__.co_firstlineno
    return next(
        (node for node in nodes if isinstance(node, ast.FunctionDef) and (node.name, node.lineno) == start), None
    )


def _compiled(
    definition: ast.FunctionDef, source: Source, original: Any, variables: dict[str, Any] | None = None
) -> types.FunctionType:
    module = compile(ast.fix_missing_locations(ast.Module([definition], [])), source.name, "exec")
    codes = (part for part in module.co_consts if isinstance(part, types.CodeType))
    code = next(code for code in codes if code.co_name == definition.name)
    function = types.FunctionType(code, variables or original.__globals__, argdefs=original.__defaults__)
    function.__kwdefaults__ = original.__kwdefaults__
    return function


def fresh_copy(value: Any) -> Any:
    """A deep copy that does not go through a vector cell by cell."""
    if isinstance(value, np.ndarray):
        return value.copy(order="K")
    if type(value) is dict:
        return {key: fresh_copy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        is_flat = set(map(type, value)) <= {int, float, str, bool}
        return type(value)(value if is_flat else map(fresh_copy, value))
    return copy.deepcopy(value)


def _plus_one(positions: Any) -> Any:
    return [position + 1 for position in positions] if isinstance(positions, list | range) else positions + 1


def _in_the_form_of(model: Any, value: Value) -> Any:
    """The expected value, in a container like `model`, so that the code after it can go on."""
    pandas = sys.modules.get("pandas")
    if isinstance(value, Cells):
        cells = value.values.copy()
        if value.kind == "time":
            cells = (cells * 1e6).astype("M8[us]")
        elif value.kind != "text" and not value.missing.any():
            typed = cells.astype(np.asarray(model).dtype) if np.asarray(model).dtype.kind in "biu" else cells
            cells = typed if np.array_equal(typed, cells) else cells
        if cells.size == 1 and np.ndim(model) == 0:
            return cells.item()
        if cells.squeeze().shape == np.squeeze(np.asarray(model)).shape:
            cells = cells.reshape(np.shape(model))
        if pandas and isinstance(model, pandas.Series):
            same_rows = model.index if len(model) == len(cells) else None
            return pandas.Series(cells, value.names[0].labels if value.names else same_rows)
        return cells.tolist() if isinstance(model, list | tuple) else cells
    if not isinstance(value, Items):
        return value
    if value.names is None:
        return [_in_the_form_of(np.empty(2), item) for item in value.values]
    is_table = pandas is not None and isinstance(model, pandas.DataFrame)
    models = model if isinstance(model, dict) else {}
    by_name = zip(value.names.labels, value.values, strict=True)
    parts = {name: _in_the_form_of(models.get(name, np.empty(2)), item) for name, item in by_name}
    return type(model)(parts) if is_table else parts
